"""A stall of the machine earns a failed test one more run, and nothing else does."""

import subprocess
import sys

import pytest

from support.programs import REPOSITORY

pytestmark = pytest.mark.peer_only

# The clock jumps as it does over a stall. It otherwise stands, so that a real one does not count.
TEST = """
import time
now, runs = time.monotonic(), 0
time.monotonic = lambda: now

def test():
    global now, runs
    now, runs = now + {stall}, runs + 1
    print("run", runs)
    assert runs > {failures}
"""


@pytest.mark.parametrize("stall, failures, code, runs", [(5, 1, 0, 2), (5, 2, 1, 2), (0, 1, 1, 1),
                                                         (5, 0, 0, 1)])
def test_a_second_run(tmp_path, stall, failures, code, runs):
    (tmp_path / "test_it.py").write_text(TEST.format(stall=stall, failures=failures))
    result = subprocess.run([sys.executable, "-m", "pytest", "-sq", "--tb=no", "-p",
                             "tests.support.stalls", tmp_path],
                            cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.count("run 1") + result.stdout.count("run 2")) == (
        code, runs), result.stdout
    assert ("after a stall" in result.stdout) == (runs == 2)
