import shutil
import time
from pathlib import Path

import pytest

from tests.box.support import ShellGuard


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.fixture
def state(home):
    return home / ".local/state/shellguard"


@pytest.fixture
def shellguard(home):
    return ShellGuard(home, env={"TZ": "UTC"})


@pytest.fixture
def first_release(state):
    """The state folder as the first release that had trust and a log left it. Never change those files."""
    shutil.copytree(Path(__file__).parents[2] / "records/v1", state)


@pytest.fixture
def move_clock(monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now + seconds)
