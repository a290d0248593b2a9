"""Runs in the box, on any Python 3: python3 -I launcher.py SECONDS PACKAGE [COMMAND ARGUMENT...]

Each step is a process of its own, since the report believes only the process tree.
"""

from __future__ import annotations

import csv
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

MOST_MODULES, MOST_COMMANDS = 5, 3
PROGRAMS = Path(".venv/bin").absolute()
# Shipped by mistake, and never imported by a user.
STRAYS = ("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "setup", "conftest")


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def files_of(name: str) -> list[PurePosixPath]:
    """As its installer listed them, from site-packages."""
    for record in Path(".venv").glob("lib/*/site-packages/*.dist-info/RECORD"):
        if normal(record.parent.stem.rpartition("-")[0]) == normal(name):
            with record.open(encoding="utf-8", errors="replace", newline="") as rows:
                return [PurePosixPath(row[0]) for row in csv.reader(rows) if row]
    for listing in Path(".venv").glob("lib/*/site-packages/*.egg-info/installed-files.txt"):
        if normal(listing.parent.stem.partition("-")[0]) == normal(name):
            lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
            return [PurePosixPath(line[len("../") :]) for line in lines if line.startswith("../")]
    sys.exit(f"{name} is not installed")


def modules(name: str, files: list[PurePosixPath]) -> list[str]:
    """The outermost packages and modules, also below a namespace such as `google.cloud`."""
    code = [
        file for file in files if file.suffix in (".py", ".pyc", ".so") and "__pycache__" not in file.parts
    ]
    packages = {file.parent for file in code if file.name.startswith("__init__.")}
    found = set()
    for file in code:
        outer = [folder for folder in file.parents if folder in packages and folder.parts]
        parts = outer[-1].parts if outer else (*file.parent.parts, file.name.partition(".")[0])
        if all(part.isidentifier() for part in parts):
            found.add(".".join(parts))
    meant = [each for each in found if not each.startswith("_") and each.partition(".")[0] not in STRAYS]
    return sorted(meant or found, key=lambda each: (normal(each) != normal(name), each.count("."), each))


def step(program: str, arguments: list[str], seconds: float) -> None:
    print("$", program, *arguments, flush=True)
    with suppress(subprocess.TimeoutExpired, OSError):
        subprocess.call([str(PROGRAMS / program), *arguments], stdin=subprocess.DEVNULL, timeout=seconds)


def main(seconds: float, name: str, command: str = "", *given: str) -> None:
    files = files_of(name)
    commands = [file.name for file in files if file.parts[0] == ".." and file.parent.name == "bin"]
    if any(Path(".venv").glob("lib/*/site-packages/*.pth")):  # also a dependency's, which runs at every start
        step("python", ["-c", "pass"], 2 * seconds)
    if command in commands or (commands and normal(command) == normal(name)):
        step(command if command in commands else commands[0], list(given), seconds)
        return
    for module in modules(name, files)[:MOST_MODULES]:
        step("python", ["-c", f"import {module}"], 2 * seconds)
    for each in commands[:MOST_COMMANDS]:
        step(each, ["--help"], seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]), *sys.argv[2:])
