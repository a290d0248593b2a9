"""Whether an agent's command may run, needs the person, or is refused."""

import os
from collections.abc import Mapping

from shellguard.analysis.effects.values import Value
from shellguard.analysis.effects.vocabulary import Effect, Site, Writes
from shellguard.analysis.place import Place
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Level, Verdict
from shellguard.guard.assess import Guard
from shellguard.hooks.agents.events import BadEvent, Event
from shellguard.hooks.agents.protocols import Agent, Choice
from shellguard.hooks.agents.self_protection import RULE, changes_to_the_guard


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
    effects: tuple[Effect, ...]
    if event.files:
        verdict = Verdict()
        effects = tuple(Writes(Site(Span(0, 0)), path, Value(""), replaces=True) for path in event.files)
    else:
        verdict = guard.assess(event.command, "bash")._replace(repair=None)
        effects = (verdict.in_place or verdict.analysis).effects
    if verdict.level is Level.DANGER or not (own := changes_to_the_guard(effects, guard.place)):
        return verdict
    others = [each for each in verdict.findings if each.rule != RULE]
    return verdict._replace(findings=gravest_first([*own, *others]), excuse=None)


def choice_for(verdict: Verdict, agent: Agent) -> Choice:
    """An approval that rests on a script's hash leaves `stop` as it is, and nothing here checks a hash."""
    if not verdict.stop:
        return "pass"
    is_refused = verdict.level is Level.DANGER or verdict.remote_only
    return "ask" if agent.can_ask and not is_refused else "deny"


def is_routine(verdict: Verdict, guard: Guard) -> bool:
    """Whether it passes with nothing more to look at, keep or log."""
    return not (
        verdict.stop or verdict.level >= Level.CAUTION or verdict.is_cut_short or guard.will_look_up(verdict)
    )
