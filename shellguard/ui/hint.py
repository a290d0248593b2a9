"""The one line that appears when something is pasted."""

import os
import unicodedata

from shellguard.ui.printable import printable
from shellguard.verdict import Level, Verdict
from shellguard.wording import listed

REPAIR = "repair"  # stands where the level would, when damage is the worst of it

_COLOURS = {REPAIR: "1;36", "caution": "30;43", "danger": "1;31"}  # yellow text is faint on white
_BOLD, _DIM = "1", "2"


def hint(verdict: Verdict, columns: int, *, styled: bool) -> str:
    """Starts with the level and fits on one row. Empty when there is nothing to say."""
    level, on_enter = str(verdict.level), "Enter shows your choices."
    messages = list(dict.fromkeys(finding.message for finding in verdict.findings))
    if verdict.repair:
        damage = f"has {listed(verdict.repair.damage)}"
        if verdict.level < Level.CAUTION:
            level, on_enter, messages = REPAIR, "Enter shows the fix.", [damage, *messages]
        else:
            messages.append(damage)
    if not messages:
        return ""
    first, *others = messages
    words = f"  {printable(first)}" + (f" (and {len(others)} more)" if others else "")
    room = columns - len(level) - 1  # a full row would wrap
    if verdict.stop and _width(with_help := f"{words}. {on_enter}") <= room:
        words = with_help
    words = shortened(words, room)
    if not styled:
        return level + words
    if level not in _COLOURS:
        return _styled(level + words, _DIM)
    return _styled(level, _BOLD if os.environ.get("NO_COLOR") else _COLOURS[level]) + words


def shortened(text: str, columns: int) -> str:
    if _width(text) <= columns:
        return text
    text = text[: max(columns, 0)]
    while text and _width(text) >= columns:
        text = text[:-1]
    return text + "…"


def _width(text: str) -> int:
    """Never too small, which is all that cutting a line needs."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"
