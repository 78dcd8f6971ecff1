"""Small tools for the tests in this folder."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

from standins import jwt

# Options for a run that can create files, but not write a byte to one.
FULL_DISK = {"wrapper": ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh"],
             "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def token_despite_full_disk(run):
    stdout, stderr = run.process.communicate(timeout=90)
    assert run.process.returncode == 0, stderr
    return json.loads(stdout)["status"]["token"]


def whose(result):
    """The client id that a successful run's token was issued to."""
    return jwt.claims(result.token)["appid"]


def exec_info(api_version):
    """What a Kubernetes client tells its plugin."""
    return {"KUBERNETES_EXEC_INFO": json.dumps(
        {"kind": "ExecCredential", "apiVersion": api_version, "spec": {"interactive": False}})}


def without(env, *names):
    return {name: value for name, value in env.items() if name not in names}


def entries(plugin):
    return sorted(plugin.cache.glob("tokens/*.json"))


def move_clock(plugin, seconds):
    """Shows the cache as it would look after the clock moved, by shifting each time that it holds.

    faketime cannot reach into a static binary.
    """
    def shifted(value):
        if isinstance(value, dict):
            return {key: shifted(each) for key, each in value.items()}
        for unit in (1, 1000):
            if isinstance(value, int) and abs(value / unit - time.time()) < 400 * 86400:
                return value - seconds * unit
        return value

    for path in entries(plugin):
        entry, status = json.loads(path.read_text()), path.stat()
        assert shifted(entry) != entry
        path.write_text(json.dumps(shifted(entry)))
        os.utime(path, (status.st_atime - seconds, status.st_mtime - seconds))
    for lock in plugin.cache.glob("tokens/*.lock"):
        os.utime(lock, (lock.stat().st_mtime - seconds,) * 2)


def wait_until_queued(plugin, runs):
    """Returns once each run has opened a lock in the cache."""
    def has_lock_open(run):
        assert run.process.poll() is None, run.wait()
        with contextlib.suppress(FileNotFoundError):  # a descriptor was closed meanwhile
            return any(link.readlink().suffix == ".lock" and plugin.cache in link.readlink().parents
                       for link in Path(f"/proc/{run.process.pid}/fd").iterdir())
        return False

    for run in runs:
        plugin.wait_until(lambda: has_lock_open(run))
