"""A table of set-ups, each of which goes to Argo CD's own plugin and to ours.

A module has a list `CASES` and ends with `test_case = table.tests(World, CASES)`. `World(stage)`
starts the stand-ins, and has `args`, `env` and `identify(token)`, which gives a short name for whom
the cluster would take the token, or None. Each side of a case gets a world of its own.
"""

from dataclasses import dataclass
from typing import Callable

import pytest

FAILS = "(no login)"  # a non-zero exit, or a token that the cluster refuses
AS_STOCK = "(as 3.4)"
NOT_RUN = "(not run)"
OURS, KUBELOGIN = "ours", "kubelogin"

EVERY_CASE = []  # of the tables that have been imported


@dataclass(frozen=True)
class Case:
    """Each outcome is an identity's name, or FAILS.

    Ours follows from the peers': that of 3.4 if it logs in, or else that of another peer. Where we
    mean to differ, `ours` says how, and `listed` gives the subject of the row in
    docs/differences.md.
    """

    name: str
    arrange: Callable[[object], object]  # changes the world before the run
    stock: str  # Argo CD 3.4
    older: str = AS_STOCK  # Argo CD 2.12
    kubelogin: str = NOT_RUN  # `get-token` in the place of the world's first argument
    ours: str | None = None
    code: int = 0  # our exit code
    says: str = ""  # part of our stderr
    listed: str = ""

    def __post_init__(self):
        assert self.listed or self.ours is None, f"{self.name}: a difference must be listed"

    @property
    def peers(self):
        outcomes = {"3.4": self.stock, "2.12": self.stock if self.older == AS_STOCK else self.older,
                    KUBELOGIN: self.kubelogin}
        return {side: outcome for side, outcome in outcomes.items() if outcome != NOT_RUN}

    @property
    def outcomes(self):
        by_rule = next((each for each in self.peers.values() if each != FAILS), FAILS)
        return {**self.peers, OURS: self.ours or by_rule}

    @property
    def can_stop(self):
        """Whether a set-up that works with some peer fails with us, or gets another identity."""
        return any(each not in (FAILS, self.outcomes[OURS]) for each in self.peers.values())


@dataclass(frozen=True)
class Trial:
    world: Callable
    case: Case
    side: str

    def __str__(self):
        return f"{self.case.name}-{self.side}".replace(" ", "_")


def mark_of(side):
    return pytest.mark.our_side if side == OURS else pytest.mark.peer_only


def tests(world, cases):
    """A test for each side of each case."""
    assert len({case.name for case in cases}) == len(cases), "two cases share a name"
    EVERY_CASE.extend(cases)
    trials = [Trial(world, case, side) for case in cases for side in case.outcomes]

    # A worker runs a table's trials at once, and then waits. One worker is enough to do that.
    @pytest.mark.xdist_group("differential")
    @pytest.mark.parametrize("trial", [
        pytest.param(trial, id=str(trial), marks=mark_of(trial.side))
        for trial in trials])
    def test(trial, outcome_of):
        identity, result = outcome_of(trial)
        case = trial.case
        assert identity == case.outcomes[trial.side], f"exit {result.code}: {result.stderr}"
        if trial.side == OURS:
            assert result.code == case.code, result.stderr
            result.said(case.says)
            if identity != FAILS and case.stock == FAILS and case.ours is None:
                result.said("warning")  # we follow an older peer, where 3.4 has stopped working

    return test
