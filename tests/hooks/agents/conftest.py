import subprocess

import pytest

from tests.hooks.agents.support import configure


@pytest.fixture
def project(home, monkeypatch):
    """A repository with one file that exists nowhere else. No resident is started for it."""
    folder = home / "shop"
    (folder / "billing").mkdir(parents=True)
    (folder / "billing/invoice.py").write_text("total = 1\n")
    subprocess.run(["git", "init", "-q", folder], check=True)
    configure("")
    monkeypatch.chdir(home)
    return folder
