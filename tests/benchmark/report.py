"""The rows of the benchmark's table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Mapping

HEADING = "| Scenario | Measure | Ours | Compared with | Target | Result |\n" + "|---" * 6 + "|"


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    other: str
    target: str
    met: bool

    def markdown(self, scenario: str) -> str:
        result = "**missed**" if not self.met else "met" if self.target else ""
        cells = (scenario, self.measure, self.ours, self.other, self.target, result)
        return f"| {' | '.join(cells)} |"


def _amount(value: float, unit: str) -> str:
    digits = 0 if isinstance(value, int) or value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f} {unit}".rstrip()


def times_less(measure: str, ours: float, name: str, theirs: float, factor: int | None = None,
               unit: str = "ms") -> Row:
    """With no factor, the row is a comparison and has no target."""
    return Row(measure, _amount(ours, unit),
               f"{name}: {_amount(theirs, unit)} ({theirs / ours:.1f}× ours)",
               f"{factor}× less" if factor else "", not factor or theirs >= ours * factor)


def within(measure: str, ours: float, name: str, theirs: float, factor: float,
           unit: str = "ms") -> Row:
    return Row(measure, _amount(ours, unit),
               f"{name}: {_amount(theirs, unit)} (ours is {ours / theirs:.2f}×)",
               f"within {factor}×", ours <= theirs * factor)


def beside(measure: str, ours: float, peers: Mapping[str, float], unit: str = "") -> Row:
    """A comparison with no target."""
    theirs = "; ".join(f"{name}: {_amount(value, unit)}" for name, value in peers.items())
    return Row(measure, _amount(ours, unit), theirs, "", met=True)


def at_most(measure: str, ours: float, limit: float, unit: str = "",
            peers: Mapping[str, float] | None = None) -> Row:
    return replace(beside(measure, ours, peers or {}, unit),
                   target=f"at most {_amount(limit, unit)}", met=ours <= limit)
