"""The static build's form."""

from pathlib import Path

import pytest

from integration.shipping.binaries import assert_hardened_and_small
from support.programs import BINARY, REPOSITORY

pytestmark = pytest.mark.static


def test_the_binary_is_a_hardened_static_pie_within_12_mib():
    assert_hardened_and_small(BINARY)


def test_no_path_of_the_build_machine_is_in_the_binary():
    content = BINARY.read_bytes()
    assert b"ExecCredential" in content  # so its strings can be searched
    assert str(Path.home() / ".cache").encode() not in content
    assert f"{REPOSITORY}/src".encode() not in content
