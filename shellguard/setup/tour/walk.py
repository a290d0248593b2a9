"""From stop to stop: with keys in a terminal, and as a page to read without one.

The verdicts are the analysis's alone, so that no setting or policy changes the tour. What the card decides
is only ever talked about.
"""

import os
import shutil
import sys
from contextlib import suppress

from shellguard.analysis.analyser import check
from shellguard.analysis.verdict import Verdict
from shellguard.box.runner import Runner, RunnerError
from shellguard.setup.tour import stops
from shellguard.setup.tour.stops import FAREWELL, NEXT, STOPS, WELCOME, Stop
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.review import Decision, Rehearsal, review
from shellguard.ui.hint import hint
from shellguard.ui.terminal.keyboard import TERMINAL, Keyboard, is_dumb_terminal
from shellguard.ui.terminal.paint import styled
from shellguard.ui.terminal.prose import plain
from shellguard.ui.terminal.text import printable, wrapped

_WIDEST = 100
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
        with Keyboard.borrowed() as keyboard, stops.scratch_state():
            try:
                _welcome()
                if all(_visit(stop, keyboard) for stop in STOPS):
                    _farewell()
                else:
                    _say("`shellguard tour` starts it again.")
            finally:
                keyboard.discard_leftovers()  # or they would be typed into the real prompt
    finally:
        if _is_styled():  # the keyboard is given back as a line editor needs it, and we are a command
            with suppress(OSError):
                print(end=_BRACKETED_PASTE_OFF, flush=True)


def read_out() -> None:
    _welcome()
    print()
    _say("There is no terminal here, so the cards are shown without their choices, and no box is run.")
    for stop in STOPS:
        verdict = check(stop.paste)
        _introduce(stop)
        _paste(stop, verdict)
        if verdict.stop:
            card = CardView(stop.paste, "bash", verdict, {}).draw_whole(_columns())
            print("Enter opens the card:", "", *plain(card), sep="\n")
        else:
            print("Enter runs it.")
    _farewell()


def _visit(stop: Stop, keyboard: Keyboard) -> bool:
    """False if the user leaves."""
    _introduce(stop)
    verdict, runner = check(stop.paste), _runner_for(stop, keyboard)
    _paste(stop, verdict)
    if not _enter_is_pressed(keyboard):
        return False
    decision = Decision("run")
    if verdict.stop:
        coach = stop.without_box if stop.without_box and isinstance(runner, RunnerError) else stop.coach
        rehearsal = Rehearsal(runner, stops.fetch, coach)
        decision = review(stop.paste, "bash", verdict, {}, keyboard, settled="", rehearsal=rehearsal)
    if decision.choice == "fix":
        print(f"$ {decision.line}")
    _say(stop.outcomes[decision.choice])
    return True


def _runner_for(stop: Stop, keyboard: Keyboard) -> Runner | RunnerError:
    if stop.without_box is None:
        return stops.NO_BOX_HERE
    with keyboard.interruptible():
        runner = stops.box()
    if isinstance(runner, RunnerError):
        print()
        _say(f"The box is skipped: {str(runner).rstrip('.')}. `shellguard doctor` says how to get one.")
        return RunnerError("no box can be made here")
    return runner


def _enter_is_pressed(keyboard: Keyboard) -> bool:
    """Any other key is dropped, and so is a paste."""
    keyboard.discard_leftovers()
    print(end=_PROMPT[: _columns()], flush=True)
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
        print(end=_ERASE_ROW if _is_styled() else "\n", flush=True)


def _columns() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) - 1


def _is_styled() -> bool:
    return sys.stdout.isatty() and not is_dumb_terminal()


def _say(words: str) -> None:
    print(*wrapped(printable(words), _columns()), sep="\n")


def _welcome() -> None:
    print(_styled("A tour of ShellGuard"))
    _say(WELCOME)


def _introduce(stop: Stop) -> None:
    title = f"{STOPS.index(stop) + 1} of {len(STOPS)}: {stop.title}"
    rule = ("─" if _is_styled() else "-") * max(_columns() - len(title) - 1, 0)
    print(f"\n{_styled(title, 'heading')} {rule}".rstrip())
    _say(stop.story)


def _paste(stop: Stop, verdict: Verdict) -> None:
    print(f"\n{_styled('$')} {stop.paste}")
    print(hint(verdict, _columns() + 1, styled=_is_styled()), end="\n\n")


def _farewell() -> None:
    print()
    _say(FAREWELL)
    print()
    width = max(map(len, NEXT))
    for command, purpose in NEXT.items():
        is_narrow = width + len(purpose) + 4 > _columns()
        print(f"  {_styled(command.ljust(width))}" + ("\n      " if is_narrow else "  ") + purpose)


def _styled(text: str, style: str = "strong") -> str:
    return styled(text, style) if _is_styled() else text
