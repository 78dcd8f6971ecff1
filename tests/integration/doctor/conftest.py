import pytest

pytest.register_assert_rewrite("integration.doctor.clinic")

from integration.doctor.clinic import Clinic  # noqa: E402
from support.logins import Stage  # noqa: E402


@pytest.fixture
def clinic(plugin, ca, tmp_path, serve):
    return Clinic(Stage(plugin, ca, tmp_path, serve))
