"""A real Vault behind a gateway that loses its replies."""

import http.client
from urllib.parse import urlsplit

import pytest

from standins import faults
from standins.server import Reply, StandIn


class Gateway(StandIn):
    def __init__(self, certificate, vault):
        super().__init__(certificate)
        self.upstream = urlsplit(vault.plain_url).netloc

    def handle(self, request):
        connection = http.client.HTTPConnection(self.upstream)
        connection.request(request.method, request.target, request.body, dict(request.headers))
        with connection.getresponse() as reply:
            return Reply(reply.status, reply.read())


@pytest.fixture
def gateway(serve, ca, vault):
    return serve(Gateway(ca.leaf(), vault))


def accounts(tenant):
    _, listed = tenant.cluster.request("GET", f"/api/v1/namespaces/{tenant.name}/serviceaccounts")
    return [each for each in listed["items"] if each["metadata"]["name"].startswith("v-")]


@pytest.mark.parametrize("fault, code", [
    (faults.unavailable(504), 28), (faults.unavailable(503), 28), (faults.reset, 24)],
    ids=["504", "503", "reset"])
def test_a_lost_reply_leaves_one_account(tenant, gateway, fault, code):
    gateway.script(Gateway.handle)  # the login
    gateway.always(faults.after_the_work(fault))
    tenant.run(tenant.approle_login(), "--vault-addr", gateway.url).failed(code)
    assert len(accounts(tenant)) == 1


def test_a_lost_reply_spends_one_use_of_a_secret_id(tenant, gateway, cluster):
    login = tenant.approle_login(secret_id_num_uses=2)
    gateway.always(faults.after_the_work(faults.unavailable(504)))
    tenant.run(login, "--vault-addr", gateway.url).failed(28, "504")
    assert cluster.whoami(tenant.run(login).token)


def test_a_vault_that_says_it_is_sealed_is_asked_again(tenant, gateway, cluster):
    sealed = Reply.json({"errors": ["Vault is sealed"]}, 503)
    gateway.script(sealed, Gateway.handle, sealed)
    assert cluster.whoami(tenant.run(tenant.approle_login(), "--vault-addr", gateway.url).token)
    assert len(accounts(tenant)) == 1
