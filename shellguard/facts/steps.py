"""Ties each finding to the effects that it came from, and those to their commands."""

from collections.abc import Iterator
from typing import NamedTuple

from shellguard.effects import predict
from shellguard.effects.vocabulary import Changes, Deletes, Installs, Runs, Sets
from shellguard.facts.commands import Command, Variables, is_misread
from shellguard.facts.inquiries import Deadline
from shellguard.limits import Budget, LimitReached
from shellguard.policy.in_force import Policies
from shellguard.syntax.source import Dialect
from shellguard.verdict import Finding, Span, Verdict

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
