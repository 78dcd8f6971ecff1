"""Passwords, sessions and the lockout, on the real server."""

import json
import re

import pytest

from standins import jwt
from support.daemons import reserved_port

PASSWORD = "a-good-password"
WRONG = {"ARGOCD_AUTH_PASSWORD": "an-old-password"}


@pytest.fixture
def account(operator, plugin):
    """`log_in` logs in to this new account, if it is given PASSWORD."""
    plugin.env["ARGOCD_AUTH_USERNAME"] = name = operator.account(PASSWORD)
    return name


def test_the_real_cli_accepts_the_token_that_env_output_sets(plugin, log_in, argocd):
    line = log_in("-o", "env").succeeded().stdout
    shell = plugin.run("sh", "-c", line + '"$0" account get-user-info -o json',
                       argocd.program("argocd"), env={"ARGOCD_SERVER": argocd.address})
    assert (shell.json["loggedIn"], shell.json["username"]) == (True, "admin")


def test_a_session_is_reused_and_ends_with_its_token(log_in):
    first, second = (log_in("-o", "json").succeeded() for _ in range(2))
    assert first.stderr == second.stderr == "" and first.json["identity"] == "admin"
    assert (second.json["token"], second.json["source"]) == (first.json["token"], "cache")
    assert 0 < jwt.claims(first.json["token"])["exp"] - log_in().expires_at < 120


def test_a_voided_session_is_replaced(log_in, operator, account):
    operator.void(log_in(ARGOCD_AUTH_PASSWORD=PASSWORD).token, account, PASSWORD)
    assert operator.holder(log_in(ARGOCD_AUTH_PASSWORD=PASSWORD).token) == account


def test_a_session_is_not_given_to_another_name_or_password(log_in, operator):
    twin = operator.account(operator.password)
    log_in().succeeded()
    assert operator.holder(log_in("--username", twin).token) == twin
    log_in("--username", twin, **WRONG).failed(27)


def test_a_password_is_sent_as_it_is(log_in, operator, tmp_path):
    password = ' "quoted" \\ ${x} pä\tß '
    name = operator.account(password)
    as_account = ["--no-cache", "--username", name]
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf" + password.encode() + b"\r\n")
    assert operator.holder(log_in(*as_account, ARGOCD_AUTH_PASSWORD=password).token) == name
    from_file = log_in(*as_account, "--password-file", tmp_path / "password")
    assert operator.holder(from_file.token) == name


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_a_refused_password_never_locks_the_account(log_in, operator, account, flags):
    for _ in range(6):
        held = log_in(*flags, **WRONG).failed(
            27, f"refused the password of {account} from ARGOCD_AUTH_PASSWORD")
    assert re.search(r"nothing is sent for another [345]m", held.stderr)
    assert operator.holder(log_in(*flags, ARGOCD_AUTH_PASSWORD=PASSWORD).token) == account


def test_the_advice_ends_a_lockout(plugin, log_in, argocd, operator, account):
    with reserved_port() as port:
        def run():
            return log_in(ARGOCD_SERVER=f"127.0.0.1:{port}", ARGOCD_AUTH_PASSWORD=PASSWORD)

        with argocd.server(port):
            for _ in range(5):
                argocd.request("POST", "/api/v1/session",
                               {"username": account, "password": "a-wrong-one"}, port=port)
            run().failed(27, "the account is locked", "restart argocd-server")
        with argocd.server(port):
            advice = run().failed(27, "nothing is sent").stderr
            plugin.run("sh", "-c", re.search("run `(.*?)`", advice)[1]).succeeded()
            assert operator.holder(run().token) == account


@pytest.mark.parametrize("state, cause", [({"enabled": False}, "is disabled"),
                                          ({"capabilities": ["apiKey"]}, "may not log in")])
def test_an_account_works_as_soon_as_it_is_allowed(log_in, operator, account, state, cause):
    operator.allow(account, **state)
    log_in(ARGOCD_AUTH_PASSWORD=PASSWORD).failed(27, cause, "argocd-cm")
    operator.allow(account)
    log_in(ARGOCD_AUTH_PASSWORD=PASSWORD).succeeded()


def test_an_existing_token_serves_only_without_a_password(log_in, operator, account):
    token = operator.call("POST", f"account/{account}/token", {})["token"]
    assert log_in(ARGOCD_AUTH_TOKEN=token, ARGOCD_AUTH_PASSWORD=PASSWORD).token != token
    assert log_in(ARGOCD_AUTH_TOKEN=token, ARGOCD_AUTH_PASSWORD=None).token == token
    operator.void(token, account, "a-new-password")
    log_in(ARGOCD_AUTH_TOKEN=token, ARGOCD_AUTH_PASSWORD=None).failed(27, "does not accept")


def test_opentofu_runs_the_command_at_the_moment_of_use(plugin, peer, argocd, operator, tmp_path):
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
    assert operator.holder(result["token"]) == "admin"
    assert argocd.password not in (plugin.home / "terraform.tfstate").read_text()
