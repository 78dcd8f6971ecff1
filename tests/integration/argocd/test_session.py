"""Passwords, sessions and the lockout, against the stand-in."""

import json
import re
import time

import pytest

from integration.argocd.logins import LOGINS
from standins import faults
from standins.argocd import SESSION, USERINFO, Account
from standins.server import Reply
from support.logins import Stage


@pytest.mark.parametrize("name", LOGINS)
def test_each_set_up_gives_the_same_token_twice(plugin, serve, ca, tmp_path, name):
    login = LOGINS[name](Stage(plugin, ca, tmp_path, serve))
    first, second = (plugin(*login.args, env=login.env) for _ in range(2))
    assert first.token == second.token


def test_a_session_is_checked_before_it_is_reused(log_in, argocd):
    first, second = (log_in("-o", "json").succeeded() for _ in range(2))
    assert first.stderr == second.stderr == ""
    assert argocd.holder(first.json["token"]) == first.json["identity"] == "admin"
    assert (second.json["token"], second.json["source"]) == (first.json["token"], "cache")
    assert [request.path for request in argocd.requests] == [SESSION, USERINFO]


def test_a_voided_session_is_replaced(log_in, argocd):
    log_in().succeeded()
    argocd.change_password("admin", argocd.password)
    assert argocd.holder(log_in().token) == "admin"


def test_a_session_is_not_given_to_another_name_or_password(log_in, argocd):
    argocd.accounts["ci"] = Account(argocd.password)
    log_in().succeeded()
    assert argocd.holder(log_in("--username", "ci").token) == "ci"
    log_in(ARGOCD_AUTH_PASSWORD="another-password").failed(27)


@pytest.mark.parametrize("lifetime, skew, expected", [(3600, 0, 3600), (3600, -7200, 3600),
                                                      (None, 0, 86400)])
def test_the_expiry_follows_our_clock(log_in, argocd, lifetime, skew, expected):
    argocd.lifetime, argocd.clock_skew = lifetime, skew
    before = time.time()
    assert before - 1 <= log_in().expires_at + 60 - expected <= time.time()


def test_env_output_sets_the_variable_that_argo_cd_tools_read(plugin, log_in, argocd):
    line = log_in("-o", "env").succeeded().stdout
    shell = plugin.run("sh", "-c", line + "printenv ARGOCD_AUTH_TOKEN")
    assert argocd.holder(shell.stdout.strip()) == "admin"


def test_a_password_is_sent_as_it_is(log_in, argocd, tmp_path):
    password = ' "quoted" \\ ${x} pä\tß '
    argocd.change_password("admin", password)
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf" + password.encode() + b"\r\n")
    log_in("--no-cache", ARGOCD_AUTH_PASSWORD=password).succeeded()
    log_in("--no-cache", "--password-file", tmp_path / "password").succeeded()


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_a_refused_password_never_locks_the_account(log_in, argocd, flags):
    for _ in range(6):
        log_in(*flags, ARGOCD_AUTH_PASSWORD="an-old-password").failed(
            27, "refused the password of admin from ARGOCD_AUTH_PASSWORD")
    held = log_in(*flags, ARGOCD_AUTH_PASSWORD="an-old-password")
    assert re.search(r"nothing is sent for another [345]m", held.stderr)
    assert len(argocd.logins) == 1
    assert argocd.holder(log_in(*flags).token) == "admin"


def test_runs_at_the_same_time_share_one_refusal(plugin, argocd):
    env = {"ARGOCD_SERVER": argocd.address, "ARGOCD_AUTH_PASSWORD": "an-old-password"}
    for run in [plugin.start("argocd", env=env) for _ in range(6)]:
        run.wait().failed(27)
    assert len(argocd.logins) == 1


@pytest.mark.parametrize("fault, code", [(faults.reset, 24), (faults.unavailable(), 28)])
@pytest.mark.parametrize("after_a_check", [False, True])
def test_a_password_is_never_repeated(log_in, argocd, fault, code, after_a_check):
    if after_a_check:  # which leaves a connection open for the password to reuse
        log_in().succeeded()
        argocd.requests.clear()
        argocd.script(Reply.json({}))
    argocd.always(fault)
    log_in().failed(code)
    assert len(argocd.logins) == 1


@pytest.mark.parametrize("state, cause", [("enabled", "is disabled"),
                                          ("may_log_in", "may not log in")])
def test_an_account_works_as_soon_as_it_is_allowed(log_in, argocd, state, cause):
    setattr(argocd.accounts["admin"], state, False)
    log_in().failed(27, cause, "argocd-cm")
    setattr(argocd.accounts["admin"], state, True)
    log_in().succeeded()


def test_missing_and_blank_passwords_are_told_apart(log_in, argocd, tmp_path):
    (tmp_path / "blank").write_text("\n")
    log_in(ARGOCD_AUTH_PASSWORD=None).failed(21, "no password is given")
    log_in(ARGOCD_AUTH_PASSWORD="").failed(21, "the password is blank", "ARGOCD_AUTH_PASSWORD")
    log_in("--password-file", tmp_path / "blank").failed(23, "the password file", "empty")
    log_in("--password-file", tmp_path / "absent").failed(23, "the password file", "absent")
    assert argocd.requests == []


def test_a_password_in_another_encoding_is_not_tried(log_in, argocd, tmp_path):
    (tmp_path / "password").write_bytes("pässword".encode("latin-1"))
    log_in("--password-file", tmp_path / "password").failed(23, "not UTF-8")
    assert argocd.requests == []


@pytest.mark.parametrize("flags, cause", [
    (["--username", "x" * 33], "32 bytes"),
    (["--password-from-secret", "just-a-name"], "NAMESPACE/NAME"),
    (["--password-from-secret", "../nodes"], "NAMESPACE/NAME"),
    (["--password-from-secret", "a/b", "--password-file", "c"], "both given"),
    (["--port-forward-namespace", "a/b"], "Kubernetes name"),
    (["--server", "https://admin:hidden@localhost"], "no user name"),
    (["--server", "${var.argocd}"], "server"),
])
def test_a_faulty_setting_is_refused_before_any_request(log_in, argocd, flags, cause):
    assert "hidden" not in log_in(*flags).failed(22, cause).stderr
    assert argocd.requests == []


def test_an_existing_token_serves_only_without_a_password(log_in, argocd):
    token = argocd.mint("admin", "apiKey")
    assert log_in(ARGOCD_AUTH_TOKEN=token).token != token
    assert log_in(ARGOCD_AUTH_TOKEN=token, ARGOCD_AUTH_PASSWORD=None).token == token
    argocd.change_password("admin", "a-new-password")
    log_in(ARGOCD_AUTH_TOKEN=token, ARGOCD_AUTH_PASSWORD=None).failed(27, "does not accept")


def test_opentofu_runs_the_command_at_the_moment_of_use(plugin, peer, argocd, tmp_path):
    (tmp_path / "password").write_text(argocd.password)
    query = {"server": argocd.address, "password-file": str(tmp_path / "password")}
    # The `external` provider would need a download, so a built-in resource speaks its protocol.
    (plugin.home / "main.tf").write_text("""
        variable "query" { type = map(string) }
        resource "terraform_data" "login" {
          provisioner "local-exec" {
            command     = "echo \\"$QUERY\\" | argocd-k8s-auth argocd -o terraform > result.json"
            environment = { QUERY = jsonencode(var.query) }
          }
        }""")
    plugin.run(peer("tofu"), "apply", "-auto-approve", f"-var=query={json.dumps(query)}"
               ).succeeded()
    result = json.loads((plugin.home / "result.json").read_text())
    assert all(isinstance(value, str) for value in result.values())
    assert argocd.holder(result["token"]) == "admin"
    assert argocd.password not in (plugin.home / "terraform.tfstate").read_text()
