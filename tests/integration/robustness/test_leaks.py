"""No secret reaches stderr, a report or a file name, whatever the command and its outcome."""

import json
from urllib.parse import quote

import pytest

from standins import faults, jwt
from support import manifests
from support.manifests import b64

MARKER = "Zq7Kx2Vb9Wm4Jt6Hn3Rc8Lp5"
VERBOSE = "--verbose=9"


def traces(secret):
    """Pieces of a secret, short enough to show in a cut-off quotation, in its usual encodings."""
    try:
        jwt.claims(secret)
        secret = secret.rpartition(".")[2]  # a report may show the claims, but not the signature
    except jwt.InvalidToken:
        pass
    forms = (secret, quote(secret, safe=""), b64(secret).rstrip("="))
    return {piece for form in forms for piece in (form[:16], form[-16:])}


def leaks(plugin, secrets, *texts):
    names = [str(path) for folder in (plugin.home, plugin.tmp) for path in folder.rglob("*")]
    pieces = {piece for secret in secrets for piece in traces(secret)}
    return [f"{piece!r} in {text[:1500]}" for text in (*texts, *names) for piece in pieces
            if piece in text]


def assert_no_leak(trials, runs, stdout_is_a_report):
    found = []
    for trial, run in zip(trials, runs):
        result = run.wait()
        assert result.code != 1, result.stderr
        assert trial.server is None or trial.server.requests, trial.name
        texts = [result.stderr, result.stdout] if stdout_is_a_report else [result.stderr]
        issued = [result.token] if result.code == 0 and not stdout_is_a_report else []
        found += [f"{trial.name}: {leak}"
                  for leak in leaks(trial.plugin, [*trial.login.secrets, *issued], *texts)[:1]]
    assert not found, "\n".join(found)


def test_the_search_finds_a_cut_or_encoded_secret(plugin):
    secret = f"p@ss/{MARKER}"
    for text in (secret[:20], quote(secret, safe=""), b64(secret)):
        assert leaks(plugin, [secret], f"the server said {text}")


def test_a_login_and_then_the_cache_listing(each_login):
    assert_no_leak(each_login, [trial.start(VERBOSE) for trial in each_login], False)
    assert_no_leak(each_login, [trial.plugin.start("cache", "list") for trial in each_login], True)


def test_a_login_refused_by_a_server_that_echoes(each_server):
    for trial in each_server:
        trial.server.always(faults.echo)
    assert_no_leak(each_server, [trial.start(VERBOSE) for trial in each_server], True)


def test_the_error_for_a_client_when_a_server_echoes(each_server):
    for trial in each_server:
        trial.server.always(faults.echo)
        trial.plugin.env.update(manifests.exec_info(interactive=True))
    runs = [trial.start("--errors-to-client") for trial in each_server]
    assert all("argocd-k8s-auth error 2" in run.wait().client_error for run in runs)
    assert_no_leak(each_server, runs, True)


def test_the_error_for_a_client_when_a_helper_prints_secrets_and_fails(each_helper):
    for trial in each_helper:
        trial.login.helper.write_text(f"#!/bin/sh\necho {MARKER}; echo {MARKER} >&2; exit 1\n")
        trial.plugin.env.update(manifests.exec_info())
        text = trial.start("--errors-to-client").wait().client_error
        assert not leaks(trial.plugin, [MARKER, *trial.login.secrets], text)


@pytest.mark.parametrize("form", ["text", "json"])
def test_doctors_report(each_login, form):
    runs = [trial.start(VERBOSE, "--output", form, before=["doctor"]) for trial in each_login]
    assert_no_leak(each_login, runs, True)


def test_doctors_report_on_a_server_that_echoes(each_server):
    for trial in each_server:
        trial.server.always(faults.echo)
    runs = [trial.start(VERBOSE, before=["doctor"]) for trial in each_server]
    assert_no_leak(each_server, runs, True)


class TestSettingsFiles:
    """The marker is in every place of a file that may hold a secret."""

    @pytest.fixture
    def server(self, entra):
        entra.always(faults.echo)
        return entra.url

    @pytest.fixture
    def stanza(self, workload, dead_port):
        env = {**workload.env, "AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_SECRET": MARKER,
               "AZURE_CLIENT_SECERT": MARKER, "DATABASE_URL": MARKER,
               "HTTPS_PROXY": f"http://argo:{MARKER}@127.0.0.1:{dead_port}/?key={MARKER}"}
        return env, ["azure", "--client-secret", MARKER, f"--client-certificate-password={MARKER}"]

    @pytest.fixture
    def secrets(self, stanza, server, dead_port):
        env, args = stanza
        static = {"bearerToken": MARKER, "username": "admin", "password": MARKER}
        whole = manifests.exec_config(
            env, args, **static, tlsClientConfig={"keyData": b64(MARKER)}, token=MARKER,
            proxyUrl=f"http://argo:{MARKER}@127.0.0.1:{dead_port}")
        other_plugin = manifests.exec_config(env, [MARKER, f"--token={MARKER}"])
        other_plugin["execProviderConfig"]["command"] = "other-plugin"
        configs = [
            whole, static, other_plugin,
            {**static, "tlsClientConfig": {"keyData": MARKER + "!", "caData": MARKER}},
            {"bearerToken": [MARKER], "env": env},
            manifests.exec_config(env, ["azure", f"--clientsecret={MARKER}"]),
            manifests.exec_config(env, ["azure", "--client-secret", "", MARKER]),
            json.dumps(whole)[:-1],
            f'{{"bearerToken": {MARKER}}}',
        ]
        texts = [manifests.to_yaml(manifests.cluster_secret(config, server=server))
                 for config in configs]
        with_user = server.replace("//", f"//admin:{MARKER}@")
        return [*texts, manifests.to_yaml(manifests.cluster_secret(whole, server=with_user)),
                f"stringData: *{MARKER}\n", f'stringData: "\\q{MARKER}', f"{MARKER}\n"]

    @pytest.fixture
    def kubeconfigs(self, stanza, server):
        env, args = stanza
        users = [manifests.exec_user(env, args),
                 manifests.exec_user(env, ["get-token", *args[1:]], command="kubelogin"),
                 {"token": MARKER, "password": MARKER, "client-key-data": b64(MARKER)},
                 {"auth-provider": {"name": "azure", "config": {"refresh-token": MARKER}}},
                 {"exec": {"env": {"A": MARKER}, "args": MARKER}}]
        texts = [manifests.to_yaml(manifests.kubeconfig(user, server=server)) for user in users]
        return [*texts, f"users: [{MARKER}\n"]

    @pytest.fixture
    def assert_discreet(self, plugin, tmp_path):
        def check(command, texts, **options):
            runs = []
            for index, text in enumerate(texts):
                (tmp_path / f"input-{index}").write_text(text)
                runs.append(plugin.start(*command, tmp_path / f"input-{index}", VERBOSE, **options))
            results = [run.wait() for run in runs]
            assert results[0].code != 1, results[0].stderr
            found = leaks(plugin, [MARKER], *(result.stdout + result.stderr for result in results))
            assert not found, "\n".join(found)
        return check

    @pytest.mark.parametrize("command", [
        "--cluster-secret", "--log-format json --cluster-secret", "doctor --lint",
        "doctor --offline --cluster-secret", "doctor --cluster-secret",
        "doctor --output json --cluster-secret"])
    def test_cluster_secrets(self, assert_discreet, secrets, command):
        assert_discreet(command.split(), secrets)

    @pytest.mark.parametrize("extra", [[], [f"--clientsecret={MARKER}"], [f"--{MARKER}"], [MARKER]])
    def test_the_error_for_a_client(self, plugin, stanza, server, extra):
        env, args = stanza
        result = plugin(*args, *extra, "--errors-to-client", env={**env, **manifests.exec_info()})
        assert not leaks(plugin, [MARKER], result.client_error)

    def test_a_fleet(self, assert_discreet, secrets):
        assert_discreet(["doctor", "--connect"], ["---\n".join(secrets[:-3])])

    @pytest.mark.parametrize("command", [
        "--kubeconfig", "doctor --kubeconfig", "generate secret --kubeconfig",
        "generate kubeconfig --kubeconfig", "convert-kubeconfig --login azurecli --kubeconfig"])
    def test_kubeconfigs(self, assert_discreet, kubeconfigs, command):
        assert_discreet(command.split(), kubeconfigs)

    @pytest.mark.parametrize("command", ["azure --env-file", "doctor azure --env-file"])
    def test_env_files(self, assert_discreet, stanza, server, command):
        env, _ = stanza
        assert_discreet(command.split(), [
            json.dumps(env), f"{MARKER}\n", f"AZURE_CLIENT_SECRET='{MARKER}\n", f"{MARKER}==\n",
            f"AZURE_CLIENT_SECRET={{{{{MARKER}}}}}\n", f'{{"A": {MARKER}}}',
            f"data: map[A:x {MARKER}]\nmetadata: map[version:1]\n"], env=env)
