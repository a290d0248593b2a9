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
    with cursor_hidden():
        drawn_for = None
        if _SLOW_TO_LOAD in sys.modules:
            keyboard.discard_leftovers()
        else:
            keyboard.discard_waiting()
            drawn_for, shown_at = draw_first_frame(view, question), time.monotonic()
            view.highlight()
            if _terminal_size() == drawn_for:  # or the rows of two layouts would mix
                draw_first_frame(view, question)
            import_module(_SLOW_TO_LOAD)
            if keyboard.outlast_typing(shown_at):
                return Answer(question.way_out.choice)
        from shellguard.ui.card import ask_on_terminal

        has_first_frame = drawn_for == _terminal_size()
        return ask_on_terminal(view, question, asked_at=keyboard.asked_at, has_first_frame=has_first_frame)


def _terminal_size() -> os.terminal_size:
    return os.get_terminal_size(sys.stdout.fileno())


def leave_line(outcome: str) -> None:
    """The one line that the card leaves behind."""
    print(shortened(printable(outcome), terminal_columns() - 1))


def tell(words: object) -> None:
    """A line that stays above the card."""
    print("shellguard:", printable(str(words), keep="\n"), file=sys.stderr)
