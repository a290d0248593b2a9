"""Edits in place whose script prints nothing, and so leaves the file empty."""

import re
from collections.abc import Sequence

from shellguard.analysis.effects.values import EMPTY, Value, has_hole, shown
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

_LONGEST_SCRIPT = 2000
_SUBSTITUTION = (
    r"(?s)(?<![A-Za-z$@%.])[sy]([^\w\s\\])(?:\\.|(?!\1)[^\\])*+\1(?:\\.|(?!\1)[^\\])*+\1"  # less its flags
)
_SUBSTITUTIONS = regex(_SUBSTITUTION)
_SED_PATTERNS = regex(_SUBSTITUTION + r"|/(?:\\.|[^/\\])*+/[IM]*")  # or an address
_SED_PRINTS = regex(r"[pPlaicrR=FewW]")
_SED_DELETES_ALL = regex(
    r"(?:^|[;\n])\s*(?:1,\$|/\^?\.\*?/|/\^?\.\*\$/|/[$^]/)?\s*d\s*(?:$|[;\n])|^s/\^?\.\*\$?//g?$"
)
_STRINGS = regex(r'"(?:\\.|[^"\\])*+"')
_PRINTS = regex(r"\b(?:print|printf|say|puts|putc|write|syswrite|pp?|display)\b|<<")
_ONLY_A_PATH = regex(r"(?:\.[\w-]+(?:\[\d*\])?)+")


def edit(call: Call, names: Sequence[Value], added: Value, fault: tuple[str, str] | None) -> None:
    """`fault` is why nothing is printed, and what to do about it."""
    for name in names:
        if fault and not name.text.endswith(".log"):
            mistake = call.mistake("edit", f"empties {shown(call.path(name))}: {fault[0]}", fault[1])
            call.write(name, EMPTY, mistake=mistake)
        else:
            call.write(name, added, append=True)


def fault_in_sed(call: Call, scripts: Sequence[Value]) -> tuple[str, str] | None:
    script = "\n".join(each.text for each in scripts)
    # To BSD's sed, the word after `-i` is the backup's suffix.
    has_backup = call.options.values("--in-place") or script.startswith(".")
    if has_backup or call.options.has("--file") or not 0 < len(script) <= _LONGEST_SCRIPT:
        return None
    commands = _SED_PATTERNS.sub(" ", script)
    if has_hole(commands) or _SED_PRINTS.search(commands):
        return None
    if call.options.has("--quiet"):
        return "with -n, sed keeps only what `p` prints", "Leave out `-n`."
    if _SED_DELETES_ALL.search(script):
        return "the script deletes every line", "Say which lines, as in `sed -i '/pattern/d'`."
    return None


def fault_in_one_liner(call: Call, code: Value) -> tuple[str, str] | None:
    """Of Perl or Ruby."""
    options = call.options
    has_backup = any(each.text for each in options.values("-i"))
    reads_lines = options.has("-n -a") or re.search(r"<>|\bgets\b|ARGF", code.text)
    if has_backup or options.has("-p") or not reads_lines or len(code.text) > _LONGEST_SCRIPT:
        return None
    if has_hole(code.text[:1]) or _PRINTS.search(_SUBSTITUTIONS.sub(" ", code.text)):
        return None
    return "the script never prints a line", "Use `-p` in place of `-n`, which prints each line."


def fault_in_awk(call: Call, script: Value) -> tuple[str, str] | None:
    has_backup = any("suffix" in each.text.lower() for each in call.options.values("--assign"))
    if has_backup or has_hole(script.text) or len(script.text) > _LONGEST_SCRIPT:
        return None
    pattern, action, depth = "", "", 0
    for char in _STRINGS.sub('""', script.text) + "\n":
        depth += (char == "{") - (char == "}")
        if depth or char == "}":
            action += char
        elif char not in ";\n":
            pattern += char
        elif pattern.strip():
            return None  # a pattern with no action prints
        if char == "}" and not depth:
            # What BEGIN and END print goes to the terminal.
            if "print" in action and pattern.strip() not in ("BEGIN", "END"):
                return None
            pattern, action = "", ""
    return "the script never prints a line", "End the script with `1`, which prints each line."


def fault_in_yq(expression: Value) -> tuple[str, str] | None:
    if not _ONLY_A_PATH.fullmatch(expression.text[:_LONGEST_SCRIPT]):
        return None
    return f"all but {expression.text} is dropped", "To read a value, leave out `-i`."
