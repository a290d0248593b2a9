"""The card from a real shell. Every site is on loopback, and serves no more than `touch` and `echo`."""

import pytest

from tests.hooks.shell.conftest import name, program, pytest_generate_tests, shell, start  # noqa: F401
from tests.support.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site
