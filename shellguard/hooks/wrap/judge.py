"""The verdict on a paste that is bound for somewhere else: by its text, and by the name of that place."""

import re
from collections.abc import Sequence
from functools import partial

from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Conceals,
    Deletes,
    Effect,
    Hits,
    Holds,
    Installs,
    Unread,
    Writes,
)
from shellguard.analysis.place import NOWHERE
from shellguard.analysis.programs.impact import operations_in
from shellguard.analysis.programs.spec import spec_of
from shellguard.analysis.rules import Tag, any_tagged, gathered, gravest_first
from shellguard.analysis.text import Dialect, Span
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.guard.assess import Guard
from shellguard.guard.machine import with_targets
from shellguard.guard.machine.targets.target import is_production, production_patterns
from shellguard.hooks.wrap.destination import Destination
from shellguard.lazy import NamedTuple
from shellguard.wording import quoted

_SCRATCH = ("/tmp/", "/var/tmp/", "/dev/")
_FISH_KEYWORD = re.compile(r"(?m)(?:^|;)[ \t]*+(?:and|or|not|begin|end)\b")
_MYSQL = ("mysql", "mariadb", "mycli")
_TIGHT_COMMENT = re.compile(r"(?m)(^[ \t]*[\\.].*|'[^']*')|--[!-~]")  # not in a client's command or a string


class Reading(NamedTuple):
    destination: Destination
    guard: Guard
    verdict: Verdict


def guard_for(destination: Destination) -> Guard:
    """The user's settings and policies, with nothing that is remembered for a folder of this machine."""
    return Guard.load(looks=False)._replace(place=NOWHERE, reader=partial(_read, destination))


def verdict_on(text: str, guard: Guard, destination: Destination) -> Verdict:
    """A login shell may be fish, whose keywords bash would take for programs and look no further."""
    verdict = guard.assess(text, destination.shell)
    if destination.client or "<<" in text or not _FISH_KEYWORD.search(text):
        return verdict
    as_fish = guard.assess(text, "fish")
    is_graver = as_fish.level > verdict.level and not any_tagged(as_fish.findings, Tag.UNREAD)
    return as_fish if is_graver else verdict


def gravest_reading(text: str, destinations: Sequence[Destination]) -> Reading:
    """The first is the likeliest. That the text makes no sense in another's language counts for nothing."""
    readings: list[Reading] = []
    for destination in destinations:
        guard = guard_for(destination)
        verdict = verdict_on(text, guard, destination)
        is_understood = any(not any_tagged([each], Tag.UNREAD) for each in verdict.stopping_findings)
        if not readings or (verdict.stop and is_understood):
            readings.append(Reading(destination, guard, verdict))
    return max(readings, key=lambda each: (each.verdict.stop, each.verdict.level))


def _read(destination: Destination, guard: Guard, text: str, dialect: Dialect) -> Verdict:
    if destination.client:
        verdict = _as_statements(guard, destination.client, text)
    else:
        verdict = guard.read(text, dialect)
    patterns, _ = production_patterns(guard.policies)
    if name := next((each for each in destination.names if is_production(each, patterns)), None):
        return _in_production(verdict, guard, destination.where, name)
    if destination.client:
        return verdict
    # The paste may name production itself. No file is opened, since the place is nowhere.
    return with_targets(verdict, guard.policies, NOWHERE)


def _as_statements(guard: Guard, client: str, text: str) -> Verdict:
    """Read as the client's standard input, which the rules know already."""
    end = "END_OF_PASTE"
    while end in text:
        end += "_" * len(end)
    database = " database" * (spec_of(client).handler == "databases.embedded")  # without one it is in memory
    head = f"{client}{database} <<'{end}'\n"
    # The rules want a space behind a comment's dashes, as MySQL alone does.
    spaced = text if client in _MYSQL else _TIGHT_COMMENT.sub(lambda each: each[1] or "-- ", text)
    whole = guard.read(f"{head}{spaced}\n{end}\n", Dialect())

    def in_text(mark: Span) -> Span:
        if mark.start < len(head):
            return Span(0, len(text.rstrip()))
        return Span(*(min(each - len(head), len(text)) for each in mark))

    findings = tuple(each._replace(marks=tuple(map(in_text, each.marks))) for each in whole.findings)
    analysis = whole.analysis._replace(text=text, findings=findings, repair=None, repaired_effects=())
    return analysis.verdict


def _in_production(verdict: Verdict, guard: Guard, where: str, name: str) -> Verdict:
    """A change is a caution there, and a caution a danger, as for `kubectl exec` in a production cluster."""
    facts = (f"{quoted(name)} matches your production patterns.",)
    if any(map(_is_destructive, verdict.findings)):
        findings = [
            each._replace(level=Level.DANGER, message=f"{each.message}, in production", facts=facts)
            if _is_destructive(each)
            else each
            for each in verdict.findings
        ]
    else:
        effects, length = verdict.analysis.effects, len(verdict.analysis.text)
        sites = [each.site for each in effects if _is_change(each)]
        sites += [each.runs.site for each in operations_in(effects) if each.is_change]
        hits = [
            Hits(site._replace(span=Span(*(min(end, length) for end in site.span))), where, True)
            for site in dict.fromkeys(sites)
        ]
        changes = gathered(each._replace(facts=facts) for each in guard.policies.judge_strictly(hits))
        findings = [*verdict.findings, *changes]
    return verdict._replace(findings=gravest_first(findings), may_hit_production=True)


def _is_destructive(finding: Finding) -> bool:
    """Not a caution about the text itself, or about where a package comes from."""
    harmless = Installs | Unread | Conceals | Holds
    return finding.level is Level.CAUTION and not all(isinstance(each, harmless) for each in finding.effects)


def _is_change(effect: Effect) -> bool:
    """A note that someone writes in their own folder there is none."""
    if isinstance(effect, Changes):
        return effect.kind is not Change.ROUTINE
    if isinstance(effect, Writes):
        return effect.path.startswith("/") and not effect.path.startswith(_SCRATCH)
    if isinstance(effect, Deletes):
        return not effect.path.startswith(_SCRATCH)
    return isinstance(effect, Hits)
