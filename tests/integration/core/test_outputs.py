"""The forms in which a pipeline takes its token."""

import json
import re
import stat
import time

import pytest

from integration.core.helpers import exec_info, move_clock
from standins import faults, jwt
from standins.server import Reply
from support import manifests
from support.manifests import V1
from support.plugin import epoch

AWKWARD = "a'b\"c$(id)`id`\\d;&%0A"


@pytest.fixture
def awkward_token(entra):
    entra.always(Reply.json({"access_token": AWKWARD, "expires_in": 3599}))


def test_token_is_the_token_alone(login, entra):
    assert login("--output", "token").succeeded().stdout == entra.exchanges[0].token + "\n"


@pytest.mark.parametrize("form", ["json", "terraform"])
def test_json_and_terraform_are_flat_objects_of_strings(login, entra, workload, form):
    output = login("--output", form, stdin="{}").succeeded().json
    assert 0 < epoch(output.pop("expires_at")) - time.time() < 3600
    assert workload.client_id in output.pop("identity")
    assert output == {"token": entra.exchanges[0].token, "provider": "azure", "source": "fresh"}


def test_an_awkward_token_stays_text_in_json(login, awkward_token):
    assert login().token == login("-o", "json").json["token"] == AWKWARD


def test_json_holds_nothing_that_a_runner_or_a_terminal_acts_on(plugin, tmp_path):
    subject = "##[error]a##vso[task.complete]\x9b2J\u202e"
    claims = {"iss": "https://ci.test", "sub": subject, "aud": "prod", "exp": time.time() + 600}
    (tmp_path / "token").write_text(".".join(
        manifests.b64(json.dumps(part)).translate(str.maketrans("+/", "-_", "="))
        for part in ({"alg": "RS256"}, claims, "signature")))
    result = plugin("jwt", "--identity-from", f"file:{tmp_path}/token", "-o", "json").succeeded()
    assert subject in result.json["identity"]
    assert result.stdout.isascii() and "##" not in result.stdout


def test_the_cache_s_json_holds_no_runner_command(login, plugin, tmp_path):
    folder = tmp_path / "##[error]"
    login("--cache-dir", folder).succeeded()
    result = plugin("cache", "list", "-o", "json", "--cache-dir", folder).succeeded()
    assert "##[error]" in json.dumps(result.json) and "##" not in result.stdout


@pytest.mark.parametrize("args, name", [([], "KUBE_TOKEN"), (["--env-name", "MINE"], "MINE")])
def test_env_is_safe_to_eval(login, plugin, awkward_token, args, name):
    script = login("--output", "env", *args).succeeded().stdout
    assert plugin.run("sh", "-c", f'eval "$0"; printenv {name}', script).stdout == AWKWARD + "\n"


def test_powershell_is_safe_to_invoke(login, plugin, peer, awkward_token):
    script = login("--output", "powershell", "--env-name", "MINE").succeeded().stdout
    shown = plugin.run(peer("pwsh"), "-NoProfile", "-CommandWithArgs",
                       "Invoke-Expression $env:SCRIPT; printenv MINE", env={"SCRIPT": script})
    assert shown.stdout == AWKWARD + "\n"


def test_env_name_must_be_a_name(login, entra):
    login("--output", "env", "--env-name", "A;id").failed(22, "--env-name")
    assert not entra.requests


def test_the_output_variables_do_not_reach_a_kubernetes_client(login, tmp_path):
    env = {"ARGOCD_K8S_AUTH_OUTPUT": "token", "ARGOCD_K8S_AUTH_OUTPUT_FILE": tmp_path / "out"}
    assert login(env={**env, **exec_info(V1)}).json["kind"] == "ExecCredential"
    assert not (tmp_path / "out").exists()
    assert login(env=env).succeeded().stdout == ""
    assert (tmp_path / "out").read_text().strip() == login().token


class TestTerraform:
    @pytest.mark.parametrize("separator", ["-", "_"])
    def test_the_query_supplies_settings(self, login, other, separator):
        query = {"client-id": other.client_id, "federated-token-file": str(other.token_file)}
        query = {name.replace("-", separator): value for name, value in query.items()}
        output = login("--output", "terraform", stdin=json.dumps(query)).succeeded().json
        assert jwt.claims(output["token"])["appid"] == other.client_id

    @pytest.mark.parametrize("query, mention", [('{"clientid": "x"}', "clientid"), ("[", "query")])
    def test_a_bad_query_is_refused(self, login, entra, query, mention):
        login("--output", "terraform", stdin=query).failed(22, mention)
        assert not entra.requests

    def test_real_opentofu_reads_both_forms(self, login, plugin, peer, awkward_token, tmp_path):
        """The `external` provider is a download, so this checks its type: a map of strings."""
        (tmp_path / "main.tf").write_text(
            'variable "result" { type = map(string) }\n'
            'output "tokens" { value = [var.result.token, jsondecode(file("out.json")).token] }\n')
        login("--output", "json", "--output-file", tmp_path / "out.json").succeeded()
        result = login("--output", "terraform", stdin="{}").succeeded().stdout
        (tmp_path / "terraform.tfvars.json").write_text(f'{{"result": {result}}}')
        plugin.run(peer("tofu"), "apply", "-auto-approve", cwd=tmp_path).succeeded()
        outputs = plugin.run(peer("tofu"), "output", "-json", cwd=tmp_path).json
        assert outputs["tokens"]["value"] == [AWKWARD, AWKWARD]


class TestOutputFile:
    @pytest.fixture
    def path(self, tmp_path):
        (tmp_path / "out").mkdir()
        (tmp_path / "out/token").write_text("old")
        return tmp_path / "out/token"

    def test_it_is_private_and_replaced_in_one_step(self, login, entra, path):
        with path.open() as reader:
            result = login("--output", "token", "--output-file", path, umask=0)
            assert (result.succeeded().stdout, reader.read()) == ("", "old")
        assert path.read_text().strip() == entra.exchanges[0].token
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert list(path.parent.iterdir()) == [path]

    def test_a_failed_login_leaves_the_old_one(self, login, entra, path):
        entra.always(faults.proxy_html())
        login("--output-file", path).failed(28)
        assert path.read_text() == "old"

    @pytest.mark.parametrize("text", ["kind: Config\nusers: []\n", "A=1"])
    def test_anything_but_a_token_is_kept_as_a_copy(self, login, path, text):
        path.write_text(text)
        login("--output-file", path).succeeded().said(f"kept as {path}.bak")
        login("-o", "json", "--output-file", path).succeeded()
        login("-o", "token", "--output-file", path).succeeded()
        assert {each.name: each.read_text() for each in path.parent.iterdir()} == {
            "token": login().token + "\n", "token.bak": text}

    def test_env_keeps_the_other_variables_and_replaces_its_own(self, login, plugin, path,
                                                                awkward_token):
        path.write_text("# mine\nA=1")
        for name in ("KUBE_TOKEN", "B", "KUBE_TOKEN"):
            login("-o", "env", "--env-name", name, "--output-file", path).succeeded()
        shown = plugin.run("sh", "-c", '. "$0"; printf "%s\\n" "$A" "$B" "$KUBE_TOKEN"', path)
        assert shown.stdout.splitlines() == ["1", AWKWARD, AWKWARD]
        assert path.read_text().startswith("# mine\nA=1\n") and path.read_text().count("\n") == 4
        assert stat.S_IMODE(path.stat().st_mode) == 0o600

    def test_powershell_keeps_a_profile_and_replaces_its_own_line(self, login, path):
        path.write_bytes(b"$env:A = 'mine'\r\n")
        for _ in range(2):
            login("-o", "powershell", "--output-file", path).succeeded()
        assert path.read_bytes().decode() == \
            f"$env:A = 'mine'\r\n$env:KUBE_TOKEN='{login().token}'\r\n"

    def test_github_s_file_gains_a_line_in_its_own_syntax_and_a_mask(self, login, path):
        earlier = "A=1\nB<<END\ntwo\nlines\nEND\n"
        path.write_text(earlier)
        mode = path.stat().st_mode
        result = login("-o", "env", "--output-file", path,
                       env={"GITHUB_ENV": path, "GITHUB_ACTIONS": "true"}).succeeded()
        token = login().token
        assert (path.read_text(), path.stat().st_mode) == (f"{earlier}KUBE_TOKEN={token}\n", mode)
        assert result.stderr == f"::add-mask::{token}\n"

    def test_a_dry_run_neither_logs_in_nor_writes(self, login, entra, path):
        result = login("--output-file", path, "--dry-run").succeeded()
        assert (result.stdout, path.read_text()) == (f"Would write {path}.\n", "old")
        login("--dry-run").failed(22, "--output-file")
        assert not entra.requests

    def test_a_missing_folder_is_named(self, login, tmp_path):
        result = login("--output-file", tmp_path / "absent/token").said("absent/token")
        assert result.code != 0 and result.stdout == ""


class TestMask:
    @pytest.mark.parametrize("env, command", [({"GITHUB_ACTIONS": "true"}, "::add-mask::"),
                                              ({"TF_BUILD": "True"}, "##vso[task.setsecret]")])
    def test_the_ci_system_is_told_on_stderr(self, login, env, command):
        result = login("--mask", env=env)
        assert result.stderr == f"{command}{result.token}\n"

    def test_elsewhere_the_token_is_not_logged(self, login):
        result = login("--mask")
        assert result.token not in result.stderr

    def test_a_percent_sign_is_escaped_for_github(self, login, awkward_token):
        result = login("--mask", env={"GITHUB_ACTIONS": "true"})
        assert result.stderr == f"::add-mask::{AWKWARD.replace('%', '%25')}\n"


class TestMinValidity:
    def test_a_cached_token_is_used_only_while_it_lasts_long_enough(self, login, plugin):
        plugin.env["ARGOCD_K8S_AUTH_CACHE_MAX_AGE"] = "10m"
        first = login().token
        move_clock(plugin, 8 * 60)
        assert login("--min-validity", "30m").token == first
        renewed = login("--min-validity", "55m")
        assert renewed.token != first and renewed.expires_at > time.time() + 55 * 60

    def test_tokens_that_are_too_short_are_refused_with_their_life(self, login, entra):
        entra.lifetime, entra.latency = 900, 1  # a token's life counts from the request
        result = login("--min-validity", "30m").failed(22, "--min-validity")
        assert re.search(r"has 14m(\d+s) left, of which 13m\1 can be promised", result.stderr)
        assert len(entra.requests) == 1

    def test_an_outage_does_not_lower_the_bar(self, login, plugin, entra):
        login().succeeded()
        move_clock(plugin, 40 * 60)
        entra.always(faults.proxy_html())
        login("--min-validity", "30m").failed(28)
