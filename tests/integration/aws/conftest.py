import pytest

from integration.aws.cloud import Cloud
from support.logins import Stage


@pytest.fixture
def cloud(plugin, ca, tmp_path, serve):
    return Cloud(Stage(plugin, ca, tmp_path, serve))
