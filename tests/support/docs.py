"""The examples in the docs, for the tests that run them."""

from __future__ import annotations

import re

from support.programs import REPOSITORY


def code_blocks(page: str, language: str) -> list[str]:
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(f"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
