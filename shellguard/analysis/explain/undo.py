"""Whether a step can be taken back."""

from enum import IntEnum


class Undo(IntEnum):
    """In order, so that the hardest part of a step decides."""

    NEEDLESS = 0
    THIS_SHELL = 1
    POSSIBLE = 2
    IF_NEW = 3
    UNKNOWN = 4
    IMPOSSIBLE = 5

    def __str__(self) -> str:
        return _WORDS[self]


_WORDS = {
    Undo.NEEDLESS: "Changes nothing.",
    Undo.THIS_SHELL: "Lasts only in this shell.",
    Undo.POSSIBLE: "Can be undone.",
    Undo.IF_NEW: "Can be undone, but what it writes over is lost.",
    Undo.UNKNOWN: "May not be undoable.",
    Undo.IMPOSSIBLE: "Cannot be undone.",
}
