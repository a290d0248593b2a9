"""Each command of a paste with its folder and variables."""

import os
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.values import HOLE, HOME, has_hole, hole, hole_names
from shellguard.analysis.effects.vocabulary import Effect, Runs
from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.lazy import regex

# Reading a text alone, the analyser takes `${NAME:-x}` for x and `${NAME%x}` for $NAME, and gives a few
# variables their usual values.
_GUESSED = regex(r"\$\{(\w+)(?![\w}]|:?\?)|\$\{?(XDG_\w+|ZDOTDIR|HISTFILE|KUBECONFIG)")
_OTHER_HOME = regex(r"(?<![^\s=])~[a-z_]")


class Unknown(Exception):
    """The answer depends on something that only running the paste would tell."""


class Command:
    def __init__(self, runs: Runs, place: Place, is_doubtful: bool, reading: int = -1) -> None:
        self.runs = runs
        self.place = place
        self.is_doubtful = is_doubtful  # its words may not be what the analyser took them for
        self._reading = reading  # which of a variable's values counts. The last is that if every branch ran

    @property
    def readings(self) -> "list[Command]":
        """In each environment that it may have."""
        others = range(max((len(each.values) for each in self.runs.variables), default=1) - 1)
        return [self, *(Command(self.runs, self.place, self.is_doubtful, at) for at in others)]

    @property
    def folder(self) -> str:
        return self.from_the_start(as_text(self.runs.folder))

    def exported(self, name: str) -> str:
        """From its environment. What the paste set may have holes."""
        # sudo gives its command another home, and few of the user's variables.
        is_cut_off = not self.runs.inherits_environment or (self.runs.site.root and not self.place.is_root)
        if name == "HOME" and is_cut_off and not self.place.is_root:
            return HOLE
        for each in self.runs.variables:
            if each.name == name and (each.is_exported or name in self.place.variables):
                value = each.values[min(self._reading, len(each.values) - 1)]
                if value is not None:
                    return value
        return self.place.variables.get(name, "") if self.runs.inherits_environment or name == "HOME" else ""

    def variable(self, name: str) -> str:
        return self.filled(self.exported(name))

    def path(self, text: str) -> str:
        """The absolute path that a word of the command names."""
        return os.path.normpath(os.path.join(self.folder, self.filled(text)))

    def from_the_start(self, text: str) -> str:
        """As `path`, for one that is relative to the folder that the paste starts in."""
        if self.place.folder is None:
            raise Unknown
        return os.path.normpath(os.path.join(self.place.folder, self.filled(text)))

    def in_home(self, path: str) -> str:
        if not (home := self.variable("HOME")):
            raise Unknown
        return os.path.join(home, path)

    def filled(self, text: str) -> str:
        for name in hole_names(text):
            # A variable that the paste has set leaves a hole of its name too, if its value is not known.
            is_assigned = any(each.name == name for each in self.runs.variables)
            value = "" if is_assigned else self.place.variables.get(name, "")
            # Whether the shell would split or expand such a value depends on quotes that are gone.
            if len(value.split()) == 1 and not is_pattern(value):
                text = text.replace(hole(name), value).replace(hole(name, may_be_empty=True), value)
        if self.is_doubtful or has_hole(text) or self.place.home is None:
            raise Unknown
        return text.replace(HOME, self.place.home)


def _is_misread(text: str, place: Place) -> bool:
    """Whether the analyser has guessed at something that may be otherwise on this machine."""
    guessed = () if place.disk else {match[1] or match[2] for match in _GUESSED.finditer(text)}
    return bool(any(name in place.variables for name in guessed) or _OTHER_HOME.search(text))


def commands_in(text: str, effects: Sequence[Effect], place: Place, deadline: Deadline) -> Iterator[Command]:
    """Raises `TimeoutError` at the deadline: part of a paste must not pass for the whole."""
    misread = _is_misread(text, place)
    for effect in effects:
        deadline.check()
        site = effect.site
        if isinstance(effect, Runs) and not (site.remote or site.later):
            yield Command(effect, place, misread and any(sign in text[slice(*site.span)] for sign in "$~"))
