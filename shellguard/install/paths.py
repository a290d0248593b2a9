"""Paths under the home folder, and how they are shown."""

import os
from pathlib import Path

from shellguard.ui.printable import printable


def xdg_folder(variable: str, default: str) -> Path:
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.is_absolute() else Path.home() / default


def from_home(path: Path, home: str) -> str:
    """`path`, with `home` standing for the home folder."""
    return f"{home}/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def shown(path: Path) -> str:
    return printable(from_home(path, "~"))
