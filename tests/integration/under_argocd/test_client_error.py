"""When --errors-to-client acts, and the text that it hands over."""

import json

import pytest

from standins import faults
from standins.entra import Refusal
from standins.server import Reply
from support import manifests
from support.manifests import V1, V1BETA1, exec_info

FLAG = "--errors-to-client"
ON = {"ARGOCD_K8S_AUTH_ERRORS_TO_CLIENT": "true"}
BROKEN = {"AZURE_CLIENT_ID": "${CLIENT_ID}"}


@pytest.fixture
def run(plugin, workload):
    return lambda *args, env=None, **options: plugin(
        *args, env={**workload.env, **exec_info(), **(env or {})}, **options)


@pytest.mark.parametrize("version", [V1, V1BETA1])
@pytest.mark.parametrize("args, env", [([FLAG], {}), ([], ON)])
def test_the_object_has_only_the_version_and_the_text(run, version, args, env):
    result = run("azure", *args, env={**BROKEN, **env, **exec_info(version)}).succeeded()
    assert result.said("error[22]").json == {"apiVersion": version, "kind": (
        "argocd-k8s-auth error 22: AZURE_CLIENT_ID is '${CLIENT_ID}', an unexpanded shell or "
        "envsubst variable. Help: neither Argo CD nor kubectl expands variables: write the value "
        "itself, or run envsubst first.")}


def test_a_good_login_prints_its_token(run, entra):
    assert run("azure", FLAG).token == entra.exchanges[0].token


@pytest.mark.parametrize("args, env", [
    ([], {}),
    ([f"{FLAG}=false"], ON),
    ([FLAG], {"KUBERNETES_EXEC_INFO": None}),
    ([FLAG], {"KUBERNETES_EXEC_INFO": "not JSON"}),
    (["--output", "token"], ON),
    (["--output", "json"], ON),
    (["--output-file", "token.json"], ON),
])
def test_it_is_off_by_default_and_for_a_script(run, args, env):
    run("azure", *args, env={**BROKEN, **env}).failed(22, "AZURE_CLIENT_ID")


def test_doctor_and_a_cluster_secret_keep_the_exit_code(run, tmp_path):
    secret = manifests.write(tmp_path / "secret.yaml", manifests.cluster_secret(
        manifests.exec_config({**BROKEN, **ON}, ["azure", FLAG])))
    run("--cluster-secret", secret, FLAG, env=ON).failed(22, "AZURE_CLIENT_ID")
    assert run("doctor", "--lint", secret, env=ON).code == 22
    run("doctor", "--no-such-flag", env=ON).failed(1, "unknown flag")


@pytest.mark.parametrize("args, env, text", [
    (["azure", "--tenant", "x"], ON, "error 1: unknown flag --tenant."),
    (["azure", "--client-idd=x", FLAG], {}, "unknown flag --client-idd. Help: did you mean"),
    (["azur", FLAG], {}, "error 1: unknown command 'azur'. Help: did you mean azure?"),
    (["get-token", "--login", "workloadidentity", FLAG], {}, "error 21: "),
    (["azure", FLAG, "--exit-codes", "stock"], BROKEN, "error 22: "),
])
def test_every_failed_login_is_shown(run, args, env, text):
    assert text in run(*args, env=env).client_error


def test_a_script_with_a_wrong_flag_keeps_the_exit_code(run):
    run("azure", "--tenant", "x", "-o", "token", env=ON).failed(1, "unknown flag")


def test_further_faults_are_named(run):
    text = run("azure", FLAG, env={**BROKEN, "AZURE_TENANT_ID": ""}).client_error
    assert text.endswith("Also: AZURE_TENANT_ID is empty.")


def test_an_expired_token_gives_the_same_text_whenever_it_expired(run, workload):
    texts = set()
    for age in (600, 1200):
        workload.rotate(lifetime=-age)
        texts.add(run("azure", FLAG).client_error)
    assert len(texts) == 1 and "AADSTS700024" in texts.pop()


def test_a_time_in_the_cause_is_left_to_the_log(run, entra):
    entra.always(Reply.json({"access_token": "long-gone", "expires_on": 1000000000}))
    result = run("azure", FLAG).said("2001-09-09T01:46:40Z")
    assert "expired at [see the log]" in result.client_error
    assert not any(character.isdigit() for character in result.client_error.partition(": ")[2])


def test_a_remembered_failure_gives_the_text_of_the_first(run, entra):
    entra.always(faults.throttled())
    first, second = (run("azure", FLAG) for _ in range(2))
    assert second.said("an earlier run").client_error == first.client_error


@pytest.mark.parametrize("reply", [
    Refusal(1234567, "words of the server").reply(),
    Reply.json({"error": "words of the server"}, 400),
])
def test_a_servers_words_stay_in_the_log(run, entra, reply):
    entra.always(reply)
    assert "words of" not in run("azure", FLAG).said("words of the server").client_error


def test_explain_takes_the_text(run, plugin):
    text = run("azure", FLAG, env=BROKEN).client_error
    assert plugin("explain", text).succeeded().stdout.startswith("exit 22: ")


def test_json_output_under_a_client_keeps_its_members(run, plugin, workload):
    alone = plugin("azure", "-o", "json", env=workload.env).succeeded().json
    result = run("azure", "-o", "json")
    assert result.token == alone["token"]
    assert json.loads(result.stdout).items() >= {**alone, "source": "cache"}.items()
