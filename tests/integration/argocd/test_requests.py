"""What the real server cannot show: which requests are sent, faults, and a wrong clock."""

import time

import pytest

from integration.argocd.logins import LOGINS
from standins import faults
from standins.argocd import SESSION, USERINFO, ArgoCd
from standins.server import Reply
from support import manifests
from support.logins import Stage


@pytest.fixture
def server(stand_in):
    return stand_in


@pytest.mark.parametrize("name", LOGINS)
def test_each_set_up_gives_the_same_token_twice(plugin, serve, ca, tmp_path, name):
    login = LOGINS[name](Stage(plugin, ca, tmp_path, serve))
    first, second = (plugin(*login.args, env=login.env) for _ in range(2))
    assert first.token == second.token


def test_a_session_is_checked_before_it_is_reused(log_in, stand_in):
    first, second = (log_in("-o", "json").succeeded() for _ in range(2))
    assert first.stderr == second.stderr == ""
    assert (second.json["token"], second.json["source"]) == (first.json["token"], "cache")
    assert [request.path for request in stand_in.requests] == [SESSION, USERINFO]


@pytest.mark.parametrize("lifetime, skew, expected", [(3600, 0, 3600), (3600, -7200, 3600),
                                                      (None, 0, 86400)])
def test_the_expiry_follows_our_clock(log_in, stand_in, lifetime, skew, expected):
    stand_in.lifetime, stand_in.clock_skew = lifetime, skew
    before = time.time()
    assert before - 1 <= log_in().expires_at + 60 - expected <= time.time()


def test_runs_at_the_same_time_share_one_refusal(plugin, stand_in):
    env = {"ARGOCD_SERVER": stand_in.address, "ARGOCD_AUTH_PASSWORD": "an-old-password"}
    for run in [plugin.start("argocd", env=env) for _ in range(6)]:
        run.wait().failed(27)
    assert len(stand_in.logins) == 1


@pytest.mark.parametrize("fault, code", [(faults.reset, 24), (faults.unavailable(), 28)])
@pytest.mark.parametrize("after_a_check", [False, True])
def test_a_password_is_never_repeated(log_in, stand_in, fault, code, after_a_check):
    if after_a_check:  # which leaves a connection open for the password to reuse
        log_in().succeeded()
        stand_in.requests.clear()
        stand_in.script(Reply.json({}))
    stand_in.always(fault)
    log_in().failed(code)
    assert len(stand_in.logins) == 1


def test_missing_and_blank_passwords_are_told_apart(log_in, stand_in, tmp_path):
    (tmp_path / "blank").write_text("\n")
    log_in(ARGOCD_AUTH_PASSWORD=None).failed(21, "no password is given")
    log_in(ARGOCD_AUTH_PASSWORD="").failed(21, "the password is blank", "ARGOCD_AUTH_PASSWORD")
    log_in("--password-file", tmp_path / "blank").failed(23, "the password file", "empty")
    log_in("--password-file", tmp_path / "absent").failed(23, "the password file", "absent")
    assert stand_in.requests == []


def test_a_password_in_another_encoding_is_not_tried(log_in, stand_in, tmp_path):
    (tmp_path / "password").write_bytes("pässword".encode("latin-1"))
    log_in("--password-file", tmp_path / "password").failed(23, "not UTF-8")
    assert stand_in.requests == []


@pytest.mark.parametrize("flags, cause", [
    (["--username", "x" * 33], "32 bytes"),
    (["--password-from-secret", "just-a-name"], "NAMESPACE/NAME"),
    (["--password-from-secret", "../nodes"], "NAMESPACE/NAME"),
    (["--password-from-secret", "a/b", "--password-file", "c"], "both given"),
    (["--port-forward-namespace", "a/b"], "Kubernetes name"),
    (["--server", "https://admin:hidden@localhost"], "no user name"),
    (["--server", "${var.argocd}"], "server"),
])
def test_a_faulty_setting_is_refused_before_any_request(log_in, stand_in, flags, cause):
    assert "hidden" not in log_in(*flags).failed(22, cause).stderr
    assert stand_in.requests == []


def test_the_password_does_not_follow_a_redirect(log_in, stand_in, serve, ca):
    elsewhere = serve(ArgoCd(ca.leaf()))
    stand_in.always(faults.redirect(elsewhere.url + SESSION))
    log_in().failed(28, "redirect")
    assert elsewhere.requests == []


def test_the_cli_s_token_goes_to_no_other_server(plugin, stand_in, tmp_path):
    config = manifests.write(tmp_path / "config", {
        "current-context": "prod",
        "contexts": [{"name": "prod", "server": "argocd.example.test", "user": "prod"}],
        "users": [{"name": "prod", "auth-token": stand_in.mint()}]})
    plugin("argocd", "--server", stand_in.address, env={"ARGOCD_CONFIG_PATH": config}).failed(21)
    assert stand_in.requests == []


def test_argo_cd_never_gets_the_cluster_s_credential(plugin, serve, ca, tmp_path):
    login = LOGINS["password_from_secret"](Stage(plugin, ca, tmp_path, serve))
    plugin(*login.args, env=login.env).succeeded()
    _, argocd = login.servers
    assert [request.headers["Authorization"] for request in argocd.requests] == [None]
