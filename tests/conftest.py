"""Settings of pytest itself."""

import gc

import pytest

pytest.register_assert_rewrite("support")  # its assertions explain themselves as a test's do


@pytest.hookimpl(hookwrapper=True)
def pytest_collection():
    """The tests live to the end, so looking for garbage among them only takes time."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
