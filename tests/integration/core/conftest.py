"""Fixtures for the tests of settings, HTTP, the cache and outputs, which all log in to Azure."""

import subprocess

import pytest

from standins.entra import Entra
from standins.proxy import Proxy
from standins.workload import Workload


@pytest.fixture
def start_login(plugin, workload):
    """Starts `azure` in a pod that the webhook has set up."""
    def start(*args, env=None, **options):
        return plugin.start("azure", *args, env={**workload.env, **(env or {})}, **options)
    return start


@pytest.fixture
def login(start_login):
    return lambda *args, **options: start_login(*args, **options).wait()


@pytest.fixture
def other(entra, tmp_path):
    """A second identity in the same tenant."""
    return Workload(entra, tmp_path / "other-token", "system:serviceaccount:argocd:argocd-server")


@pytest.fixture
def remote_entra(serve, ca, tmp_path):
    """`remote_entra(host)` gives a proxy to an Entra of that name, and an identity known there."""
    def create(host, password=None):
        entra = serve(Entra(ca.leaf(host)))
        workload = Workload(entra, tmp_path / "remote-token")
        proxy = serve(Proxy({host: entra}, password))
        workload.env.update(AZURE_AUTHORITY_HOST=f"https://{host}/", HTTPS_PROXY=proxy.url)
        return proxy, workload
    return create


@pytest.fixture(scope="session")
def as_uid_999(lacking):
    """A wrapper that runs a program as Argo CD's user, who owns our files but has no privilege."""
    wrapper = ["unshare", "--map-user=999", "--map-group=999"]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        lacking("user namespaces are not allowed")
    return wrapper
