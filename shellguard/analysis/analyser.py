"""Text in, analysis out. Nothing here runs the text or opens a connection."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from shellguard.analysis.effects import predict_at
from shellguard.analysis.effects.vocabulary import Conceals, Effect, Holds, Site, Unread
from shellguard.analysis.limits import MAX_BYTES, Budget, LimitReached
from shellguard.analysis.paste.repairs import repair
from shellguard.analysis.paste.secrets import REDACTED
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.rules import Tag, gathered, gravest_first, has_tag, judge, unread
from shellguard.analysis.rules.packages import without_repeats
from shellguard.analysis.text import Dialect, Shell, Span
from shellguard.analysis.verdict import Analysis, Basis, Finding, Level, Verdict

# Of a paste past the size limit, this much is still read, so that the answer comes at once.
_START_OF_OVERSIZED = 16 << 10
_JUDGED_AT_ONCE = 1000  # effects, between looks at the clock
_MOST_SECRETS = 50
_SHORTEST_SECRET = 6  # a shorter one is part of too many words

Judge = Callable[[Sequence[Effect]], tuple[Finding, ...]]


def check(text: str, shell: Shell = "bash", *, comments: bool = True) -> Verdict:
    """The verdict on the text alone, by the built-in rules."""
    return with_fixes(analyse(text, Dialect(shell, comments)).verdict)


def with_fixes(verdict: Verdict) -> Verdict:
    """Its repair also puts right the names that it stops for. This comes last, once the levels are final."""
    misspelt = [each for each in verdict.stopping_findings if has_tag(each, Tag.FIXES_A_NAME)]
    if not misspelt:
        return verdict
    from shellguard.analysis.packages.fixes import with_names_fixed

    effects = (effect for finding in misspelt for effect in finding.effects)
    return verdict._replace(repair=with_names_fixed(verdict.in_place or verdict.analysis, effects))


def analyse(
    text: str, dialect: Dialect, judge: Judge = judge, place: Place = NOWHERE, *, repairs: bool = True
) -> Analysis:
    """Walks the text once, and its repair if it has one."""
    budget = Budget()
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        start = text[:_START_OF_OVERSIZED].rpartition("\n")[0]
        effects, findings, _ = _read(start, dialect, budget, judge, NOWHERE)
        too_large = unread(f"it is larger than {MAX_BYTES >> 20} MiB", Span(len(start), len(text)))
        findings.append(too_large)
        return Analysis(text, dialect, effects + too_large.effects, _distinct(findings), place=place)
    effects, findings, basis = _read(text, dialect, budget, judge, place)
    try:
        mended = repair(text, dialect, budget) if repairs else None
    except LimitReached as limit:
        mended, findings = None, [*findings, unread(str(limit), Span(0, len(text)))]
    if mended is None:
        return Analysis(text, dialect, effects, _distinct(findings), place=place, basis=basis)
    # The user may run either text, so the graver of the two counts. Notes on the damage are no use.
    repaired_effects, as_meant, repaired_basis = _read(mended.text, dialect, budget, judge, place)
    as_meant = [each._replace(marks=tuple(map(mended.span_in_paste, each.marks))) for each in as_meant]
    stops = [each for each in findings if each.level >= Level.CAUTION]
    basis = basis.joined(repaired_basis)
    return Analysis(
        text, dialect, effects, _distinct(as_meant + stops), mended, repaired_effects, place, basis
    )


def _read(
    text: str, dialect: Dialect, budget: Budget, judge: Judge, place: Place
) -> tuple[tuple[Effect, ...], list[Finding], Basis]:
    effects, basis = predict_at(place, text, dialect, budget)
    # A here-document that is cut off gains a line end, which a mark must not take in.
    findings = [
        finding._replace(marks=tuple(Span(*(min(end, len(text)) for end in mark)) for mark in finding.marks))
        for finding in without_repeats(_judged_in_time(effects, budget, judge, Span(0, len(text))))
    ]
    if "$" in text and findings:
        findings = _without_secrets(findings, effects, text)
    return tuple(effects), findings, basis


def _without_secrets(findings: list[Finding], effects: Sequence[Effect], text: str) -> list[Finding]:
    """A variable can carry a secret into a path, where nothing shows it to be one."""
    held = [
        text[slice(*each.site.span)] for each in effects if isinstance(each, Holds) and each.kind == "secret"
    ]
    if not (secrets := [each for each in held[:_MOST_SECRETS] if len(each) >= _SHORTEST_SECRET]):
        return findings
    hide = partial(re.compile("|".join(map(re.escape, secrets)), re.IGNORECASE).sub, REDACTED)
    return [
        each._replace(
            message=hide(each.message), consequence=hide(each.consequence), advice=hide(each.advice)
        )
        for each in findings
    ]


def _judged_in_time(
    effects: Sequence[Effect], budget: Budget, judge: Judge, everything: Span
) -> Sequence[Finding]:
    if len(effects) <= _JUDGED_AT_ONCE:
        return judge(effects)
    findings: list[Finding] = []
    for start in range(0, len(effects), _JUDGED_AT_ONCE):
        findings += judge(effects[start : start + _JUDGED_AT_ONCE])
        try:
            budget.check_judging_clock()
        except LimitReached as limit:
            # Hidden characters are listed last, and are quick to judge.
            hidden = [each for each in effects[start + _JUDGED_AT_ONCE :] if isinstance(each, Conceals)]
            findings += judge([*hidden[-_JUDGED_AT_ONCE:], Unread(Site(everything), str(limit))])
            break
    return gathered(findings)


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Of those that say the same, the first stands for all, and takes on their effects."""
    distinct: dict[tuple[object, Level], Finding] = {}
    for finding in findings:
        key = finding.gist, finding.level
        first = distinct.get(key)
        distinct[key] = first._replace(effects=first.effects + finding.effects) if first else finding
    return gravest_first(distinct.values())
