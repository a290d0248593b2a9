"""The copy for undo. It comes before the question, since no hook runs between a yes and the command."""

from contextlib import suppress
from pathlib import Path

from shellguard.analysis.verdict import Analysis
from shellguard.errors import ShellGuardError
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.settings import UndoSettings, load_settings
from shellguard.guard.undo import records
from shellguard.guard.undo.keep import keep
from shellguard.guard.undo.plan import Plan, Why, beyond
from shellguard.guard.undo.plan.make import make_plan
from shellguard.guard.undo.records import Record
from shellguard.hooks.agents import waiting
from shellguard.hooks.agents.events import Event

_PLANNING_SECONDS = 6.0


def keep_copy(event: Event, here: Analysis) -> str:
    """Returns a sentence on what can be undone, if anything would be lost."""
    try:
        settings = load_settings().undo
    except ShellGuardError:
        settings = UndoSettings()
    if not beyond.touches_files(here.effects):
        return _in_words(Plan(gaps=tuple(sorted({*beyond.gaps_in(here.effects)}))))
    if not settings.enabled:
        return "No copy is kept: undo is turned off."
    try:
        plan = make_plan(here, settings.most_bytes, Deadline.after(_PLANNING_SECONDS))
        if plan.keeps_something:
            record = keep(plan, event.command, here.place.folder or "", settings)
            Path(records.shelf().path(record.id, records.PROPOSED_MARK)).touch()
            _remove_twins(record)
            waiting.add(event, record.id)
    except (ShellGuardError, OSError) as error:
        return f"It cannot be undone, as no copy could be kept: {str(error) or 'there was no time'}."
    return _in_words(plan)


def mark_end(event: Event) -> None:
    if (record_id := waiting.take(event)) in records.shelf().ids() and record_id and not event.was_refused:
        Path(records.shelf().path(record_id, records.END_MARK)).touch()


def _remove_twins(record: Record) -> None:
    """An agent that is refused asks again, and its copies must not push others off the shelf."""
    own = records.load(record.id)
    for each in filter(records.is_only_proposed, records.shelf().ids()):
        with suppress(ShellGuardError):
            if each != own.id and records.load(each)._replace(id=own.id, time=own.time) == own:
                records.shelf().remove(each)


def _in_words(plan: Plan) -> str:
    gap = next((each.what for each in plan.gaps if plan.keeps_something or each.why is not Why.UNREAD), None)
    if not plan.keeps_something:
        return f"It cannot be undone: {gap}." if gap else ""
    return f"`shellguard undo` can bring back {plan.in_words}" + (f"; no copy: {gap}." if gap else ".")
