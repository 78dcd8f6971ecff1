"""Each cause of a failed login has its exit code, and a message that says how to fix it."""

import json
import os
import pty
import time

import pytest

from standins import faults, jwt
from standins.entra import EXCHANGE_AUDIENCE, Refusal
from standins.server import Reply
from support import manifests


@pytest.mark.parametrize("code, exit_code, advice", [
    (70021, 27, "federated-credential"),
    (70025, 27, "federated-credential"),
    (700211, 27, "issuer"),
    (700212, 27, "audience"),
    (700213, 27, "subject"),
    (7002138, 27, "case"),
    (700024, 27, "clock"),
    (50166, 28, "discovery"),
    (501661, 28, "discovery"),
    (90061, 28, "discovery"),
    (700016, 26, "object id"),
    (90002, 26, "cloud"),
    (900023, 26, "tenant"),
    (500011, 26, "server"),
    (53003, 27, "Conditional Access"),
    (90055, 28, "throttling"),
    (50196, 28, "throttling"),
])
def test_each_aadsts_code_has_an_exit_code_and_advice(login, entra, code, exit_code, advice):
    refusal = Refusal(code)
    entra.always(faults.for_long(refusal.reply()))
    login().failed(exit_code, f"AADSTS{code}", advice, refusal.correlation_id)


def test_an_unknown_code_is_passed_on_and_not_retried(login, entra):
    entra.always(Refusal(9999999, "Something new.").reply())
    login().failed(27, "AADSTS9999999", "Something new.")
    assert len(entra.requests) == 1


@pytest.mark.parametrize("name", ["AZURE_CLIENT_ID", "AZURE_TENANT_ID",
                                  "AAD_SERVER_APPLICATION_ID"])
def test_an_unknown_id_is_traced_to_its_setting(login, name):
    unknown = "11111111-2222-4333-8444-555555555555"
    login(env={name: unknown}).failed(26, name, unknown)


@pytest.mark.parametrize("claim, value", [
    ("iss", "https://other-issuer.example.test/"),
    ("sub", "system:serviceaccount:argocd:argocd-server"),
    ("aud", "https://another.example"),
])
def test_a_mismatch_shows_what_was_presented_and_how_to_register_it(login, entra, workload, claim,
                                                                    value):
    token = workload.rotate(**{claim: value})
    presented = {"iss": workload.issuer.url, "sub": workload.subject, "aud": EXCHANGE_AUDIENCE,
                 claim: value}
    result = login().failed(27, *presented.values())
    if claim != "aud":  # a wrong audience is mended in the pod, not in Entra
        result.said("az ", "federated-credential create")
    assert token.rpartition(".")[2] not in result.stderr
    assert len(entra.requests) == 1


class TestTokenFile:
    def test_a_missing_one_points_to_the_webhook(self, login, workload):
        workload.token_file.unlink()
        login().failed(23, workload.token_file, "AZURE_FEDERATED_TOKEN_FILE",
                       "azure.workload.identity/use")

    def test_an_unreadable_one_gives_its_owner_and_mode_and_our_uid(self, login, workload,
                                                                    as_uid_999):
        workload.token_file.chmod(0o040)
        login(wrapper=as_uid_999).failed(23, workload.token_file, "040", "own", "uid 999")

    @pytest.mark.parametrize("content", ["", " \n"])
    def test_an_empty_one(self, login, entra, workload, content):
        workload.token_file.write_text(content)
        login().failed(23, workload.token_file, "empty")
        assert not entra.requests

    def test_a_folder(self, login, tmp_path):
        login(env={"AZURE_FEDERATED_TOKEN_FILE": tmp_path}).failed(23, tmp_path)

    def test_an_expired_one_is_sent_and_then_explains_the_refusal(self, login, entra, workload):
        expiry = jwt.claims(workload.rotate(lifetime=-7200))["exp"]
        result = login().said("AADSTS700024", "expired",
                              time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expiry)))
        assert (result.code, len(entra.requests)) == (27, 1)


class TestTheReport:
    def test_in_a_log_it_is_one_line_that_names_identity_and_cluster(self, plugin, workload):
        workload.rotate(sub="nobody")
        secret = manifests.cluster_secret(manifests.exec_config(workload.env), "aks-east")
        result = plugin("--cluster-secret", "-", stdin=manifests.to_yaml(secret))
        result.failed(27, workload.client_id, "aks-east")
        assert result.stderr.count("\n") == 1 and "\x1b" not in result.stderr

    def test_it_names_the_server_that_the_client_passes_on(self, login, workload):
        workload.rotate(sub="nobody")
        info = {"kind": "ExecCredential", "apiVersion": manifests.V1,
                "spec": {"interactive": False, "cluster": {"server": "https://east.example.test"}}}
        login(env={"KUBERNETES_EXEC_INFO": json.dumps(info)}).failed(27, "east.example.test")

    @pytest.mark.parametrize("no_color, coloured", [(None, True), ("1", False)])
    def test_on_a_terminal_it_is_a_block(self, login, no_color, coloured):
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as reader, open(terminal, "wb"):
            env = {"AZURE_CLIENT_ID": None, "TERM": "xterm", "NO_COLOR": no_color}
            assert login(env=env, stderr=terminal).code == 21
            os.write(terminal, b"\0")
            shown = b"".join(iter(lambda: reader.read(1), b"\0"))
        assert shown.count(b"\n") > 1
        assert (b"\x1b[" in shown) == coloured

    def test_as_json_each_line_is_an_object(self, login, workload):
        workload.rotate(sub="nobody")
        result = login("--log-format", "json", "-v").failed(27)
        records = [json.loads(line) for line in result.stderr.splitlines()]
        assert len(records) > 1 and "AADSTS700213" in json.dumps(records[-1])

    def test_stock_exit_codes_are_20_and_1(self, login):
        stock = {"ARGOCD_K8S_AUTH_EXIT_CODES": "stock"}
        login(env={**stock, "AZURE_CLIENT_ID": None}).failed(20, "AZURE_CLIENT_ID")
        login("--no-such-flag", env=stock).failed(1)

    def test_a_servers_echo_of_the_credential_is_scrubbed(self, login, entra, workload):
        entra.always(faults.echo)
        result = login("-v").failed(27)
        assert workload.token_file.read_text().rpartition(".")[2][:24] not in result.stderr

    def test_a_verbose_success_shows_no_token(self, login, workload):
        result = login("-v").said(workload.client_id)
        for token in (result.token, workload.token_file.read_text()):
            assert token.rpartition(".")[2][:24] not in result.stderr

    def test_a_servers_control_characters_are_escaped(self, login, entra):
        entra.always(Reply.json({"error": "invalid_client",
                                 "error_description": "no\x1b[2J\x9b\nforged line"}, 401))
        stderr = login().failed(27).stderr
        assert stderr[:-1].isprintable()
