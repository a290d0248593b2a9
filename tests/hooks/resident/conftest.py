import signal

import pytest

from tests.hooks.resident.support import Copy, Resident


@pytest.fixture(scope="session")
def shared_copy(tmp_path_factory):
    return Copy(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def copy(request, shared_copy, tmp_path):
    """One of its own for a test that uses `own_copy`, and so may change it."""
    return Copy(tmp_path) if "own_copy" in request.fixturenames else shared_copy


@pytest.fixture
def own_copy():
    pass


@pytest.fixture
def absent(copy, home, monkeypatch):
    """A resident that has not been started."""
    monkeypatch.chdir(home)
    monkeypatch.setenv("TERM", "xterm")
    resident = Resident(copy)
    yield resident
    resident.signal(signal.SIGKILL)


@pytest.fixture
def resident(absent):
    return absent.start()
