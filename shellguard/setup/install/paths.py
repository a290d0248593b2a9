"""Paths under the home folder, and how they are shown."""

from pathlib import Path

from shellguard.ui.terminal.text import printable


def from_home(path: Path, home: str) -> str:
    """`path`, with `home` standing for the home folder."""
    return f"{home}/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def shown(path: Path) -> str:
    return printable(from_home(path, "~"))
