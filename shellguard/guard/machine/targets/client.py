"""A command as its program would see it: its options, its variables, and what the paste chose before it."""

import operator
import os
from collections.abc import Iterable, Sequence

from shellguard.analysis.effects.values import HOLE, HOME, hole, hole_names, without_markers
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import Match
from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.targets.tool_files import ToolFiles, env_file
from shellguard.lazy import NamedTuple


class Client(NamedTuple):
    """A text that cannot be told comes back with holes. A path that cannot raises `Unknown`."""

    command: Command
    invocation: Invocation
    row: Match | None  # of its spec, with its impact
    files: ToolFiles
    earlier: "Sequence[Client]" = ()  # those that select a target, the latest first
    wrappers: "Sequence[Client]" = ()  # those that start this one, as `aws-vault exec` does
    env_files: Sequence[str] = ()  # which the paste has loaded, the latest first
    follows_unread_code: bool = False  # which may have set any variable

    def option(self, names: str) -> str:
        """The value given with one of these options, or ''."""
        value = self.invocation.value(names) or self.invocation.globals.value(names)
        return self.filled(value.text) if value else ""

    def variable(self, name: str) -> str:
        if not self._is_assigned(name) and (loaded := self.from_env_files(name, self.env_files)):
            return loaded
        return self.filled(self.command.exported(name))

    def shell_variable(self, name: str) -> str:
        """What `$name` gives in its words, exported or not."""
        assigned = (each.values[-1] for each in self.command.runs.variables if each.name == name)
        return self.filled(next(assigned, None) or hole(name))

    def from_env_files(self, name: str, paths: Iterable[str]) -> str:
        try:
            values = (self.files.parsed(self.path(path), env_file).get(name) for path in paths)
            return self._from_the_place(next(filter(None, values), ""))
        except Unknown:
            return HOLE

    def filled(self, text: str) -> str:
        for name in hole_names(text) if self.env_files else ():
            if not self._is_assigned(name) and (loaded := self.from_env_files(name, self.env_files)):
                text = _with_value(text, name, loaded)
        return self._from_the_place(text) + HOLE * (self.command.is_doubtful and bool(text))

    def path(self, text: str) -> str:
        return self.command.path(text)

    def in_home(self, path: str) -> str:
        return self.command.in_home(path)

    def folders_up(self, text: str = ".") -> list[str]:
        """The folder that a word names, and each above it."""
        folders = [self.path(text)]
        while (parent := os.path.dirname(folders[-1])) != folders[-1]:
            folders.append(parent)
        return folders

    def is_call(self, words: str) -> bool:
        """Whether the program and its first operands are these. `|` separates spellings of one."""
        programs, *wanted = (word.split("|") for word in words.split())
        if self.invocation.program not in programs:
            return False
        given = self.invocation.words
        return len(given) >= len(wanted) and all(map(operator.contains, wanted, given))

    def operand_after(self, words: str) -> str:
        """The operand after these, as in `kubectl config use-context NAME`; '' for any other command."""
        rest = self.invocation.words[len(words.split()) - 1 :] if self.is_call(words) else []
        return self.filled(rest[0]) if rest else ""

    def _from_the_place(self, text: str) -> str:
        """The analyser leaves a hole for a variable that may be a secret, as a database's URL is."""
        place = self.command.place
        for name in hole_names(text):
            if self._is_assigned(name):  # to something unknown
                continue
            if value := " ".join(place.names.variables.get(name) or ()) or place.variables.get(name):
                text = _with_value(text, name, without_markers(value))
        return text.replace(HOME, place.home or HOLE)

    def _is_assigned(self, name: str) -> bool:
        return any(each.name == name for each in self.command.runs.variables)


def _with_value(text: str, name: str, value: str) -> str:
    return text.replace(hole(name), value).replace(hole(name, may_be_empty=True), value)
