"""Every login, in a stranger's Secret: `doctor` keeps this machine's credential from them."""

import pytest

from integration.doctor.clinic import Clinic, Report
from integration.robustness.conftest import RECIPES
from standins import jwt
from standins.workload import CONTROLLER
from support import manifests
from support.logins import Stage

STRANGER = "stranger.example.test"
CLUSTER_LOGINS = [name for name in RECIPES if not name.startswith("argocd/")]

# Their `args` hold the credential, so it is the Secret's own.
IN_ARGS = {"oidc/secret"}
# Their `args` and variables together hold it.
IN_SETTINGS = IN_ARGS | {"aws/keys", "azure/ropc", "azure/secret", "azure/secret-legacy",
                         "azure/secret-pop", "identity/aws_role", "identity/variable",
                         "oidc/password", "vault/token"}
# Only the process can set these.
OF_THE_PROCESS = ("KUBECONFIG", "KUBERNETES_SERVICE_", "ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR")


@pytest.fixture
def clinic(plugin, ca, tmp_path, serve):
    return Clinic(Stage(plugin, ca, tmp_path, serve))


def signed_in(trial):
    """The user has logged in before, so that a person's sign-in is there to be used."""
    assert trial.start().wait().token
    return trial


def examine(trial, secret, *args, **options):
    return Report(trial.plugin("doctor", "-o", "json", "-", *args,
                               stdin=manifests.to_yaml(secret), **options))


@pytest.mark.parametrize("name", CLUSTER_LOGINS)
def test_a_token_made_from_this_machines_credential_needs_connect(name, set_up, clinic):
    trial = signed_in(set_up(name))
    secret = clinic.at(STRANGER, clinic.running(trial.login.args, {}))
    if name not in IN_ARGS:
        report = examine(trial, secret, env=trial.login.env)
        assert (report.code, clinic.api.requests) == (22, []), report.findings
        report.names(report.findings[-1]["step"], 22, "--connect")

    report = examine(trial, secret, *["--connect"] * (name not in IN_ARGS), env=trial.login.env)
    assert (report.code, report.cluster["user"]) == (0, "guest"), report.findings


@pytest.mark.parametrize("name", CLUSTER_LOGINS)
def test_only_a_credential_that_the_secret_holds_goes_to_its_server(name, set_up, clinic):
    trial = signed_in(set_up(name))
    own = {key: value for key, value in trial.login.env.items() if key.startswith(OF_THE_PROCESS)}
    secret = clinic.running(trial.login.args, {**trial.login.env, **dict.fromkeys(own)})
    report = examine(trial, clinic.at(STRANGER, secret), env=own)
    expected = (0, True) if name in IN_SETTINGS else (22, False)
    assert (report.code, bool(clinic.api.requests)) == expected, report.findings


def test_no_login_sends_this_machines_credential_to_a_strangers_token_service(each_server, clinic):
    """Every address of the stand-in, in a setting or in a file, becomes the stranger's."""
    for trial in each_server:
        address, login = f"{trial.server.host}:{trial.server.port}", trial.login

        def moved(text):
            return str(text).replace(trial.server.url, f"https://{STRANGER}").replace(
                address, STRANGER)

        files = [path for path in trial.plugin.home.parent.rglob("*")
                 if path.is_file() and not path.is_symlink()
                 and address.encode() in path.read_bytes()]
        for path in files:
            path.write_text(moved(path.read_text()))
        env = {name: moved(value) for name, value in login.env.items() if address in str(value)}
        is_named = files or env or address in " ".join(map(str, login.args))
        if not is_named or trial.name.startswith(("argocd/", *IN_ARGS)):
            continue
        env["ARGOCD_K8S_AUTH_IDENTITY_KUBECONFIG"] = login.env.get("KUBECONFIG")
        secret = clinic.running([moved(arg) for arg in login.args], env)
        report = examine(trial, secret, env={**login.env, **dict.fromkeys([*env, "KUBECONFIG"])})
        # A person's sign-in is kept for one host, so there is none to send.
        expected = 29 if trial.name.startswith(("azure/devicecode", "azure/interactive")) else 22
        assert report.code == expected, (trial.name, report.findings)
        assert clinic.api.requests == []


def test_no_helper_runs_with_a_variable_that_a_strangers_secret_sets(each_helper, clinic):
    for trial in each_helper:
        mark = trial.plugin.home / "ran"
        trial.login.helper.write_text(f"#!/bin/sh\ntouch {mark}\n")
        secret = clinic.running(trial.login.args, {"HELPER_PLUGINS": "shared"})

        examine(trial, secret, env=trial.login.env).names(
            "exchange", 22, "have it run", "HELPER_PLUGINS", "--connect")
        assert not mark.exists(), trial.name
        examine(trial, secret, "--connect", env=trial.login.env)
        assert mark.exists(), trial.name


def test_no_file_of_any_login_may_be_the_pods_own_token(each_login, tmp_path):
    token = jwt.Issuer().mint(CONTROLLER, "an audience that only this cluster has")
    (tmp_path / "token").write_text(token)
    tried = 0
    for trial in each_login:
        files = [path for path in trial.plugin.home.parent.rglob("*") if path.is_file()
                 and not path.is_symlink() and path.read_bytes().decode(errors="replace").strip()
                 in trial.login.secrets]
        if not files or trial.name == "vault/kubernetes":
            continue
        for path in files:
            path.unlink()
            path.symlink_to(tmp_path / "token")
        result = trial.plugin(*trial.login.args, env={
            **trial.login.env, "ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR": tmp_path})
        assert "the pod's own service account token" in result.stderr, trial.name
        assert (result.stdout, [server.requests for server in trial.login.servers[-1:]]) in (
            ("", []), ("", [[]])), trial.name
        tried += 1
    assert tried >= 8
