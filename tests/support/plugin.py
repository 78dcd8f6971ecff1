"""Runs the binary, or a peer, in a clean environment."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from support.daemons import THRIFTY_GO, has_input, wait_until

Environment = Mapping[str, object]  # values go through str(); None removes the variable

_PASSED_THROUGH = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS", "ASAN_SYMBOLIZER_PATH",
                   "GCOV_PREFIX", "LLVM_PROFILE_FILE")
_SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str
    seconds: float

    def succeeded(self) -> Result:
        assert self.code == 0, f"exit {self.code}: {self.stderr or self.stdout}"
        return self

    def failed(self, code: int, *mentions: object) -> Result:
        """Asserts the exit code, an empty stdout, and that stderr holds each of `mentions`."""
        assert self.code == code, f"exit {self.code}, not {code}: {self.stderr}"
        assert self.stdout == ""
        return self.said(*mentions)

    def said(self, *mentions: object) -> Result:
        for mention in mentions:
            assert str(mention) in self.stderr, f"stderr lacks {str(mention)!r}: {self.stderr}"
        return self

    @property
    def json(self) -> Any:
        """Parsed stdout, whatever the exit code."""
        assert self.stdout, f"exit {self.code} with no output: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def token(self) -> str:
        """The token in a successful run's ExecCredential."""
        return str(self.succeeded().json["status"]["token"])

    @property
    def client_error(self) -> str:
        """The text that --errors-to-client hands over in place of a token."""
        assert set(self.succeeded().json) == {"apiVersion", "kind"}, self.stdout
        return str(self.json["kind"])

    @property
    def expires_at(self) -> float:
        """The ExecCredential's expiry, in seconds since the epoch."""
        return epoch(self.succeeded().json["status"]["expirationTimestamp"])


def epoch(timestamp: str) -> float:
    return datetime.strptime(timestamp, "%Y-%m-%dT%H:%M:%S%z").timestamp()


class Running:
    """A started program, in a process group of its own. Its output goes to files until `wait`."""

    def __init__(self, command: Sequence[object], stdin: str | bytes = b"", **options: Any) -> None:
        self._output = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self._started = time.monotonic()
        with tempfile.TemporaryFile() as source:
            source.write(stdin.encode() if isinstance(stdin, str) else stdin)
            source.seek(0)
            streams: dict[str, Any] = {"stdin": source, "stdout": self._output[0],
                                       "stderr": self._output[1], **options}
            self.process = subprocess.Popen([str(word) for word in command],
                                            start_new_session=True, **streams)

    def ends_within(self, seconds: float) -> bool:
        """Popen.wait would poll, and so sleep on for as long again as a short run takes."""
        if self.process.poll() is not None:
            return True
        end = os.pidfd_open(self.process.pid)
        has_ended = has_input(end, seconds)
        os.close(end)
        return has_ended

    def wait(self, timeout: float = 90) -> Result:
        if not self.ends_within(timeout):
            raise subprocess.TimeoutExpired(self.process.args, timeout)
        code = self.process.wait()
        seconds = time.monotonic() - self._started
        stdout, stderr = (os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
                          .decode(errors="backslashreplace") for file in self._output)
        assert not _SANITIZER_REPORT.search(stderr), stderr
        return Result(code, stdout, stderr, seconds)

    def close(self) -> None:
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for file in self._output:
            file.close()


class Plugin:
    """`plugin("azure", env={...}, stdin="...")` runs the binary and returns its Result.

    `env` is laid over `plugin.env`, which a test may also change. `wrapper` is a command that runs
    the program, such as strace. Other options go to subprocess.Popen.
    """

    def __init__(self, binary: Path, folder: Path, ca_file: Path, dead_port: int) -> None:
        self.binary = binary
        self.home, self.tmp, self.bin = folder / "home", folder / "tmp", folder / "bin"
        for each in (self.home, self.tmp, self.bin):
            each.mkdir(parents=True)
        self.cache = self.home / ".cache/argocd-k8s-auth"
        # Like Argo CD, a kubeconfig may name the plugin alone and find it on the PATH.
        (self.bin / "argocd-k8s-auth").symlink_to(binary)
        dead_end = f"127.0.0.1:{dead_port}"
        self.env: dict[str, object] = {
            **{name: os.environ.get(name) for name in _PASSED_THROUGH},
            **THRIFTY_GO,
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": self.home,
            "TMPDIR": self.tmp,
            "SSL_CERT_FILE": ca_file,
            # Every default address leads to a port that refuses.
            "HTTPS_PROXY": f"http://{dead_end}",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{dead_end}",
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": f"http://{dead_end}",
            "GCE_METADATA_HOST": dead_end,
        }
        self._started: list[Running] = []

    def __call__(self, *args: object, **options: Any) -> Result:
        return self.run(self.binary, *args, **options)

    def run(self, program: object, *args: object, timeout: float = 90, **options: Any) -> Result:
        """Runs another program, such as a peer, in the same environment."""
        running = self.start(*args, program=program, **options)
        with contextlib.closing(running):
            return running.wait(timeout)

    def start(self, *args: object, program: object = None, env: Environment | None = None,
              wrapper: Sequence[object] = (), **options: Any) -> Running:
        """Starts the binary without waiting. What still runs at the test's end is killed."""
        options.setdefault("cwd", self.home)
        running = Running([*wrapper, program or self.binary, *args],
                          env=self.environment(env), **options)
        self._started.append(running)
        return running

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Waits for something that a started program does. Fails at once if all have ended."""
        def holds() -> bool:
            codes = [running.process.poll() for running in self._started]
            if condition():
                return True
            assert None in codes, f"the programs ended first, with the exit codes {codes}"
            return False

        wait_until(holds)

    def environment(self, env: Environment | None = None) -> dict[str, str]:
        merged = {**self.env, **(env or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def close(self) -> None:
        for running in self._started:
            running.close()
