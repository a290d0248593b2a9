import os

import pytest

from shellguard.analysis import limits


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty folder, in a shell that no task runner has started."""
    for name in os.environ:
        if name.lower().startswith(("npm_", "make", "just_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(limits, "LOCAL_CODE_SECONDS", 1.0)  # so that a slow machine gets the same marks
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
