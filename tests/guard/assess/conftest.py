"""No text in these tests is ever run, and no runner that they name is contacted."""

import os

import pytest

from tests.guard.machine.conftest import TOOL_PREFIXES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The repository that pastes start in."""
    for name in [name for name in os.environ if name.startswith(TOOL_PREFIXES)]:
        monkeypatch.delenv(name)
    path = tmp_path.resolve() / "shop"
    path.mkdir()
    monkeypatch.chdir(path)
    return path
