"""Each command of a paste with its folder and variables, and the commands behind each finding."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.values import HOLE, HOME, has_hole, hole, hole_names
from shellguard.analysis.effects.vocabulary import Changes, Deletes, Effect, Installs, Runs, Sets
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.guard.machine.deadline import Deadline

# In characters. Each command looks back over those before it, which would not end in time for more.
LONGEST_PASTE = 64_000

_DECLARATIONS = frozenset({"export", "declare", "typeset", "local", "readonly", "set", "unset"})
# The analyser does not see the environment. It takes `${NAME:-x}` for x and `${NAME%x}` for $NAME,
# and gives a few variables their usual values.
_GUESSED = re.compile(r"\$\{(\w+)(?![\w}]|:?\?)|\$\{?(XDG_\w+|ZDOTDIR|HISTFILE|KUBECONFIG)")
_OTHER_HOME = re.compile(r"(?<![^\s=])~[a-z_]")


class Unknown(Exception):
    """The answer depends on something that only running the paste would tell."""


@dataclass(frozen=True, eq=False, repr=False)
class Command:
    runs: Runs
    place: Place
    environment: Mapping[str, str]  # what the paste set may have holes
    previous: "Command | None"
    is_doubtful: bool  # its words may not be what the analyser took them for
    if_skipped: Mapping[str, str]  # the environment if the branches before it, and their exports, did not run

    @property
    def readings(self) -> list["Command"]:
        """In each environment that it may have."""
        return [self, *[replace(self, environment=self.if_skipped)] * (self.if_skipped != self.environment)]

    @property
    def program(self) -> str:
        return self.runs.program.lower()

    @property
    def earlier(self) -> Iterator["Command"]:
        """The latest first."""
        command = self.previous
        while command:
            yield command
            command = command.previous

    @property
    def folder(self) -> str:
        return self.from_the_start(as_text(self.runs.folder))

    @property
    def invocation(self) -> Invocation:
        return Invocation(self.runs.program, self.runs.arguments)

    def variable(self, name: str) -> str:
        return self.filled(self.environment.get(name, ""))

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
            value = self.environment.get(name, "")
            # Whether the shell would split or expand such a value depends on quotes that are gone.
            if len(value.split()) == 1 and not is_pattern(value):
                text = text.replace(hole(name), value).replace(hole(name, may_be_empty=True), value)
        if self.is_doubtful or has_hole(text) or self.place.home is None:
            raise Unknown
        return text.replace(HOME, self.place.home)


class _Variables:
    """The environment, as the paste changes it from one command to the next."""

    def __init__(self, commands: list[Runs], place: Place, *, skips_branches: bool = False) -> None:
        self._skips_branches = skips_branches
        self._saved: list[tuple[int, dict[str, str], dict[str, str]]] = []  # to go back to, and where
        self._first_at = {each.site.span: each for each in reversed(commands)}
        self._is_root = place.is_root
        self._exported = dict(place.variables)
        self._unexported: dict[str, str] = {}
        self._prefixes: dict[Span, dict[str, str]] = {}  # `NAME=value command`

    def advance_to(self, position: int) -> None:
        """What was set in a subshell that has ended by this effect is forgotten."""
        while self._saved and self._saved[-1][0] <= position:
            _, self._exported, self._unexported = self._saved.pop()

    def assign(self, effect: Sets) -> None:
        name, runs = effect.name, self._first_at.get(effect.site.span)
        end = (self._skips_branches and effect.branch_ends_at) or effect.ends_at
        if end and not (self._saved and self._saved[-1][0] == end):
            self._saved.append((end, self._exported, dict(self._unexported)))
        if effect.value is None:
            self._unexported.pop(name, None)
            self._exported = {key: value for key, value in self._exported.items() if key != name}
        elif runs and runs.program not in _DECLARATIONS:
            self._prefixes.setdefault(effect.site.span, {})[name] = effect.value.text
        elif name in self._exported or (runs and _exports(runs)):
            self._exported = self._exported | {name: effect.value.text}
        else:
            self._unexported[name] = effect.value.text

    def seen_by(self, runs: Runs) -> Mapping[str, str]:
        if runs.program == "export":
            names = {argument.text for argument in runs.arguments} & self._unexported.keys()
            self._exported = self._exported | {name: self._unexported.pop(name) for name in names}
        # sudo gives its command another home, and few of these variables.
        environment = {"HOME": HOLE} if runs.site.root and not self._is_root else self._exported
        for (start, end), prefix in self._prefixes.items():
            if start <= runs.site.span.start and runs.site.span.end <= end:
                environment = environment | prefix
        return environment


def _is_misread(text: str, place: Place) -> bool:
    """Whether the analyser has guessed at something that may be otherwise on this machine."""
    guessed = {match[1] or match[2] for match in _GUESSED.finditer(text)}
    return bool(guessed & place.variables.keys() or _OTHER_HOME.search(text))


def _exports(runs: Runs) -> bool:
    return runs.program == "export" or Invocation(runs.program, runs.arguments).has("-x --export")


class Step(NamedTuple):
    effect: Deletes | Changes | Installs | Runs  # the last for a team's own rules
    command: Command


def steps_behind(verdict: Verdict, place: Place, deadline: Deadline) -> dict[Finding, list[Step]]:
    """What happens here and now, for each finding that has any such steps."""
    behind: dict[Finding, list[Step]] = {}
    # As in the verdict, the repaired text speaks first, and the paste for what only it does.
    for text, effects in verdict.analysis.versions:
        waiting = [each for each in verdict.findings if each not in behind]
        if not waiting or len(text) > LONGEST_PASTE:
            continue
        steps = list(steps_in(text, effects, place, deadline))
        for finding in waiting:
            own = set(map(id, finding.effects))
            if found := [step for step in steps if id(step.effect) in own]:
                behind[finding] = found
    return behind


def steps_in(text: str, effects: Sequence[Effect], place: Place, deadline: Deadline) -> Iterator[Step]:
    """Raises `TimeoutError` at the deadline: part of a paste would give totals that pass for the whole."""
    here_and_now = {at: each for at, each in enumerate(effects) if not (each.site.remote or each.site.later)}
    runs = [each for each in here_and_now.values() if isinstance(each, Runs)]
    variables, if_skipped = _Variables(runs, place), _Variables(runs, place, skips_branches=True)
    misread = _is_misread(text, place)
    commands: dict[Span, Command] = {}
    latest = None
    for position, effect in here_and_now.items():
        if not deadline.left:
            raise TimeoutError
        span = effect.site.span
        variables.advance_to(position)
        if_skipped.advance_to(position)
        if isinstance(effect, Sets):
            variables.assign(effect)
            if_skipped.assign(effect)
        elif isinstance(effect, Runs):
            is_doubtful = misread and any(sign in text[slice(*span)] for sign in "$~")
            latest = commands[span] = Command(
                effect, place, variables.seen_by(effect), latest, is_doubtful, if_skipped.seen_by(effect)
            )
            yield Step(effect, latest)
        elif isinstance(effect, Deletes | Changes | Installs) and span in commands:
            yield Step(effect, commands[span])
