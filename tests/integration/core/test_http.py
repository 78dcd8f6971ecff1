"""Retries, the deadline, limits on replies, and proxies."""

import time
from urllib.parse import quote

import pytest

from integration.core.helpers import whose
from standins import faults
from standins.entra import Entra
from standins.server import Reply

HOST = "login.example.test"


@pytest.mark.parametrize("fault", [
    faults.reset, faults.truncated, faults.throttled(0),
    *(faults.unavailable(status) for status in (408, 500, 502, 503, 504, 522)),
], ids=["reset", "truncated", "429", "408", "500", "502", "503", "504", "522"])
def test_a_transient_fault_is_retried(login, entra, workload, fault):
    entra.script(fault)
    assert whose(login()) == workload.client_id
    assert len(entra.requests) == 2


@pytest.mark.parametrize("status", [501, 505])
def test_what_a_server_will_never_do_is_asked_once(login, entra, status):
    entra.always(faults.unavailable(status))
    login().failed(28, status)
    assert len(entra.requests) == 1


def test_a_zero_expires_in_gives_way_to_expires_on(login, entra):
    end = int(time.time()) + 200
    entra.always(Reply.json({"access_token": "opaque", "expires_in": 0, "expires_on": str(end)}))
    assert end - 60 <= login().expires_at <= end


def test_a_retry_after_past_the_deadline_ends_the_run_at_once(login, entra):
    entra.always(faults.throttled(60))
    login().failed(28, "429")
    assert len(entra.requests) == 1


@pytest.mark.parametrize("fault", [faults.stall, faults.drip])
def test_the_deadline_ends_a_slow_reply(login, entra, fault):
    entra.always(fault)
    login("--timeout", "700ms").failed(24, "timed out after 700ms", "--timeout")


def test_an_endless_reply_is_cut_at_the_limit(login, entra):
    entra.always(faults.endless)
    login().failed(28, "1 MiB")
    assert len(entra.requests) == 1


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(login, entra, serve, ca, status):
    elsewhere = serve(Entra(ca.leaf()))
    entra.always(faults.redirect(f"{elsewhere.url}/token?code=hunter2", status))
    assert "hunter2" not in login().failed(28, "redirect").stderr
    assert (len(entra.requests), elsewhere.server_names) == (1, [])


@pytest.mark.parametrize("reply", [
    faults.proxy_html(),
    Reply(200),
    Reply.json([]),
    Reply.json({"expires_in": 3599}),
    Reply.json({"access_token": "", "expires_in": 3599}),
    Reply.json({"access_token": 7, "expires_in": 3599}),
    Reply.json({"access_token": "hunter2", "expires_in": "soon"}),
    Reply.json({"access_token": "hunter2", "expires_in": -5}),
    Reply.json({"access_token": "hunter2", "expires_in": 0}),
    Reply.json({"access_token": "hunter2", "expires_in": 0, "expires_on": 1700000000}),
    Reply(200, '{"access_token": "hunter2", "expires_in"'),
], ids=["html", "empty", "array", "no-token", "empty-token", "numeric-token", "wordy-expiry",
        "expired", "no-life", "past-end", "cut-json"])
def test_nonsense_is_the_providers_fault(login, entra, reply):
    entra.always(reply)
    assert "hunter2" not in login("-v").failed(28).stderr


class TestProxy:
    @pytest.mark.parametrize("name, prefix", [("HTTPS_PROXY", "http://"), ("HTTPS_PROXY", ""),
                                              ("https_proxy", "http://")])
    def test_it_is_named_as_for_go(self, plugin, remote_entra, name, prefix):
        proxy, workload = remote_entra(HOST)
        env = {**workload.env, "HTTPS_PROXY": None, name: f"{prefix}{proxy.host}:{proxy.port}"}
        assert whose(plugin("azure", env=env)) == workload.client_id
        assert proxy.targets == [f"{HOST}:443"]

    def test_upper_case_beats_lower_case(self, plugin, remote_entra, dead_port):
        _, workload = remote_entra(HOST)
        env = {**workload.env, "https_proxy": f"http://127.0.0.1:{dead_port}"}
        assert whose(plugin("azure", env=env)) == workload.client_id

    def test_its_password_is_sent_and_never_shown(self, plugin, remote_entra):
        proxy, workload = remote_entra(HOST, password="argo:hunter2@/")

        def run(password):
            url = f"http://argo:{quote(password, safe='')}@{proxy.host}:{proxy.port}"
            return plugin("azure", "-v", "--no-cache", env={**workload.env, "HTTPS_PROXY": url})

        assert "hunter2" not in run("hunter2@/").succeeded().stderr
        assert "hunter2" not in run("hunter2-old").failed(24, "proxy", "407").stderr

    def test_its_refusal_is_a_network_fault(self, plugin, remote_entra):
        proxy, workload = remote_entra(HOST)
        proxy.routes.clear()
        plugin("azure", env=workload.env).failed(24, "proxy", "403")
        assert len(proxy.requests) == 1

    def test_its_outage_is_retried(self, plugin, remote_entra):
        proxy, workload = remote_entra(HOST)
        proxy.script(faults.unavailable(), faults.reset)
        assert whose(plugin("azure", env=workload.env)) == workload.client_id

    def test_the_certificate_is_verified_through_it(self, plugin, remote_entra, entra):
        proxy, workload = remote_entra(HOST)
        proxy.routes[HOST] = entra
        plugin("azure", env=workload.env).failed(25, HOST)
        assert not entra.requests

    @pytest.mark.parametrize("no_proxy", ["ample.test", f".{HOST}", f"{HOST}:8443", "10.0.0.0/8"])
    def test_no_proxy_leaves_other_hosts_to_it(self, plugin, remote_entra, no_proxy):
        _, workload = remote_entra(HOST)
        result = plugin("azure", env={**workload.env, "NO_PROXY": no_proxy})
        assert whose(result) == workload.client_id

    @pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
    def test_loopback_never_goes_through_it(self, login, remote_entra, entra, host):
        proxy, _ = remote_entra(HOST)
        result = login(env={"AZURE_AUTHORITY_HOST": f"https://{host}:{entra.port}/",
                            "HTTPS_PROXY": proxy.url, "ALL_PROXY": proxy.url})
        assert result.token == entra.exchanges[0].token
        assert not proxy.requests
