"""The card's colours, in prompt_toolkit's words, and as escapes for the frame that comes before it."""

import os

# Only the terminal's own colours, which its theme keeps readable on a light or a dark ground.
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

_WEIGHTS = {"bold": 1, "italic": 3, "reverse": 7}
_COLOURS = {
    "ansired": 31,
    "ansigreen": 32,
    "ansiyellow": 33,
    "ansimagenta": 35,
    "ansicyan": 36,
    "ansidefault": 39,
    "bg:ansiblack": 40,
}


def takes_no_colour() -> bool:
    return bool(os.environ.get("NO_COLOR"))


def escape_for(style: str) -> str:
    """`style` is as in "class:caution class:badge"."""
    classes = {word.removeprefix("class:") for word in style.split()}
    words = [word for names, look in STYLES.items() if classes >= {*names.split()} for word in look.split()]
    known = _WEIGHTS if takes_no_colour() else _WEIGHTS | _COLOURS
    return f"\x1b[0{''.join(f';{known[word]}' for word in words if word in known)}m"
