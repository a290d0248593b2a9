"""Text in, verdict out. Nothing here runs the text or opens a connection."""

from collections.abc import Callable, Sequence

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.vocabulary import Conceals, Effect, Site, Unread
from shellguard.analysis.limits import MAX_BYTES, Budget, LimitReached
from shellguard.analysis.paste.repairs import repair
from shellguard.analysis.rules import gathered, gravest_first, judge
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Level, Shell, Span, Verdict

# Of a paste past the size limit, this much is still read, so that the answer comes at once.
_START_OF_OVERSIZED = 16 << 10
_JUDGED_AT_ONCE = 1000  # effects, between looks at the clock

Judge = Callable[[list[Effect]], tuple[Finding, ...]]


def check(text: str, shell: Shell = "bash", *, comments: bool = True, judge: Judge = judge) -> Verdict:
    """Judge `text` as `shell` would read it. Without `comments`, `#` is an ordinary character."""
    dialect, budget = Dialect(shell, comments), Budget()
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        start = text[:_START_OF_OVERSIZED].rpartition("\n")[0]
        too_large = unread(f"it is larger than {MAX_BYTES >> 20} MiB", Span(len(start), len(text)))
        return _verdict(_findings(start, dialect, budget, judge), too_large)
    as_pasted = _findings(text, dialect, budget, judge)
    try:
        mended = repair(text, budget)
    except LimitReached as limit:
        return _verdict(as_pasted, unread(str(limit), Span(0, len(text))))
    if mended is None:
        return _verdict(as_pasted)
    # The user may run either text, so the graver of the two counts. Notes on the damage are no use.
    as_meant = [
        finding._replace(marks=tuple(map(mended.span_in_paste, finding.marks)))
        for finding in _findings(mended.text, dialect, budget, judge)
    ]
    stops = [finding for finding in as_pasted if finding.level >= Level.CAUTION]
    return _verdict(as_meant, stops)._replace(repair=mended)


def unread(reason: str, span: Span) -> list[Finding]:
    return list(judge([Unread(Site(span), reason)]))


def _findings(text: str, dialect: Dialect, budget: Budget, judge: Judge) -> list[Finding]:
    """A here-document that is cut off gains a line end, which a mark must not take in."""
    return [
        finding._replace(marks=tuple(Span(*(min(end, len(text)) for end in mark)) for mark in finding.marks))
        for finding in _judged_in_time(predict(text, dialect, budget), budget, judge, Span(0, len(text)))
    ]


def _judged_in_time(
    effects: list[Effect], budget: Budget, judge: Judge, everything: Span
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


def _verdict(*groups: list[Finding]) -> Verdict:
    distinct: dict[tuple[str, str, Level], Finding] = {}
    for finding in (finding for group in groups for finding in group):
        distinct.setdefault((finding.rule, finding.message, finding.level), finding)
    return Verdict(gravest_first(distinct.values()))
