import json

import pytest
import yaml

from support import manifests


@pytest.fixture
def generate(plugin):
    """Runs `generate`, and returns the result with the manifest that it printed."""
    def run(*args, **options):
        result = plugin("generate", *args, **options).succeeded()
        return result, yaml.safe_load(result.stdout)
    return run


@pytest.fixture
def secret_config(generate):
    """Runs `generate secret`, and returns the Secret's `config`."""
    def run(*args, **options):
        return json.loads(generate("secret", *args, **options)[1]["stringData"]["config"])
    return run


@pytest.fixture
def context(tmp_path, ca):
    """The flags that name a kubeconfig with this user."""
    def write(user, name="prod"):
        content = manifests.kubeconfig(user, name, ca_pem=ca.pem)
        return ["--kubeconfig", manifests.write(tmp_path / "source.yaml", content)]
    return write
