"""A verdict as plain text, for `shellguard check`."""

from shellguard.paste.secrets import redact
from shellguard.ui.printable import printable
from shellguard.verdict import Finding, Verdict

_INDENT = " " * 9
_LONGEST_QUOTE = 100


def describe(text: str, verdict: Verdict) -> str:
    if not verdict.findings:
        return "clear    nothing found"
    return "\n\n".join(_describe_finding(text, finding) for finding in verdict.findings)


def _describe_finding(text: str, finding: Finding) -> str:
    start = text.rfind("\n", 0, finding.span.start) + 1
    line = redact(text[start:].partition("\n")[0]).strip(" ")
    number = text.count("\n", 0, start) + 1
    details = [
        f"line {number}: {line if len(line) <= _LONGEST_QUOTE else line[: _LONGEST_QUOTE - 1] + '…'}",
        *(f"hidden: {hidden}" for hidden in (finding.revealed or "").splitlines()),
        finding.consequence,
        finding.advice,
    ]
    heading = f"{finding.level!s:<9}{finding.message} [{finding.rule}]"
    return "\n".join(map(printable, [heading, *(_INDENT + detail for detail in details)]))
