"""Line ends that were changed or padded."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.draft import CODE, COMMENT, Draft, replace
from shellguard.analysis.text import Edit

_OPENS = r"[({]|\[\[|(?:^|(?<=[;&|(\n]))[ \t]*+(?:if|for|while|until|case|select|begin|switch)\b"
_CLOSES = r"[)}]|\]\]|(?:^|(?<=[;&\n]))[ \t]*+(?:fi|done|esac|end)\b"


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


def nesting_change(code: str) -> int:
    return len(re.findall(_OPENS, code)) - len(re.findall(_CLOSES, code))
