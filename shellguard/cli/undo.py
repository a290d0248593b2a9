"""`shellguard undo`: take back an apply, or bring back what a run here removed or replaced."""

import argparse
import sys
import termios
from collections.abc import Iterable

from shellguard.box.project import trials
from shellguard.errors import ShellGuardError
from shellguard.guard.settings import UndoSettings, load_settings
from shellguard.guard.undo import journal, records
from shellguard.guard.undo.records import CannotKeep, Record
from shellguard.guard.undo.restore import Plan, Undo, load
from shellguard.guard.undo.transaction import NotWritten
from shellguard.ui.listings.undo import heading, plan_lines, record_rows, remaining_lines, summary
from shellguard.ui.terminal.keyboard import confirm
from shellguard.ui.terminal.paint import columns_of, paint
from shellguard.ui.terminal.prose import Line, print_row
from shellguard.ui.terminal.text import printable
from shellguard.wording import count

NOT_UNDONE = 1
_MOST_ROUNDS = 20  # each opens one more level of closed folders
_COLUMNS_OFF_A_TERMINAL = 10_000  # grep is to find a line whole
# Settings that cannot be read must neither keep anyone from their files, nor cost them a copy.
_UNBOUNDED = UndoSettings(days=sys.maxsize, size_mib=sys.maxsize)


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("id", metavar="ID", nargs="?", help="which copy; the newest if left out")
    what.add_argument("--list", action="store_true", help="list the copies that are kept")
    what.add_argument("--clear", action="store_true", help="delete every copy, and every trial's changes")
    parser.add_argument("--yes", action="store_true", help="ask nothing, and leave newer work as it is")
    parser.epilog = "An undo can itself be undone. Exits with 1 if something was not undone."


def main(args: argparse.Namespace) -> int:
    for remark in journal.mend():
        _warn(remark)
    if args.clear:
        return _clear()
    settings = _settings()
    records.prune(settings)
    trials.prune()
    if args.list:
        _list(settings)
        return 0
    record = _find(args.id, settings)
    for _ in range(_MOST_ROUNDS):
        with Undo.of(record) as undo:
            if (status := _undo(undo, settings, asks=not args.yes)) is not None:
                return status
    return NOT_UNDONE


def _undo(undo: Undo, settings: UndoSettings, *, asks: bool) -> int | None:
    """None if more has come within reach."""
    record = undo.record
    plan, whole = undo.plan(overwrites_newer=False), undo.plan(overwrites_newer=True)
    newer = whole.without(plan)
    _describe(record, plan, newer, whole)
    if whole.is_empty:
        _say_nothing_to_do(record, whole)
        return NOT_UNDONE if whole.obstacles else 0
    if asks:
        if not sys.stdin.isatty():
            raise NotWritten("nothing was undone, since there is no terminal to ask on. --yes does it.")
        if (chosen := _choice(plan, whole, has_newer=not newer.is_empty)) is None:
            print("Nothing was undone.")
            return NOT_UNDONE
        plan = chosen
    if not plan.is_empty:
        own = _carry_out(undo, plan, settings, asks=asks)
        again = f" `shellguard undo {own.id}` takes that back." if own else ""
        print_row("", f"Put back {summary(plan)}.{again}")
    if plan.opens_a_folder:
        print()
        return None
    is_newer_left = plan is not whole and not newer.is_empty
    if is_newer_left:
        how = f"`shellguard undo {record.id}` on a terminal can overwrite it."
        print_row("", f"Left the newer work above as it is: {summary(newer)}. {how}")
    return NOT_UNDONE if plan.obstacles or (is_newer_left and not asks) else 0


def _describe(record: Record, plan: Plan, newer: Plan, whole: Plan) -> None:
    columns, folder = _columns(), record.folder
    _show(heading(record, columns))
    if lines := [*plan_lines(plan, folder, columns), *remaining_lines(whole, folder, columns)]:
        _show([[], [("", "Undoing it would:")], *lines])
    if not newer.is_empty:
        is_sure = record.deed != "run" or record.ended_ns is not None
        cause = (
            "has changed since" if is_sure else "may have changed since: the shell did not mark the run's end"
        )
        print()
        print_row("", f"This is newer work, which {cause}. Overwriting it would:")
        _show(plan_lines(newer, folder, columns))
    print(flush=True)


def _say_nothing_to_do(record: Record, whole: Plan) -> None:
    if whole.obstacles:
        print("Nothing was undone.")
        return
    cause = "The paste changed none of it, or it has been undone." if record.deed == "run" else ""
    older = "`shellguard undo --list` shows the other copies, and `shellguard undo ID` takes one."
    sentences = ("Nothing to undo: all is as it was kept.", cause, older * (len(records.shelf().ids()) > 1))
    print_row("", " ".join(filter(None, sentences)))


def _choice(plan: Plan, whole: Plan, *, has_newer: bool) -> Plan | None:
    if not has_newer:
        return plan if confirm("Undo it?") else None
    choices = {"o": whole, "overwrite": whole}
    if not plan.is_empty:
        print("  y  leave the newer work, and undo the rest")
        choices |= {"y": plan, "yes": plan}
    print("  o  overwrite the newer work; a copy of it is kept")
    print("  n  cancel")
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer
    print(f"Undo it? [{'y/' * (not plan.is_empty)}o/N] ", end="", flush=True)
    answer = sys.stdin.buffer.readline()
    if not answer.endswith(b"\n"):
        print()
    return choices.get(answer.decode(errors="replace").strip().lower())


def _carry_out(undo: Undo, plan: Plan, settings: UndoSettings, *, asks: bool) -> Record | None:
    try:
        return undo.carry_out(plan, settings)
    except CannotKeep as cause:
        problem = f"no copy can be kept of what this would overwrite: {cause}."
    if not asks:
        raise NotWritten(
            f"nothing was undone, since {problem} On a terminal and without --yes, you can go on."
        )
    _warn(problem)
    if not confirm("Go on, with no way to take this undo back?"):
        raise NotWritten("nothing was undone")
    return undo.carry_out(plan, None)


def _find(wanted: str | None, settings: UndoSettings) -> Record:
    if wanted is not None:
        return load(wanted)
    if not (ids := records.shelf().ids()):
        raise NotWritten(f"there is nothing to undo. {_when_kept(settings)}")
    try:
        return load(_newest_that_ran(ids))
    except ShellGuardError as error:
        raise ShellGuardError(f"{error}. `shellguard undo --list` shows the others.") from None


def _newest_that_ran(ids: list[str]) -> str:
    """An agent's command may have been refused. If files are missing, it ran and the agent did not say so."""
    for position, each in enumerate(ids):
        if records.is_only_proposed(each):
            with Undo.of(load(each)) as undo:
                if undo.plan(overwrites_newer=False).is_empty:
                    continue
        if position:
            _warn(f"passed over {count(position, 'copy', 'copies')} for what an agent only proposed")
        return each
    return ids[0]


def _list(settings: UndoSettings) -> None:
    if not (ids := records.shelf().ids()):
        print_row("", f"No copy is kept. {_when_kept(settings)}")
    for each in ids:
        try:
            _show(record_rows(load(each), None if settings is _UNBOUNDED else settings.days, _columns()))
        except ShellGuardError:
            print(f"{each}  this copy is damaged", flush=True)


def _when_kept(settings: UndoSettings) -> str:
    if not settings.enabled:
        return "Copies are turned off in the settings."
    return "One is made by an apply, and before the card's `r` runs a paste that would lose files."


def _clear() -> int:
    with journal.exclusive():  # an apply or an undo may be reading them
        copies, kept_trials = records.shelf().clear(), trials.shelf().clear()
    print(f"Deleted {count(copies, 'copy', 'copies')} and {count(kept_trials, 'trial')}.")
    if stuck := [each.folder for each in (records.shelf(), trials.shelf()) if each.ids()]:
        raise NotWritten(f"some could not be deleted from {stuck[0]}")
    return 0


def _settings() -> UndoSettings:
    try:
        return load_settings().undo
    except ShellGuardError as error:
        _warn(f"no copy expires while the settings cannot be read: {error}")
        return _UNBOUNDED


def _columns() -> int:
    return columns_of(sys.stdout) if sys.stdout.isatty() else _COLUMNS_OFF_A_TERMINAL


def _show(lines: Iterable[Line]) -> None:
    paint(lines, sys.stdout)


def _warn(words: str) -> None:
    print(f"shellguard: {printable(words)}", file=sys.stderr, flush=True)
