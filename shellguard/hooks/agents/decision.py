"""Whether an agent's command may run, needs the person, or is refused."""

import os
from collections.abc import Mapping

from shellguard.analysis.effects.vocabulary import Loses
from shellguard.analysis.place import Place
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.verdict import Level, Verdict
from shellguard.guard.assess import Guard
from shellguard.hooks.agents.events import BadEvent, Event
from shellguard.hooks.agents.protocols import Agent, Choice
from shellguard.hooks.agents.self_protection import RULE, changes_by_command, changes_by_edits


def enter_folder(event: Event) -> None:
    try:
        os.chdir(event.folder)
    except (OSError, ValueError):
        raise BadEvent(f"its folder, {os.path.normpath(event.folder)}, cannot be entered") from None


def guard_for(variables: Mapping[str, str], look_seconds: float) -> Guard:
    """In this process's folder."""
    guard = Guard.load(Place.here()._replace(variables=variables))
    return guard._replace(repairs=False, look_seconds=look_seconds)


def verdict_on(event: Event, guard: Guard) -> Verdict:
    if event.edits:
        verdict = Verdict()
        own = changes_by_edits(event.edits, guard.place)
    else:
        verdict = guard.assess(event.command, "bash")._replace(repair=None)
        if verdict.level is Level.DANGER:
            return verdict
        own = changes_by_command(verdict.in_place or verdict.analysis, guard.place)
    if not own:
        return verdict
    others = [each for each in verdict.findings if each.rule != RULE]
    return verdict._replace(findings=gravest_first([*own, *others]), excuse=None)


def choice_for(verdict: Verdict, agent: Agent) -> Choice:
    """An approval that rests on a script's hash leaves `stop` as it is, and nothing here checks a hash."""
    if not verdict.stop:
        return "pass"
    is_refused = verdict.level is Level.DANGER or verdict.remote_only
    return "ask" if agent.can_ask and not is_refused else "deny"


def needs_a_copy(verdict: Verdict) -> bool:
    """If it runs. The loss of one plainly named file is only a note, and nobody is asked about it."""
    return verdict.level >= Level.CAUTION or any(
        isinstance(effect, Loses) for finding in verdict.findings for effect in finding.effects
    )


def is_routine(verdict: Verdict, guard: Guard) -> bool:
    """Whether it passes with nothing more to look at, keep or log."""
    return not (verdict.stop or needs_a_copy(verdict) or verdict.is_cut_short or guard.will_look_up(verdict))
