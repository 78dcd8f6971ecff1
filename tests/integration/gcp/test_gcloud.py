"""`gcp --gcloud` with a fake gcloud. test_real_gcloud.py shows that the real one behaves so."""

import shutil
import time

import pytest

from integration.gcp.cloud import DEPLOYER, PERSON, POOL_PROVIDER, ROBOT
from integration.gcp.logins import fake_gcloud
from support import manifests

OTHER = "other@example.test"
HELPER = "config config-helper --format=json"


@pytest.fixture
def gcloud(plugin):
    return fake_gcloud(plugin)


@pytest.fixture
def log_in(plugin, gcloud):
    return lambda *args, **options: plugin("gcp", "--gcloud", *args, **options)


@pytest.fixture
def source(log_in):
    def run(*args, **options):
        return log_in(*args, "--output", "json", **options).succeeded().json["source"]
    return run


@pytest.fixture
def gke_context(tmp_path):
    def write(*args, **env):
        user = manifests.exec_user(env, args, command="gke-gcloud-auth-plugin")
        return ["--kubeconfig", manifests.write(tmp_path / "gke.yaml", manifests.kubeconfig(user))]
    return write


def test_a_hit_runs_no_program(gcloud, log_in):
    assert log_in().token == log_in().token == gcloud.token
    assert gcloud.runs == [HELPER]


def test_plain_gcp_does_not_ask_gcloud(gcloud, cloud):
    result = cloud.run(cloud.service_account(), env={"CLOUDSDK_AUTH_ACCESS_TOKEN": "ya29.other"})
    assert (cloud.user(result), gcloud.runs) == (ROBOT, [])


def test_the_plugin_s_flags_reach_gcloud(plugin, gcloud, gke_context):
    context = gke_context("--account=-x", "--project", "prod", "-v=5",
                          f"--impersonate_service_account={DEPLOYER}")
    result = plugin(*context)
    assert (result.token, result.stderr) == (gcloud.token, "")
    assert gcloud.runs == [
        f"{HELPER} --project=prod --account=-x --impersonate-service-account={DEPLOYER}"]


def test_the_edge_cloud_is_refused_by_name(plugin, gke_context):
    context = gke_context("--project=p", "--location=l", "--cluster=c", "--use_edge_cloud")
    plugin(*context).failed(22, "--use_edge_cloud is not supported")


def test_doctor_names_the_account_and_the_equivalent(plugin, gcloud, gke_context):
    context = gke_context(CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT=DEPLOYER)
    report = plugin("doctor", "--offline", *context).stdout
    assert '["gcp","--gcloud"]' in report and DEPLOYER in report
    assert "passed over" not in report and not gcloud.runs


def test_a_kubeconfig_cannot_choose_gcloud_s_python(plugin, gcloud, gke_context):
    gcloud.program.write_text('#!/bin/sh\necho "python=$CLOUDSDK_PYTHON." >&2; exit 1\n')
    plugin(*gke_context(CLOUDSDK_PYTHON="/its/own")).failed(23, "python=.")


CHANGES = {
    "a new login": lambda gcloud: gcloud.sign_in(PERSON),
    "a revoke": lambda gcloud: shutil.rmtree(gcloud.folder / "legacy_credentials"),
    "a property": lambda gcloud: gcloud.configure(f"[core]\naccount = {PERSON}\nproject = p\n"),
    "a configuration": lambda gcloud: gcloud.configure(f"[core]\naccount = {OTHER}\n", "work"),
    "the installation": lambda gcloud: (gcloud.installation / "properties").write_text("[auth]\n"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_gcloud_s_files_takes_effect_at_once(gcloud, source, change):
    gcloud.sign_in(OTHER)
    assert (source(), source()) == ("fresh", "cache")
    CHANGES[change](gcloud)
    assert source() == "fresh"


def test_a_change_of_variable_or_flag_takes_effect_at_once(gcloud, source, tmp_path):
    gcloud.sign_in(OTHER)
    assert source() == "fresh"
    for name, value in {"CONFIG": shutil.copytree(gcloud.folder, tmp_path / "copy"),
                        "ACTIVE_CONFIG_NAME": "work", "CORE_ACCOUNT": OTHER,
                        "CORE_UNIVERSE_DOMAIN": "example.test"}.items():
        assert source(env={f"CLOUDSDK_{name}": value}) == "fresh", name
    assert source("--gcloud-account", OTHER) == "fresh"
    assert source() == "cache"


def test_the_order_of_variables_does_not_count(source):
    variables = [("CLOUDSDK_CORE_PROJECT", "prod"), ("CLOUDSDK_COMPUTE_ZONE", "europe-west1-b")]
    assert (source(env=dict(variables)), source(env=dict(variables[::-1]))) == ("fresh", "cache")


def test_a_configuration_in_another_spelling_is_cached_too(gcloud, source):
    gcloud.configure(f"# mine\r\n[billing]\r\naccount=x\r\n[core] \r\nAccount:\t{PERSON} \r\n")
    assert (source(), source()) == ("fresh", "cache")


def test_a_token_from_a_switch_during_the_run_is_not_reused(gcloud, log_in, source):
    gcloud.answer(OTHER)
    assert log_in("--output", "json").json["identity"] == OTHER
    gcloud.answer(PERSON)
    assert (source(), source()) == ("fresh", "cache")


DOUBTS = {
    "is a wrapper": lambda gcloud: gcloud.program.write_text(
        gcloud.program.read_text().replace("gcloud.py", "shim")),
    "uses a file": lambda gcloud: gcloud.configure(
        f"[core]\naccount = {PERSON}\n[auth]\ncredential_file_override = /key.json\n"),
    "has no sign-in": lambda gcloud: gcloud.sign_in(PERSON, type="external_account"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_token_of_unknown_owner_is_not_cached(plugin, gcloud, source, doubt):
    DOUBTS[doubt](gcloud)
    assert (source(), source()) == ("fresh", "fresh")
    assert f"gcloud {doubt}" in plugin("doctor", "gcp", "--gcloud", "--offline").stdout


def test_a_token_in_the_variable_is_printed_as_it_is(gcloud, log_in):
    assert log_in().token == gcloud.token
    result = log_in("--gcloud-account", OTHER, env={"CLOUDSDK_AUTH_ACCESS_TOKEN": "ya29.given\n"})
    assert result.said("--gcloud-account is ignored").token == "ya29.given"
    assert result.expires_at <= time.time() + 60 and len(gcloud.runs) == 1
    refused = log_in(env={"CLOUDSDK_AUTH_ACCESS_TOKEN": "Bearer ya29.given"})
    assert "ya29" not in refused.failed(22, "does not hold an access token").stderr


def test_min_validity_makes_gcloud_renew_its_token(gcloud, log_in):
    log_in("--min-validity", "30m").succeeded()
    assert gcloud.runs == [f"{HELPER} --force-auth-refresh"]


@pytest.mark.parametrize("credential, flaw", [
    ({"access_token": None}, "no usable token"), ({"access_token": "a\nb"}, "no usable token"),
    ({"token_expiry": "soon"}, "no readable expiry")])
def test_a_faulty_answer_is_refused(gcloud, log_in, credential, flaw):
    gcloud.answer(PERSON, **credential)
    log_in().failed(23, flaw)


def test_a_missing_gcloud_is_named(plugin):
    env = {"PATH": plugin.bin}
    plugin("gcp", "--gcloud", env=env).failed(23, "gcloud was not found", "not installed")
    assert "not on the PATH" in plugin("doctor", "gcp", "--gcloud", "--offline", env=env).stdout


def test_the_stronger_choice_of_credential_wins(plugin, gcloud, log_in, cloud):
    key = cloud.write(cloud.service_account())
    assert log_in(env={"GOOGLE_APPLICATION_CREDENTIALS": key}).token == gcloud.token
    env = {"ARGOCD_K8S_AUTH_GCLOUD": "true"}
    assert plugin("gcp", env=env).token == gcloud.token
    assert cloud.user(plugin("gcp", "--credentials-file", key, env=env)) == ROBOT


@pytest.mark.parametrize("flags, cause", [
    (["--gcloud", "--credentials-file", "/key.json"], "each name a credential"),
    (["--gcloud", "--workload-identity-provider", POOL_PROVIDER, "--identity-from", "env:TOKEN"],
     "each choose a credential"),
    (["--gcloud-account", OTHER], "--gcloud-account needs --gcloud")])
def test_flags_that_disagree_are_refused(plugin, gcloud, flags, cause):
    plugin("gcp", *flags).failed(22, cause)
    assert not gcloud.runs
