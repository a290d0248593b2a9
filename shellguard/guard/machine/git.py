"""Asks git about a repository that is not trusted: its settings can name programs to run."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline

# A refreshed index is not written back, which also keeps the post-index-change hook from running.
_OPTIONS = ("--no-pager", "--no-optional-locks")
# Empty, because before git 2.36 "false" was the name of a program.
_SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null")
_FILTER_OFF = ("clean=", "process=", "required=false")
# A partial clone fetches what it lacks, through programs that it names. The second is for a git
# that does not know the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "DEVELOPER_DIR")


class NoAnswer(Exception):
    """git is missing, refused, or ran out of time."""


class Modified(NamedTuple):
    path: str  # from the top of the working tree
    staged: bool
    unstaged: bool


def working_tree(folder: str) -> str | None:
    """The top of the working tree that `folder` is in."""
    path = Path(folder)
    return next((str(each) for each in (path, *path.parents) if os.path.lexists(each / ".git")), None)


class Git:
    """Only questions that show no content are asked, so diff drivers and textconv never come in."""

    def __init__(self, folder: str, deadline: Deadline, place: Place | None = None) -> None:
        self._folder = folder
        self._deadline = deadline
        self._place = place or Place.here()

    def tracked(self, pathspecs: Sequence[str]) -> dict[str, bool]:
        """Each file, and whether git would notice a change: it can be told to assume none."""
        return {entry[2:]: entry[0] in "HM" for entry in self._ask("ls-files", "-z", "-v", "--", *pathspecs)}

    def untracked(self, options: Sequence[str], pathspecs: Sequence[str]) -> list[str]:
        return self._ask("ls-files", "-z", "--others", *options, "--", *pathspecs)

    def modified(self, pathspecs: Sequence[str]) -> list[Modified]:
        # To look into a submodule, git would start again there, with that one's filters.
        options = ("--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=all")
        entries = self._ask(*self._without_filters(), "status", *options, "--", *pathspecs)
        return [Modified(entry[3:], entry[0] != " ", entry[1] != " ") for entry in entries]

    def recurses_into_submodules(self) -> bool:
        """Whether a reset or a checkout does so without being told."""
        if not os.path.lexists(f"{working_tree(self._folder)}/.gitmodules"):
            return False
        return self._ask("config", "--bool", "submodule.recurse", may_find_nothing=True) == ["true\n"]

    def stashes(self) -> int:
        if not self._commit("refs/stash"):
            return 0
        return int(self._ask("rev-list", "--walk-reflogs", "--count", "refs/stash", "--")[0])

    def commits_only_on(self, branches: Sequence[str]) -> int:
        """How many commits no other branch, tag or remote branch leads to."""
        return self._count_stranded([f"refs/heads/{name}" for name in branches], branches)

    def commits_left_behind(self, revision: str) -> int:
        """How many commits no branch or tag would lead to, were HEAD reset to `revision`."""
        if not (commit := self._commit(revision)):
            raise NoAnswer
        branch = self._ask("symbolic-ref", "--quiet", "HEAD", may_find_nothing=True)
        names = [each.strip().removeprefix("refs/heads/") for each in branch]
        return self._count_stranded(["HEAD", f"^{commit}"], names)

    def _count_stranded(self, revisions: Sequence[str], without: Sequence[str]) -> int:
        others = [*(f"--exclude={branch}" for branch in without), "--branches", "--tags", "--remotes"]
        return int(self._ask("rev-list", "--count", *revisions, "--not", *others, "--")[0])

    def _commit(self, revision: str) -> str | None:
        if revision.startswith("-"):  # a word of the paste must never become an option
            return None
        found = self._ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}", may_find_nothing=True)
        return found[0].strip() if found else None

    def _without_filters(self) -> list[str]:
        """Comparing a file with the index runs its filter, and no one switch turns them all off."""
        keys = self._ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_find_nothing=True)
        drivers = {key.rpartition(".")[0] for key in keys}
        if any("=" in driver for driver in drivers):
            raise NoAnswer  # `-c` cannot spell such a name
        return [word for driver in drivers for off in _FILTER_OFF for word in ("-c", f"{driver}.{off}")]

    @cached_property
    def _search_path(self) -> str:
        """PATH without the places where a repository could have put a `git` of its own."""
        folders = {self._place.folder or self._folder, os.path.realpath(self._folder)}
        trees = [tree for tree in map(working_tree, folders) if tree]
        path = os.get_exec_path(self._place.variables)
        places = [os.path.realpath(each) for each in path if os.path.isabs(each)]
        return os.pathsep.join(
            place
            for place in places
            if place not in folders and not any(map(Path(place).is_relative_to, trees))
        )

    def _ask(self, *arguments: str, may_find_nothing: bool = False) -> list[str]:
        program = shutil.which("git", path=self._search_path)
        if not program or not self._deadline.left:
            raise NoAnswer
        inherited = {name: value for name, value in self._place.variables.items() if name in _INHERITED}
        try:
            done = subprocess.run(
                [program, *_OPTIONS, *(word for each in _SETTINGS for word in ("-c", each)), *arguments],
                cwd=self._folder,
                env={**inherited, **_NO_FETCHING, "PATH": self._search_path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # away from the terminal
                timeout=self._deadline.left,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            raise NoAnswer from None
        if done.returncode not in ((0, 1) if may_find_nothing else (0,)):
            raise NoAnswer
        return os.fsdecode(done.stdout).removesuffix("\0").split("\0") if done.stdout else []
