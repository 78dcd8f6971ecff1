"""The password's Secret and the service proxy, on a real API server and a real Argo CD."""

import secrets
import shutil
import socket
import subprocess

import pytest

from integration.argocd.real import plain_server
from standins import pki
from support import manifests

INITIAL = "argocd-initial-admin-secret"
POD_ADDRESS = "192.0.2.10"  # reserved for documentation
POD_PORT = 8080
EVERY_ADDRESS = "--address=0.0.0.0"  # the server also calls itself, on localhost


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

    def expose(self, name, port, label, ready=True):
        """The API server proxies only to an address that a pod has."""
        self.cluster.create(f"{self.api}/pods", {
            "metadata": {"name": name, "labels": {"app.kubernetes.io/name": label}},
            "spec": {"serviceAccountName": "ci",
                     "containers": [{"name": "server", "image": "none"}]}})
        _, pod = self.cluster.request("GET", f"{self.api}/pods/{name}")
        pod["status"].update(podIP=POD_ADDRESS, podIPs=[{"ip": POD_ADDRESS}], phase="Running",
                             conditions=[{"type": "Ready", "status": str(ready)}])
        assert self.cluster.request("PUT", f"{self.api}/pods/{name}/status", pod)[0] == 200
        self.cluster.create(f"{self.api}/services", {"metadata": {"name": name}, "spec": {
            "ports": [{"name": "web", "port": port}]}})
        target = {"kind": "Pod", "namespace": self.name, "name": name}
        self.cluster.create(f"{self.api}/endpoints", {"metadata": {"name": name}, "subsets": [{
            "addresses": [{"ip": POD_ADDRESS, "targetRef": target}],
            "ports": [{"name": "web", "port": POD_PORT}]}]})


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


@pytest.mark.parametrize("way_in", ["token", "certificate", "our login", "token file and as"])
def test_each_kind_of_kubeconfig_reads_the_secret(log_in, argocd, operator, home, cluster, ca,
                                                  tmp_path, way_in):
    if way_in == "token":
        name, user = home.user, {"token": home.token}
    elif way_in == "certificate":
        name, leaf = "alice", ca.leaf("alice")
        user = {"client-certificate-data": manifests.b64(leaf.pem),
                "client-key-data": manifests.b64(pki.key_pem(leaf.key))}
    elif way_in == "token file and as":
        (tmp_path / "token").write_text(home.token)
        cluster.grant(home.user, ["impersonate"], ["users"])
        name, user = "carol", {"token": "stale", "tokenFile": "token", "as": "carol"}
    else:
        workload = cluster.workload(tmp_path / "token")
        name, user = workload.client_id, manifests.exec_user(workload.env)
    home.store(password=argocd.password)
    cluster.grant(name, ["get"], ["secrets"], home.name)
    result = log_in(*home.from_secret, "--kubeconfig", home.kubeconfig(user), "--username", "admin",
                    ARGOCD_AUTH_PASSWORD=None)
    assert operator.holder(result.token) == "admin"


def test_a_pod_uses_its_service_account(log_in, argocd, operator, home, cluster, ca, tmp_path):
    (tmp_path / "token").write_text(home.token)
    ca.write(tmp_path / "ca.crt")
    home.store(password=argocd.password)

    def run():
        return log_in(*home.from_secret, "--service-account-dir", tmp_path,
                      KUBERNETES_SERVICE_HOST=cluster.host, KUBERNETES_SERVICE_PORT=cluster.port)

    run().failed(27, "does not allow", "`get` on `secrets`", home.user)
    cluster.grant(home.user, ["get"], ["secrets"], home.name)
    assert operator.holder(run().token) == "admin"


def test_a_refused_cluster_credential_is_not_blamed_on_the_password(log_in, home):
    log_in(*home.from_secret, "--kubeconfig", home.kubeconfig({"token": "not-a-token"})).failed(
        27, "the cluster refused the credential")


def test_missing_blank_and_stale_each_get_their_message(read_and_log_in, argocd, home):
    read_and_log_in().failed(23, "does not exist", "first starts")
    home.store(other=argocd.password)
    read_and_log_in().failed(23, 'no key "password"', "other", "--password-key")
    home.store(password="")
    read_and_log_in().failed(23, "is blank")

    home.store(password="the-first-password", current=argocd.password)
    read_and_log_in().failed(27, "is stale")
    read_and_log_in().failed(27, "is stale", "nothing is sent")
    read_and_log_in("--password-key", "current").succeeded()


def test_a_mended_secret_works_at_once(read_and_log_in, argocd, home):
    home.store(password=argocd.password + "\n")
    read_and_log_in().failed(27, "line break")
    home.store(password=argocd.password)
    read_and_log_in().succeeded()


def test_the_service_proxy_and_the_cli_s_pod_label(plugin, argocd, operator, home, cluster,
                                                   pod_address):
    home.store(password=argocd.password)
    cluster.grant(home.user, ["get"], ["secrets"], home.name)

    def run(name):
        return plugin("argocd", "--port-forward-namespace", home.name, *home.from_secret,
                      "--kubeconfig", home.kubeconfig({"token": home.token}),
                      env={"ARGOCD_SERVER_NAME": name})

    with argocd.server(POD_PORT, EVERY_ADDRESS):
        home.expose("cd-argocd-server", 443, label="cd")
        run("cd-argocd-server").failed(27, "`get` and `create` on `services/proxy`")
        run("cd").failed(27, "`list` on `pods`")
        cluster.grant(home.user, ["list"], ["pods"], home.name)
        run("cd").failed(27, "`get` and `create` on `pods/proxy`")

        for name, way in (("cd", "pods/proxy"), ("cd-argocd-server", "services/proxy")):
            cluster.grant(home.user, ["get", "create"], [way], home.name)
            token = run(name).token
            assert operator.holder(token) == "admin"
            assert run(name).token == token  # so the session's check has passed the proxy too


def test_the_service_proxy_tells_whose_fault_it_is(log_in, argocd, operator, home, cluster,
                                                   pod_address):
    def run(*args, **env):
        return log_in("--port-forward-namespace", home.name, *args,
                      KUBECONFIG=cluster.admin_kubeconfig, **env)

    with plain_server(argocd, POD_PORT, EVERY_ADDRESS):
        home.expose("starting", 80, label="argocd-server", ready=False)
        run().failed(26, "does not exist", "--server-name", "no ready pod has the label")
        home.expose("the-server", 80, label="argocd-server")
        run("--server-name", "the-server").failed(28, "could not reach", "--plaintext")
        run("--plaintext", "--username", "nobody").failed(27, "Argo CD refused the password")
        for name in ("the-server", "argocd-server"):
            assert operator.holder(run("--plaintext", "--server-name", name).token) == "admin"
