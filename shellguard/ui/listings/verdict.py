"""A verdict as plain text, for `shellguard check`."""

import os

from shellguard.analysis.paste.secrets import line_at, redact
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.ui.terminal.text import printable

_INDENT = " " * 9
_LONGEST_QUOTE = 100


def attribution(finding: Finding) -> str:
    """Empty for a finding that is ShellGuard's own. Make it printable before showing it."""
    if finding.policy is None:
        return ""
    source = f"From the policy in {with_tildes(finding.policy)}"
    return f"{source}; see {finding.link}" if finding.link else source


def with_tildes(words: str) -> str:
    """Paths in the user's home, as the user would write them."""
    home, padded = os.path.expanduser("~"), f" {words}/"
    for spelling in (os.path.realpath(home), home.rstrip("/")):  # a policy goes by its real path
        if spelling.strip("/"):
            padded = padded.replace(f" {spelling}/", " ~/")
    return padded[1:-1]


def describe(text: str, verdict: Verdict) -> str:
    parts = [_describe_finding(text, finding) for finding in verdict.findings]
    if verdict.repair:
        lines = [_INDENT + line for line in redact(verdict.repair.text).rstrip("\n").split("\n")]
        heading = f"repair   has {', '.join(verdict.repair.damage)}; it was likely meant as:"
        parts.append("\n".join(printable(line, keep="\t") for line in [heading, *lines]))
    notices = [*verdict.notices]
    if verdict.excuse and not verdict.stop:
        notices.append(f"the hook would let it pass: {verdict.excuse}")
    if verdict.approved_script:
        notices.append(f"Enter would fetch the script and compare: it is {verdict.approved_script.in_words}")
    if verdict.remembered_script:
        notices.append(f"Enter would fetch the script, and run it if unchanged: {verdict.remembered_script}")
    if verdict.remote_only:
        notices.append("under paranoid, it could only be tried on another machine")
    elif verdict.held and verdict.level < Level.CAUTION:
        notices.append("under paranoid, the hook stops every paste")
    remarks = "\n".join(f"notice   {printable(notice)}" for notice in notices)
    return "\n\n".join(filter(None, [*(parts or ["clear    nothing found"]), remarks]))


def _describe_finding(text: str, finding: Finding) -> str:
    start = text.rfind("\n", 0, finding.span.start) + 1
    number = text.count("\n", 0, start) + 1
    details = [
        f"line {number}: {line_at(text, start, _LONGEST_QUOTE)}",
        *finding.through,
        *finding.facts,
        *(f"hidden: {hidden}" for hidden in (finding.revealed or "").splitlines()),
        finding.consequence,
        finding.advice,
        *filter(None, [attribution(finding)]),
    ]
    heading = f"{finding.level!s:<9}{finding.message} [{finding.rule}]"
    return "\n".join(map(printable, [heading, *(_INDENT + detail for detail in details)]))
