"""`shellguard hook card`, once the text is known to need one. hook.py lists the answers."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager

from shellguard.analysis.verdict import Verdict
from shellguard.ui.terminal.keyboard import Keyboard, Signalled


def answer(
    args: argparse.Namespace,
    text: str,
    verdict: Verdict,
    killed_if_hanging: Callable[[], AbstractContextManager[None]],
) -> str:
    with killed_if_hanging():
        from shellguard.guard.machine import localise

        verdict, facts = localise(text, verdict, args.shell, comments=args.comments)
    settled = text.encode(errors="surrogateescape")[: args.settled].decode(errors="surrogateescape")
    try:
        with Keyboard.borrowed() as keyboard:
            from shellguard.ui.card.review import review

            choice, line = review(
                text,
                args.shell,
                verdict,
                facts,
                keyboard,
                settled=settled,
                comments=args.comments,
                may_skip=args.can_replace and not args.always,
            )
    except Signalled:
        return "edit"  # keeps the line, and keeps it guarded
    if line is None:
        return choice
    return f"{'run-instead' if choice == 'run' and args.can_replace else 'fix'}\n{line}\nend"
