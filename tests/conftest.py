"""Lets the assertions in the support package explain themselves as a test's do."""

import pytest

pytest.register_assert_rewrite("support")
