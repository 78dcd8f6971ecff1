"""Starting real servers for the length of a test or a session."""

from __future__ import annotations

import contextlib
import select
import socket
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence

# A peer in Go then spends a tenth less time, by collecting its garbage less often.
THRIFTY_GO = {"GOGC": "400"}


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """A free loopback port that only a server which asks for it by number can take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextlib.contextmanager
def daemon(command: Sequence[object], log: Path, ready: Callable[[], object] = lambda: True,
           env: Mapping[str, str] | None = None, timeout: float = 240) -> Iterator[None]:
    """Runs a server until the block ends. The block starts once `ready` returns a true value."""
    with log.open("wb") as output:
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=output, cwd=log.parent,
                                   env={"HOME": str(log.parent), **(env or {})})
    try:
        deadline = time.monotonic() + timeout
        while not _answers(ready):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


def wait_until(condition: Callable[[], object], timeout: float = 90,
               explain: Callable[[], object] = lambda: "") -> None:
    deadline, pause = time.monotonic() + timeout, 0.002
    while not condition():
        assert time.monotonic() < deadline, f"the condition never held: {explain()}"
        time.sleep(pause)
        pause = min(pause * 2, 0.05)


def has_input(descriptor: int, seconds: float = 0) -> bool:
    watch = select.poll()
    watch.register(descriptor, select.POLLIN)
    return bool(watch.poll(seconds * 1000))


def _answers(ready: Callable[[], object]) -> bool:
    try:
        return bool(ready())
    except OSError:
        return False
