"""What a run wanted and its box did not give it: a terminal, or root."""

import re

from shellguard.box.reports.evidence import Evidence
from shellguard.supervisor.protocol import Job

_END_OF_OUTPUT = 32 * 1024  # characters that are searched
_LONGEST_SCRIPT = 512 * 1024
_TTY = r"(?:controlling |interactive |real )?(?:tty|terminal)\b"
_SAYS_NO_TERMINAL = re.compile(
    rf"\b(?:not (?:attached to |connected to |from |running in )?an? |no ){_TTY}"
    rf"|\b(?:needs?|requires?|must (?:have|be|be run (?:in|from))|without) an? {_TTY}"
    rf"|\b(?:not|n't|to|error) (?:open|opening|allocate) (?:an? |the )?(?:new )?tty\b"
    r"|\b(?:tty|terminal) is required"
    r"|/dev/tty'?: No such device|Inappropriate ioctl for device|EOF when reading a line"
    r"|(?:must be run|run this(?: \w+)?) interactively|Raw mode is not supported",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"[\[(]y(?:es)?/n(?:o)?[\])]|\bpress (?:enter|return|any key)\b|password[^\n:]{0,40}: ?$", re.I | re.M
)
_ROWS_AFTER_A_QUESTION = 4
# At the start of a command, and neither fed by a pipe or a file nor the head of a loop over lines.
_READS_AN_ANSWER = re.compile(
    r"(?:^|(?<=[;&])|\|\|)[ \t]{0,80}(?:(?:then|else|do|if|until|!|IFS=\S{0,9}) +){0,4}"
    r"read\b(?![=(-])(?:[^<\n]{0,300}$)",
    re.MULTILINE,
)
_SAYS_NOT_ROOT = re.compile(
    r"requires superuser privilege|are you root\?|\b(?:must|needs? to|has to) be (?:run as )?root\b"
    r"|\b(?:run|re-?run)(?: \w+){0,2} (?:as root|with sudo)\b|\b(?:requires?|needs?) root\b|\bonly root\b",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"(?i)\b(?:not|never|don't)\b")


def wanted_a_terminal(job: Job, evidence: Evidence, output: str, *, has_failed: bool) -> bool:
    """No event shows a `read` that met the closed input, so that is taken from the text."""
    if job.terminal:
        return False
    ending = output[-_END_OF_OUTPUT:]
    if evidence.missed_a_terminal or _SAYS_NO_TERMINAL.search(ending) or _READS_AN_ANSWER.search(job.text):
        return True
    last_rows = ending.rstrip("\n").split("\n")[-(_ROWS_AFTER_A_QUESTION if has_failed else 1) :]
    if _QUESTION.search("\n".join(row[-300:] for row in last_rows)):
        return True
    # A script has questions that a run never comes to.
    scripts = (file.data[:_LONGEST_SCRIPT].decode(errors="replace") for file in job.files)
    return has_failed and any(map(_READS_AN_ANSWER.search, scripts))


def wanted_root(output: str) -> bool:
    """Of a run that failed. "Don't run this as root" asks for the opposite."""
    ending = output[-_END_OF_OUTPUT:]
    return any(
        not _FORBIDS.search(ending[max(found.start() - 12, 0) : found.start()])
        for found in _SAYS_NOT_ROOT.finditer(ending)
    )
