"""Every question goes through here, so each has the same guards against keys that were not meant for it."""

import os
import sys
import time
from importlib import import_module

from shellguard.ui.first_frame import cursor_hidden, draw_first_frame
from shellguard.ui.hint import shortened
from shellguard.ui.keyboard import Keyboard, is_dumb_terminal, terminal_columns
from shellguard.ui.plain_card import ask_plainly
from shellguard.ui.printable import printable
from shellguard.ui.question import Answer, Question
from shellguard.ui.view import View

_SLOW_TO_LOAD = "shellguard.ui.card"


def ask(view: View, question: Question, keyboard: Keyboard) -> Answer:
    if is_dumb_terminal():
        keyboard.discard_leftovers()
        answer = ask_plainly(view, question, keyboard)
    else:
        answer = _ask_with_keys(view, question, keyboard)
    keyboard.note_request()  # the key that answered may still be down when the next question comes
    return answer


def _ask_with_keys(view: View, question: Question, keyboard: Keyboard) -> Answer:
    is_first = _SLOW_TO_LOAD not in sys.modules
    keyboard.discard_leftovers(at_once=is_first)
    with cursor_hidden():
        has_first_frame, early_keys = (
            _show_while_loading(view, question, keyboard) if is_first else (False, "")
        )
        from shellguard.ui.card import ask_on_terminal

        return ask_on_terminal(
            view, question, asked_at=keyboard.asked_at, has_first_frame=has_first_frame, early_keys=early_keys
        )


def _show_while_loading(view: View, question: Question, keyboard: Keyboard) -> tuple[bool, str]:
    """Whether the frame still fits the terminal, and the keys that were pressed on it."""
    size = draw_first_frame(view, question)
    shown_at = time.monotonic()
    view.highlight()
    draw_first_frame(view, question)
    import_module(_SLOW_TO_LOAD)
    keys = keyboard.early_keys(shown_at)
    return size == os.get_terminal_size(sys.stdout.fileno()), keys


def leave_line(outcome: str) -> None:
    """The one line that the card leaves behind."""
    print(shortened(printable(outcome), terminal_columns() - 1))


def tell(words: object) -> None:
    """A line that stays above the card."""
    print("shellguard:", printable(str(words), keep="\n"), file=sys.stderr)
