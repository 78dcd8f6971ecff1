"""A pytest plugin for tests/dead-program.sh: a test passes only if it notices the dead program."""

from __future__ import annotations

import subprocess
from typing import Any

import pytest

# These say nothing about what the test asserts.
_NO_VERDICT = (subprocess.TimeoutExpired, TimeoutError, NameError, ImportError)


def pytest_runtest_makereport(item: pytest.Item, call: Any) -> pytest.TestReport | None:
    """Turns a test's outcome round. A broken fixture is still an error, as it judges nothing."""
    if call.when == "setup" and call.excinfo and _is_about_a_result(call.excinfo):
        reason = (str(item.path), item.location[1] or 0, "its fixture notices the dead program")
        return pytest.TestReport(item.nodeid, item.location, {}, "skipped", reason, "setup")
    if call.when != "call" or (call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception)):
        return None
    if call.excinfo is None:
        complaint = ("It passes with a dead program. Assert the exit code and the output, or mark "
                     "it peer_only if it does not run our binary.")
    elif call.excinfo.errisinstance(_NO_VERDICT):
        complaint = (f"It ends with {call.excinfo.exconly()}, and not by an assertion. To wait for "
                     "a program, use plugin.wait_until.")
    else:
        complaint = None
    return pytest.TestReport(item.nodeid, item.location, {}, "failed" if complaint else "passed",
                             complaint, "call", duration=call.duration)


def _is_about_a_result(error: Any) -> bool:
    raised_in = error.traceback[-1].frame.f_globals["__name__"]
    return bool(error.errisinstance(AssertionError) and raised_in == "support.plugin")


def pytest_configure(config: pytest.Config) -> None:
    config.option.runxfail = True
