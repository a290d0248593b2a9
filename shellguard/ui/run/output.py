"""A box's output as text, which can neither command the terminal nor pass for our words.

It may have no colour with which text could be hidden. That leaves six hues, bold, italic and underline.
Backgrounds, greys, black, white, dim, reverse, blink and conceal are dropped, and any other colour becomes
the nearest hue.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from shellguard.ui.terminal.paint import takes_colour
from shellguard.ui.terminal.text import max_width_of, printable

_EFFECTS = {1: 22, 3: 23, 4: 24}  # each with the code that ends it
_RED, _CYAN, _BRIGHTER = 31, 36, 60
_FOREGROUND, _EXTENDED = 38, (38, 48, 58)
GUTTER_COLUMNS = 2

# A whole escape is dropped, unless it is a colour. Any other control, and a broken escape, is spelled out.
_STRING = r"[\]P_^X][^\x00-\x1f]{0,2048}"  # a title, a link, the clipboard
_ESCAPE = re.compile(
    rf"\x1b(?:\[(?P<parameters>[0-?]{{0,64}})[ -/]{{0,2}}(?P<final>[@-~])|{_STRING}(?:\x07|\x1b\\)"
    r"|[ -/]{1,2}[0-~]|[0-OQ-WYZ`-~])"
)
_UNFINISHED = re.compile(rf"(?:\x1b(?:\[[0-?]{{0,64}}[ -/]{{0,2}}|{_STRING}\x1b?|[ -/]{{0,2}})|\r+)\Z")
_LONGEST_UNFINISHED = 2052
_LINE_BREAK = re.compile(r"(?:\r+\n?|\n)\r*")
_PIECE = re.compile(r"[ -~]+|.", re.DOTALL)
_COLOUR = re.compile(r"[0-9;:]*")
_TAB_STOP = 8


class _Pen(NamedTuple):
    effects: frozenset[int] = frozenset()
    hue: int | None = None

    def __str__(self) -> str:
        """The sequence that picks it up, whatever was in use."""
        return f"\x1b[{';'.join(map(str, [0, *sorted(self.effects), *filter(None, [self.hue])]))}m"

    def after(self, parameters: str) -> "_Pen":
        """`parameters` are those of a sequence that ends in `m`."""
        effects, hue = set(self.effects), self.hue
        codes = _codes(parameters)
        for code in codes:
            if code == 0:
                effects, hue = set(), None
            elif code in _EFFECTS:
                effects.add(code)
            elif code in _EXTENDED:
                chosen = _extended(codes)
                hue = chosen if code == _FOREGROUND else hue
            elif 30 <= code <= 39 or 90 <= code <= 97:
                hue = _hue(code if code < 90 else code - _BRIGHTER)
            else:
                effects = {each for each in effects if _EFFECTS[each] != code}
        return _Pen(frozenset(effects), hue)


def _codes(parameters: str) -> Iterator[int]:
    for part in parameters.split(";"):
        first, *rest = (int(each or 0) for each in part.split(":"))
        if first in _EXTENDED and rest:  # `38:2::R:G:B` has a place for a colour space
            yield from [first, rest[0], *rest[1:][-3:]]
        else:
            yield _EFFECTS[4] if (first, rest) == (4, [0]) else first


def _hue(code: int) -> int | None:
    return code if _RED <= code <= _CYAN else None


def _extended(codes: Iterator[int]) -> int | None:
    if next(codes, None) == 2:
        return _nearest([*islice(codes, 3), 0, 0, 0][:3])
    index = next(codes, 0)
    if index < 16:
        return _hue(30 + index % 8)
    return _nearest([51 * ((index - 16) // step % 6) for step in (36, 6, 1)]) if index < 232 else None


def _nearest(channels: list[int]) -> int | None:
    low, high = min(channels), max(channels)
    bits = sum(1 << place for place, value in enumerate(channels) if 2 * value > low + high)
    return _hue(30 + bits) if high - low > 40 else None


class BoxOutput:
    def __init__(self, stream: TextIO, *, typed_into: bool = False) -> None:
        """Where someone types, the cursor may also go back along its row, as far as the gutter."""
        self._stream = stream
        self._on_terminal = stream.isatty()
        self._coloured = takes_colour(stream)
        self._editable = typed_into and self._on_terminal
        self._gutter = "│ " if stream.encoding.lower().startswith("utf") else "| "
        self._held = ""  # the start of a sequence that the next piece may finish
        self._column: int | None = None  # None before a line's gutter is drawn
        self._line_is_empty = True
        self._pen = self._pen_in_use = _Pen()

    def write(self, text: str) -> None:
        text = self._held + text
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_UNFINISHED, 0))
        self._held = unfinished[0] if unfinished else ""
        self._show(text.removesuffix(self._held))

    def make_way(self) -> None:
        """End the line on screen, so that what follows starts on its own."""
        if self._column is not None:
            self._show("\n")

    def close(self) -> None:
        self._show(self._held)
        self._held = ""
        self.make_way()

    def _show(self, text: str) -> None:
        shown, position = [], 0
        for escape in _ESCAPE.finditer(text):
            shown.append(self._plain(text[position : escape.start()]))
            position = escape.end()
            if escape["final"] == "m" and self._coloured and _COLOUR.fullmatch(escape["parameters"]):
                self._pen = self._pen.after(escape["parameters"])
            elif escape[0] == "\x1b[K" and self._editable and self._column is not None:
                shown.append(escape[0])
        # No colour outlasts a write, so none can reach our own words or the user's prompt.
        self._stream.write("".join([*shown, self._plain(text[position:]), self._take(_Pen())]))
        self._stream.flush()

    def _plain(self, text: str) -> str:
        # A carriage return ends the line, if there is one: nothing that was written gets written over.
        text = text.replace("\a", "") if self._editable else text
        text = _LINE_BREAK.sub("\n", text.lstrip("\r") if self._line_is_empty else text)
        self._line_is_empty = text.endswith("\n") if text else self._line_is_empty
        text = printable(text, keep="\n\t\b" if self._editable else "\n\t")
        encoding = self._stream.encoding
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        return self._behind_gutter(text) if self._on_terminal and text else text

    def _behind_gutter(self, text: str) -> str:
        """Wraps long lines, as the terminal's own wrapping would leave a row without a gutter."""
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        room = max(columns - GUTTER_COLUMNS, _TAB_STOP)
        shown: list[str] = []
        for piece in _PIECE.findall(text):
            if self._column is None:
                shown.append(self._gutter)
                self._column = 0
            if piece == "\n":
                shown += [self._take(_Pen()), piece]
                self._column = None
            elif piece == "\b":
                # In the last column a terminal's cursor has not moved on, so it has no step to take back.
                shown.append(piece * (0 < self._column < room))
                self._column = max(self._column - 1, 0)
            else:
                spaced = " " * (_TAB_STOP - self._column % _TAB_STOP) if piece == "\t" else piece
                self._column = self._fill(shown, spaced, self._column, room)
        return "".join(shown)

    def _fill(self, shown: list[str], piece: str, column: int, room: int) -> int:
        """`piece` is ASCII or one character. Returns the column after it."""
        width, start = _width(piece[0]), 0
        while start < len(piece):
            if column + width > room:
                shown += [self._take(_Pen()), "\n", self._gutter]
                column = 0
            part = piece[start : start + max(room - column, 1)]
            shown += [self._take(self._pen), part]
            column, start = column + width * len(part), start + len(part)
        return column

    def _take(self, pen: _Pen) -> str:
        changed, self._pen_in_use = pen != self._pen_in_use, pen
        return str(pen) if changed else ""


def _width(char: str) -> int:
    return 0 if unicodedata.combining(char) else max_width_of(char)
