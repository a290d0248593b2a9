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
from shellguard.ui.terminal.prose import hanging, plain

_WIDEST = 100


def columns() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) - 1


def is_styled() -> bool:
    return sys.stdout.isatty() and not is_dumb_terminal()


def say(words: str) -> None:
    print(*plain(hanging([], words, columns())), sep="\n")


def welcome() -> None:
    print(_strong("A tour of ShellGuard"))
    say(WELCOME)


def introduce(stop: Stop) -> None:
    title = f"{STOPS.index(stop) + 1} of {len(STOPS)}: {stop.title}"
    rule = ("─" if is_styled() else "-") * max(columns() - len(title) - 1, 0)
    print(f"\n{_strong(title, '1;36')} {rule}".rstrip())
    say(stop.story)


def paste(stop: Stop, verdict: Verdict) -> None:
    print(f"\n{_strong('$')} {stop.paste}")
    print(hint(verdict, columns() + 1, styled=is_styled()), end="\n\n")


def farewell() -> None:
    print()
    say(FAREWELL)
    print()
    width = max(map(len, NEXT))
    for command, purpose in NEXT.items():
        is_narrow = width + len(purpose) + 4 > columns()
        print(f"  {_strong(command.ljust(width))}" + ("\n      " if is_narrow else "  ") + purpose)


def _strong(text: str, style: str = "1") -> str:
    return f"\x1b[{'1' if os.environ.get('NO_COLOR') else style}m{text}\x1b[0m" if is_styled() else text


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
                welcome()
                if all(_visit(stop, keyboard) for stop in STOPS):
                    farewell()
                else:
                    say("`shellguard tour` starts it again.")
            finally:
                keyboard.discard_leftovers()  # or they would be typed into the real prompt
    finally:
        if is_styled():  # the keyboard is given back as a line editor needs it, and we are a command
            with suppress(OSError):
                print(end=_BRACKETED_PASTE_OFF, flush=True)


def read_out() -> None:
    welcome()
    print()
    say("There is no terminal here, so the cards are shown without their choices, and no box is run.")
    for stop in STOPS:
        verdict = check(stop.paste)
        introduce(stop)
        paste(stop, verdict)
        if verdict.stop:
            card = CardView(stop.paste, "bash", verdict, {}).draw_whole(columns())
            print("Enter opens the card:", "", *plain(card), sep="\n")
        else:
            print("Enter runs it.")
    farewell()


def _visit(stop: Stop, keyboard: Keyboard) -> bool:
    """False if the user leaves."""
    introduce(stop)
    verdict, runner = check(stop.paste), _runner_for(stop, keyboard)
    paste(stop, verdict)
    if not _enter_is_pressed(keyboard):
        return False
    decision = Decision("run")
    if verdict.stop:
        coach = stop.without_box if stop.without_box and isinstance(runner, RunnerError) else stop.coach
        rehearsal = Rehearsal(runner, stops.fetch, coach)
        decision = review(stop.paste, "bash", verdict, {}, keyboard, settled="", rehearsal=rehearsal)
    if decision.choice == "fix":
        print(f"$ {decision.line}")
    say(stop.outcomes[decision.choice])
    return True


def _runner_for(stop: Stop, keyboard: Keyboard) -> Runner | RunnerError:
    if stop.without_box is None:
        return stops.NO_BOX_HERE
    with keyboard.interruptible():
        runner = stops.box()
    if isinstance(runner, RunnerError):
        print()
        say(f"The box is skipped: {str(runner).rstrip('.')}. `shellguard doctor` says how to get one.")
        return RunnerError("no box can be made here")
    return runner


def _enter_is_pressed(keyboard: Keyboard) -> bool:
    """Any other key is dropped, and so is a paste."""
    keyboard.discard_leftovers()
    print(end=_PROMPT[: columns()], flush=True)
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
        print(end=_ERASE_ROW if is_styled() else "\n", flush=True)
