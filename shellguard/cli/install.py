"""The installer that install.sh starts."""

import argparse
from textwrap import indent
from typing import NoReturn

from shellguard import __version__
from shellguard.errors import ShellGuardError
from shellguard.setup.install import environment
from shellguard.setup.install.installation import Installation, command_link
from shellguard.setup.install.rc_file import RcFileError, block_for
from shellguard.setup.install.shells import UsedShell, shells_by_rc_file, shells_in_use
from shellguard.ui.terminal.keyboard import on_terminal
from shellguard.ui.terminal.text import printable, shown_path

INCOMPLETE = 1
PASTE_TO_TRY = "echo ZWNobyBoZWxsbwo= | base64 -d | sh"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.prog = "./install.sh"
    parser.description = "Install or upgrade ShellGuard for this user, and guard each shell in use."
    parser.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        choices=environment.available_extras(),
        help="also install this extra; upgrades keep it",
    )


def main(args: argparse.Namespace) -> int:
    environment.check_machine()
    installation = Installation.find()
    installation.extras.update(args.extras)
    try:
        with installation.locked():
            _install_program(installation)
            shells = _supported_shells()
            for shell in shells:
                installation.save_hook(shell.name)
            complete = _add_blocks(installation, shells)
    except OSError as error:
        raise ShellGuardError(f"cannot install into {shown_path(installation.folder)}: {error}") from error
    environment.offer_box_programs()
    if not shells:
        print("\nNo shell is guarded. Name the one that you use, as in: SHELL=zsh ./install.sh")
    if not shells or not complete:
        return INCOMPLETE
    print("\nNew shells are guarded; open ones stay as they were. `shellguard uninstall` undoes all this.")
    print("New to it? `shellguard tour` takes two minutes and runs nothing here.")
    if on_terminal():
        _become_guarded_shell(shells[0])
    return 0


def _install_program(installation: Installation) -> None:
    extras = "".join(f" with {extra}" for extra in sorted(installation.extras))
    print(f"Installing ShellGuard {__version__}{extras} in {shown_path(installation.folder)} ...", flush=True)
    with installation.new_environment() as folder:
        environment.build(folder, installation.extras)
    if not installation.link_command():
        link, command = shown_path(command_link()), shown_path(installation.command)
        print(f"{link} is taken, so the command is only at {command}")
    installation.save()


def _supported_shells() -> list[UsedShell]:
    supported = []
    for shell in shells_in_use():
        if reason := shell.why_unsupported():
            print(f"{shell.name} is not guarded: {printable(reason)}.")
        else:
            supported.append(shell)
    return supported


def _add_blocks(installation: Installation, shells: list[UsedShell]) -> bool:
    complete = True
    for path, readers in shells_by_rc_file([shell.name for shell in shells]).items():
        block = block_for(readers, installation.command.parent)
        try:
            installation.add_block(path, block)
        except (RcFileError, OSError) as error:
            complete = False
            print(f"\n{printable(str(error))}\nMend that and run this again, or put this in it yourself:\n")
            print(indent(printable(block, keep="\n"), "    "))
        else:
            print(f"Guarding {' and '.join(readers)} from a block in {shown_path(path)}")
        installation.save()
    return complete


def _become_guarded_shell(shell: UsedShell) -> NoReturn:
    print(f"\nHere is a guarded {shell.name}; `exit` leaves it. Paste this line and press Enter.")
    print(
        f"It hides its code as an attack would, but that code is only `echo hello`.\n\n    {PASTE_TO_TRY}\n"
    )
    shell.replace_this_process()
