import pytest

from tests.box.conftest import open_folder  # noqa: F401
from tests.box.support import ShellGuard
from tests.support.root import debian_root


@pytest.fixture
def shellguard(home):
    return ShellGuard(home)


@pytest.fixture
def debian(shellguard):
    """The command line, with boxes that have npm."""
    shellguard.configure(f'root = "{debian_root()}"')
    return shellguard
