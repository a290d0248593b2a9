"""`> name words` is a command behind a prompt, or it writes what `words` prints to a file."""

import re
from collections.abc import Iterable

from shellguard.analysis.paste.kinds import COMMANDS
from shellguard.analysis.paste.repairs.commands import is_english, is_program
from shellguard.lazy import regex

_PREAMBLE = regex(r"(?:\s|#.*+|[A-Z].*:\n)*+")
_FILE = regex(
    r"(?:std|my|tmp|temp)?_?(?:out(?:put)?|log|file|err(?:ors?)?|results?|tmp|temp|list|foo|bar)(?:file)?\d*"
)
_TOOL = regex(r"\w+ctl|[\w-]*cli|(?:\./|(?:\S*/)?(?:s?bin|scripts?)/)[\w/-]+")
_SCRIPT = regex(r"[\w./~-]+\.(?:sh|py|rb|js|exe)|\./\S+")
_PRINTERS = frozenset(
    "printf date sort true : seq head tail awk find tr cut wc uniq jq yes pwd whoami".split()
)
# As commands these print nothing worth keeping.
_SUBCOMMANDS_TOO = frozenset("cd cp mv rm mkdir touch export source ssh".split())


def first_prompt(text: str, angles: Iterable[re.Match[str]]) -> re.Match[str] | None:
    """The first of these, if they are prompts."""
    first = None
    for angle in angles:
        first = first or angle
        line = text[angle.end() : angle.end() + 300].partition("\n")[0]
        is_at_the_top = _PREAMBLE.fullmatch(text[: first.start()]) is not None
        if _is_known(line) or (is_at_the_top and angle[0].endswith(" ") and _has_arguments(line)):
            return first if is_at_the_top else angle
    return None


def _is_known(line: str) -> bool:
    name, *rest = line.split() or [""]
    if rest and (name in ("$", "%") or re.match(r"[A-Z_][A-Z\d_]*=", name)):
        return True
    return name in COMMANDS or (name == ">" and _is_known(" ".join(rest)))


def _has_arguments(line: str) -> bool:
    """Whether the words after the name are its own, and not a command."""
    name, *rest = re.split(r"[;|&<>]| #| \d>", line)[0].split() or [""]
    if not rest or _FILE.fullmatch(name) or is_english(line) or not re.fullmatch(r"[a-z./~][\w./~+-]*", name):
        return False
    if re.match(r"[^'\"$]*(?: [=+*/] |\w\()", line):  # the prompt of node or R
        return False
    if rest[0].startswith("-"):
        return True
    if rest[0] in ("echo", "printf", "cat"):
        return False
    if is_program(name) or _TOOL.fullmatch(name):
        return True
    is_a_command = rest[0] in (COMMANDS | _PRINTERS) - _SUBCOMMANDS_TOO
    return not is_a_command and (not re.search(r"[./]", name) or _SCRIPT.fullmatch(name) is not None)
