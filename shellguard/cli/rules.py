"""`shellguard rules`"""

import argparse
import sys
from difflib import get_close_matches

from shellguard.errors import ShellGuardError
from shellguard.rules import RULES
from shellguard.ui.rules_text import describe_rule, list_rules


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the rule to show; all are listed if left out")


def main(args: argparse.Namespace) -> int:
    if args.id is not None and args.id not in RULES:
        close = get_close_matches(args.id, RULES, n=1)
        suggestion = f"did you mean {close[0]}?" if close else "`shellguard rules` lists them"
        raise ShellGuardError(f"there is no rule {args.id!r}; {suggestion}")
    text = list_rules() if args.id is None else describe_rule(RULES[args.id])
    sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, errors="backslashreplace"))
    return 0
