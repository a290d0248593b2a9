"""`shellguard trust`: list and revoke what is remembered, and approve a repository's policy."""

import argparse
import json
import os
import sys
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.guard import trust
from shellguard.guard.team.last_approved import keeps_restrictions, lapse
from shellguard.guard.team.summary import Review, review
from shellguard.guard.trust import store
from shellguard.guard.trust.store import Entry
from shellguard.locations import REPOSITORY_POLICY, repository_files
from shellguard.ui.listings.trust import listing, policy_review, summary, to_json
from shellguard.ui.listings.verdict import with_tildes
from shellguard.ui.terminal.keyboard import confirm, on_terminal
from shellguard.ui.terminal.paint import columns_of, paint
from shellguard.ui.terminal.prose import hanging
from shellguard.ui.terminal.text import printable
from shellguard.wording import count

NOT_APPROVED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the list as JSON")
    parser.set_defaults(action=_list)
    actions = parser.add_subparsers(metavar="ACTION")

    revoke = actions.add_parser("revoke", help="be asked again, or stop using a policy")
    revoke.add_argument("ids", metavar="ID", nargs="*", help="as listed; its start is enough")
    revoke.add_argument("--all", action="store_true", help="every command, script and policy")
    revoke.set_defaults(action=_revoke)

    approve = actions.add_parser(
        "approve", help=f"read a repository's {REPOSITORY_POLICY}, and put it in force"
    )
    approve.add_argument(
        "path", metavar="PATH", nargs="?", type=Path, help="the file or its folder; the nearest if left out"
    )
    approve.add_argument("--yes", action="store_true", help="do not ask")
    approve.epilog = "Exits with 1 if the answer is no."
    approve.set_defaults(action=_approve)


def main(args: argparse.Namespace) -> int:
    status: int = args.action(args)
    return status


def _list(args: argparse.Namespace) -> int:
    entries = store.load()
    if args.json:
        print(json.dumps([to_json(entry) for entry in entries]))
        return 0
    if entries:
        paint([*listing(entries, columns_of(sys.stdout)), []], sys.stdout)
        _say("`shellguard trust revoke ID` forgets one.", "faint")
    else:
        _say("Nothing is remembered, and no repository's policy is approved.")
    for path in repository_files():
        if trust.approved_policy(path):  # and those above it do not count here
            break
        _say(f"{with_tildes(path)} does nothing until you approve it: `shellguard trust approve`")
    return 0


def _revoke(args: argparse.Namespace) -> int:
    if args.all == bool(args.ids):
        raise ShellGuardError("give either the ids that `shellguard trust` lists, or --all")
    entries = store.load()
    unwanted = entries if args.all else list(dict.fromkeys(_find(wanted, entries) for wanted in args.ids))
    if not unwanted:
        _say("There was nothing to revoke.")
        return 0
    store.revoke(unwanted)
    for entry in unwanted:
        _say(f"Revoked {entry.id}, the {entry.kind} {summary(entry)}")
    return 0


def _find(wanted: str, entries: list[Entry]) -> Entry:
    found = [entry for entry in entries if wanted and entry.key.startswith(wanted)]
    if len(found) != 1:
        problem = f"{len(found)} entries have an id that starts so" if found else "there is no such entry"
        raise ShellGuardError(
            f'"{wanted}": {problem}, and nothing was revoked. `shellguard trust` lists them.'
        )
    return found[0]


def _approve(args: argparse.Namespace) -> int:
    store.load()  # the user is not to read a policy whose approval cannot be kept
    policy = review(_policy_file(args.path))
    is_approved = trust.policy_approval(policy.path, policy.content) == "approved"
    paint([*policy_review(policy, columns_of(sys.stdout)), []], sys.stdout)
    if is_approved:
        _say("You have approved this content already.")
        return 0
    if not args.yes and not _is_agreed(policy):
        earlier = trust.approved_policy(policy.path)
        is_kept = earlier and keeps_restrictions(earlier)
        outcome = "the restrictions that you last approved stay" if is_kept else "the file does nothing"
        _say(f"Not approved: {outcome}.")
        return NOT_APPROVED
    entry = trust.approve_policy(policy.path, policy.content)
    if why_not := lapse(entry):
        _say(f"Approved what was shown, but it is not in force: {why_not}.")
        return NOT_APPROVED
    _say(f"Approved, until it changes. To take that back: `shellguard trust revoke {entry.id}`")
    return 0


def _policy_file(given: Path | None) -> str:
    if given and not os.path.lexists(given):
        raise ShellGuardError(f"there is no {given}")
    if given and not given.is_dir():
        if given.name != REPOSITORY_POLICY:
            raise ShellGuardError(
                f"{given} would never be read: a repository's policy is named {REPOSITORY_POLICY}"
            )
        return str(given)
    if (nearest := next(repository_files(given or "."), None)) is None:
        raise ShellGuardError(f"there is no {REPOSITORY_POLICY} in {given or 'this folder'}, or above it")
    return nearest


def _is_agreed(policy: Review) -> bool:
    if not on_terminal():
        raise ShellGuardError(
            "not approved: there is no terminal to ask on. Once you have read it, add --yes."
        )
    # A long file can push what it loosens off the screen.
    loosens = count(len(policy.loosens), "thing") if policy.loosens else "nothing"
    return confirm(f"It loosens {loosens}. Approve it?")


def _say(words: str, style: str = "") -> None:
    if sys.stdout.isatty():
        paint(hanging([], words, columns_of(sys.stdout), style), sys.stdout)
    else:
        paint([[(style, printable(words))]], sys.stdout)
