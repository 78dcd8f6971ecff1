"""Proxies that speak TLS or SOCKS, as Go programs may use."""

import pytest

from standins import pki
from standins.entra import Entra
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


@pytest.mark.parametrize("make", [lambda routes: SocksProxy({}),
                                  lambda routes: SocksProxy(routes, "argo:hunter2")],
                         ids=["host", "password"])
def test_a_socks_proxys_refusal_is_not_retried(behind_proxy, serve, make):
    routes, log_in_through = behind_proxy
    proxy = serve(make(routes))
    log_in_through(proxy).failed(24, "refused")
    assert proxy.connections == 1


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


@pytest.mark.parametrize("leaf, cause", [(lambda ca: pki.root("Stranger").leaf(HOST), "Stranger"),
                                         (lambda ca: ca.leaf(), "that name")],
                         ids=["untrusted", "misnamed"])
def test_the_server_behind_an_https_proxy_is_verified(behind_proxy, serve, ca, leaf, cause):
    _, log_in_through = behind_proxy
    entra = serve(Entra(leaf(ca)))
    log_in_through(serve(Proxy({HOST: entra}, certificate=ca.leaf()))).failed(25, cause)
    assert (len(entra.server_names), entra.requests) == (1, [])
