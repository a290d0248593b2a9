"""`shellguard rules`"""

import argparse
import sys
from difflib import get_close_matches

from shellguard.analysis.rules import RULES
from shellguard.errors import ShellGuardError
from shellguard.guard.team.in_force import Policies, load_policies
from shellguard.ui.listings.rules import describe_rule, describe_team_rule, list_rules
from shellguard.ui.terminal.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="the rule to show; all are listed if left out")


def main(args: argparse.Namespace) -> int:
    policies = load_policies()
    text = list_rules(policies) if args.id is None else _describe(args.id, policies)
    sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, errors="backslashreplace"))
    sys.stdout.flush()
    for file in policies.not_in_force:
        print(printable(file.notice), file=sys.stderr)
    return 0


def _describe(id: str, policies: Policies) -> str:
    if id in RULES:
        return describe_rule(RULES[id], policies)
    added = [(rule, policy.path) for policy in policies.files for rule in policy.rules]
    if descriptions := [describe_team_rule(rule, path) for rule, path in added if rule.id == id]:
        return "\n\n".join(descriptions)
    close = get_close_matches(id, [*RULES, *(rule.id for rule, _ in added)], n=1)
    suggestion = f"did you mean {close[0]}?" if close else "`shellguard rules` lists them"
    raise ShellGuardError(f"there is no rule {id!r}; {suggestion}")
