"""Runs git in a repository that is not trusted: its settings can name programs to run."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.processes import Processes
from shellguard.lazy import regex

# A refreshed index is not written back, which also keeps the post-index-change hook from running.
_OPTIONS = ("--no-pager", "--no-optional-locks")
# Empty, because before git 2.36 "false" was the name of a program.
_SETTINGS = ("-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
_FILTER_OFF = ("clean=", "smudge=", "process=", "required=false")
# A partial clone fetches what it lacks, through programs that it names. The second is for a git
# that does not know the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "DEVELOPER_DIR")
_STATUS_RECORD = regex(r"(?m)^[ MTADRCU?!]{2} ")
_CLOSED_FOLDER = regex(r"could not open directory '(.*)/': ")


class NoAnswer(Exception):
    """git is missing, or refused."""


def working_tree(folder: str) -> str | None:
    """The top of the working tree that `folder` is in."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


class Git:
    """Only questions that show no content are asked, so diff drivers and textconv never come in."""

    def __init__(
        self, folder: str, deadline: Deadline, place: Place | None = None, processes: Processes | None = None
    ) -> None:
        self._folder = folder
        self._deadline = deadline
        self._place = place or Place.here()
        self._processes = processes or Processes()

    def tracked(self, pathspecs: Sequence[str]) -> list[str]:
        try:
            return self.records("ls-files", "-z", "--", *pathspecs)
        except TimeoutError:
            raise NoAnswer from None

    def start(
        self,
        *arguments: str,
        folder: str | None = None,
        may_find_nothing: bool = False,
        with_errors: bool = False,
    ) -> Callable[[], bytearray]:
        """Returns what waits for the answer. Call that once at most."""
        self._deadline.check()
        command = self._command(arguments, folder)
        try:
            process = self._processes.start(command, self._environment, with_errors=with_errors)
        except (OSError, ValueError):
            raise NoAnswer from None

        def answer() -> bytearray:
            code, output = self._processes.result(process, self._deadline)
            if code not in ((0, 1) if may_find_nothing else (0,)):
                raise NoAnswer
            return output

        return answer

    def ask(self, *arguments: str, folder: str | None = None, may_find_nothing: bool = False) -> bytearray:
        return self.start(*arguments, folder=folder, may_find_nothing=may_find_nothing)()

    def run(
        self,
        *arguments: str,
        given: bytes | int = b"",
        output: int | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> bytes:
        """For a command that reads input or writes. `given` and `output` may be file descriptors.

        The `NoAnswer` that it raises has git's own words.
        """
        import subprocess

        try:
            result = subprocess.run(
                self._command([*self._without_filters(), *arguments]),
                input=given if isinstance(given, bytes) else None,
                stdin=given if isinstance(given, int) else None,
                stdout=subprocess.PIPE if output is None else output,
                stderr=subprocess.PIPE,
                env={**self._environment, **(variables or {})},
                timeout=self._deadline.left,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except (OSError, ValueError) as error:
            raise NoAnswer(str(error)) from None
        if result.returncode:
            raise NoAnswer(os.fsdecode(result.stderr).strip().partition("\n")[0])
        return result.stdout or b""

    def records(
        self, *arguments: str, folder: str | None = None, may_find_nothing: bool = False
    ) -> list[str]:
        """For an answer that `-z` has cut up."""
        output = self.ask(*arguments, folder=folder, may_find_nothing=may_find_nothing)
        return os.fsdecode(bytes(output)).split("\0")[:-1]

    def status(
        self, options: Sequence[str], pathspecs: Sequence[str], folder: str | None = None
    ) -> dict[str, str]:
        """The two letters for each path, from the top. A folder that git does not enter has no final `/`."""
        if "core.worktree" in self.settings and os.path.isdir(f"{self._folder}/.git"):
            raise NoAnswer  # it would be about other files
        # To look into a submodule, git would start again there, with that one's filters.
        fixed = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
        arguments = [*self._without_filters(), "status", *fixed, *options, "--", *pathspecs]
        output = os.fsdecode(bytes(self.start(*arguments, folder=folder, with_errors=True)()))
        # Only a warning, ahead of the records, tells of a folder that it could not enter.
        start = first.start() if (first := _STATUS_RECORD.search(output)) else len(output)
        closed = dict.fromkeys(_CLOSED_FOLDER.findall(output, 0, start), "??")
        return closed | {
            record[3:].removesuffix("/"): record[:2] for record in output[start:].split("\0")[:-1]
        }

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those few that change what is asked."""
        wanted = r"^(filter\.|submodule\.recurse$|core\.worktree$)"
        records = self.records("config", "-z", "--get-regexp", wanted, may_find_nothing=True)
        return {key: value for key, _, value in (record.partition("\n") for record in records)}

    def commit(self, revision: str) -> str | None:
        if revision.startswith("-"):  # a word of the paste must never become an option
            return None
        found = self.ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}", may_find_nothing=True)
        return found.decode(errors="replace").strip() or None

    @cached_property
    def branch(self) -> str | None:
        """The one that is checked out."""
        name = self.ask("symbolic-ref", "--quiet", "HEAD", may_find_nothing=True)
        return os.fsdecode(bytes(name)).strip().removeprefix("refs/heads/") or None

    def count(self, *selection: str) -> int:
        """How many commits `rev-list` selects."""
        return int(self.ask("rev-list", "--count", "--ignore-missing", *selection, "--") or 0)

    def stashes(self) -> int:
        return self.count("--walk-reflogs", "refs/stash") if self.commit("refs/stash") else 0

    def _command(self, arguments: Sequence[str], folder: str | None = None) -> list[str]:
        return [self._program, "-C", folder or self._folder, *_OPTIONS, *_SETTINGS, *arguments]

    def _without_filters(self) -> list[str]:
        """Comparing a file with the index runs its filter, and no one switch turns them all off."""
        drivers = {key.rpartition(".")[0] for key in self.settings if key.startswith("filter.")}
        if any("=" in driver for driver in drivers):
            raise NoAnswer  # `-c` cannot spell such a name
        return [word for driver in drivers for off in _FILTER_OFF for word in ("-c", f"{driver}.{off}")]

    @cached_property
    def _program(self) -> str:
        for program in (os.path.join(folder, "git") for folder in self._search_path):
            if os.path.isfile(program) and os.access(program, os.X_OK):
                return program
        raise NoAnswer

    @cached_property
    def _environment(self) -> dict[str, str]:
        environment = {name: value for name in _INHERITED if (value := self._place.variables.get(name))}
        if os.path.lexists(f"{self._folder}/.git"):  # if that is broken, git would go on to the one above
            environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self._folder)
        return {**environment, **_NO_FETCHING, "PATH": os.pathsep.join(self._search_path)}

    @cached_property
    def _search_path(self) -> list[str]:
        """PATH without the places where a repository could have put a `git` of its own."""
        here = os.path.realpath(self._place.folder or self._folder)
        trees = tuple(
            os.path.join(tree, "")
            for tree in map(working_tree, (os.path.realpath(self._folder), here))
            if tree
        )
        entries = self._place.variables.get("PATH", os.defpath).split(os.pathsep)
        folders = [os.path.realpath(each) for each in entries if os.path.isabs(each)]
        return [folder for folder in folders if folder != here and not f"{folder}/".startswith(trees)]
