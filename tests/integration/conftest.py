"""Fixtures for every area. An area's own are in the conftest.py of its folder."""

import contextlib
import functools
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from standins import pki
from standins.entra import Entra
from standins.workload import Workload
from support import argocd as real_argocd
from support import manifests, programs
from support import second_cluster as real_second_cluster
from support import vault as real_vault
from support import wine as real_wine
from support.cluster import running
from support.plugin import Plugin

collect_ignore = [] if programs.IS_FOR_WINDOWS else ["windows"]

HAS_FAILED = pytest.StashKey()


def group_with_cluster(item):
    """A group's tests share a worker, and so its servers. In one group, the waits would add up."""
    if item.path.parent.name in ("cluster", "access"):
        return "fleet"
    return "second-cluster" if "second_cluster" in item.fixturenames else "cluster"


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups, and before -m selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        asks_for_peer = {"peer", "argocd_program"} & set(item.fixturenames)
        if asks_for_peer and not item.get_closest_marker("our_side"):
            item.add_marker("peer")
        if "argocd" in item.fixturenames and "argocd_program" in item.fixturenames:
            item.add_marker("real_argocd")
        if "cluster" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(group_with_cluster(item)))
    if programs.IS_FOR_WINDOWS or (
            programs.BINARY.exists() and not programs.is_static(programs.BINARY)):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("static")])
        items[:] = [item for item in items if not item.get_closest_marker("static")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    if (yield).get_result().failed:
        item.stash[HAS_FAILED] = True


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """Kept only if the test fails. pytest's own lists all earlier tests' folders to number the new
    one, and leaves a later run to remove them from the disk."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))
    yield folder
    if HAS_FAILED not in request.node.stash:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def lacking():
    """`lacking("why")` skips a test that this machine cannot run. In CI, it fails the test."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def peer(lacking):
    """`peer("kubectl")` is the path of a real program."""
    def find(name):
        return programs.find_peer(name) or lacking(
            f"{name} is in neither {programs.PEERS}/bin nor the PATH")
    return find


@pytest.fixture(scope="session")
def strace(lacking):
    """A wrapper that traces system calls. The leak checker cannot run under it."""
    return [shutil.which("strace") or lacking("strace is not installed"), "-qq",
            "-E", "LSAN_OPTIONS=detect_leaks=0"]


@pytest.fixture(scope="session")
def argocd_program(lacking, tmp_path_factory):
    """`argocd_program("3.4", "argocd-k8s-auth")` is the path of a real component of Argo CD."""
    @functools.cache
    def find(release, name):
        binary = programs.find_argocd(release) or lacking(
            f"Argo CD {release} is not in {programs.PEERS}/argocd-{release}")
        link = tmp_path_factory.mktemp(f"argocd-{release}-") / name
        link.symlink_to(binary)  # the name chooses the component
        return link
    return find


@pytest.fixture(scope="session")
def ca():
    """The authority that `plugin` trusts: `ca.leaf()` is a certificate for a stand-in."""
    return pki.root()


@pytest.fixture(scope="session")
def ca_file(ca, tmp_path_factory):
    return ca.write(tmp_path_factory.mktemp("trust") / "ca.pem")


@pytest.fixture(scope="session")
def dead_port():
    """A loopback port that refuses connections, and that nothing else can take."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="session")
def wine(peer, tmp_path_factory):
    """Windows, as Wine has it, started on first use; see support.wine."""
    peer("wine")
    with real_wine.running(tmp_path_factory.mktemp("wine")) as started:
        yield started


@pytest.fixture
def plugin(request, tmp_path, ca_file, dead_port):
    """Runs the binary; see support.plugin.Plugin. A test marked peer_only has none to run."""
    peer_only = request.node.get_closest_marker("peer_only")
    binary = tmp_path / "absent-in-a-peer_only-test" if peer_only else programs.BINARY
    kind = Plugin
    if programs.IS_FOR_WINDOWS:
        kind = functools.partial(real_wine.WindowsPlugin, request.getfixturevalue("wine"))
    with contextlib.closing(kind(binary, tmp_path, ca_file, dead_port)) as runner:
        yield runner


@pytest.fixture
def serve():
    """`serve(stand_in)` starts it for the length of the test, and returns it."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def entra(serve, ca):
    return serve(Entra(ca.leaf()))


@pytest.fixture
def workload(entra, tmp_path):
    """An identity that `entra` accepts: `plugin("azure", env=workload.env)` logs in."""
    return Workload(entra, tmp_path / "azure-identity-token")


@pytest.fixture(scope="session")
def cluster(peer, ca, tmp_path_factory):
    """A real API server, started on first use; see support.cluster.Cluster."""
    folder = tmp_path_factory.mktemp("cluster")
    with running(folder, ca, peer("etcd"), peer("kube-apiserver")) as started:
        yield started


@pytest.fixture(scope="session")
def second_cluster(cluster, peer, tmp_path_factory):
    """Another real API server, started on first use; see support.second_cluster."""
    with real_second_cluster.running(cluster, tmp_path_factory.mktemp("second-cluster"),
                                     peer("etcd"), peer("kube-apiserver")) as started:
        yield started


@pytest.fixture(scope="session")
def vault(peer, ca, tmp_path_factory):
    """A real Vault, started on first use; see support.vault.Vault."""
    with real_vault.running(peer("vault"), ca, tmp_path_factory.mktemp("vault")) as started:
        yield started


@pytest.fixture(scope="session", params=programs.ARGOCD_RELEASES)
def argocd(request, argocd_program, peer, cluster, tmp_path_factory):
    """A real Argo CD of each release, started on first use; see support.argocd.ArgoCd."""
    program = functools.partial(argocd_program, request.param)
    with real_argocd.running(request.param, program, peer("redis-server"), cluster,
                             tmp_path_factory.mktemp("argocd")) as started:
        yield started


@pytest.fixture
def kubectl_whoami(cluster, peer, plugin, tmp_path):
    """`kubectl_whoami(user, env=...)` is who real kubectl logs in as with a kubeconfig's `user`."""
    def whoami(user, **options):
        kubeconfig = manifests.write(tmp_path / "whoami.yaml", cluster.kubeconfig(user))
        result = plugin.run(peer("kubectl"), "--kubeconfig", kubeconfig, "auth", "whoami",
                            "-o", "json", **options)
        return result.succeeded().json["status"]["userInfo"]["username"]
    return whoami
