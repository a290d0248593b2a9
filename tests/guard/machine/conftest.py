import os

import pytest

from tests.guard.machine.scratch import git, write
from tests.support import shop as sample

TOOL_PREFIXES = ("GIT_", "AWS_", "CLOUDSDK_", "AZURE_", "TF_", "HELM_", "KUBE")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Where the paste starts, with no tool pointed at anything of the user's."""
    for name in [name for name in os.environ if name.startswith(TOOL_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    path = tmp_path.resolve() / "shop"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def repository(folder):
    write({"app.py": "one\n", "src/a.py": "a\n", "src/b.py": "b\n", ".gitignore": "*.log\n"})
    git("init --initial-branch=main")
    git("add .")
    git("commit -m first")
    return folder


@pytest.fixture
def shop(folder):
    sample.set_up()
    return folder


@pytest.fixture
def publish(tmp_path):
    """Pushes every branch to a remote beside the project."""

    def publish():
        git(f"init --bare {tmp_path}/remote.git")
        git(f"remote add origin {tmp_path}/remote.git", check=False)
        git("push -u origin --all")

    return publish
