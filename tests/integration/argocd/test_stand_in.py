"""The stand-in, held to the real CLI and the real server."""

import json

import pytest

pytestmark = pytest.mark.peer_only


def test_the_real_cli_logs_in_to_it(cli, stand_in):
    def log_in(password):
        return cli("login", stand_in.address, "--grpc-web", "--skip-test-tls",
                   "--username=admin", f"--password={password}")

    assert "Invalid username or password" in log_in("a-wrong-one").stderr
    log_in(stand_in.password).succeeded()
    assert cli("account", "get-user-info", "-o", "json").json["username"] == "admin"


def test_it_answers_our_requests_as_the_real_server_does(argocd, stand_in):
    def conversation(server):
        def ask(*request, **options):
            status, text = argocd.request(*request, port=server.port, **options)
            return status, json.loads(text)

        status, session = ask("POST", "/api/v1/session",
                              {"username": "admin", "password": server.password})
        return [(status, list(session)),
                ask("POST", "/api/v1/session", {"username": "nobody", "password": "a-wrong-one"}),
                *(ask("GET", "/api/v1/session/userinfo", token=token)
                  for token in (session["token"], session["token"][:-4], ""))]

    assert conversation(stand_in) == conversation(argocd)
