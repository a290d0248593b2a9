"""The MCP servers that a paste registers, and the commands that start them in a box."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from shellguard.analysis.effects.values import HOLE, HOME, Value, has_hole, hole, never_empty, unnamed
from shellguard.analysis.effects.vocabulary import Effect, Registers, Runs
from shellguard.guard.packages.pasted import Package, packages_in
from shellguard.wording import shell_quoted

PLACEHOLDER = "placeholder"
_FOLDERS = ("workspaceFolder", "CLAUDE_PROJECT_DIR")


class Server(NamedTuple):
    added: Registers
    packages: list[Package]  # that its command fetches
    folder: str  # where it runs, from where the paste starts

    @property
    def name(self) -> str:
        return Value(self.added.name).shown[:60] or self.program

    @property
    def program(self) -> str:
        return posixpath.basename(self.added.command[0].shown)

    @property
    def command(self) -> list[Value]:
        """`$(which node)` is left to the box's PATH."""
        program, *arguments = self.added.command
        is_looked_up = posixpath.dirname(program.text) == HOLE
        return [Value(self.program) if is_looked_up else program, *arguments]

    @property
    def has_placeholders(self) -> bool:
        return any(has_hole(each.text) for each in (*self.added.command, *self.added.settings))


def servers_in(effects: Sequence[Effect]) -> list[Server]:
    """Those that a command starts on this machine. One that several agents get is tried once."""
    starts = [index for index, effect in enumerate(effects) if isinstance(effect, Registers)]
    latest: dict[tuple[str, str], Server] = {}
    for start, end in zip(starts, [*starts[1:], len(effects)], strict=False):
        added = effects[start]
        if isinstance(added, Registers) and added.command and not added.site.remote:
            own = [each for each in effects[start:end] if each.site.later]
            folder = next((each.folder for each in own if isinstance(each, Runs)), ".")
            # Its lines may have been written one by one, so that only the last reading is whole.
            latest[added.host, added.name] = Server(added, packages_in(own), folder)
    by_command = {
        tuple(word.text for word in (*each.added.settings, *each.added.command)): each
        for each in latest.values()
    }
    return list(by_command.values())


def word_for(value: Value, shell: str) -> str:
    """The box has a home and a folder of its own, and none of the user's other variables."""
    text = never_empty(value.text)
    for name in _FOLDERS:
        text = text.replace(hole(name), "\0")
    text = unnamed(text).replace(HOLE, PLACEHOLDER)
    variables = {HOME: '"$HOME"', "\0": '"$PWD"'}
    pieces = filter(None, re.split(f"([{HOME}\0])", text))
    return "".join(variables.get(each) or shell_quoted(each, shell) for each in pieces) or "''"
