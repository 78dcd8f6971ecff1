"""The password's Secret and the service proxy, on a real API server."""

import secrets
import shutil
import socket
import subprocess

import pytest

from standins import pki
from standins.argocd import ArgoCd
from support import manifests

INITIAL = "argocd-initial-admin-secret"
POD_ADDRESS = "192.0.2.10"  # reserved for documentation


class Home:
    """A namespace for Argo CD, and a service account with no rights yet."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.name = f"argocd-{secrets.token_hex(4)}"
        self.api = f"/api/v1/namespaces/{self.name}"
        self.token = cluster.service_account_token(self.name, "ci")
        self.user = f"system:serviceaccount:{self.name}:ci"
        self.from_secret = ["--password-from-secret", f"{self.name}/{INITIAL}"]

    def store(self, **values):
        self.cluster.request("DELETE", f"{self.api}/secrets/{INITIAL}")
        self.cluster.create(f"{self.api}/secrets",
                            {"metadata": {"name": INITIAL}, "stringData": values})

    def kubeconfig(self, user):
        return manifests.write(self.folder / "home.yaml", self.cluster.kubeconfig(user))

    def expose(self, server, name="argocd-server", port=443):
        """The API server proxies only to an address that a pod has."""
        self.cluster.create(f"{self.api}/pods", {"metadata": {"name": name}, "spec": {
            "serviceAccountName": "ci", "containers": [{"name": "server", "image": "none"}]}})
        _, pod = self.cluster.request("GET", f"{self.api}/pods/{name}")
        pod["status"].update(podIP=server.host, podIPs=[{"ip": server.host}])
        assert self.cluster.request("PUT", f"{self.api}/pods/{name}/status", pod)[0] == 200
        self.cluster.create(f"{self.api}/services", {"metadata": {"name": name}, "spec": {
            "ports": [{"name": "web", "port": port}]}})
        target = {"kind": "Pod", "namespace": self.name, "name": name}
        self.cluster.create(f"{self.api}/endpoints", {"metadata": {"name": name}, "subsets": [{
            "addresses": [{"ip": server.host, "targetRef": target}],
            "ports": [{"name": "web", "port": server.port}]}]})


@pytest.fixture
def home(cluster, tmp_path):
    return Home(cluster, tmp_path)


@pytest.fixture
def read_and_log_in(log_in, home, cluster):
    return lambda *args: log_in(*home.from_secret, *args, KUBECONFIG=cluster.admin_kubeconfig)


@pytest.fixture
def pod_address(lacking):
    """The API server refuses to proxy to 127.0.0.1, so loopback gets a second address."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        lacking("needs the private network namespace of tests/pytest.sh")
    ip = shutil.which("ip", path="/usr/sbin:/sbin:/usr/bin:/bin")
    subprocess.run([ip, "address", "add", f"{POD_ADDRESS}/32", "dev", "lo"], check=True)
    yield POD_ADDRESS
    subprocess.run([ip, "address", "delete", f"{POD_ADDRESS}/32", "dev", "lo"], check=True)


@pytest.mark.parametrize("way_in", ["token", "certificate", "our login"])
def test_each_kind_of_kubeconfig_reads_the_secret(log_in, argocd, home, cluster, ca, tmp_path,
                                                  way_in):
    if way_in == "token":
        name, user = home.user, {"token": home.token}
    elif way_in == "certificate":
        name, leaf = "alice", ca.leaf("alice")
        user = {"client-certificate-data": manifests.b64(leaf.pem),
                "client-key-data": manifests.b64(pki.key_pem(leaf.key))}
    else:
        workload = cluster.workload(tmp_path / "token")
        name, user = workload.client_id, manifests.exec_user(workload.env)
    home.store(password=argocd.password)
    cluster.grant(name, ["get"], ["secrets"], home.name)
    result = log_in(*home.from_secret, "--kubeconfig", home.kubeconfig(user), "--username", "admin",
                    ARGOCD_AUTH_PASSWORD=None)
    assert argocd.holder(result.token) == "admin"
    assert [request.headers["Authorization"] for request in argocd.requests] == [None]


def test_a_pod_uses_its_service_account(log_in, argocd, home, cluster, ca, tmp_path):
    (tmp_path / "token").write_text(home.token)
    ca.write(tmp_path / "ca.crt")
    home.store(password=argocd.password)

    def run():
        return log_in(*home.from_secret, "--service-account-dir", tmp_path,
                      KUBERNETES_SERVICE_HOST=cluster.host, KUBERNETES_SERVICE_PORT=cluster.port)

    run().failed(27, "does not allow", "`get` on `secrets`", home.user)
    cluster.grant(home.user, ["get"], ["secrets"], home.name)
    assert argocd.holder(run().token) == "admin"


def test_a_refused_cluster_credential_is_not_blamed_on_the_password(log_in, argocd, home):
    log_in(*home.from_secret, "--kubeconfig", home.kubeconfig({"token": "not-a-token"})).failed(
        27, "the cluster refused the credential")
    assert argocd.requests == []


def test_missing_blank_and_stale_each_get_their_message(read_and_log_in, argocd, home):
    read_and_log_in().failed(23, "does not exist", "first starts")
    home.store(other=argocd.password)
    read_and_log_in().failed(23, 'no key "password"', "other", "--password-key")
    home.store(password="")
    read_and_log_in().failed(23, "is blank")
    assert argocd.requests == []

    home.store(password="the-first-password", current=argocd.password)
    for _ in range(2):
        read_and_log_in().failed(27, "is stale")
    assert len(argocd.logins) == 1
    read_and_log_in("--password-key", "current").succeeded()


def test_a_mended_secret_works_at_once(read_and_log_in, argocd, home):
    home.store(password=argocd.password + "\n")
    read_and_log_in().failed(27, "line break")
    home.store(password=argocd.password)
    read_and_log_in().succeeded()


def test_the_service_proxy_keeps_the_two_credentials_apart(plugin, serve, home, cluster,
                                                           pod_address):
    server = serve(ArgoCd(pki.root("Argo CD").leaf(), host=pod_address))
    home.expose(server)
    home.store(password=server.password)
    cluster.grant(home.user, ["get"], ["secrets"], home.name)
    arguments = ["argocd", "--port-forward-namespace", home.name, *home.from_secret,
                 "--kubeconfig", home.kubeconfig({"token": home.token})]
    plugin(*arguments).failed(27, "`get` and `create` on `services/proxy`")

    cluster.grant(home.user, ["get", "create"], ["services/proxy"], home.name)
    token = plugin(*arguments).token
    assert server.holder(token) == "admin"
    assert plugin(*arguments).token == token
    _, check = server.requests
    assert check.headers["Cookie"] == f"argocd.token={token}"
    for request in server.requests:
        assert request.headers["Authorization"] is None
        assert home.token not in f"{request.headers}{request.body}"


def test_the_service_proxy_tells_whose_fault_it_is(plugin, serve, home, cluster, pod_address):
    server = serve(ArgoCd(None, host=pod_address))
    home.expose(server, "cd-argocd-server", port=80)

    def run(*args, password=server.password):
        return plugin("argocd", "--port-forward-namespace", home.name, *args,
                      env={"KUBECONFIG": cluster.admin_kubeconfig,
                           "ARGOCD_AUTH_PASSWORD": password})

    run().failed(26, "does not exist", "--server-name")
    run("--server-name", "cd-argocd-server").failed(28, "could not reach", "--plaintext")
    reachable = ["--server-name", "cd-argocd-server", "--plaintext"]
    run(*reachable, password="an-old-password").failed(27, "Argo CD refused the password")
    assert server.holder(run(*reachable).token) == "admin"
