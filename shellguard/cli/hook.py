"""`shellguard hook`: the shell hooks' private way in. hooks/shell/answer.py lists the answers."""

import argparse
import sys

from shellguard.analysis.text import SHELLS
from shellguard.hooks.shell import answer
from shellguard.hooks.shell.relay import in_a_child

_ACTIONS = {"check": answer.check, "card": answer.card, "read": answer.read, "words": answer.words}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=_ACTIONS)
    parser.add_argument("shell", choices=SHELLS)
    parser.add_argument("--comments", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--names", action="store_true", help="definitions come before the text")
    parser.add_argument("--typed", action="store_true", help="no part of the text was pasted")
    parser.add_argument("--no-hint", action="store_true", help="the hook will not show the hint, as at Enter")
    parser.add_argument("--resident", metavar="FOLDER", help="start a resident checker there afterwards")
    parser.add_argument("--take-overflow", action="store_true")
    parser.add_argument("--cursor", type=int, default=0, help="where the overflow goes, in characters")
    parser.add_argument("--hand-back-key", action="store_true", help="the hook knows become-and-key")
    parser.add_argument("--always", action="store_true", help="open the card even if nothing stops the text")
    parser.add_argument("--end-mark", action="store_true", help="the hook can mark the end of a run")
    parser.add_argument("--can-replace", action="store_true", help="ignored; open shells still pass it")
    parser.add_argument("--settled", type=int, default=0, help="bytes at the start that a fix cannot change")


def main(args: argparse.Namespace) -> int:
    is_the_program = sys.modules["__main__"].__package__ == "shellguard"  # and not part of another's process
    if not (is_the_program and args.action in ("check", "card")):
        return _answer(args)
    with in_a_child():
        return _answer(args)


def _answer(args: argparse.Namespace) -> int:
    sys.stdout.buffer.write(_ACTIONS[args.action](args).encode(errors="surrogateescape"))
    if args.resident:
        sys.stdout.flush()
        from shellguard.hooks.resident.control import follow_settings

        follow_settings(args.resident)
    return 0
