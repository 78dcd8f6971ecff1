"""Proxies that speak TLS or SOCKS, as Go programs may use."""

import pytest

from standins import pki
from standins.proxy import Proxy, SocksProxy

HOST = "login.example.test"


@pytest.fixture
def behind_proxy(plugin, remote_entra):
    """The routes to a remote Entra, and a login to it through the proxy that it is given."""
    plain, workload = remote_entra(HOST)
    return plain.routes, lambda proxy: plugin(
        "azure", env={**workload.env, "HTTPS_PROXY": proxy.url})


def test_a_socks_proxy_resolves_the_name(behind_proxy, serve):
    routes, log_in_through = behind_proxy
    assert log_in_through(serve(SocksProxy(routes))).token


def test_a_trusted_https_proxy(behind_proxy, serve, ca):
    routes, log_in_through = behind_proxy
    proxy = serve(Proxy(routes, certificate=ca.leaf()))
    assert log_in_through(proxy).token
    assert proxy.targets == [f"{HOST}:443"]


@pytest.mark.parametrize("leaf", [lambda ca: pki.root("Stranger").leaf(),
                                  lambda ca: ca.leaf("other.example.test")],
                         ids=["untrusted", "misnamed"])
def test_an_https_proxy_is_verified(behind_proxy, serve, ca, leaf):
    routes, log_in_through = behind_proxy
    proxy = serve(Proxy(routes, certificate=leaf(ca)))
    assert log_in_through(proxy).code == 25
    assert not proxy.requests


def test_the_server_behind_an_https_proxy_is_verified(behind_proxy, serve, ca, entra):
    _, log_in_through = behind_proxy
    assert log_in_through(serve(Proxy({HOST: entra}, certificate=ca.leaf()))).code == 25
    assert not entra.requests
