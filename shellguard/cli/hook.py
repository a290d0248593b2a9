"""`shellguard hook`: the shell hooks' private way in. The text comes on standard input.

The answer is a word on the first line of standard output. An exit status would not do: a broken
installation can exit with any of them, and no answer must never read as a yes.

    check   pass | stop                   then the hint, if there is one
            insert | insert-and-enter     then more text for the line (only with --take-overflow)
    card    run | edit | reject

Shells that stay open across an upgrade keep their old hook, so add to this and change nothing.
"""

import argparse
import sys

from shellguard.analysis import check
from shellguard.ui.hint import hint
from shellguard.ui.keyboard import Keyboard, terminal_columns
from shellguard.ui.overflow import take_overflow
from shellguard.verdict import SHELLS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("check", "card"))
    parser.add_argument("shell", choices=SHELLS)
    parser.add_argument("--comments", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--take-overflow", action="store_true")


def main(args: argparse.Namespace) -> int:
    text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    answer = _card(text, args) if args.action == "card" else _check(text, args)
    sys.stdout.buffer.write(answer.encode(errors="surrogateescape"))
    return 0


def _check(text: str, args: argparse.Namespace) -> str:
    if args.take_overflow and (overflow := take_overflow()):
        return f"{'insert-and-enter' if overflow.entered else 'insert'}\n{overflow.text}"
    verdict = check(text, args.shell, comments=args.comments)
    # zsh shows the hint as a message of its line editor, which cannot be styled.
    line = hint(verdict, terminal_columns(), styled=args.shell != "zsh")
    return f"{'stop' if verdict.stop else 'pass'}\n{line}"


def _card(text: str, args: argparse.Namespace) -> str:
    with Keyboard.borrowed() as keyboard:
        verdict = check(text, args.shell, comments=args.comments)
        if not verdict.stop:  # the hooks also come here when `check` gave no answer
            return "run"
        from shellguard.ui.review import review  # prompt_toolkit and pygments are slow to import

        return review(text, args.shell, verdict, keyboard)
