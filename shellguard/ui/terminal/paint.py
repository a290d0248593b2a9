"""Styled text as ANSI escapes, with as much colour and as many characters as a stream can take.

The hint is drawn with this, so it imports nothing that takes time.
"""

import os
from collections.abc import Iterable

from shellguard.lazy import TYPE_CHECKING
from shellguard.ui.terminal.keyboard import is_dumb_terminal

if TYPE_CHECKING:
    from typing import TextIO

    from shellguard.ui.terminal.prose import Line

# Only the terminal's own colours, which its theme keeps readable. Yellow text is faint on a light ground.
_WEIGHTS = {"strong": "1", "faint": "2", "clear badge": "1;7", "note badge": "1;7"}
_COLOURS = {
    "added": "32",
    "removed": "31",
    "heading": "1;36",
    "repair": "1;36",
    "caution": "30;43",
    "danger": "1;31",
    "caution badge": "1;7;33;40",
    "danger badge": "1;7;31",
}
_IN_ASCII = str.maketrans("│├└…", "||`~")
_NARROWEST = 30


def styled(text: str, style: str) -> str:
    """A colour is bold under NO_COLOR, and an unknown style is plain. The card's "class:" may come first."""
    style = style.removeprefix("class:")
    if style in _COLOURS and os.environ.get("NO_COLOR"):
        style = "strong"
    if not (code := _WEIGHTS.get(style) or _COLOURS.get(style)) or not text.strip():
        return text
    inked = text if style.endswith("badge") else text.rstrip(" ")  # padding gets no background
    return f"\x1b[{code}m{inked}\x1b[0m{text[len(inked) :]}"


def takes_colour(stream: "TextIO") -> bool:
    return stream.isatty() and not (os.environ.get("NO_COLOR") or is_dumb_terminal())


def columns_of(stream: "TextIO") -> int:
    """One is left free: some terminals start a new row as soon as the last is filled."""
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    return max((columns or 80) - 1, _NARROWEST)


def paint(lines: Iterable["Line"], stream: "TextIO") -> None:
    coloured = takes_colour(stream)
    rows = ("".join(styled(text, style) if coloured else text for style, text in line) for line in lines)
    text = "".join(f"{row.rstrip(' ')}\n" for row in rows)
    if not stream.encoding.lower().startswith("utf"):
        text = text.translate(_IN_ASCII).encode(stream.encoding, "replace").decode(stream.encoding)
    stream.write(text)
    stream.flush()
