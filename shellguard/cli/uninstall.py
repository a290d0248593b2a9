"""`shellguard uninstall`: undo install.sh, and say what stays."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from shellguard.box.project import trials
from shellguard.errors import ShellGuardError
from shellguard.files import xdg_folder
from shellguard.guard.undo import records
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.hooks.resident import control
from shellguard.hooks.resident.folder import NotPrivate, candidates
from shellguard.setup.agents import manage as agents
from shellguard.setup.install.installation import Installation
from shellguard.setup.install.rc_file import RcFileError, mentions, remove_block
from shellguard.ui.terminal.text import printable, shown_path
from shellguard.wording import count, size

INCOMPLETE = 1
_STOP_TIMEOUT_SECONDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Your settings and any system packages stay."


def main(args: argparse.Namespace) -> int:
    installation = Installation.find()
    is_this_copy = Path(sys.prefix).resolve() == installation.environment.resolve()
    complete = all([_remove_blocks(installation), _remove_agents_hooks()])
    if installation.exists:
        _remove_program(installation)
    _end_residents(installation)  # only now, or a paste in an open shell could start another
    if not is_this_copy:
        print(
            f"Kept the copy in {shown_path(Path(sys.prefix))}, which install.sh did not make. Remove it as "
            "it came, such as with `pipx uninstall shellguard` or `uv tool uninstall shellguard`."
        )
    for what, folder in (
        ("your settings", xdg_folder("CONFIG")),
        ("its log of your commands, what it remembers, and saved scripts and reports", xdg_folder("STATE")),
        ("the system that it built for boxes", xdg_folder("CACHE")),
    ):
        if folder.exists():
            print(f"Kept {what} in {shown_path(folder)}")
    _tell_of_copies()
    return 0 if complete else INCOMPLETE


def _tell_of_copies() -> None:
    """They may be all that is left of a file, and they may hold secrets."""
    for noun, plural, shelf in (
        ("copy for undo", "copies for undo", records.shelf()),
        ("trial's changes", "trials' changes", trials.shelf()),
    ):
        if ids := shelf.ids():
            amount = f"{count(len(ids), noun, plural)} ({size(sum(map(shelf.size, ids)))})"
            print(
                f"Kept {amount} in {shown_path(shelf.folder)}, where nothing expires now; delete it yourself."
            )


def _remove_blocks(installation: Installation) -> bool:
    complete = True
    for path, added in installation.possible_blocks().items():
        try:
            if remove_block(path, added):
                print(f"Removed the block from {shown_path(path)}")
        except RcFileError as error:
            complete = False
            print(printable(str(error)))
            continue
        if mentions(path, rb"shellguard\W+init"):
            print(f"Kept your own `shellguard init` line in {shown_path(path)}; delete it yourself.")
    return complete


def _remove_agents_hooks() -> bool:
    complete = True
    for agent in AGENTS.values():
        try:
            for path in agents.remove(agent):
                print(f"Removed the hook from {shown_path(path)}; restart {agent.title}.")
        except ShellGuardError as error:
            complete = False
            print(printable(f"{error} Take the hook out yourself, or {agent.title} can run no command."))
    return complete


def _end_residents(installation: Installation) -> None:
    for path in dict.fromkeys((*candidates(), *candidates(str(installation.environment)))):
        with suppress(OSError, NotPrivate):  # there is none, or it is not ours
            was_running = control.is_running(path)
            if not control.stop(path, _STOP_TIMEOUT_SECONDS):
                print(
                    "The resident checker is suspended. It can answer nothing, and ends when it is continued."
                )
            elif was_running:
                print("Ended the resident checker.")


def _remove_program(installation: Installation) -> None:
    try:
        with installation.locked():
            installation.remove()
    except OSError as error:
        raise ShellGuardError(f"cannot remove {shown_path(installation.folder)}: {error}") from error
    print(f"Removed ShellGuard from {shown_path(installation.folder)}")
    if installation.folder.exists():
        print("Kept that folder: it still holds files that are not install.sh's, or could not be deleted.")
    print("Shells that are already open still hold the hook: start new ones.")
    print("Kept any system packages, such as bubblewrap and strace; other programs may use them.")
