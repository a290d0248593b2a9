"""The tour's own words, around the hint and the card."""

import os
import shutil
import sys

from shellguard.tour.stops import FAREWELL, NEXT, STOPS, WELCOME, Stop
from shellguard.ui.hint import hint
from shellguard.ui.keyboard import is_dumb_terminal
from shellguard.ui.prose import hanging, plain
from shellguard.verdict import Verdict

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
