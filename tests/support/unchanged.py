"""A pytest plugin that leaves out each file of tests that has passed before, just as it is now.

It is only for the dead program's runs, whose verdicts depend on nothing but the tests' own code.
K8S_AUTH_PASSED names a folder that remembers them.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import pytest

_TESTS = Path(__file__).resolve().parents[1]


@functools.cache
def _shared_code() -> bytes:
    """All but the files of tests that nothing imports."""
    files = {path: path.read_text() for folder in ("support", "standins", "integration")
             for path in sorted((_TESTS / folder).rglob("*.py"))}
    imports = " ".join(re.findall(r"^from integration.*", "\n".join(files.values()), re.MULTILINE))
    shared = [text for path, text in files.items()
              if not path.name.startswith("test_") or re.search(rf"\b{path.stem}\b", imports)]
    return hashlib.sha256("\0".join(shared).encode()).digest()


@functools.cache
def mark_of(file: Path) -> Path:
    digest = hashlib.sha256(_shared_code() + file.read_bytes())
    return Path(os.environ["K8S_AUTH_PASSED"], digest.hexdigest())


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if mark_of(item.path).exists()])
    items[:] = [item for item in items if not mark_of(item.path).exists()]


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
    # Outside CI a missing peer skips its tests, which then have not passed.
    if exitstatus == pytest.ExitCode.OK and os.environ.get("CI"):
        for item in session.items:
            mark_of(item.path).parent.mkdir(parents=True, exist_ok=True)
            mark_of(item.path).touch()
