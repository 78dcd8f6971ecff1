import pytest

from standins.argocd import ArgoCd


@pytest.fixture
def argocd(serve, ca):
    return serve(ArgoCd(ca.leaf()))


@pytest.fixture
def log_in(plugin, argocd):
    """Runs the command with the stand-in's address and password, unless `env` replaces them."""
    def run(*args, **env):
        return plugin("argocd", *args, env={"ARGOCD_SERVER": argocd.address,
                                            "ARGOCD_AUTH_PASSWORD": argocd.password, **env})
    return run
