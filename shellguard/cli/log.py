"""`shellguard log`: past cards, decisions and reports."""

import argparse
import json
import os
import sys

from shellguard.errors import ShellGuardError
from shellguard.guard.log import store
from shellguard.guard.log.store import Contents, Entry
from shellguard.guard.settings import load_settings, settings_path
from shellguard.ui.listings.log import entry_lines, entry_rows
from shellguard.ui.terminal.paint import columns_of, paint
from shellguard.ui.terminal.prose import hanging
from shellguard.ui.terminal.text import printable
from shellguard.wording import count

LAST = "last"
_DEFAULT_LIMIT = 20
_COLUMNS_OFF_A_TERMINAL = 10_000  # grep is to find a line whole


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("id", metavar="ID", nargs="?", help=f"show one entry in full; `{LAST}` is the newest")
    what.add_argument(
        "-n",
        "--limit",
        metavar="COUNT",
        type=_limit,
        help=f"list so many; default {_DEFAULT_LIMIT}, 0 for all",
    )
    what.add_argument("--clear", action="store_true", help="delete every entry")
    parser.add_argument("--json", action="store_true", help="print whole entries, as JSON")
    parser.epilog = (
        "Secrets are redacted, and nothing is sent anywhere. `log = false` in the settings turns it off."
    )


def main(args: argparse.Namespace) -> int:
    if args.clear:
        store.clear()
        print("The log is empty now.", file=sys.stderr if args.json else sys.stdout)
        return 0
    contents = store.read()
    if args.id is not None:
        _show(_find(args.id, contents.entries), as_json=args.json)
        return 0
    shown = contents.entries[-(_DEFAULT_LIMIT if args.limit is None else args.limit) :]
    if args.json:
        print(json.dumps(shown), flush=True)
    else:
        _list(shown, len(contents.entries))
    _warn(contents)
    return 0


def _limit(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is not a whole number, 0 or more")
    return int(word)


def _find(wanted: str, entries: list[Entry]) -> Entry:
    found = entries[-1:] if wanted == LAST else [each for each in entries if each["id"].startswith(wanted)]
    if len(found) != 1:
        problem = f"{len(found)} entries have an id that starts so" if found else "the log has no such entry"
        raise ShellGuardError(f'"{wanted}": {problem}. `shellguard log` lists them.')
    return found[0]


def _show(entry: Entry, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(entry))
        return
    paint(entry_lines(entry, _columns()), sys.stdout)


def _list(shown: list[Entry], total: int) -> None:
    if not shown:
        print("The log is empty. Cards and runs in a box are recorded; routine pastes are not.", flush=True)
        return
    paint((row for entry in shown for row in entry_rows(entry, _columns())), sys.stdout)
    if sys.stdout.isatty():
        hints = ["`shellguard log ID` shows one in full."]
        if any(entry["reports"] and entry["source"] == "card" for entry in shown):
            hints.insert(0, "* was tried in a box first.")
        if total > len(shown):
            hints.append(f"`-n 0` lists all {total:,}.")
        paint(hanging([], " ".join(hints), _columns(), "faint"), sys.stdout)


def _columns() -> int:
    return columns_of(sys.stdout) if sys.stdout.isatty() else _COLUMNS_OFF_A_TERMINAL


def _warn(contents: Contents) -> None:
    """A card never speaks of the log, so this is where a gap in it is explained."""
    warnings = [
        contents.damaged and f"skipped {count(contents.damaged, 'damaged line')}",
        contents.newer and f"skipped {count(contents.newer, 'entry', 'entries')} of a newer ShellGuard",
        _why_not_recording(),
    ]
    for warning in warnings:
        if warning:
            print(f"shellguard: {printable(warning)}", file=sys.stderr)


def _why_not_recording() -> str | None:
    try:
        if not load_settings().log:
            return f"nothing is being recorded: {settings_path()} has log = false"
    except ShellGuardError as error:
        return f"nothing is being recorded while the settings cannot be read: {error}"
    folder = store.log_folder()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        return f"nothing is being recorded: cannot write in {nearest}"
    return None
