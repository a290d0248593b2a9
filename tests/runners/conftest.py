import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import shellguard as package
from tests.runners.support import ShellGuard, Sleeper, bubblewrap_without, put_bubblewrap
from tests.support.server import running_server

ORDINARY_USER = 23456
UBUNTU_22_04 = bubblewrap_without("--overlay", "--tmp-overlay", "--size", "--disable-userns")
DEBIAN_12 = bubblewrap_without("--overlay", "--tmp-overlay")


@pytest.fixture
def shellguard(home):
    return ShellGuard(home)


@pytest.fixture
def sleeper():
    return Sleeper()


@pytest.fixture(scope="session")
def server():
    with running_server("--max-runs", "16") as running:
        yield running


@pytest.fixture
def open_folder():
    """A folder that every user can enter, unlike tmp_path."""
    with tempfile.TemporaryDirectory(prefix="shellguard-open-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def open_checkout():
    """A copy of the package for a user who may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="shellguard-copy-") as folder:
        source = Path(package.__file__).parent
        shutil.copytree(source, Path(folder, "shellguard"), ignore=shutil.ignore_patterns("__pycache__"))
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o755)
        yield folder


@pytest.fixture
def ordinary_user(open_folder, open_checkout):
    """Whoever runs the tests or, if that is root, a user with no privileges."""
    home = open_folder / "home"
    home.mkdir()
    if os.geteuid() != 0:
        return ShellGuard(home, sys.executable)
    os.chown(home, ORDINARY_USER, ORDINARY_USER)
    # Root's own Python may be out of reach, and a local run needs only the standard library.
    identity = {"user": ORDINARY_USER, "group": ORDINARY_USER, "extra_groups": []}
    return ShellGuard(home, "/usr/bin/python3", {"PYTHONPATH": open_checkout}, **identity)


@pytest.fixture(params=["this user", "ordinary user", "no --overlay", "no --size"])
def box(request, shellguard, ordinary_user, open_folder):
    """The command line, for each kind of user and bubblewrap that must be able to make a box."""
    if request.param == "this user":
        return shellguard
    if older := {"no --overlay": DEBIAN_12, "no --size": UBUNTU_22_04}.get(request.param):
        ordinary_user.env["PATH"] = put_bubblewrap(open_folder, older)
    return ordinary_user


@pytest.fixture(params=["local", "local as an ordinary user", "server"])
def runner(request):
    """The command line, with each kind of runner as its default."""
    if request.param == "local as an ordinary user":
        return request.getfixturevalue("ordinary_user")
    shellguard = request.getfixturevalue("shellguard")
    if request.param == "server":
        shellguard.env |= request.getfixturevalue("server").env
    return shellguard
