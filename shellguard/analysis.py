"""Text in, verdict out. Nothing here runs the text or opens a connection."""

from shellguard.effects import predict
from shellguard.effects.vocabulary import Site, Unread
from shellguard.limits import MAX_BYTES, Budget, LimitReached
from shellguard.paste.repairs import repair
from shellguard.rules import gravest_first, judge
from shellguard.syntax.source import Dialect
from shellguard.verdict import Finding, Level, Repair, Shell, Span, Verdict

# Of a paste past the size limit, this much is still read, so that the answer comes at once.
_START_OF_OVERSIZED = 16 << 10


def check(text: str, shell: Shell = "bash", *, comments: bool = True) -> Verdict:
    """Judge `text` as `shell` would read it. Without `comments`, `#` is an ordinary character."""
    dialect = Dialect(shell, comments)
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        start = text[:_START_OF_OVERSIZED].rpartition("\n")[0]
        too_long = Unread(Site(Span(len(start), len(text))), f"it is larger than {MAX_BYTES >> 20} MiB")
        return Verdict(judge([*predict(start, dialect, Budget()), too_long]))
    budget = Budget()
    effects = predict(text, dialect, budget)
    try:
        mended = repair(text, budget)
    except LimitReached as limit:
        return Verdict(judge([*effects, Unread(Site(Span(0, len(text))), str(limit))]))
    findings = judge(effects)
    if mended is None:
        return Verdict(findings)
    # The user may run either text, so the graver of the two counts. Notes on the damage are no use.
    after_repair = [_moved_back(each, mended) for each in judge(predict(mended.text, dialect, budget))]
    said = {(finding.rule, finding.message) for finding in after_repair}
    as_pasted = [
        each for each in findings if each.level >= Level.CAUTION and (each.rule, each.message) not in said
    ]
    return Verdict(gravest_first([*after_repair, *as_pasted]), mended)


def _moved_back(finding: Finding, mended: Repair) -> Finding:
    return finding._replace(marks=tuple(map(mended.span_in_paste, finding.marks)))


def unread(reason: str) -> Verdict:
    """The verdict on input that could not be checked at all."""
    return Verdict(judge([Unread(Site(Span(0, 0)), reason)]))
