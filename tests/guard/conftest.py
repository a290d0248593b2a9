"""No text in these tests is ever run, and no runner that they name is contacted."""

import os

import pytest

from shellguard.policy import locations
from tests.facts.conftest import TOOL_PREFIXES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The repository that pastes start in, on a machine whose /etc is a scratch folder."""
    for name in [name for name in os.environ if name.startswith(TOOL_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(locations, "SYSTEM_POLICY", str(tmp_path.resolve() / "etc/policy.toml"))
    path = tmp_path.resolve() / "shop"
    path.mkdir()
    monkeypatch.chdir(path)
    return path
