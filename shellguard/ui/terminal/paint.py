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

# Styles are in prompt_toolkit's words, and use only the terminal's own colours, which its theme keeps
# readable. The card combines these classes.
STYLES = {
    "clear": "bold",
    "note": "bold",
    "notice": "bold",
    "repair": "bold ansicyan",
    "caution": "bold ansiyellow",
    "danger": "bold ansired",
    "badge": "reverse",
    "strong": "bold",
    "spelled-out": "reverse",
    "removed": "bold ansired",
    "added": "bold ansigreen",
    "comment": "italic",
    "keyword": "ansicyan",
    "string": "ansigreen",
    "variable": "ansimagenta",
    # Yellow is faint on a light ground, so nothing that must be read is yellow or white on yellow.
    "caution paste": "ansidefault",
    "caution badge": "bg:ansiblack",
    "repair badge": "bg:ansiblack",
}
# Outside the card a piece has one style.
_PLAIN_STYLES = {
    "strong": "bold",
    "faint": "dim",
    "added": "ansigreen",
    "removed": "ansired",
    "heading": "bold ansicyan",
    "repair": "bold ansicyan",
    "caution": "ansiblack bg:ansiyellow",
    "danger": "bold ansired",
    "clear badge": "bold reverse",
    "note badge": "bold reverse",
    "caution badge": "bold reverse ansiyellow bg:ansiblack",
    "danger badge": "bold reverse ansired",
}
_WEIGHTS = {"bold": 1, "dim": 2, "italic": 3, "reverse": 7}
_COLOURS = {
    "ansiblack": 30,
    "ansired": 31,
    "ansigreen": 32,
    "ansiyellow": 33,
    "ansimagenta": 35,
    "ansicyan": 36,
    "ansidefault": 39,
    "bg:ansiblack": 40,
    "bg:ansiyellow": 43,
}
_IN_ASCII = str.maketrans("│├└…", "||`~")
_NARROWEST = 30


def styled(text: str, style: str) -> str:
    """A colour is bold under NO_COLOR, and an unknown style is plain. The card's "class:" may come first."""
    words = _PLAIN_STYLES.get(style.removeprefix("class:"), "").split()
    if not (words and text.strip()):
        return text
    if takes_no_colour() and not _COLOURS.keys().isdisjoint(words):
        words = ["bold"]
    inked = text if style.endswith("badge") else text.rstrip(" ")  # padding gets no background
    return f"\x1b[{';'.join(_codes(words))}m{inked}\x1b[0m{text[len(inked) :]}"


def escape_for(style: str) -> str:
    """For the card's first frame. `style` is as in "class:caution class:badge"."""
    classes = {word.removeprefix("class:") for word in style.split()}
    words = [word for names, look in STYLES.items() if classes >= {*names.split()} for word in look.split()]
    return f"\x1b[{';'.join(['0', *_codes(words)])}m"


def _codes(words: list[str]) -> list[str]:
    known = _WEIGHTS if takes_no_colour() else _WEIGHTS | _COLOURS
    return [str(known[word]) for word in words if word in known]


def takes_no_colour() -> bool:
    return bool(os.environ.get("NO_COLOR"))


def takes_colour(stream: "TextIO") -> bool:
    return stream.isatty() and not (takes_no_colour() or is_dumb_terminal())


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
