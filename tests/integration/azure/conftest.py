import pytest

from standins.entra_people import Browser, PeopleEntra
from support.logins import Stage


@pytest.fixture
def entra(serve, ca):
    """In this folder, Entra knows every grant."""
    return serve(PeopleEntra(ca.leaf()))


@pytest.fixture
def browser(serve, entra, plugin):
    return serve(Browser(entra, plugin.bin))


@pytest.fixture
def stage(plugin, ca, tmp_path, serve):
    return Stage(plugin, ca, tmp_path, serve)
