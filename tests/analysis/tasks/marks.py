"""Recipes here run `mark WORDS`, a program that only records its folder and its arguments."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from shellguard.analysis.analyser import analyse
from shellguard.analysis.effects.vocabulary import Runs, Unresolved
from shellguard.analysis.place import Place
from shellguard.analysis.text import Dialect
from shellguard.guard.machine.disk import LocalDisk

_RUNNERS = ("make", "just", "npm", "pnpm", "yarn", "bun")
_MARK = '#!/bin/sh\necho "$(pwd -P)" "$@" >> "$HOME/marks"\n'


def _effects(text, kind):
    place = Place.here()._replace(disk=LocalDisk(lambda: 8))
    return [each for each in analyse(text, Dialect("bash"), place=place).effects if isinstance(each, kind)]


def _line(folder, words):
    folder = os.path.relpath(os.path.expanduser(folder))
    return " ".join([f"{folder}:"] * (folder != ".") + words)


def predicted(text):
    """Each mark, after its folder if that is another."""
    runs = [each for each in _effects(text, Runs) if each.program == "mark"]
    return [_line(each.folder, [word.shown for word in each.arguments]) for each in runs]


def lines(text):
    """Where each mark stands."""
    return [
        (each.site.inside.name, each.site.inside.line)
        for each in _effects(text, Runs)
        if each.program == "mark"
    ]


def notes(text):
    return [each.what for each in _effects(text, Unresolved)]


def observed(text):
    """As `predicted`, from the real program. The text and the files must be harmless."""
    program = next(word for word in text.split() if word in _RUNNERS)
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    home = Path.home()
    (home / "bin").mkdir(exist_ok=True)
    (home / "bin/mark").write_text(_MARK)
    (home / "bin/mark").chmod(0o755)
    (home / "marks").write_text("")
    offline = {"npm_config_registry": "http://127.0.0.1:9", "npm_config_update_notifier": "false"}
    variables = {**os.environ, **offline, "PATH": f"{home}/bin:{os.environ['PATH']}"}
    variables |= {"COREPACK_ENABLE_NETWORK": "0", "YARN_DISABLE_SELF_UPDATE_CHECK": "true"}
    if (
        program == "yarn"
        and subprocess.run(["yarn", "-v"], env=variables, capture_output=True, check=False).stdout[:2]
        != b"1."
    ):
        pytest.skip("the cases are for Yarn 1")
    subprocess.run(["bash", "-c", text], env=variables, stdin=subprocess.DEVNULL, timeout=60, check=False)
    marks = [line.split(" ") for line in (home / "marks").read_text().splitlines()]
    return [_line(folder, words) for folder, *words in marks]
