"""What the readers share: the files and the environment that a task runner finds, and its child shells.

A path here is a word: it is absolute, starts with the home marker, or is relative to the walk's folder.
"""

import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.scope import Afterwards, Frame
from shellguard.analysis.effects.values import (
    HOME,
    Origin,
    Value,
    has_hole,
    hole,
    join,
    never_empty,
    shown,
    without_markers,
)
from shellguard.analysis.effects.vocabulary import Deletes, Inside, Runs
from shellguard.analysis.limits import LimitReached
from shellguard.analysis.place import Kind
from shellguard.analysis.programs.call import Call
from shellguard.analysis.syntax.tree import Function
from shellguard.analysis.text import Shell

SYSTEM = {"darwin": "macos"}.get(sys.platform, sys.platform.rstrip("0123456789"))

_LONGEST_TEXT = 256 << 10
_STEPS_BETWEEN_CLOCK_READS = 16
_LONG_TEXT = 2048
_MOST_FOLDERS_LISTED = 100
_SPARE_SECONDS = 0.07
_DEEPEST_GLOB = 4  # for `**`
_SHELLS: dict[str, Shell] = {
    **dict.fromkeys("sh bash dash ash ksh mksh".split(), "bash"),
    "zsh": "zsh",
    "fish": "fish",
}


def shell_in(words: Sequence[str]) -> Shell | None:
    """The dialect of a command such as `/usr/bin/env bash -e`. None if it starts no shell."""
    return next(filter(None, (_SHELLS.get(posixpath.basename(word)) for word in words)), None)


def below(folder: str, path: str) -> str:
    return path if path.startswith(("/", HOME)) or has_hole(path[:1]) else posixpath.join(folder, path)


class Project:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._budget = call.walker.budget
        self._local = call.walker.local
        self._scope = call.walker.scope
        self._origins: dict[Origin, str] = {}  # each with the text that came from there
        self._folders_listed = self._steps = 0
        self._effects_before = len(call.walker.effects)

    def step(self) -> None:
        """Not the budget's own steps: after many of those, shell code is read less closely."""
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_CLOCK_READS == 0:
            self._budget.check_clock()

    # Files

    def path(self, word: str) -> str:
        """The normal path, as effects have it."""
        return self.call.path(Value(word))

    def absolute(self, word: str) -> str:
        return self._local.spelled(self.path(word), self.call.frame)

    def with_home(self, text: str) -> str:
        return HOME + text[1:] if f"{text}/".startswith("~/") else text

    def real(self, word: str) -> str:
        return self._local.real(self.path(word), self.call.frame) or self.absolute(word)

    def kind(self, word: str) -> Kind | None:
        """With what the paste has written by now."""
        path = self.path(word)
        if self.call.walker.files.written(path):
            return "file"
        return self._local.kind(path, self.call.frame)

    @property
    def is_first_step(self) -> bool:
        """Whether no other program of the paste's has run, and may have made files."""
        earlier = self.call.walker.effects[: self._effects_before]
        return sum(isinstance(each, Runs) and each.program != "cd" for each in earlier) <= 1

    def was_deleted(self, word: str) -> bool:
        """By an earlier step of the paste."""
        names = self.path(word).split("/")
        deleted = (each.path.split("/") for each in self.call.walker.effects if isinstance(each, Deletes))
        return any(len(each) <= len(names) and all(map(matches, names, each)) for each in deleted)

    def modified(self, word: str) -> float | None:
        absolute = self._local.absolute(self.path(word), self.call.frame)
        disk = self._local.place.disk
        return disk.modified(absolute) if disk and absolute else None

    def entries(self, folder: str) -> Mapping[str, bool] | None:
        """The names in a folder, with whether each is a folder too. None if that is not known."""
        self._folders_listed += 1
        absolute = self._local.absolute(self.path(folder), self.call.frame)
        disk = self._local.place.disk
        if not (disk and absolute) or self._folders_listed > _MOST_FOLDERS_LISTED:
            return None
        self._local.asked_the_disk = True
        return disk.entries(absolute)

    def glob(self, pattern: str, *, for_packages: bool = False) -> list[str] | None:
        """The paths that are there. None if that is not known. Packages are folders, and `**` finds them."""
        if has_hole(pattern):
            return None
        parts, found = pattern.split("/"), [""]
        for at, part in enumerate(parts):
            if not is_pattern(part):
                found = [f"{each}{part}/" for each in found]
                continue
            is_deep = for_packages and part == "**"
            level, found = found, found if is_deep else []
            for _ in range(_DEEPEST_GLOB if is_deep else 1):
                inside = self._matching(level, part, folders_only=for_packages or at < len(parts) - 1)
                if inside is None:
                    return None
                level = [each for each in inside if not (for_packages and each.endswith("/node_modules/"))]
                found = found + level
        paths = [each[:-1] for each in found if each]
        kinds = {} if is_pattern(parts[-1]) else {each: self.kind(each or "/") for each in paths}
        return None if None in kinds.values() else [each for each in paths if kinds.get(each) != "missing"]

    def _matching(self, folders: list[str], pattern: str, *, folders_only: bool) -> list[str] | None:
        found = []
        for folder in folders:
            if (entries := self.entries(folder or ".")) is None:
                return None
            for name in sorted(entries):
                self.step()
                fits = matches(name, pattern) and (name[0] != "." or pattern[0] == ".")
                if fits and (entries[name] or not folders_only):
                    found.append(f"{folder}{without_markers(name)}/")
        return found

    def find(self, paths: Iterable[str]) -> str | None:
        """The first that may be a file. If it is not known to be one, `read` says so."""
        return next((each for each in paths if self.kind(each) not in ("missing", "folder")), None)

    def upwards(self, folder: str) -> Iterator[str]:
        """This folder and, if it is known to be there, each above it."""
        path = self.path(folder)
        absolute = self._local.absolute(path, self.call.frame)
        if not absolute or self._local.kind(path, self.call.frame) == "missing":
            yield self.absolute(folder)  # the paste may have made it, and written there
            return
        while absolute:
            yield self._local.as_word(absolute)
            absolute = None if absolute == (parent := posixpath.dirname(absolute)) else parent

    def read(self, word: str) -> Inside | None:
        """A file that holds commands. If it cannot be read, that is noted."""
        path = self.path(word)
        text = self._local.read(path, self.call.frame)
        return None if text is None else Inside("file", path, text)

    def read_if_there(self, word: str) -> Inside | None:
        is_unknown = has_hole(self.path(word))
        return None if is_unknown or self.kind(word) in ("missing", "folder") else self.read(word)

    def unresolved(self, what: str) -> None:
        self._local.unresolved(self.call.frame, shown(what))

    def unknown_shell(self, file: str, shell: str) -> None:
        self.unresolved(f"runs a recipe of {file}, which was not read: it is written for {shell}")

    # Values

    def text(self, value: Value) -> str:
        """An unknown part is never taken for empty. `run` finds the origins again."""
        text = never_empty(value.text)
        self._origins |= dict.fromkeys(value.origins, text)
        return text

    def checked(self, text: str) -> str:
        """For each text that an expansion builds."""
        self.check_length(len(text))
        return text

    def check_length(self, length: int) -> None:
        if length > _LONG_TEXT:
            self._budget.check_clock()
            if length > _LONGEST_TEXT:
                raise LimitReached(f"it expands to more than {_LONGEST_TEXT >> 10} KiB")

    @property
    def knows_environment(self) -> bool:
        """Not after the paste has sourced a file that could not be read."""
        return not self._local.has_loaded_unknown_code

    def variable(self, name: str) -> str | None:
        """From the environment of a `process`. None if it is not there."""
        if not name.isidentifier():
            return None
        bindings = self._scope.bindings(name)
        if len(bindings) > 1 or isinstance(bindings[0], Function):
            return hole(name)
        is_inherited = self._scope.inherits_environment and not self._scope.was_unset(name)
        is_set = bindings[0] is not None or name in ("HOME", "PWD", "PATH", "USER")
        if not (is_set or (is_inherited and name in self._local.place.variables)):
            return None
        return self.text(join(self.call.walker.parameters.variable(name, self.call.frame), " "))

    def export(self, name: str, *choices: str) -> None:
        """To the children of a `process`. It holds one of `choices`."""
        self._scope.export(name)
        self._scope.bind(name, *((self._value(text),) for text in choices))

    def _value(self, text: str) -> Value:
        origins = [origin for origin, source in self._origins.items() if source and source in text]
        return Value(text).with_origins(*origins) if origins else Value(text)

    # Processes

    def process(self, folder: str | None = None) -> Afterwards:
        """The runner itself, or one of its children."""
        path = Value(self.absolute(folder)) if folder else None
        process = self._scope.process(inherits=True)
        if path:
            self._scope.set("PWD", path)
        return process

    def is_running(self, task: str) -> bool:
        """Whether this task keeps starting itself. Once is usual, with another variable set."""
        name = f"running {task}"
        if len(starts := self._scope.items(name) or ()) > 1:
            return True
        self._scope.set(name, *starts, Value(task))
        self._scope.export(name)
        return False

    @property
    def is_short_of_time(self) -> bool:
        """Inside `reading`."""
        return self._budget.local_seconds_left < _SPARE_SECONDS

    def reading(self, file: Inside, action: Callable[[], Value]) -> Value:
        """Within the time that the place's code gets. A limit ends `action` with a note."""
        return self._local.within(file, self.call.frame, lambda _: action())

    def run(
        self,
        code: Inside,
        arguments: Sequence[str] = (),
        *,
        folder: str | None = None,
        shell: Shell = "bash",
        exits_on_error: bool = False,
    ) -> Value:
        """Walks one command in a new shell, and gives what it would print."""
        local, value, start = self._local, self._value(code.text), Value(folder) if folder else None

        def with_origins(frame: Frame) -> Value:
            words = [Value(shell), *[Value("-e")] * exits_on_error, Value("-c"), value, Value(shell)]
            return Call(self.call.walker, shell, [], frame).run([*words, *values], folder=start)

        values = list(map(self._value, arguments))
        was_in_doubt = local.has_loaded_unknown_code
        if value.origins:  # a download or a token, which `Inside` has no room for
            output = local.within(code, self.call.frame, with_origins)
        else:
            output = self.call.run_local(
                code, values, folder=start, shell=shell, exits_on_error=exits_on_error
            )
        local.has_loaded_unknown_code = was_in_doubt  # what a child loads ends with it
        return output
