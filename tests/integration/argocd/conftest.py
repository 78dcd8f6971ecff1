import pytest

from integration.argocd.real import Operator
from standins.argocd import ArgoCd


@pytest.fixture(scope="session")
def operator(argocd):
    return Operator(argocd)


@pytest.fixture
def cli(plugin, argocd):
    """Runs the real argocd CLI of the server's release."""
    return lambda *args, **env: plugin.run(argocd.program("argocd"), *args, env=env)


@pytest.fixture
def stand_in(serve, ca):
    return serve(ArgoCd(ca.leaf()))


@pytest.fixture
def server(argocd):
    """The one that `log_in` uses. A module may put the stand-in in its place."""
    return argocd


@pytest.fixture
def log_in(plugin, server):
    """Runs the command with the server's address and password, unless `env` replaces them."""
    def run(*args, **env):
        return plugin("argocd", *args, env={"ARGOCD_SERVER": server.address,
                                            "ARGOCD_AUTH_PASSWORD": server.password, **env})
    return run
