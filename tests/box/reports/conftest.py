import pytest

from tests.support.root import debian_root


@pytest.fixture
def debian(shellguard):
    """The command line, with boxes that have npm."""
    shellguard.configure(f'root = "{debian_root()}"')
    return shellguard
