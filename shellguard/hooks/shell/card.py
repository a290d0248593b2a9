"""`shellguard hook card`, once the text is known to need one. answer.py lists the answers."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Verdict
from shellguard.guard.assess import Guard
from shellguard.ui.terminal.keyboard import Keyboard, Signalled


def answer(
    args: argparse.Namespace,
    text: str,
    verdict: Verdict,
    killed_if_hanging: Callable[[], AbstractContextManager[None]],
) -> str:
    with killed_if_hanging():
        from shellguard.guard.machine import localise

        guard = Guard.load(Place.here())
        verdict, facts = localise(verdict, guard.policies, guard.place)
    settled = text.encode(errors="surrogateescape")[: args.settled].decode(errors="surrogateescape")
    try:
        with Keyboard.borrowed() as keyboard:
            from shellguard.ui.card.review import review

            choice, line = review(guard, verdict, facts, keyboard, settled=settled, may_skip=not args.always)
    except Signalled:
        return "edit"  # keeps the line, and keeps it guarded
    if line is None:
        return choice
    return f"{'run-instead' if choice == 'run' else 'fix'}\n{line}\nend"
