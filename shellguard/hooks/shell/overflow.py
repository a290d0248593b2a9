"""Input that comes right behind a paste, read on behalf of fish, which cannot read with a time limit, and of
bash if the paste is long.

A paste can hold an end marker of its own to pass the rest off as typing. The terminal's real marker
still follows, so all up to the last one is paste. The rest is keys. They cannot be put back, so
we do to the line what fish would have done. At the first key that we do not know, we stop reading and
hand it to the hook.
"""

import os
import re
import select
from collections.abc import Callable

from shellguard.lazy import NamedTuple
from shellguard.ui.terminal.keyboard import (
    PASTE_END,
    PASTE_START,
    bytes_waiting,
    raw_terminal,
    read_until_quiet,
)

_PAUSE_SECONDS = 0.02
_SECONDS_FOR_A_SLOW_LINK = 5
_MOST_TYPED = 32  # bytes; more than that in an instant is no typing
_END = re.escape(PASTE_END)
_JOIN = re.compile(f"{_END}((?:(?!{_END}).)*?){re.escape(PASTE_START)}", re.DOTALL)
_UNFINISHED_KEY = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|O)?")
_KEY_THAT_IS_NOT_TEXT = r"(\x1b(?:\[[0-?]*[ -/]*[@-~]|O?.)?|[\x00-\x09\x0b-\x1f\x7f])"


class Line(NamedTuple):
    """The text on either side of the cursor."""

    before: str
    after: str

    def moved(self, steps: int) -> "Line":
        text, cursor = self.before + self.after, max(len(self.before) + steps, 0)
        return Line(text[:cursor], text[cursor:])

    def erased(self, steps: int) -> "Line":
        moved = self.moved(steps)
        return Line(moved.before, self.after) if steps < 0 else Line(self.before, moved.after)

    def to_row_start(self) -> int:
        return -len(self.before.rpartition("\n")[2])

    def to_row_end(self) -> int:
        return len(self.after.partition("\n")[0])


_EDITS: dict[tuple[str, ...], Callable[[Line], Line]] = {
    ("\x1b[D", "\x1bOD", "\x02"): lambda line: line.moved(-1),
    ("\x1b[C", "\x1bOC", "\x06"): lambda line: line.moved(1),
    ("\x1b[H", "\x1bOH", "\x1b[1~", "\x01"): lambda line: line.moved(line.to_row_start()),
    ("\x1b[F", "\x1bOF", "\x1b[4~", "\x05"): lambda line: line.moved(line.to_row_end()),
    ("\x7f", "\x08"): lambda line: line.erased(-1),
    ("\x1b[3~",): lambda line: line.erased(1),
    ("\x15",): lambda line: line.erased(line.to_row_start()),
    ("\x0b",): lambda line: line.erased(line.to_row_end()),
    ("\x03",): lambda _: Line("", ""),
}
_EDIT_BY_KEY = {key: edit for keys, edit in _EDITS.items() for key in keys}


def take_overflow(stop_at_unknown_key: bool) -> tuple[str, str]:
    """What was received, and the key that we stopped at, if any."""
    with raw_terminal() as terminal:
        if bytes_waiting(terminal) < len(PASTE_END):  # too short to hold a marker, so fish can have it
            return "", ""
        received = b""
        while stop_at_unknown_key and bytes_waiting(terminal) <= _MOST_TYPED:
            if not (key := _read_key(terminal)):
                return received.decode(errors="surrogateescape"), ""
            if _is_unknown(name := key.decode(errors="replace")):
                return received.decode(errors="surrogateescape"), name
            received += key
            if name in (PASTE_START, PASTE_END):
                break
        return (received + read_until_quiet(terminal, _PAUSE_SECONDS)).decode(errors="surrogateescape"), ""


def rest_of_paste(terminal: int) -> str:
    """For a line editor that has the terminal in raw mode. answer.py gives the form of the result."""
    received = ""
    while received.rfind(PASTE_END) <= received.rfind(PASTE_START):
        if not select.select([terminal], [], [], _SECONDS_FOR_A_SLOW_LINK)[0]:
            break
        if not (more := read_until_quiet(terminal, _PAUSE_SECONDS)):
            break
        received += more.decode(errors="surrogateescape")
    if received.rfind(PASTE_END) <= received.rfind(PASTE_START):  # it was cut off
        received += PASTE_END
    pasted, _, typed = received.rpartition(PASTE_END)
    return typed + PASTE_END + _JOIN.sub(r"\1", pasted).replace("\r", "\n") + "."


def _read_key(terminal: int) -> bytes:
    """One byte, or one escape sequence. Nothing after a pause."""
    key = b""
    while not key or _UNFINISHED_KEY.fullmatch(key):
        if not (select.select([terminal], [], [], _PAUSE_SECONDS)[0] and (byte := os.read(terminal, 1))):
            break
        key += byte
    return key


def _is_unknown(key: str) -> bool:
    return bool(re.match(_KEY_THAT_IS_NOT_TEXT, key)) and key not in (
        *_EDIT_BY_KEY,
        "\r",
        PASTE_START,
        PASTE_END,
    )


def play_overflow(received: str, line: Line) -> tuple[Line, bool]:
    """The line once it has taken what was received, and whether a real Enter came last."""
    pasted, _, typed = (PASTE_END + received.replace("\r", "\n")).rpartition(PASTE_END)
    # A marker from inside the paste stays, for the analysis to see. Two pastes in a row are no trick.
    line = Line(line.before + _JOIN.sub(r"\1", pasted), line.after)
    for piece in re.split(_KEY_THAT_IS_NOT_TEXT, typed.removesuffix("\n")):
        if piece in _EDIT_BY_KEY:
            line = _EDIT_BY_KEY[piece](line)
        elif not re.match(_KEY_THAT_IS_NOT_TEXT, piece):
            line = Line(line.before + piece, line.after)
    return line, typed.endswith("\n")
