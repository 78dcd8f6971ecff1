"""How an area describes its logins to the tests that apply to every login.

Each area has `LOGINS: dict[str, Recipe]` in tests/integration/<area>/logins.py.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping, Sequence, TypeVar

from standins.pki import Certificate
from standins.server import StandIn
from support.plugin import Plugin

_Server = TypeVar("_Server", bound=StandIn)


@dataclass(frozen=True)
class Stage:
    """What a recipe builds with: the fixtures of the same names."""

    plugin: Plugin
    ca: Certificate
    tmp_path: Path
    enter: Callable[[StandIn], object]

    def serve(self, server: _Server) -> _Server:
        self.enter(server)
        return server


@dataclass(frozen=True)
class Login:
    """`plugin(*args, env=env)` succeeds, with no person and no real peer."""

    args: Sequence[object]
    env: Mapping[str, object]
    servers: Sequence[StandIn] = ()  # each stand-in that the login must ask, in order
    secrets: Sequence[str] = field(default=(), repr=False)  # each of at least 8 characters
    helper: Path | None = None  # a program that the login runs, which a test may overwrite


Recipe = Callable[[Stage], Login]
