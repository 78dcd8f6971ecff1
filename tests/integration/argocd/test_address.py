"""Finding and trusting the real server."""

import functools

import pytest

from integration.argocd.real import plain_server
from standins import pki
from support.daemons import reserved_port


def test_an_unknown_certificate_needs_a_ca_file_or_a_warning(plugin, log_in, ca_file, tmp_path):
    plugin.env["SSL_CERT_FILE"] = pki.root("Another").write(tmp_path / "another.pem")
    log_in().failed(25, "--ca-file", "ARGOCD_INSECURE")
    assert log_in("--ca-file", ca_file).succeeded().stderr == ""
    log_in(ARGOCD_INSECURE="true").succeeded().said("not verified")


def test_plain_http_to_a_server_that_has_tls(log_in):
    log_in("--plaintext").failed(28, "drop --plaintext")


def test_plain_http_under_a_root_path(log_in, argocd):
    with reserved_port() as port, plain_server(argocd, port, root_path="/cd"):
        address = f"127.0.0.1:{port}"
        log_in = functools.partial(log_in, ARGOCD_SERVER=None)
        log_in("--server", f"http://{address}/cd").failed(22, "--plaintext")
        plain = ["--no-cache", "--plaintext", "--server"]
        log_in(*plain, f"http://{address}/cd/").succeeded().said("unencrypted")
        log_in(*plain, address, "--grpc-web-root-path", "cd").succeeded()
        log_in(*plain, address).failed(28, "root path")
        options = (f"--grpc-web --header 'X-Key: a --insecure' --server {address}  --plaintext "
                   '--grpc-web-root-path="/cd"')
        log_in("--no-cache", ARGOCD_OPTS=options).succeeded()


def test_the_cli_s_options_never_replace_what_is_set(log_in, operator, dead_port):
    assert operator.holder(log_in(ARGOCD_OPTS=f"--server 127.0.0.1:{dead_port}").token) == "admin"


def test_a_missing_server(plugin):
    plugin("argocd", env={"ARGOCD_AUTH_PASSWORD": "a-password"}).failed(
        21, "ARGOCD_SERVER", "--port-forward-namespace")


@pytest.fixture
def cli_login(cli, argocd):
    return lambda: cli("login", argocd.address, "--name=prod", "--skip-test-tls",
                       "--username=admin", f"--password={argocd.password}").succeeded()


def test_the_cli_s_context_is_used_only_when_asked_for(plugin, log_in, cli_login):
    cli_login()
    config = plugin.home / ".config/argocd/config"
    log_in(ARGOCD_SERVER=None).failed(21, "server")
    log_in(ARGOCD_SERVER=None, ARGOCD_CONTEXT="dev").failed(22, 'no context called "dev"')
    for env in ({"ARGOCD_CONTEXT": "prod"}, {"ARGOCD_CONFIG_PATH": config},
                {"ARGOCD_CONFIG_DIR": config.parent}):
        assert plugin("argocd", env=env).token in config.read_text()
    assert log_in(ARGOCD_SERVER=None, ARGOCD_CONTEXT="prod").token not in config.read_text()


@pytest.mark.parametrize("folder", ["xdg/argocd", ".argocd"])
def test_the_configuration_is_found_where_the_cli_puts_it(plugin, cli_login, folder):
    plugin.env["XDG_CONFIG_HOME"] = plugin.home / "xdg"
    (plugin.home / folder).mkdir(parents=True)
    cli_login()
    token = plugin("argocd", env={"ARGOCD_CONTEXT": "prod"}).token
    assert token in (plugin.home / folder / "config").read_text()
