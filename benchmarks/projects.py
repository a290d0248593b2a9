"""Judge the everyday commands of real projects, each in its own checkout. Nothing is run.

python -m benchmarks.projects FOLDER ...
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.guard.assess import Guard

MOST_STOPS = 0.02
CORE_TASKS = ("build", "test", "lint", "clean")
TASKS = (*CORE_TASKS, "install", "format", "fmt", "check", "dev")

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_SCRIPT_FOLDERS = (".", "script", "scripts", "bin")
_OTHER_SCRIPTS = ("configure", "bootstrap", "setup")  # what `install` is called where it is a script
_WRAPPERS = {"gradlew": ("build", "test", "check", "clean"), "mvnw": ("package", "test", "install", "clean")}
# These find the names by themselves, so that a recipe which ShellGuard fails to see is still asked for.
_MAKE_TARGETS = re.compile(r"^([\w%./ -]+?) *::?(?!=)", re.MULTILINE)
_MAKE_INCLUDE = re.compile(r"^-?include +([\w./-]+)$", re.MULTILINE)
_JUST_RECIPE = re.compile(r"^@?([\w-]+)(?: +(?:\*\w+|\$?\w+=\S+))* *:(?!=)", re.MULTILINE)
_NOT_READ = re.compile(r"not (?:fully )?read|cannot be (?:read|resolved)", re.IGNORECASE)
_SLOWEST_SHOWN = 5


class Judged(NamedTuple):
    project: str
    command: str
    verdict: Verdict
    seconds: float  # of this process's processor time

    @property
    def unread(self) -> list[Finding]:
        notes = [each for each in self.verdict.findings if each.level is Level.NOTE]
        return [each for each in notes if _NOT_READ.search(f"{each.rule.replace('-', ' ')} {each.message}")]


def everyday_commands(folder: Path) -> list[str]:
    return [
        command for source in (_from_package, _from_make, _from_just, _scripts) for command in source(folder)
    ]


def _from_package(folder: Path) -> Iterator[str]:
    if not (path := folder / "package.json").is_file():
        return
    package = json.loads(path.read_text())
    locked = (manager for name, manager in _LOCK_FILES.items() if (folder / name).exists())
    manager = package.get("packageManager", "").partition("@")[0] or next(locked, "npm")
    yield f"{manager} install"
    for task in TASKS:
        if task != "install" and task in package.get("scripts", {}):
            yield f"{manager} run {task}"


def _from_make(folder: Path) -> Iterator[str]:
    if text := _first_text(folder, "GNUmakefile", "makefile", "Makefile"):
        texts = [text, *(_first_text(folder, name) for name in _MAKE_INCLUDE.findall(text))]
        targets = " ".join(_MAKE_TARGETS.findall("\n".join(texts))).split()
        yield "make"
        yield from (f"make {task}" for task in TASKS if task in targets)


def _from_just(folder: Path) -> Iterator[str]:
    if text := _first_text(folder, "justfile", "Justfile", ".justfile"):
        recipes = _JUST_RECIPE.findall(text)
        yield "just"
        yield from (f"just {task}" for task in TASKS if task in recipes)


def _scripts(folder: Path) -> Iterator[str]:
    for wrapper, goals in _WRAPPERS.items():
        if (folder / wrapper).is_file():
            yield from (f"./{wrapper} {goal}" for goal in goals)
    for path in sorted(path for name in _SCRIPT_FOLDERS for path in (folder / name).glob("*")):
        if path.name.removesuffix(".sh") in (*TASKS, *_OTHER_SCRIPTS) and path.is_file():
            if os.access(path, os.X_OK):
                yield f"./{path.relative_to(folder)}"
            elif path.suffix == ".sh":
                yield f"bash {path.relative_to(folder)}"


def _first_text(folder: Path, *names: str) -> str:
    paths = (folder / name for name in names)
    return next((path.read_text(errors="replace") for path in paths if path.is_file()), "")


def _judge_all(folder: Path) -> Iterator[Judged]:
    with chdir(folder):
        guard = Guard.load(Place.here()._replace(is_root=False))
        for command in everyday_commands(folder):
            began = time.process_time()
            verdict = guard.assess(command, "bash")
            yield Judged(folder.name, command, verdict, time.process_time() - began)


def _show(label: str, judged: Judged, findings: list[Finding]) -> None:
    print(f"{label}: {judged.project}: {judged.command}")
    for each in findings:
        print(f"    [{each.rule}] {' | '.join((each.message, *each.through, *each.facts))!a:.400}")


def _share(what: str, results: list[Judged]) -> str:
    stops = sum(each.verdict.stop for each in results)
    return f"{what}: {stops} of {len(results)} stop ({stops / max(1, len(results)):.1%})"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.projects", description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="a clean checkout")
    folders = [folder.resolve() for folder in parser.parse_args().folders]
    if missing := [str(folder) for folder in folders if not folder.is_dir()]:
        parser.error(f"not a folder: {', '.join(missing)}")
    # None of the user's settings, trust or cloud contexts may count.
    kept = {name: os.environ[name] for name in ("PATH", "SHELLGUARD_LOOK_SECONDS") if name in os.environ}
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, kept | {"HOME": home}, clear=True):
        results = [judged for folder in folders for judged in _judge_all(folder)]
    if not results:
        sys.exit("No everyday command was found.")
    for each in results:
        if each.unread:
            _show("not read", each, each.unread)
    for each in results:
        if each.verdict.stop:
            _show("stops", each, each.verdict.stopping_findings)
    for each in sorted(results, key=lambda each: -each.seconds)[:_SLOWEST_SHOWN]:
        print(f"slowest: {each.project}: {each.command}: {each.seconds * 1000:.0f} ms of processor time")
    projects = {each.project for each in results}
    if idle := [folder.name for folder in folders if folder.name not in projects]:
        print(f"no everyday command: {', '.join(idle)}")
    core = [each for each in results if re.search(rf"\b({'|'.join(CORE_TASKS)})\b", each.command)]
    print(f"\n{len(projects)} projects; {sum(bool(each.unread) for each in results)} commands not fully read")
    print(_share(", ".join(CORE_TASKS), core))
    print(_share("all everyday commands", results))
    return int(sum(each.verdict.stop for each in results) > MOST_STOPS * len(results))


if __name__ == "__main__":
    sys.exit(main())
