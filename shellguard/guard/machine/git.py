"""Runs git in a repository that is not trusted: its settings can name programs to run."""

import os
import select
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline

# A refreshed index is not written back, which also keeps the post-index-change hook from running.
_OPTIONS = ("--no-pager", "--no-optional-locks")
# Empty, because before git 2.36 "false" was the name of a program.
_SETTINGS = ("-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
_FILTER_OFF = ("clean=", "process=", "required=false")
# A partial clone fetches what it lacks, through programs that it names. The second is for a git
# that does not know the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "DEVELOPER_DIR")
_SIGKILL = 9  # `signal` takes half a millisecond to load


class NoAnswer(Exception):
    """git is missing, or refused."""


def working_tree(folder: str) -> str | None:
    """The top of the working tree that `folder` is in."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


class Processes:
    """Those of one look. `subprocess` would take longer to load than git takes to answer."""

    def __init__(self) -> None:
        self._running: set[int] = set()

    def run(
        self, arguments: Sequence[str], environment: dict[str, str], deadline: Deadline
    ) -> tuple[int, bytearray]:
        """Its exit code and its output. Raises `TimeoutError` at the deadline."""
        deadline.check()
        reader, writer = os.pipe()
        try:
            try:
                process = _spawn(arguments, environment, writer)
            finally:
                os.close(writer)
            self._running.add(process)
            try:
                output = _read(reader, deadline)
            except BaseException:
                _end(process)
                raise
            finally:
                self._running.discard(process)
                _, status = os.waitpid(process, 0)
        finally:
            os.close(reader)
        return os.waitstatus_to_exitcode(status), output

    def end_all(self) -> None:
        """The thread that started them may not get another turn before this process exits."""
        for process in tuple(self._running):
            _end(process)


def _read(reader: int, deadline: Deadline) -> bytearray:
    output = bytearray()
    while True:
        if not (deadline.left and select.select([reader], [], [], deadline.left)[0]):
            raise TimeoutError
        if not (chunk := os.read(reader, 1 << 16)):
            return output
        output += chunk


def _spawn(arguments: Sequence[str], environment: dict[str, str], output: int) -> int:
    streams = [
        (os.POSIX_SPAWN_DUP2, output, 1),
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    try:  # away from the terminal
        return os.posix_spawn(arguments[0], list(arguments), environment, file_actions=streams, setsid=True)
    except NotImplementedError:  # Python was built for an older system
        return os.posix_spawn(arguments[0], list(arguments), environment, file_actions=streams, setpgroup=0)


def _end(process: int) -> None:
    with suppress(OSError):
        os.killpg(process, _SIGKILL)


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

    def ask(self, *arguments: str, folder: str | None = None, may_find_nothing: bool = False) -> bytearray:
        search_path = self._search_path
        programs = (os.path.join(each, "git") for each in search_path)
        program = next((each for each in programs if os.path.isfile(each) and os.access(each, os.X_OK)), None)
        if not program:
            raise NoAnswer
        inherited = {name: value for name in _INHERITED if (value := self._place.variables.get(name))}
        environment = {**inherited, **_NO_FETCHING, "PATH": os.pathsep.join(search_path)}
        if os.path.lexists(f"{self._folder}/.git"):  # if that is broken, git would go on to the one above
            environment["GIT_CEILING_DIRECTORIES"] = os.path.dirname(self._folder)
        command = [program, "-C", folder or self._folder, *_OPTIONS, *_SETTINGS, *arguments]
        try:
            code, output = self._processes.run(command, environment, self._deadline)
        except TimeoutError:
            raise
        except (OSError, ValueError):
            raise NoAnswer from None
        if code not in ((0, 1) if may_find_nothing else (0,)):
            raise NoAnswer
        return output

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
        records = self.records(
            *self._without_filters(), "status", *fixed, *options, "--", *pathspecs, folder=folder
        )
        return {record[3:].removesuffix("/"): record[:2] for record in records}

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

    def _without_filters(self) -> list[str]:
        """Comparing a file with the index runs its filter, and no one switch turns them all off."""
        drivers = {key.rpartition(".")[0] for key in self.settings if key.startswith("filter.")}
        if any("=" in driver for driver in drivers):
            raise NoAnswer  # `-c` cannot spell such a name
        return [word for driver in drivers for off in _FILTER_OFF for word in ("-c", f"{driver}.{off}")]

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
