"""Each test plants a program that leaves a marker, and shows that plain git would have run it."""

import os
import shlex
from pathlib import Path

import pytest

from shellguard.guard.machine import git as asking
from tests.guard.machine.scratch import facts, git, level, write

pytestmark = pytest.mark.usefixtures("repository")
PASTES = (
    "git reset --hard HEAD",
    "git checkout .",
    "git clean -fdx",
    "git stash clear",
    "git branch -D main",
    "rm -rf src",
    "rm -rf *",
    "rm -rf .git",
    "git checkout -f main",
    "git restore -s HEAD src",
    "echo A > app.py",
)
LOST = ['Uncommitted changes: "src/a.py".']


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def plant(tmp_path, marker):
    def plant(path=tmp_path / "planted"):
        write({path: f"#!/bin/sh\n: > {shlex.quote(str(marker))}\nexit 1\n"})
        Path(path).chmod(0o755)
        return path

    return plant


def change_keeping_size(name="src/a.py"):
    """So that git has to read the file to know."""
    write({name: "z\n"})
    os.utime(name, (1, 1))


def assert_only_plain_git_runs_it(marker, command="status"):
    for text in PASTES:
        facts(text)
    assert not marker.exists()
    git(command, check=False)
    assert marker.exists()


@pytest.mark.parametrize(
    ("key", "command"),
    [
        ("core.fsmonitor", "status"),
        ("filter.Odd.name.clean", "status"),
        ("filter.Odd.name.process", "status"),
        ("diff.external", "diff"),
        ("diff.odd.command", "diff"),
        ("diff.odd.textconv", "diff"),
    ],
)
@pytest.mark.parametrize("file", [".git/config", ".git/included"])
def test_configured_programs(key, command, file, plant, marker):
    write({".gitattributes": "* filter=Odd.name diff=odd\n"})
    git("config include.path included")
    git(f"config --file {file} {key} {plant()}")
    if key.startswith("filter"):
        git("config filter.Odd.name.required true")
    change_keeping_size()
    assert facts("git reset --hard") == LOST
    assert_only_plain_git_runs_it(marker, command)


@pytest.mark.parametrize("name", ["a=b", ""])
def test_filters_with_awkward_names(name, plant, marker):
    write({".gitattributes": f"* filter={name}\n"})
    git(f"config filter.{name}.clean {plant()}")
    change_keeping_size()
    assert_only_plain_git_runs_it(marker)


def test_hooks(plant, marker):
    plant(".git/hooks/post-index-change")
    os.utime("app.py", (1, 1))
    assert_only_plain_git_runs_it(marker)


def test_a_submodules_filter(plant, marker):
    write({"lib/x": "x\n", "lib/.gitattributes": "* filter=inner\n"})
    for line in ("init lib", "-C lib add .", "-C lib commit -m first", "add lib", "commit -m lib"):
        git(line)
    git(f"-C lib config filter.inner.clean {plant()}")
    change_keeping_size("lib/x")
    assert_only_plain_git_runs_it(marker)


@pytest.mark.parametrize("unknown_to_git", ["", "GIT_NO_LAZY_FETCH"])
def test_a_partial_clone_fetches_nothing(unknown_to_git, plant, marker, tmp_path, monkeypatch):
    monkeypatch.delitem(asking._NO_FETCHING, unknown_to_git, raising=False)
    git(f"config remote.origin.url {tmp_path}")
    git(f"config remote.origin.uploadpack {plant()}")
    git("config remote.origin.promisor true")
    git("config remote.origin.partialclonefilter tree:0")
    git("config protocol.file.allow always")
    tree = git("rev-parse HEAD^{tree}").strip()
    Path(".git/objects", tree[:2], tree[2:]).unlink()
    assert_only_plain_git_runs_it(marker)


@pytest.mark.parametrize("entry", ["", ".", "bin", "{folder}", "{folder}/bin"])
def test_a_git_that_came_with_the_repository(entry, plant, marker, folder, monkeypatch):
    plant("git"), plant("bin/git")
    change_keeping_size()
    monkeypatch.setenv("PATH", entry.format(folder=folder) + os.pathsep + os.environ["PATH"])
    assert facts("git reset --hard") == LOST
    assert_only_plain_git_runs_it(marker)


def test_settings_in_the_paste_or_the_environment(plant, marker, monkeypatch):
    monkeypatch.setenv("GIT_TRACE", str(marker))
    change_keeping_size()
    assert facts(f"git -c core.fsmonitor={plant()} reset --hard") == LOST
    assert facts(f"git reset --hard -- --output={marker}") == LOST
    assert_only_plain_git_runs_it(marker)


def test_nothing_is_written(folder):
    def state():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*")}

    git("config core.untrackedCache true")
    os.utime("app.py", (1, 1))
    before = state()
    assert "caution" in [level(text) for text in PASTES]
    assert state() == before
    git("status")
    assert state() != before


def test_a_repository_that_points_git_at_other_files_lowers_nothing(tmp_path):
    write({tmp_path / "clean" / name: Path(name).read_text() for name in git("ls-files").split()})
    git(f"config core.worktree {tmp_path}/clean")
    change_keeping_size()
    assert level("rm -rf src") == "caution"


def test_a_fault_in_the_look_clears_nothing(monkeypatch):
    monkeypatch.delattr(asking.Git, "status")
    assert level("rm -rf src") == "caution"
