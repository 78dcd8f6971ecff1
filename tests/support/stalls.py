"""A pytest plugin that gives a failed test another run, but only if the machine has stood still.

The binary and the peers keep their deadlines by the real clock, so a stall can end any of them.
"""

from __future__ import annotations

import threading
import time
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

_TICK = 0.1
_SHORTEST_STALL = 0.5  # half of the shortest deadline that a test must meet


class Stalls:
    def __init__(self) -> None:
        self._ticked_at = time.monotonic()
        self._stalled_at = 0.0
        # A file's tests may share work that began with the first of them.
        self._began_at: dict[Path, float] = {}
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK)
            self._tick()

    def _tick(self) -> None:
        now = time.monotonic()
        if now - self._ticked_at > _TICK + _SHORTEST_STALL:
            self._stalled_at = now
        self._ticked_at = now

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        self._tick()
        self._began_at = {item.path: self._began_at.get(item.path, time.monotonic())}
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        self._tick()
        has_stalled = self._stalled_at > self._began_at[item.path]
        if has_stalled and any(report.failed for report in reports):
            item.warn(pytest.PytestWarning("it failed after a stall, and was run again"))
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Stalls())
