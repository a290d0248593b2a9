"""The real shells and plugins that the tests drive. `provision`, beside this file, fetches them."""

import os
import re
import shutil
from pathlib import Path

import pytest

FETCHED = Path(__file__).resolve().parents[3] / ".venv/shells"

BUILDS = {
    "bash": "bash",
    "bash-4.4": str(FETCHED / "bash-4.4/bin/bash"),
    "bash-5.3": str(FETCHED / "bash-5.3/bin/bash"),
    "zsh": "zsh",
    "fish": "fish",
    "fish-4": str(FETCHED / "fish-4/bin/fish"),
}
if chosen := os.environ.get("TEST_SHELLS"):
    BUILDS = {path: path for path in chosen.split(os.pathsep)}


def shell_name(program):
    return re.match("bash|zsh|fish", Path(program).name)[0]


def required(path):
    """A program or a file. Without it the test is skipped, but never in CI."""
    if not (shutil.which(path) or Path(path).is_file()):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"{path} is missing: run tests/provision"
        )
    return str(path)
