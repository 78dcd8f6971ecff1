"""Finding and trusting the server."""

import pytest

from standins import faults, pki
from standins.argocd import ArgoCd
from support import manifests


def log_in_to(plugin, server, *args, **env):
    return plugin("argocd", "--no-cache", *args,
                  env={"ARGOCD_AUTH_PASSWORD": server.password, **env})


def test_a_self_signed_certificate_needs_a_ca_file_or_a_warning(plugin, serve, tmp_path):
    certificate = pki.root("Argo CD").leaf()
    server = serve(ArgoCd(certificate))
    plugin.env["ARGOCD_SERVER"] = server.address
    log_in_to(plugin, server).failed(25, "--ca-file", "ARGOCD_INSECURE")
    assert server.requests == []
    trusted = log_in_to(plugin, server, "--ca-file", certificate.write(tmp_path / "tls.crt"))
    assert trusted.succeeded().stderr == ""
    log_in_to(plugin, server, ARGOCD_INSECURE="true").succeeded().said("not verified")


def test_plain_http_must_be_asked_for(plugin, serve):
    server = serve(ArgoCd(None))
    log_in_to(plugin, server, "--server", server.url).failed(22, "--plaintext")
    assert server.requests == []
    log_in_to(plugin, server, "--server", server.address, "--plaintext").succeeded().said(
        "unencrypted")


def test_a_root_path(plugin, serve, ca):
    server = serve(ArgoCd(ca.leaf(), root_path="/cd"))
    log_in_to(plugin, server, "--server", server.url + "/cd/").succeeded()
    log_in_to(plugin, server, "--server", server.address, "--grpc-web-root-path", "cd").succeeded()
    log_in_to(plugin, server, "--server", server.address).failed(28, "root path")


def test_a_missing_server(log_in):
    log_in(ARGOCD_SERVER=None).failed(21, "ARGOCD_SERVER", "--port-forward-namespace")


def test_the_password_does_not_follow_a_redirect(log_in, argocd, serve, ca):
    elsewhere = serve(ArgoCd(ca.leaf()))
    argocd.always(faults.redirect(elsewhere.url + "/api/v1/session"))
    log_in().failed(28, "redirect")
    assert elsewhere.requests == []


def test_the_cli_s_options_fill_in_what_is_not_set(plugin, serve, argocd):
    server = serve(ArgoCd(None, root_path="/cd"))
    options = (f"--grpc-web --header 'X-Key: a --insecure' --server {server.address}  --plaintext "
               '--grpc-web-root-path="/cd"')
    log_in_to(plugin, server, ARGOCD_OPTS=options).succeeded()
    log_in_to(plugin, argocd, "--server", argocd.address,
              ARGOCD_OPTS=f"--server {server.address}").succeeded()
    assert len(server.logins) == len(argocd.logins) == 1


@pytest.fixture
def cli_config(plugin, argocd):
    folder = plugin.home / ".config/argocd"
    folder.mkdir(parents=True)
    return manifests.write(folder / "config", {
        "current-context": "prod",
        "contexts": [{"name": "prod", "server": argocd.address, "user": "prod"}],
        "servers": [{"server": argocd.address, "grpc-web-root-path": ""}],
        "users": [{"name": "prod", "auth-token": argocd.mint("admin")}]})


def test_the_cli_s_context_is_used_only_when_asked_for(plugin, argocd, cli_config):
    log_in_to(plugin, argocd).failed(21, "server")
    log_in_to(plugin, argocd, ARGOCD_CONTEXT="dev").failed(22, 'no context called "dev"')
    for env in ({"ARGOCD_CONTEXT": "prod"}, {"ARGOCD_CONFIG_PATH": cli_config},
                {"ARGOCD_CONFIG_DIR": cli_config.parent}):
        assert plugin("argocd", env=env).token in cli_config.read_text()
    assert log_in_to(plugin, argocd, ARGOCD_CONTEXT="prod").token not in cli_config.read_text()


def test_the_cli_s_token_goes_to_no_other_server(plugin, serve, ca, cli_config):
    other = serve(ArgoCd(ca.leaf()))
    plugin("argocd", "--server", other.address, env={"ARGOCD_CONTEXT": "prod"}).failed(21)
    assert other.requests == []
