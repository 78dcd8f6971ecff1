"""The first part of docs/differences.md and the tables of cases must name the same differences."""

import importlib
from pathlib import Path

import pytest

from integration.differential import table
from integration.differential.test_azure_convert import CASES as CONVERSIONS
from support.programs import REPOSITORY

FIRST_PART = "## Differences that can stop a set-up or change an identity"


def subjects_in(text):
    cells = [line.split("|")[1].strip() for line in text.splitlines() if line.startswith("| ")]
    return [cell for cell in cells if cell != "Subject"]


@pytest.mark.peer_only
def test_each_stopping_difference_has_a_case_and_each_case_that_differs_is_listed():
    page = (REPOSITORY / "docs/differences.md").read_text()
    stopping = subjects_in(page.partition(FIRST_PART)[2].partition("\n## ")[0])
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"integration.differential.{path.stem}")
    cases = [*table.EVERY_CASE, *CONVERSIONS]
    cited = {case.listed for case in cases if case.listed}

    assert stopping and len(stopping) == len(set(stopping))
    assert set(stopping) <= cited
    assert cited <= set(subjects_in(page))
    assert {case.listed for case in cases if case.can_stop} <= set(stopping)
