import os
import tempfile
from pathlib import Path

import pytest

from shellguard.supervisor.protocol import Policy
from tests.box.support import Sleeper
from tests.supervisor.support import LEAST, NESTING, ORDINARY, WITHOUT_STAGE, Place, container
from tests.support.root import debian_root

PLACES = {
    "host's programs": Place,
    "ordinary user": lambda: Place(**ORDINARY),
    "no stage": lambda: Place(WITHOUT_STAGE, **ORDINARY),
    "Debian root": lambda: Place(policy=Policy(root=str(debian_root()))),
    "inner box in a container": lambda: container(NESTING),
    "bare container": lambda: container(LEAST),
}


@pytest.fixture(params=PLACES)
def anywhere(request):
    return PLACES[request.param]()


@pytest.fixture(params=["host's programs", "bare container"])
def either(request):
    """The two ways in which a supervisor can stand."""
    return PLACES[request.param]()


@pytest.fixture
def here():
    return Place()


@pytest.fixture
def debian():
    return PLACES["Debian root"]()


@pytest.fixture
def bare():
    return PLACES["bare container"]()


@pytest.fixture
def sleeper():
    return Sleeper()


@pytest.fixture
def open_folder():
    """A folder that every user can enter, unlike tmp_path."""
    with tempfile.TemporaryDirectory(prefix="shellguard-open-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
