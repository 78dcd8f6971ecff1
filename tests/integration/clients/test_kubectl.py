"""Kubeconfigs that are less usual, given both to real kubectl and to us."""

import contextlib
import socket

import pytest
import yaml

from integration.doctor.clinic import words_of
from standins import jwt, pki
from standins.entra import AKS_SERVER_ID
from standins.oidc import Client, OidcProvider
from standins.proxy import Proxy
from standins.server import tls_context
from support import manifests
from support.daemons import daemon, reserved_port

WHOAMI = ["auth", "whoami", "-o=jsonpath={.status.userInfo.username}"]


@pytest.fixture
def kubectl_proxy(cluster, peer, tmp_path):
    """The address of one that acts as the administrator."""
    with contextlib.ExitStack() as stack:
        port = 443
        while port % 1000 == 443:  # doctor takes such a port for a sign of TLS
            port = stack.enter_context(reserved_port())
        stack.enter_context(daemon(
            [peer("kubectl"), "--kubeconfig", cluster.admin_kubeconfig, "proxy", f"--port={port}"],
            tmp_path / "proxy.log",
            ready=lambda: socket.create_connection(("127.0.0.1", port)).close() is None))
        yield f"http://127.0.0.1:{port}"


def test_kubectl_proxy_serves_doctor_and_logins(kubectl_proxy, cluster, kubectl, clinic, plugin):
    cluster.service_account_token("proxied", "deploy")
    for user in ({}, {"token": "a-wrong-one"}, manifests.exec_user({}, [], command="false")):
        file = clinic.save(manifests.kubeconfig(user, server=kubectl_proxy))
        assert kubectl(file, *WHOAMI).stdout == "admin"
        report = clinic.report("--kubeconfig", file)
        assert (report.code, report.cluster["user"]) == (0, "admin")
    token = plugin("jwt", "--identity-from=service-account:proxied/deploy",
                   "--identity-audience=prod", "--identity-kubeconfig", file).token
    assert jwt.claims(token)["sub"] == "system:serviceaccount:proxied:deploy"


def test_a_secrets_token_never_leaves_the_machine_in_plain_http(clinic, serve):
    proxy = serve(Proxy({}))
    for server in ("http://cluster.example.test", "http://127.0.0.1:8001"):
        secret = manifests.cluster_secret({"bearerToken": "some-token", "proxyUrl": proxy.url},
                                          server=server)
        clinic.examine(secret, "--connect").names("cluster", 22, "not an https URL")
    assert not proxy.requests


@pytest.mark.parametrize("insecure, stranger, mutual, works", [
    (True, True, False, True), (False, True, False, False), (False, False, True, True)],
    ids=["insecure", "untrusted", "client certificate"])
def test_an_https_proxy_is_treated_as_the_server_is(cluster, kubectl, clinic, serve, ca, insecure,
                                                    stranger, mutual, works):
    proxy = Proxy({cluster.host: cluster},
                  certificate=pki.root("Stranger").leaf("elsewhere") if stranger else ca.leaf())
    if mutual:
        proxy.tls = tls_context(ca.leaf(), client_ca=ca)
    cluster.grant("proxied")
    pair = str(ca.leaf("proxied").write_with_key(clinic.folder / "pair.pem"))
    config = manifests.kubeconfig({"client-certificate": pair, "client-key": pair}, "prod",
                                  cluster.url, None if insecure else ca.pem)
    config["clusters"][0]["cluster"].update({"proxy-url": serve(proxy).url,
                                             "insecure-skip-tls-verify": insecure})
    file = clinic.save(config)
    assert kubectl(file, *WHOAMI).stdout == ("proxied" if works else "")
    assert clinic.report("--kubeconfig", file).code == (0 if works else 25)


def built_in(name="oidc", **config):
    return {"auth-provider": {"name": name, "config": {
        key.replace("_", "-"): value for key, value in config.items()}}}


def test_doctor_logs_in_as_an_oidc_auth_provider_does(cluster, kubectl, clinic):
    token = jwt.Issuer(cluster.entra.issuer, "entra").mint("built-in", AKS_SERVER_ID)
    cluster.grant("built-in")
    file = clinic.save(cluster.kubeconfig(built_in(
        idp_issuer_url=cluster.entra.issuer, client_id="kubectl", id_token=token)))
    assert kubectl(file, *WHOAMI).stdout == "built-in"
    report = clinic.report("--kubeconfig", file)
    report.names("source", 0, "auth-provider oidc", "convert-kubeconfig --all").lacks("plugin")
    assert report.cluster["user"] == "built-in" and token not in words_of(report.document)


OIDC = {"idp_issuer_url": "https://id.example.test", "client_id": "kubectl"}


@pytest.mark.parametrize("user, theirs, ours", [
    (built_in("gcp"), "has been removed", "generate kubeconfig gcp"),
    (built_in("azure"), "has been removed", "convert-kubeconfig"),
    (built_in("other"), "no Auth Provider found", "not one that it knows"),
    (built_in(client_id="kubectl"), "Must provide idp-issuer-url", "no idp-issuer-url"),
    (built_in(**OIDC), "No valid id-token", "neither a valid id-token"),
    (built_in(**OIDC, id_token="opaque", refresh_token="r"), "not a valid JWT", "not a JWT"),
    ({**built_in(**OIDC), **manifests.exec_user({})}, "in combination", "exec plugin")])
def test_an_auth_provider_that_kubectl_refuses(kubectl, clinic, user, theirs, ours):
    file = clinic.save(manifests.kubeconfig(user, server=clinic.api.url, ca_pem=clinic.ca.pem))
    kubectl(file, "get", "--raw=/version").failed(1, theirs)
    clinic.report("--lint", "--kubeconfig", file).names("source", 22, "auth-provider", ours)


def test_only_kubectl_spends_an_auth_providers_refresh_token(clinic, plugin):
    user = built_in(**{**OIDC, "idp_issuer_url": clinic.api.url}, refresh_token="one-use",
                    id_token=jwt.Issuer().mint("ann", "kubectl", -60))
    file = clinic.save(manifests.kubeconfig(user, server=clinic.api.url, ca_pem=clinic.ca.pem))
    assert "only kubectl can renew it" in words_of(clinic.report("--kubeconfig", file).findings)
    plugin("jwt", "--identity-from=service-account:a/b", "--identity-audience=prod",
           "--identity-kubeconfig", file).failed(22, "only kubectl can renew it")
    assert not clinic.api.requests


def test_an_oidc_auth_provider_is_converted(kubectl, clinic, plugin, serve):
    authority = pki.root("The provider's")
    provider = serve(OidcProvider(authority.leaf()))
    provider.register(Client(id="kubectl", secret="the-clients-secret"))
    provider.passwords["ann"] = "her-password"
    user = built_in(idp_issuer_url=provider.url, client_id="kubectl", extra_scopes="groups",
                    client_secret="the-clients-secret", refresh_token="the-refresh-token",
                    idp_certificate_authority_data=manifests.b64(authority.pem),
                    id_token=jwt.Issuer().mint("ann", "kubectl", email="ann@example.test"))
    file = clinic.save(manifests.kubeconfig(user, server=clinic.api.url, ca_pem=clinic.ca.pem))
    result = plugin("convert-kubeconfig", "--all", "--kubeconfig", file).succeeded()
    assert "the-clients-secret" not in result.said("must sign in once more").stderr

    converted = yaml.safe_load(file.read_text())["users"][0]["user"]
    assert list(converted) == ["exec"] and "the-clients-secret" not in converted["exec"]["args"]
    assert any("the-refresh-token" in copy.read_text() for copy in file.parent.glob("*.bak*"))
    kubectl(file, "get", "--raw=/version", env={
        "ARGOCD_K8S_AUTH_OIDC_USERNAME": "ann",
        "ARGOCD_K8S_AUTH_OIDC_PASSWORD": "her-password"}).succeeded()
    assert [jwt.claims(token)["sub"] for token in clinic.api.tokens] == ["ann"]
    assert set(provider.grants[0]["scope"].split()) == {"openid", "groups", "email"}


def test_an_incomplete_auth_provider_is_not_converted(clinic, plugin):
    file = clinic.save(manifests.kubeconfig(built_in(client_id="kubectl")))
    before = file.read_text()
    plugin("convert-kubeconfig", "--all", "--kubeconfig", file).said("left user prod")
    assert file.read_text() == before


def test_two_extensions_of_one_name_are_refused(kubectl, clinic):
    config = manifests.kubeconfig({"token": "some-token"})
    config["clusters"][0]["cluster"]["extensions"] = [{"name": "a", "extension": {}}] * 2
    file = clinic.save(config)
    kubectl(file, "config", "current-context").failed(1, "duplicate name")
    clinic.report("--lint", "--kubeconfig", file).names("source", 22, "two extensions")
