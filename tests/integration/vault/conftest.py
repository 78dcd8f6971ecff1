import pytest

from integration.vault.real import Tenant
from support.logins import Stage


@pytest.fixture
def stage(plugin, ca, tmp_path, serve):
    return Stage(plugin, ca, tmp_path, serve)


@pytest.fixture
def tenant(vault, cluster, stage):
    return Tenant(vault, cluster, stage)
