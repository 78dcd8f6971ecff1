"""Runs the binary on a pseudo-terminal."""

from __future__ import annotations

import contextlib
import os
import pty
import termios

from support.plugin import Environment, Plugin


def on_terminal(plugin: Plugin, *args: object, env: Environment) -> str:
    """What a terminal of 80 columns receives."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    run = plugin.start(*args, env={"TERM": "xterm", **env}, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = read_to_end(ours)
    run.wait()
    return shown


def read_to_end(ours: int) -> str:
    """Closes it too. The kernel passes text on late, so only the end shows that all has come."""
    received = b""
    with contextlib.suppress(OSError):  # the other side has closed
        while chunk := os.read(ours, 65536):
            received += chunk
    os.close(ours)
    return received.decode()
