"""The Entra stand-in is faithful enough for real kubelogin, and strict enough to refuse it."""

import pytest

from standins import jwt
from standins.entra import AKS_SERVER_ID, EXCHANGE_AUDIENCE
from support import manifests

pytestmark = pytest.mark.peer_only

GET_TOKEN = ("get-token", "--login", "workloadidentity", "--server-id", AKS_SERVER_ID,
             "--disable-instance-discovery")


@pytest.fixture
def kubelogin(plugin, peer, workload):
    return lambda: plugin.run(peer("kubelogin"), *GET_TOKEN, env=workload.env)


def test_kubelogin_logs_in(kubelogin, entra, workload):
    claims = jwt.verify(kubelogin().token, entra.key.public_key())
    assert (claims["appid"], claims["aud"]) == (workload.client_id, AKS_SERVER_ID)


@pytest.mark.parametrize("claims, code", [
    ({"iss": "https://other.example.test/"}, 700211),
    ({"aud": "https://kubernetes.default.svc"}, 700212),
    ({"sub": "system:serviceaccount:argocd:default"}, 700213),
    ({"lifetime": -60}, 700024),
])
def test_kubelogin_is_refused_a_wrong_token(kubelogin, workload, claims, code):
    workload.rotate(**claims)
    kubelogin().failed(1, f"AADSTS{code}:")


def test_kubelogin_is_refused_a_forged_token(kubelogin, workload):
    forger = jwt.Issuer(workload.issuer.url, key_label="entra")
    workload.token_file.write_text(forger.mint(workload.subject, EXCHANGE_AUDIENCE))
    kubelogin().failed(1, "AADSTS700027:")


def test_kubelogin_reaches_the_cluster(cluster, kubectl_whoami, peer, tmp_path):
    workload = cluster.workload(tmp_path / "token")
    user = manifests.exec_user(workload.env, GET_TOKEN, command=str(peer("kubelogin")))
    assert kubectl_whoami(user) == workload.client_id


def test_the_cluster_asks_the_webhook_and_applies_rbac(cluster):
    with cluster.webhook.accepting({"good-token": "webhook-user"}.get):
        assert cluster.whoami("good-token") == "webhook-user"
        assert cluster.whoami("bad-token") is None
        assert cluster.request("GET", "/api/v1/pods", token="good-token")[0] == 403
        cluster.grant("webhook-user", ["list"], ["pods"])
        assert cluster.request("GET", "/api/v1/pods", token="good-token")[0] == 200
