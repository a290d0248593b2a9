import os
import re
import shutil
import sys
import tempfile
import tomllib
from importlib import import_module, metadata
from pathlib import Path

import pytest

import shellguard as package
from tests.box.runners.e2b_stand_in import running_stand_in
from tests.box.runners.podman import Podman
from tests.box.runners.sshd import running_sshd
from tests.box.support import ShellGuard, Sleeper, bubblewrap_without, put_bubblewrap, wait_until_none
from tests.conftest import XDG_FOLDERS
from tests.support.server import running_server

ORDINARY_USER = 23456
RUNNERS = ["local", "local as an ordinary user", "server", "ssh", "container", "e2b"]
if os.environ.get("SHELLGUARD_TEST_CLUSTER"):  # read now, since no test sees it
    RUNNERS.append("kubernetes")
UBUNTU_22_04 = bubblewrap_without("--overlay", "--tmp-overlay", "--size", "--disable-userns")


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


@pytest.fixture(scope="session")
def sshd():
    with running_sshd() as running:
        yield running


@pytest.fixture
def podman(tmp_path):
    with Podman(tmp_path / "engine") as engine:
        yield engine


@pytest.fixture
def e2b(podman, monkeypatch):
    """The SDK talks to it, here and in programs that are started with `os.environ` or its `env`."""
    with running_stand_in(podman) as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        stand_in.assert_sdk_stays_on_loopback()
        yield stand_in


@pytest.fixture
def open_folder():
    """A folder that every user can enter, unlike tmp_path."""
    with tempfile.TemporaryDirectory(prefix="shellguard-open-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def open_checkout():
    """A copy of the package and all that it needs, for a user who may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="shellguard-copy-") as folder:
        source = Path(package.__file__).parent
        shutil.copytree(source, Path(folder, "shellguard"), ignore=shutil.ignore_patterns("__pycache__"))
        project = tomllib.loads((source.parent / "pyproject.toml").read_text())["project"]
        copy_requirements(project["dependencies"], Path(folder))
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o755)
        yield folder


def copy_requirements(requirements, folder):
    for requirement in requirements:
        if ";" not in requirement:  # the others are for an extra, or for another system
            needed = re.match(r"[\w.-]+", requirement)[0]
            for file in metadata.files(needed):
                if ".." not in file.parts and file.locate().exists():
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file.locate(), folder / file)
            copy_requirements(metadata.requires(needed) or (), folder)


@pytest.fixture
def ordinary_user(open_folder, open_checkout):
    """Whoever runs the tests or, if that is root, a user with no privileges."""
    home = open_folder / "home"
    home.mkdir()
    if os.geteuid() != 0:
        return ShellGuard(home, sys.executable)
    os.chown(home, ORDINARY_USER, ORDINARY_USER)
    # Root's own Python may be out of reach.
    identity = {"user": ORDINARY_USER, "group": ORDINARY_USER, "extra_groups": []}
    folders = {name: str(home / folder) for name, folder in XDG_FOLDERS.items()}
    return ShellGuard(home, "/usr/bin/python3", {"PYTHONPATH": open_checkout, **folders}, **identity)


@pytest.fixture(params=["this user", "ordinary user", "no --size"])
def box(request, shellguard, ordinary_user, open_folder):
    """The command line, for each kind of user and bubblewrap that must be able to make a box."""
    if request.param == "this user":
        return shellguard
    if request.param == "no --size":
        ordinary_user.env["PATH"] = put_bubblewrap(open_folder, UBUNTU_22_04)
    return ordinary_user


@pytest.fixture(params=RUNNERS)
def runner(request, tmp_path):
    """The command line, with each kind of runner as its default. Nothing may be left of any box."""
    if request.param == "local as an ordinary user":
        shellguard = request.getfixturevalue("ordinary_user")
    else:
        shellguard = request.getfixturevalue("shellguard")
    shellguard.kind = request.param.split()[0]
    shellguard.back_end = None
    match shellguard.kind:
        case "server":
            shellguard.env |= request.getfixturevalue("server").env
        case "ssh":
            shellguard.back_end = request.getfixturevalue("sshd")
            shellguard.use(shellguard.back_end.settings(tmp_path))
        case "container":
            shellguard.back_end = request.getfixturevalue("podman")
            shellguard.use(shellguard.back_end.settings())
        case "e2b":
            shellguard.back_end = request.getfixturevalue("e2b")
            shellguard.env |= shellguard.back_end.env
            shellguard.use(shellguard.back_end.settings())
        case "kubernetes":
            shellguard.back_end = import_module("tests.box.runners.kubernetes.cluster")
            shellguard.use(shellguard.back_end.runner_settings())
    yield shellguard
    if shellguard.back_end:
        wait_until_none(shellguard.back_end.leftovers)
