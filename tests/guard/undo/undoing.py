"""Runs for real on scratch files and repositories, with a record made first, and undoes them."""

import os
import re
import stat
import subprocess
import time
from pathlib import Path

import pytest

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.git import git_stakes, keep_repositories
from shellguard.guard.undo.restore import Undo
from shellguard.guard.undo.states import Change, status_of
from shellguard.guard.undo.timeline import SECOND_NS
from tests.support.shop import judged

# With UNDO_THOROUGH=1, every spelling of a case runs, each undo is undone too, and there are more seeds.
IS_THOROUGH = bool(os.environ.get("UNDO_THOROUGH"))
PRUNE = "git reflog expire --expire=now --all; git gc --quiet --prune=now"
# As PRUNE, but for the list of stashes, which is a reflog too.
PRUNE_ALL_BUT_STASHES = "git -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc --quiet --prune=now"
_MAKES_A_COMMIT = re.compile(r"git (commit|rebase|pull|stash(?! (drop|clear|pop)))")


@pytest.fixture(autouse=True)
def folder(tmp_path, home, monkeypatch):
    """Where the paste starts. git finds no repository above it, and no settings but these."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.resolve()))
    monkeypatch.setenv("GIT_EDITOR", "true")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n[core]\nfsync = none\n'
    )
    for name in ("hooks", "info"):  # without git's samples, which are most of a small repository
        (tmp_path / "template" / name).mkdir(parents=True)
    monkeypatch.setenv("GIT_TEMPLATE_DIR", str(tmp_path / "template"))
    path = tmp_path.resolve() / "shop"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


def sh(script, *, check=True):
    command = ["bash", *["-e"] * check, "-c", script]
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert not (check and result.returncode), result.stderr
    return os.fsdecode(result.stdout)


def from_model(script, model):
    """The current folder and its neighbours as the script leaves them. It runs once, and is then copied."""
    if model.exists():
        sh(f"cp -a {model}/. ..; git status")
    else:
        sh(f"{script}\ncp -a .. {model}")


def stakes_of(text):
    analysis = judged(text).in_place
    commands = [each for each in analysis.effects if isinstance(each, Runs) and each.program == "git"]
    return git_stakes(commands, Place.here(), Deadline.after(120))


def keep(text, *paths):
    """What its git commands put at stake, and these paths with all below them."""
    stakes = stakes_of(text)
    with records.shelf().draft() as draft:
        roots = [*stakes.paths, *map(os.path.abspath, paths)]
        found = dict.fromkeys(path for root in roots for path in _at_and_below(root))
        changes = [Change(path, draft.contents.keep(path), None) for path in found]
        repositories = keep_repositories(stakes.repositories, draft)
        return records.publish(draft, "run", text, os.getcwd(), changes, repositories)


def run_here(text, *paths, marks_end=True, check=True):
    tick()
    record = keep(text, *paths)
    sh(text, check=check)
    if _MAKES_A_COMMIT.search(text):  # `git gc` leaves only whole seconds to tell it from a later one
        tick(SECOND_NS)
    if marks_end:
        Path(record.end_mark).touch()
    tick()
    return record


def tick(unit_ns=1):
    """Until the file system's clock has moved on."""
    probe = Path.home() / "clock"
    probe.touch()
    start = probe.stat().st_ctime_ns // unit_ns
    while probe.stat().st_ctime_ns // unit_ns == start:
        time.sleep(0.002)
        probe.touch()


def plans(record):
    """What is undone without a question, and what only over newer work."""
    with Undo.of(records.load(record.id)) as undoing:
        plan = undoing.plan(overwrites_newer=False)
        return plan, undoing.plan(overwrites_newer=True).without(plan)


def newer(record):
    plan = plans(record)[1]
    steps = (each.name for found in plan.steps.values() for each in found)
    return {*(os.path.relpath(each.path) for each in plan.changes), *steps}


def undo(record, *, overwrites_newer=False):
    """Returns the undo's own record."""
    with Undo.of(records.load(record.id)) as undoing:
        return undoing.carry_out(undoing.plan(overwrites_newer=overwrites_newer), UndoSettings())


def tree(top="."):
    found = {}
    for path in _at_and_below(top, skipped=".git"):
        status = os.lstat(path)
        is_file, is_link = stat.S_ISREG(status.st_mode), stat.S_ISLNK(status.st_mode)
        content = Path(path).read_bytes() if is_file else os.readlink(path) if is_link else None
        found[os.path.relpath(path, top)] = status.st_mode, content
    return found


def picture(top="."):
    """All that an undo promises, as git itself tells it. Every object that it leads to must be there."""
    script = f"""cd {top}
        git status --porcelain --ignored -uall; git ls-files --stage -v
        git symbolic-ref -q HEAD || git rev-parse HEAD
        git for-each-ref refs/heads refs/tags refs/keep
        git config --local --get-regexp '^(branch|submodule)\\.' | sort
        git stash list --date=raw --format='%H %gd %gn %gs'
        git rev-list --objects --quiet --all --indexed-objects $(git stash list --format=%H)
    """
    return sh(script).split("\n"), tree(top)


def _at_and_below(path, skipped=None):
    yield path
    if (status := status_of(path)) and stat.S_ISDIR(status.st_mode):
        for name in sorted(os.listdir(path)):
            if name != skipped:
                yield from _at_and_below(f"{path}/{name}", skipped)
