"""Every question goes through here, so each has the same guards against keys that were not meant for it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from shellguard.ui.card.layout import ERASE_DOWN, View, room_on
from shellguard.ui.card.question import (
    CONFIRMATION_WORD,
    Answer,
    Offer,
    Question,
    key_menu,
    menu,
    request_for_word,
)
from shellguard.ui.terminal.keyboard import Keyboard, is_dumb_terminal, terminal_columns
from shellguard.ui.terminal.paint import escape_for
from shellguard.ui.terminal.prose import Line, plain
from shellguard.ui.terminal.text import printable, shortened

_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_STOP_WRAPPING, _WRAP = "\x1b[?7l", "\x1b[?7h"
_SLOW_TO_LOAD = "shellguard.ui.card.keys"


def ask(view: View, question: Question, keyboard: Keyboard) -> Answer:
    if is_dumb_terminal():
        keyboard.discard_leftovers()
        answer = _ask_plainly(view, question, keyboard)
    else:
        answer = _ask_with_keys(view, question, keyboard)
    keyboard.note_request()  # the key that answered may still be down when the next question comes
    return answer


def _ask_with_keys(view: View, question: Question, keyboard: Keyboard) -> Answer:
    with _cursor_hidden():
        drawn_for = None
        if _SLOW_TO_LOAD in sys.modules:
            keyboard.discard_leftovers()
        else:
            keyboard.discard_waiting()
            drawn_for, shown_at = _draw_first_frame(view, question), time.monotonic()
            view.highlight()
            if _terminal_size() == drawn_for:  # or the rows of two layouts would mix
                _draw_first_frame(view, question)
            import_module(_SLOW_TO_LOAD)
            if keyboard.outlast_typing(shown_at):
                return Answer(question.way_out.choice)
        from shellguard.ui.card.keys import ask_on_terminal

        has_first_frame = drawn_for == _terminal_size()
        return ask_on_terminal(view, question, asked_at=keyboard.asked_at, has_first_frame=has_first_frame)


@contextmanager
def _cursor_hidden() -> Iterator[None]:
    """However it ends, what was drawn under the cursor meanwhile is erased."""
    try:
        _write(_HIDE_CURSOR + ERASE_DOWN)
        yield
    finally:
        with suppress(OSError):  # the terminal has hung up
            _write(f"\r{ERASE_DOWN}{_SHOW_CURSOR}")


def _draw_first_frame(view: View, question: Question) -> os.terminal_size:
    """By hand, since prompt_toolkit takes as long to load as all that comes before. It then draws the same
    cells over these, so nothing is erased in between, and adds the pointer as a sign that keys now count.

    Leaves the cursor at its top. Returns the size that it was drawn for.
    """
    size = _terminal_size()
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


def _terminal_size() -> os.terminal_size:
    return os.get_terminal_size(sys.stdout.fileno())


def leave_line(outcome: str) -> None:
    """The one line that the card leaves behind."""
    print(shortened(printable(outcome), terminal_columns() - 1))


def tell(words: object) -> None:
    """A line that stays above the card."""
    print("shellguard:", printable(str(words), keep="\n"), file=sys.stderr)


def _ask_plainly(view: View, question: Question, keyboard: Keyboard) -> Answer:
    """As a numbered question, for a terminal that cannot move its cursor. An empty answer chooses nothing,
    so neither does a double Enter.
    """
    columns = terminal_columns() - 1
    numbered = {str(number): offer for number, offer in enumerate(question.offers, 1)}
    offers = numbered | {offer.key: offer for offer in question.offers}
    leads = [f"   {number}  " for number in numbered]
    _print([*view.draw_whole(columns), [], *menu(question.offers, leads, None, columns)])
    while (typed := keyboard.read_line(f"Choose 1 to {len(numbered)}: ")) is not None:
        offer = offers.get(typed.strip().lower())
        if offer and (not offer.takes_word or _confirmed(offer, keyboard, columns)):
            return Answer(offer.choice, by_enter=True, subject=offer.subject)
    return Answer(question.way_out.choice)


def _confirmed(offer: Offer, keyboard: Keyboard, columns: int) -> bool:
    _print(request_for_word(offer, "Anything else goes back.", columns))
    return keyboard.read_line(" > ") == CONFIRMATION_WORD


def _print(lines: list[Line]) -> None:
    print(*plain(lines), sep="\n")
