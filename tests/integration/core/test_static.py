"""The release binary needs nothing from the image that it is dropped into."""

import os
import shutil

import pytest

from integration.core.helpers import whose
from standins.dns import NameServer
from standins.entra import Entra
from standins.workload import Workload

pytestmark = pytest.mark.static

HOST = "login.example.test"
HOSTS = f"127.0.0.1 {HOST}\n"
DEBIAN_BUNDLE = "etc/ssl/certs/ca-certificates.crt"


@pytest.fixture
def remote(serve, ca):
    return serve(Entra(ca.leaf(HOST)))


@pytest.fixture
def identity(remote, tmp_path):
    return Workload(remote, tmp_path / "token")


@pytest.fixture
def log_in_from_chroot(plugin, remote, identity, as_uid_999, tmp_path):
    """Logs in as uid 999 from a read-only root that holds the binary, its token and `files`."""
    root = tmp_path / "root"

    def run(files, *args, env=None):
        for name, content in {"token": identity.token_file.read_text(), **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        shutil.copy(plugin.binary, root / "argocd-k8s-auth")
        set_modes(0o555)
        plugin.env = {"PATH": os.defpath}
        return plugin.run("/argocd-k8s-auth", "azure", *args, wrapper=[*as_uid_999, "--root", root],
                          env={**identity.env, "AZURE_FEDERATED_TOKEN_FILE": "/token",
                               "AZURE_AUTHORITY_HOST": f"https://{HOST}:{remote.port}/",
                               **(env or {})})

    def set_modes(mode):
        for path in (root, *root.rglob("*")):
            path.chmod(mode)

    yield run
    set_modes(0o755)


@pytest.fixture
def name_server(serve, lacking):
    try:
        return serve(NameServer({HOST: "127.0.0.1"}, f"127.53.{os.getpid() % 250}.1"))
    except PermissionError:
        lacking("port 53 is not ours: run the tests with tests/pytest.sh")


@pytest.mark.parametrize("store", [
    DEBIAN_BUNDLE,
    "etc/ssl/cert.pem",
    "etc/pki/tls/certs/ca-bundle.crt",
    "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "etc/ssl/ca-bundle.pem",
    "etc/ssl/certs/mounted-by-hand.pem",
], ids=["debian-ubuntu", "alpine", "red-hat", "red-hat-extracted", "suse", "loose-file"])
def test_it_finds_each_systems_roots(log_in_from_chroot, identity, ca, store):
    result = log_in_from_chroot({"etc/hosts": HOSTS, store: ca.pem.decode()})
    assert (whose(result), result.stderr) == (identity.client_id, "")


def test_with_no_roots_it_says_how_to_supply_them(log_in_from_chroot):
    log_in_from_chroot({"etc/hosts": HOSTS}).failed(25, "--ca-file")


def test_it_resolves_names_with_resolv_conf_alone(log_in_from_chroot, identity, ca, remote,
                                                  name_server):
    resolv_conf = f"nameserver {name_server.host}\nsearch cluster.local\noptions ndots:5\n"
    result = log_in_from_chroot({"etc/resolv.conf": resolv_conf, DEBIAN_BUNDLE: ca.pem.decode()})
    assert whose(result) == identity.client_id
    assert HOST in name_server.questions
    assert remote.server_names == [HOST]


def test_an_unknown_name_is_a_network_fault(log_in_from_chroot, name_server):
    result = log_in_from_chroot({"etc/resolv.conf": f"nameserver {name_server.host}\n"},
                                env={"AZURE_AUTHORITY_HOST": "https://typo.example.test/"})
    result.failed(24, "typo.example.test", "resolve")


@pytest.mark.parametrize("no_proxy", [HOST, "example.test", ".example.test", "a.test, *"])
def test_no_proxy_connects_directly(log_in_from_chroot, identity, ca, dead_port, no_proxy):
    result = log_in_from_chroot(
        {"etc/hosts": HOSTS, DEBIAN_BUNDLE: ca.pem.decode()},
        env={"HTTPS_PROXY": f"http://127.0.0.1:{dead_port}", "NO_PROXY": no_proxy})
    assert whose(result) == identity.client_id


def test_the_hosts_nss_and_openssl_configuration_are_ignored(log_in_from_chroot, identity, ca):
    result = log_in_from_chroot({
        "etc/hosts": HOSTS, DEBIAN_BUNDLE: ca.pem.decode(),
        "etc/nsswitch.conf": "hosts: mdns4_minimal resolve\n",
        "openssl.cnf": "config_diagnostics = 1\nopenssl_conf = init\n[init]\nproviders = all\n"
                       "[all]\nfips = fips\n[fips]\nactivate = 1\n",
    }, env={"OPENSSL_CONF": "/openssl.cnf"})
    assert whose(result) == identity.client_id


def test_the_home_comes_from_etc_passwd_whatever_nsswitch_names(log_in_from_chroot):
    result = log_in_from_chroot({"etc/passwd": "argocd:x:999:999::/home/argocd:/bin/sh\n",
                                 "etc/nsswitch.conf": "passwd: sss\n"}, "--context", "prod")
    result.failed(21, "/home/argocd/.kube/config")


def test_a_token_at_the_webhooks_other_path_is_pointed_out(log_in_from_chroot, identity):
    moved = "var/run/secrets/azure/wi/token/azure-identity-token"
    old = "/var/run/secrets/azure/tokens/azure-identity-token"
    result = log_in_from_chroot({moved: identity.token_file.read_text()},
                                env={"AZURE_FEDERATED_TOKEN_FILE": old})
    result.failed(23, old, moved)
