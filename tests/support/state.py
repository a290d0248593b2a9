"""Fixtures and helpers for tests of what is stored in the state folder."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.guard.log import record_card
from tests.box.support import ShellGuard

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
RISKY = "git clean -fdx"
DAY = 24 * 60 * 60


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
    shutil.copytree(Path(__file__).parents[1] / "records/v1", state)


@pytest.fixture
def move_clock(monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now + seconds)


def card(text=RISKY, decision="reject", reports=()):
    record_card(text, "bash", check(text, "bash"), decision, reports)


def stored(folder):
    """All that is on disk, names included."""
    return "".join(f"{path.name}\n{path.read_text()}" for path in folder.rglob("*") if path.is_file())


def modes(folder):
    return {(path.is_dir(), path.stat().st_mode & 0o777) for path in (folder, *folder.rglob("*"))}


def python(program, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], text=True, **options)


def at_once(program, processes):
    """Each has its number as `me`, and waits at `start()` until all are there."""
    prelude = "import sys\nme = int(sys.argv[1])\nstart = lambda: (print(flush=True), sys.stdin.read())\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    running = [python(prelude + program, number, **pipes) for number in range(processes)]
    for process in running:
        process.stdout.readline()
    for process in running:
        process.stdin.close()
    for process in running:
        with process:
            assert process.wait() == 0
