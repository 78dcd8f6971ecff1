"""Sets up every login of every area."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from integration.argocd.logins import LOGINS as ARGOCD
from integration.aws.logins import LOGINS as AWS
from integration.azure.logins import LOGINS as AZURE
from integration.gcp.logins import LOGINS as GCP
from integration.identity.logins import LOGINS as IDENTITY
from integration.jwt.logins import LOGINS as JWT
from integration.oidc.logins import LOGINS as OIDC
from integration.robustness.trials import Trial
from integration.vault.logins import LOGINS as VAULT
from support import programs
from support.logins import Stage
from support.plugin import Plugin

AREAS = {"azure": AZURE, "aws": AWS, "gcp": GCP, "argocd": ARGOCD, "identity": IDENTITY,
         "jwt": JWT, "oidc": OIDC, "vault": VAULT}
RECIPES = {f"{area}/{name}": recipe
           for area, recipes in AREAS.items() for name, recipe in recipes.items()}


@contextlib.contextmanager
def staging(ca, ca_file, dead_port, parent):
    """Yields a function that sets up the login of a given name."""
    def set_up(name):
        folder = Path(tempfile.mkdtemp(dir=parent))
        plugin = Plugin(programs.BINARY, folder, ca_file, dead_port)
        stack.callback(plugin.close)
        return Trial(name, plugin, RECIPES[name](Stage(plugin, ca, folder, stack.enter_context)))

    with contextlib.ExitStack() as stack:
        yield set_up


@pytest.fixture(scope="session")
def survey(ca, ca_file, dead_port, tmp_path_factory):
    """Each login by name, to tell which servers and helpers it has."""
    with staging(ca, ca_file, dead_port, tmp_path_factory.mktemp("survey")) as set_up:
        return {name: set_up(name).login for name in RECIPES}


@pytest.fixture
def set_up(ca, ca_file, dead_port, tmp_path):
    with staging(ca, ca_file, dead_port, tmp_path) as function:
        yield function


@pytest.fixture
def each_login(set_up):
    return [set_up(name) for name in RECIPES]


@pytest.fixture
def each_server(survey, set_up):
    """A trial for each server of each login."""
    def trial_at(name, index):
        trial = set_up(name)
        trial.server = trial.login.servers[index]
        trial.name += f" at {type(trial.server).__name__}"
        return trial

    return [trial_at(name, index) for name, login in survey.items()
            for index in range(len(login.servers))]


@pytest.fixture
def each_helper(survey, set_up):
    trials = [set_up(name) for name, login in survey.items() if login.helper]
    assert trials
    return trials
