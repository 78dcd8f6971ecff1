"""These tests run when K8S_AUTH_BINARY is the .exe, and `plugin` then runs it under Wine."""

import json
import os

import pytest

from support import manifests
from support.wine import windows_path


@pytest.fixture
def recorded():
    """`recorded(path)` is the words of each `test-helper record` into that file."""
    return lambda path: [json.loads(line) for line in path.read_text().splitlines()
                         ] if path.exists() else []


@pytest.fixture
def user_of():
    """`user_of(workload)` is a kubeconfig's user, as written on Windows."""
    def user(workload, args=("azure",), **fields):
        env = {**workload.env, "AZURE_FEDERATED_TOKEN_FILE": windows_path(workload.token_file)}
        return manifests.exec_user(env, args, apiVersion=manifests.V1BETA1, **fields)
    return user


@pytest.fixture
def kubectl(plugin, peer):
    """The real kubectl.exe."""
    return lambda *words, **options: plugin.run(peer("kubectl.exe"), *words, **options)


@pytest.fixture
def mode_of():
    """Wine keeps an access list as a Unix mode, with the rights of Everyone as those of others."""
    return lambda path: os.stat(path).st_mode & 0o006
