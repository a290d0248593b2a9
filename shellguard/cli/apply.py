"""`shellguard apply`: review the changes of a run on the project, and write them into it."""

import argparse
import os
import sys
import time

from shellguard.box.project import trials
from shellguard.box.project.apply import Proposal
from shellguard.errors import ShellGuardError
from shellguard.guard.settings import load_settings
from shellguard.guard.undo import journal
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.transaction import NotWritten
from shellguard.locations import current_folder, from_home
from shellguard.ui.card.changes import applied_in_words, review_changes
from shellguard.ui.listings.changes import print_diffs, print_summary
from shellguard.ui.run.live import say
from shellguard.ui.terminal.keyboard import Keyboard, on_terminal
from shellguard.ui.terminal.text import printable, shortened

NOT_APPLIED = 1
_NAMED_CHANGES = 20
_LONGEST_TEXT = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="which trial; this project's last if left out")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--yes", action="store_true", help="apply all that need not be picked by name")
    manner.add_argument("--diff", action="store_true", help="print the diff, and write nothing")
    manner.add_argument("--list", action="store_true", help="list the trials that are kept")
    parser.epilog = "Exits with 1, and writes nothing, if a file has changed since the trial."


def main(args: argparse.Namespace) -> int:
    for remark in journal.mend():
        say(remark)
    trials.prune()
    if args.list:
        _list()
        return 0
    trial = trials.load(args.id) if args.id is not None else trials.last_for(current_folder() or "/")
    if trial.problem and not trial.changes:
        raise NotWritten(f"the changes of trial {trial.id} cannot be applied: {trial.problem}")
    if not os.path.isdir(trial.top):
        raise NotWritten(f"nothing was written: the project, {from_home(trial.top)}, is no longer there")
    proposal = Proposal(trial)
    if args.yes or not proposal.items:
        return _apply_all(proposal)
    if on_terminal() and not args.diff:
        with Keyboard.borrowed(from_the_line_editor=False) as keyboard:
            return 0 if review_changes(proposal, keyboard) else NOT_APPLIED
    print_diffs(proposal, sys.stdout)
    print_summary(proposal, sys.stdout)
    if args.diff:
        return 0
    say("nothing was written, since there is no terminal to ask on. --yes applies it.")
    return NOT_APPLIED


def _apply_all(proposal: Proposal) -> int:
    print_summary(proposal, sys.stdout, _NAMED_CHANGES)
    picked = proposal.having("ordinary")
    if not (picked or proposal.trial.problem):
        hint = ". `shellguard apply` on a terminal lets you pick files" * bool(proposal.items)
        say(f"there was nothing to write{hint}")
        return 0
    try:
        record = proposal.apply(picked, load_settings().undo)
    except CannotKeep as cause:
        raise NotWritten(
            f"nothing was written, since no copy could be kept for undo: {cause}. "
            "On a terminal and without --yes, you can go on without one."
        ) from None
    say(applied_in_words(proposal, picked, record))
    return 0


def _list() -> None:
    if not (ids := trials.shelf().ids()):
        print("No trial is kept. `shellguard run --project COMMAND` makes one.")
    for each in ids:
        try:
            trial = trials.load(each)
        except ShellGuardError as error:
            print(f"{each}  {printable(str(error))}")
            continue
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(trial.time))
        text = shortened(printable(" ".join(trial.text.split())), _LONGEST_TEXT)
        print(f"{each}  {when}  {printable(from_home(trial.top))}  {text}")
