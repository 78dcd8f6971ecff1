import pytest

from support.logins import Stage


@pytest.fixture
def stage(plugin, ca, tmp_path, serve):
    return Stage(plugin, ca, tmp_path, serve)
