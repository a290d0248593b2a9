import os

import pytest


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty folder, in a shell that no task runner has started."""
    for name in os.environ:
        if name.lower().startswith(("npm_", "make", "just_")):
            monkeypatch.delenv(name)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
