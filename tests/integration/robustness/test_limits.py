"""Input past a limit is refused quickly, by name, and within 256 MiB of memory."""

import json
import functools
import os

import pytest

from standins import faults
from standins.server import Reply
from support import manifests

# A sanitizer reserves far more address space than the cap allows.
pytestmark = pytest.mark.static

# Processor time, and not the clock's, so that a stall of the machine does not count.
CAPPED = ["prlimit", f"--as={256 * 2**20}", "--cpu=15"]
DEEP = "[" * 100_000 + "]" * 100_000
MANIFEST_FLAGS = [["--cluster-secret"], ["--kubeconfig"]]

FILE_FLAGS = [
    (["--cluster-secret"], 22, "64 MiB"),
    (["--kubeconfig"], 22, "64 MiB"),
    (["azure", "--env-file"], 22, "1 MiB"),
    (["azure", "--federated-token-file"], 23, "1 MiB"),
    (["azure", "--login=spn", "--client-secret-file"], 23, "1 MiB"),
    (["azure", "--login=spn", "--client-certificate"], 23, "1 MiB"),
    (["gcp", "--credentials-file"], 23, "1 MiB"),
]
FILE_FLAG_IDS = [flags[-1] for flags, _, _ in FILE_FLAGS]

ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12))

HOSTILE = {
    "deep-json": (lambda: f'{{"items": {DEEP}}}', "64"),
    "deep-flow-yaml": (lambda: f"items: {DEEP}\n", "64"),
    "deep-block-yaml": (lambda: "items:\n" + "- " * 100_000 + "x\n", "64"),
    "alias-bomb": (lambda: ALIAS_BOMB, "limit"),
    "long-text-aliased": (lambda: f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 5000}]\n", "limit"),
    "alias-of-itself": (lambda: "a: &a [*a]\n", "alias"),
    "many-json-values": (lambda: '{"items": [' + "{}," * 20_000_000 + "{}]}", "limit"),
    "many-yaml-values": (lambda: "items:\n" + "- {}\n" * 2_000_000, "limit"),
}


@pytest.fixture
def capped(plugin, workload):
    return functools.partial(plugin, wrapper=CAPPED, env=workload.env)


@pytest.mark.parametrize("flags, code, limit", FILE_FLAGS, ids=FILE_FLAG_IDS)
def test_a_huge_or_endless_file(capped, tmp_path, flags, code, limit):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**32)
    for path in (tmp_path / "huge", "/dev/zero"):
        result = capped(*flags, path).said(path, limit)
        assert result.code in (22, code) and not result.stdout


@pytest.mark.parametrize("flags", [flags for flags, _, _ in FILE_FLAGS], ids=FILE_FLAG_IDS)
def test_a_fifo_that_nobody_writes_ends_at_the_deadline(capped, tmp_path, flags):
    os.mkfifo(tmp_path / "fifo")
    capped(*flags, tmp_path / "fifo", "--timeout", "200ms").failed(24, "fifo")


@pytest.mark.parametrize("flags", MANIFEST_FLAGS, ids=str)
@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_manifest(capped, flags, case):
    text, mention = HOSTILE[case]
    capped(*flags, "-", stdin=text()).failed(22, mention)


def test_deep_nesting_inside_config(capped):
    secret = manifests.cluster_secret(f'{{"execProviderConfig": {{"config": {DEEP}}}}}')
    capped("--cluster-secret", "-", stdin=json.dumps(secret)).failed(22, "64")


def test_deep_nesting_in_an_env_file(capped):
    capped("azure", "--env-file", "/dev/stdin", stdin=f'{{"data": {DEEP}}}').failed(22, "64")


def test_a_large_file_within_the_limit_is_read(capped, entra, workload):
    secret = manifests.cluster_secret(manifests.exec_config(workload.env))
    padding = [{"kind": "ConfigMap", "data": {"text": "x" * 2**20}}] * 60
    result = capped("--cluster-secret", "-", stdin=json.dumps(manifests.listing(*padding, secret)))
    assert result.token == entra.exchanges[0].token


@pytest.mark.parametrize("fault, mention", [(faults.endless, "1 MiB"),
                                            (Reply(200, DEEP), "64")],
                         ids=["endless", "deep"])
def test_a_hostile_reply(capped, entra, fault, mention):
    entra.always(fault)
    capped("azure").failed(28, mention)
