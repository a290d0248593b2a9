"""Line ends that were changed, padded or put in by wrapping."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.kinds import COMMANDS
from shellguard.analysis.paste.repairs.draft import CODE, COMMENT, DOCUMENT, Draft, replace
from shellguard.analysis.text import Edit

_OPENS = r"[({]|\[\[|(?:^|(?<=[;&|(\n]))[ \t]*+(?:if|for|while|until|case|select|begin|switch)\b"
_CLOSES = r"[)}]|\]\]|(?:^|(?<=[;&\n]))[ \t]*+(?:fi|done|esac|end)\b"
# A line that cannot be a command. In a help text an option has a description after a wide gap.
_DANGLING = (
    r"(?:--?[A-Za-z](?!.*\S  +\S)|(?:\|\|?|&&) (?!.*\|[ \t]*$)|(?:https?://|git@)\S)(?!\S*(?:\)|: )).*"
)
_WRAP_COLUMN = 70


def carriage_returns(draft: Draft) -> Iterator[Edit]:
    """If the code has them, so does the whole text: those in its here-documents are damage too."""
    if "\r" in draft.text and any(draft.find(r"\r+(?=\n|\Z)", CODE + COMMENT)):
        yield from (replace(match, "") for match in re.finditer(r"\r++(?=\n|\Z)", draft.text))


def padded_backslashes(draft: Draft) -> Iterator[Edit]:
    """The backslash then escapes a blank, or an empty line, and the command ends early."""
    if "\\" not in draft.text:
        return
    for match in draft.find(
        r"(?<=[ \t])\\(?:([ \t]+)(?=\n[ \t]*\S)|[ \t]*+\n(\s*\n)(?=[ \t]+\S|-)|( +)(?=--?[a-zA-Z]))"
    ):
        takes_a_blank = draft.command_at(match.start())[0] in ("cut", "tr", "sort", "paste", "awk")
        if match[1] and not takes_a_blank:
            yield replace(match, "", 1)
        elif match[2]:
            yield replace(match, "", 2)
        elif match[3] and not takes_a_blank:  # the lines were joined, and the backslash stayed
            yield replace(match, "")


def wrapped(draft: Draft) -> Iterator[Edit]:
    if "\n" not in draft.text.strip():
        return
    depth, line_start, in_a_command, joined_indent = 0, 0, False, ""
    for match in draft.find(r"\n([ \t]*)"):
        if draft.text.endswith("\\", 0, match.start()) or draft.layout.startswith(
            DOCUMENT, match.start() + 1
        ):
            continue
        line = draft.code_between(line_start, match.start())
        next_line = draft.text[match.end() : match.end() + 500].partition("\n")[0]
        in_a_command = in_a_command or re.match(r"\s*[a-z./~][\w./~-]*(?: |$)|\s*\w+=", line) is not None
        depth = max(depth + nesting_change(line), 0)
        is_open = depth or line.rstrip().endswith(("|", "&", ";", ":", "#"))
        # Lines indented like one that plainly belongs to the command belong to it too.
        is_alike = (
            joined_indent and match[1] == joined_indent and next_line.partition(" ")[0] not in ("", *COMMANDS)
        )
        if in_a_command and not is_open and (is_alike or _continues(line, match[1], next_line)):
            yield replace(match, "" if line.endswith(" ") else " ")
            joined_indent = "" if draft.text.startswith(match[1]) else match[1]
        else:
            in_a_command, joined_indent = False, ""
        line_start = match.end()


def nesting_change(code: str) -> int:
    return len(re.findall(_OPENS, code)) - len(re.findall(_CLOSES, code))


def _continues(line: str, indent: str, next_line: str) -> bool:
    if re.fullmatch(_DANGLING, next_line):
        return bool(indent) or next_line[0] in "-|&"
    # A terminal that wraps a long line indents the rest by two. No command starts as these words do.
    is_argument = re.match(r"""["'][^$]|[\w-]+[:@]\S|\d?>""", next_line) or (
        re.search(r" --?[\w-]+ ?$", line) and next_line and next_line.split()[0] not in COMMANDS
    )
    return indent == "  " and not line.startswith(" ") and len(line) >= _WRAP_COLUMN and bool(is_argument)
