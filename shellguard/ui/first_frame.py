"""The card's first frame, drawn by hand: prompt_toolkit takes as long to load as all that comes before.

It then draws the same cells over these, so nothing is erased in between. The pointer comes only
with that, as a sign that keys now count.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.ui.question import Question, key_menu
from shellguard.ui.styles import escape_for
from shellguard.ui.view import View, room_on

_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_STOP_WRAPPING, _WRAP = "\x1b[?7l", "\x1b[?7h"
# From the second column: tmux copies a screen that is erased from its corner into the scrollback.
ERASE_DOWN = "\x1b[K\x1b[C\x1b[J\b"


@contextmanager
def cursor_hidden() -> Iterator[None]:
    """However it ends, what was drawn under the cursor meanwhile is erased."""
    try:
        _write(_HIDE_CURSOR + ERASE_DOWN)
        yield
    finally:
        with suppress(OSError):  # the terminal has hung up
            _write(f"\r{ERASE_DOWN}{_SHOW_CURSOR}")


def draw_first_frame(view: View, question: Question) -> os.terminal_size:
    """Leaves the cursor at its top. Returns the size that it was drawn for."""
    size = os.get_terminal_size(sys.stdout.fileno())
    _write(frame(view, question, *size))
    return size


def frame(view: View, question: Question, columns: int, rows: int) -> str:
    columns, rows = room_on(columns, rows)
    lines = view.draw(key_menu(question.offers, None, columns), columns, rows)
    painted = [
        "".join(f"{escape_for(style)}{text}\x1b[0m" if style else text for style, text in line)
        for line in lines
    ]
    up = f"\x1b[{len(lines) - 1}A" if len(lines) > 1 else ""
    return _STOP_WRAPPING + "\r\n".join(painted) + f"\r{up}{_WRAP}"


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()
