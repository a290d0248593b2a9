"""From stop to stop: with keys in a terminal, and as a page to read without one.

The verdicts are the analysis's alone, so that no setting or policy changes the tour. What the card decides
is only ever talked about.
"""

import os
import sys
from contextlib import suppress

from shellguard.analysis import check
from shellguard.runners import Runner, RunnerError
from shellguard.tour import narrator, props
from shellguard.tour.stops import STOPS, Stop
from shellguard.ui.card_view import CardView
from shellguard.ui.keyboard import TERMINAL, Keyboard
from shellguard.ui.prose import plain
from shellguard.ui.rehearsal import Rehearsal
from shellguard.ui.review import Decision, review

_PROMPT = "Press Enter, as you would at your prompt. (q leaves)"
_ERASE_ROW, _BRACKETED_PASTE_OFF = "\r\x1b[K", "\x1b[?2004l"
_CTRL_C, _LEAVING = b"\x03", (b"q", b"\x04", b"\x1b")


def has_terminal() -> bool:
    with suppress(OSError), open(TERMINAL, "rb"):
        return os.isatty(0) and os.isatty(1)
    return False


def walk() -> None:
    """Raises KeyboardInterrupt for Ctrl-C, except on a card, where that key rejects as it always does."""
    try:
        with Keyboard.borrowed() as keyboard, props.scratch_state():
            try:
                narrator.welcome()
                if all(_visit(stop, keyboard) for stop in STOPS):
                    narrator.farewell()
                else:
                    narrator.say("`shellguard tour` starts it again.")
            finally:
                keyboard.discard_leftovers()  # or they would be typed into the real prompt
    finally:
        if narrator.is_styled():  # the keyboard is given back as a line editor needs it, and we are a command
            with suppress(OSError):
                print(end=_BRACKETED_PASTE_OFF, flush=True)


def read_out() -> None:
    narrator.welcome()
    print()
    narrator.say(
        "There is no terminal here, so the cards are shown without their choices, and no box is run."
    )
    for stop in STOPS:
        verdict = check(stop.paste)
        narrator.introduce(stop)
        narrator.paste(stop, verdict)
        if verdict.stop:
            card = CardView(stop.paste, "bash", verdict, {}).draw_whole(narrator.columns())
            print("Enter opens the card:", "", *plain(card), sep="\n")
        else:
            print("Enter runs it.")
    narrator.farewell()


def _visit(stop: Stop, keyboard: Keyboard) -> bool:
    """False if the user leaves."""
    narrator.introduce(stop)
    verdict, runner = check(stop.paste), _runner_for(stop, keyboard)
    narrator.paste(stop, verdict)
    if not _enter_is_pressed(keyboard):
        return False
    decision = Decision("run")
    if verdict.stop:
        coach = stop.without_box if stop.without_box and isinstance(runner, RunnerError) else stop.coach
        rehearsal = Rehearsal(runner, props.fetch, coach)
        decision = review(stop.paste, "bash", verdict, {}, keyboard, settled="", rehearsal=rehearsal)
    if decision.choice == "fix":
        print(f"$ {decision.line}")
    narrator.say(stop.outcomes[decision.choice])
    return True


def _runner_for(stop: Stop, keyboard: Keyboard) -> Runner | RunnerError:
    if stop.without_box is None:
        return props.NO_BOX_HERE
    with keyboard.interruptible():
        runner = props.box()
    if isinstance(runner, RunnerError):
        print()
        narrator.say(
            f"The box is skipped: {str(runner).rstrip('.')}. `shellguard doctor` says how to get one."
        )
        return RunnerError("no box can be made here")
    return runner


def _enter_is_pressed(keyboard: Keyboard) -> bool:
    """Any other key is dropped, and so is a paste."""
    keyboard.discard_leftovers()
    print(end=_PROMPT[: narrator.columns()], flush=True)
    try:
        while keys := os.read(sys.stdin.fileno(), 4096):
            if _CTRL_C in keys:
                raise KeyboardInterrupt
            if keys.strip().lower() in _LEAVING:
                break
            if not keys.strip(b"\r\n"):
                keyboard.note_request()
                return True
        return False
    finally:
        print(end=_ERASE_ROW if narrator.is_styled() else "\n", flush=True)
