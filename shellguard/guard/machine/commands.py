"""A command of the paste in its surroundings: this machine's folders and variables."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.values import HOLE, HOME, has_hole, hole, hole_names
from shellguard.analysis.effects.vocabulary import Changes, Deletes, Installs, Runs, Sets
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.programs.options import Options
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Span, Verdict
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.team.in_force import Policies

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
        return os.path.normpath(os.path.join(os.getcwd(), self.filled(as_text(self.runs.folder))))

    def options(self, valued: str = "", *, in_front: bool = False) -> Options:
        return Options(self.runs.arguments, valued, in_front=in_front)

    def option(self, names: str, others: str = "") -> str:
        """The value given with one of these options, or ''. The `others` take values too."""
        value = self.options(f"{names} {others}").value(names)
        return self.filled(value.text) if value else ""

    def variable(self, name: str) -> str:
        return self.filled(self.environment.get(name, ""))

    def path(self, text: str) -> str:
        """The absolute path that a word of the command names."""
        return os.path.normpath(os.path.join(self.folder, self.filled(text)))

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
        if self.is_doubtful or has_hole(text):
            raise Unknown
        return text.replace(HOME, os.path.expanduser("~"))


class Variables:
    """The environment, as the paste changes it from one command to the next."""

    def __init__(self, commands: list[Runs], *, skips_branches: bool = False) -> None:
        self._skips_branches = skips_branches
        self._saved: list[tuple[int, dict[str, str], dict[str, str]]] = []  # to go back to, and where
        self._first_at = {each.site.span: each for each in reversed(commands)}
        self._exported = dict(os.environ)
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
        environment = {"HOME": HOLE} if runs.site.root and os.geteuid() != 0 else self._exported
        for (start, end), prefix in self._prefixes.items():
            if start <= runs.site.span.start and runs.site.span.end <= end:
                environment = environment | prefix
        return environment


def is_misread(text: str) -> bool:
    """Whether the analyser has guessed at something that may be otherwise on this machine."""
    guessed = {match[1] or match[2] for match in _GUESSED.finditer(text)}
    return bool(guessed & os.environ.keys() or _OTHER_HOME.search(text))


def _exports(runs: Runs) -> bool:
    return runs.program == "export" or Options(runs.arguments, in_front=True).has("-x --export")


# Reading more would not end in time, and some of its searches keep every other thread waiting.
LONGEST_PASTE = 64_000
IN_PRODUCTION = ", in production"  # ends the message of a finding that was raised for it


class Step(NamedTuple):
    effect: Deletes | Changes | Installs | Runs  # the last for a team's own rules
    command: Command


class _BudgetUntil(Budget):
    def __init__(self, deadline: Deadline) -> None:
        super().__init__()
        self._until = deadline

    def check_clock(self) -> None:
        if not self._until.left:
            raise LimitReached("the time for local facts is up")


def steps_behind(
    text: str, verdict: Verdict, dialect: Dialect, deadline: Deadline, policies: Policies
) -> dict[Finding, list[Step]]:
    """What happens here and now, for each finding that has any such steps."""
    behind: dict[Finding, list[Step]] = {}
    # As in the verdict, the repaired text speaks first, and the paste for what only it does.
    for version in (verdict.repaired, text):
        # One command can have several findings, so its span alone does not tell which is whose.
        waiting = {
            (each.rule, each.message.removesuffix(IN_PRODUCTION)): each
            for each in verdict.findings
            if each not in behind
        }
        if not version or not waiting or len(version) > LONGEST_PASTE:
            continue
        for step in steps_in(version, dialect, deadline):
            for found in policies.judge_strictly([step.effect]):
                if finding := waiting.get((found.rule, found.message.removesuffix(IN_PRODUCTION))):
                    behind.setdefault(finding, []).append(step)
    return behind


def steps_in(text: str, dialect: Dialect, deadline: Deadline) -> Iterator[Step]:
    budget = _BudgetUntil(deadline)
    effects = predict(text, dialect, budget)
    here_and_now = {at: each for at, each in enumerate(effects) if not (each.site.remote or each.site.later)}
    runs = [each for each in here_and_now.values() if isinstance(each, Runs)]
    variables, if_skipped = Variables(runs), Variables(runs, skips_branches=True)
    misread = is_misread(text)
    commands: dict[Span, Command] = {}
    latest = None
    for position, effect in here_and_now.items():
        # Part of a paste would give totals that pass for the whole.
        budget.check_clock()
        span = effect.site.span
        variables.advance_to(position)
        if_skipped.advance_to(position)
        if isinstance(effect, Sets):
            variables.assign(effect)
            if_skipped.assign(effect)
        elif isinstance(effect, Runs):
            is_doubtful = misread and any(sign in text[slice(*span)] for sign in "$~")
            latest = commands[span] = Command(
                effect, variables.seen_by(effect), latest, is_doubtful, if_skipped.seen_by(effect)
            )
            yield Step(effect, latest)
        elif isinstance(effect, Deletes | Changes | Installs) and span in commands:
            yield Step(effect, commands[span])
