"""--env-file reads what Vault Agent or a person writes, and expands nothing."""

import contextlib
import json
import os
from http.client import HTTPConnection

import pytest

from integration.core.helpers import whose
from standins.server import Reply
from support.daemons import daemon, reserved_port

METADATA = "created_time:2026-01-05T10:00:00.5Z custom_metadata:<nil> deletion_time: version:1"


def lines(template):
    return lambda env: "".join(template.format(*pair) for pair in env.items())


FORMS = {
    "plain": lines("{}={}\n"),
    "export": lines("\n  export {}={}\n"),
    "double-quotes": lines('export {}="{}"\n'),
    "single-quotes": lines("{}='{}'\n"),
    "comments": lines('# about {0}\n{0}="{1}"  # from Vault\n'),
    "semicolons": lines("export {}={};\n"),
    "one-line": lines("{0}={1}; export {0}; "),
    "spaces": lines("{} = {} \n"),
    "colons": lines("{}: {}\n"),
    "json": json.dumps,
    "json-kv2": lambda env: json.dumps({"data": env, "metadata": {"version": 1}}),
    "map-kv2": lambda env: "data: map[{}]\nmetadata: map[{}]\n".format(
        " ".join(f"{name}:{value}" for name, value in sorted(env.items())), METADATA),
}


@pytest.fixture
def log_in_from(plugin, tmp_path):
    def run(text, **options):
        (tmp_path / "vault.env").write_bytes(text if isinstance(text, bytes) else text.encode())
        return plugin("azure", "--env-file", tmp_path / "vault.env", **options)
    return run


@pytest.mark.parametrize("form", FORMS)
def test_each_form_beats_the_environment(log_in_from, workload, other, form):
    result = log_in_from(FORMS[form](workload.env), env=other.env)
    assert (whose(result), result.stderr) == (workload.client_id, "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["plain", "double-quotes", "json", "map-kv2"])
def test_a_file_saved_on_windows(log_in_from, workload, form, encoding):
    text = FORMS[form](workload.env).rstrip().replace("\n", "\r\n")
    assert whose(log_in_from(text.encode(encoding))) == workload.client_id


@pytest.mark.parametrize("line, secret", [
    ("export AZURE_CLIENT_SECRET=k7~x$y#z=w", "k7~x$y#z=w"),
    ("AZURE_CLIENT_SECRET=$(id)`id`${HOME}", "$(id)`id`${HOME}"),
    ('AZURE_CLIENT_SECRET=" a # b $HOME "', " a # b $HOME "),
    ("AZURE_CLIENT_SECRET='a\"b\\n'", 'a"b\\n'),
    ("AZURE_CLIENT_SECRET=a&b+c%20: é", "a&b+c%20: é"),
    ("AZURE_CLIENT_SECRET: a=b: c", "a=b: c"),
    ("AZURE_CLIENT_SECRET: 'it''s'", "it's"),
    ("AZURE_CLIENT_SECRET=it's;a secret", "it's;a secret"),
    ("AZURE_CLIENT_SECRET=DOMAIN\\name", "DOMAIN\\name"),
])
def test_a_secret_arrives_exactly(log_in_from, entra, workload, line, secret):
    entra.always(Reply.json({"access_token": "opaque", "expires_in": 3599}))
    log_in_from(line + "\r\n", env={**workload.env, "AAD_LOGIN_METHOD": "spn"}).succeeded()
    assert entra.requests[0].form["client_secret"] == secret


@pytest.mark.parametrize("text", [
    "export K=v;", "K=v;", "K=v ; # why", "export K='v;';", "K=v; export K", "export A=1 K=v B=2",
    "A=1;K=v", "A= K=v", "export A=1 \\\n  K=v", "K=a\\ b\\;", "export K=a\\b", "K=a'b c'\"d\"e",
    "K='it'\\''s'", 'K="a\\\nb\nc\\d"', "export K=a\\\nb"])
def test_a_shell_line_is_read_as_a_shell_reads_it(log_in_from, plugin, entra, workload, text):
    text = text.replace("K", "AZURE_CLIENT_SECRET") + "\n"
    entra.always(Reply.json({"access_token": "opaque", "expires_in": 3599}))
    log_in_from(text, env={**workload.env, "AAD_LOGIN_METHOD": "spn"}).succeeded()
    shell = plugin.run("sh", "-c", text + 'printf %s "$AZURE_CLIENT_SECRET"').succeeded()
    assert entra.requests[0].form["client_secret"] == shell.stdout


def test_it_is_read_afresh_on_each_run(log_in_from, workload, other):
    for identity in (workload, other, workload):
        assert whose(log_in_from(FORMS["plain"](identity.env))) == identity.client_id


def test_process_substitution(plugin, workload):
    script = '"$0" azure --env-file <(printf %s "$1")'
    result = plugin.run("bash", "-c", script, plugin.binary, FORMS["plain"](workload.env))
    assert whose(result) == workload.client_id


def test_a_fifo_that_nobody_writes_ends_at_the_deadline(plugin, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    result = plugin("azure", "--env-file", tmp_path / "fifo", "--timeout", "300ms")
    result.failed(24, "after 300ms", "fifo", "the program that writes it")


@pytest.mark.parametrize("text, mentions", [
    ("A=1\nexport AZURE_CLIENT_ID={{=sprig.trim(inputs.parameters.id)}}\n",
     ["vault.env:2", "Argo Workflows"]),
    ("AZURE_CLIENT_ID=<no value>\n", ["vault.env:1", "Vault"]),
    ("A=1\n\nhunter2\n", ["vault.env:3"]),
    ('AZURE_CLIENT_SECRET="hunter2\n', ["vault.env:1", "quote"]),
    ("export AZURE_CLIENT_SECRET=a hunter2\n", ["vault.env:1", "single quotes"]),
    ('{"AZURE_CLIENT_SECRET": hunter2}', ["vault.env"]),
    (f"data: map[AZURE_CLIENT_SECRET:hunter2 and more]\nmetadata: map[{METADATA}]\n",
     ["vault.env", "template"]),
    ("A=" + "hunter2" * 200_000, ["vault.env", "1 MiB"]),
], ids=["unrendered", "missing-key", "stray-line", "open-quote", "two-words", "json",
        "ambiguous-map", "huge"])
def test_a_bad_file_gives_a_place_and_no_secret(log_in_from, entra, workload, text, mentions):
    assert "hunter2" not in log_in_from(text, env=workload.env).failed(22, *mentions).stderr
    assert not entra.requests


def test_a_missing_file_is_named(login):
    login("--env-file", "absent.env").failed(23, "absent.env")


# The injector's two default templates, and the usual custom one.
MAP_TEMPLATE = ('{{ with secret "%s" }}{{ range $k, $v := .Data }}'
                '{{ $k }}: {{ $v }}\n{{ end }}{{ end }}')
JSON_TEMPLATE = '{{ with secret "%s" }}{{ .Data | toJSON }}\n{{ end }}'
EXPORT_TEMPLATE = ('{{ with secret "%s" }}{{ range $k, $v := .Data.data }}\n'
                   '  export {{ $k }}="{{ $v }}"\n{{ end }}{{ end }}')
TEMPLATES = {"kv1-map": MAP_TEMPLATE % "kv1/aks", "kv1-json": JSON_TEMPLATE % "kv1/aks",
             "kv2-map": MAP_TEMPLATE % "secret/data/aks",
             "kv2-json": JSON_TEMPLATE % "secret/data/aks",
             "kv2-export": EXPORT_TEMPLATE % "secret/data/aks"}


@pytest.fixture
def vault_address(peer, workload, tmp_path):
    """A dev server that holds the identity in a KV store of each version."""
    def post(path, body):
        with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", f"/v1/{path}", json.dumps(body), {"X-Vault-Token": "root"})
            return connection.getresponse().status < 300

    with reserved_port() as port, daemon(
            [peer("vault"), "server", "-dev", "-dev-root-token-id=root", "-dev-no-store-token",
             f"-dev-listen-address=127.0.0.1:{port}"], tmp_path / "vault.log",
            ready=lambda: post("secret/data/aks", {"data": workload.env})):
        assert post("sys/mounts/kv1", {"type": "kv"}) and post("kv1/aks", workload.env)
        yield f"http://127.0.0.1:{port}"


def test_what_a_real_vault_agent_renders(plugin, peer, vault_address, workload, tmp_path):
    (tmp_path / "vault-token").write_text("root")
    (tmp_path / "agent.json").write_text(json.dumps({
        "exit_after_auth": True,
        "vault": {"address": vault_address},
        "auto_auth": {"method": [{"type": "token_file",
                                  "config": {"token_file_path": "vault-token"}}]},
        "template": [{"destination": str(tmp_path / name), "contents": contents}
                     for name, contents in TEMPLATES.items()],
    }))
    plugin.run(peer("vault"), "agent", "-config=agent.json", cwd=tmp_path).succeeded()
    for name in TEMPLATES:
        assert whose(plugin("azure", "--env-file", tmp_path / name)) == workload.client_id, name
