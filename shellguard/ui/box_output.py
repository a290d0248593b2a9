"""A box's output as plain text, which can neither command the terminal nor pass for our words."""

import os
import re
import unicodedata
from typing import TextIO

from shellguard.ui.printable import printable

# Colours and cursor moves hold no text, so they are dropped. Every other escape is spelled out.
_CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-?]{0,64}[@-~]")
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]{0,64})?|\r)\Z")
_LINE_BREAK = re.compile(r"\r\n?")
_TAB_STOP = 8


class BoxOutput:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._on_terminal = stream.isatty()
        self._gutter = "│ " if stream.encoding.lower().startswith("utf") else "| "
        self._held = ""  # the start of a sequence that the next piece may finish
        self._column: int | None = None  # None before a line's gutter is drawn

    def write(self, text: str) -> None:
        text = self._held + text
        unfinished = _UNFINISHED.search(text)
        self._held = unfinished[0] if unfinished else ""
        self._show(text.removesuffix(self._held))

    def make_way(self) -> None:
        """End the line on screen, so that what follows starts on its own."""
        if self._column is not None:
            self._show("\n")

    def close(self) -> None:
        self._show(self._held)
        self.make_way()

    def _show(self, text: str) -> None:
        # A carriage return starts a new line here: nothing that was written gets written over.
        text = printable(_LINE_BREAK.sub("\n", _CONTROL_SEQUENCE.sub("", text)), keep="\n\t")
        encoding = self._stream.encoding
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        self._stream.write(self._behind_gutter(text) if self._on_terminal else text)
        self._stream.flush()

    def _behind_gutter(self, text: str) -> str:
        """Wraps long lines, as the terminal's own wrapping would leave a row without a gutter."""
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        room = max(columns - len(self._gutter), _TAB_STOP)
        shown = []
        for char in text:
            if self._column is None:
                shown.append(self._gutter)
                self._column = 0
            if char == "\n":
                shown.append(char)
                self._column = None
                continue
            width = _TAB_STOP - self._column % _TAB_STOP if char == "\t" else _width(char)
            if self._column + width > room:
                shown.append("\n" + self._gutter)
                self._column = 0
            shown.append(" " * width if char == "\t" else char)
            self._column += width
        return "".join(shown)


def _width(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
