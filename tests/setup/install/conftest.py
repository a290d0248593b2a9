import os
import shutil
import sys
from pathlib import Path

import pytest

from shellguard.analysis.text import SHELLS
from tests.setup.install.support import ROOT, copy_checkout, folder_of

WHEELS = ROOT / ".venv" / "wheels"


@pytest.fixture(scope="module", autouse=True)
def newcomers_machine(tmp_path_factory):
    """A Python but no ShellGuard on PATH, and packages that come from a folder and not the network."""
    assert WHEELS.is_dir(), "run tests/provision first"
    folder = tmp_path_factory.mktemp("machine") / "bin"
    programs = folder_of(folder, *SHELLS, "bwrap", "curl", "git", python3=Path(sys.executable).resolve())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PIP_", "PIPX_", "UV_", "PYTHON"))]:
            patch.delenv(name)
        for name, value in {
            "PATH": f"{programs}:{os.defpath}",
            "SHELL": shutil.which("bash"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": WHEELS.as_uri(),
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": WHEELS.as_uri(),
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture
def checkout(tmp_path):
    """A copy that the test may break or delete."""
    return copy_checkout(tmp_path / "a checkout")
