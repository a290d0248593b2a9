"""The installer that install.sh starts."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path
from textwrap import indent
from typing import NoReturn

from shellguard import __version__
from shellguard.errors import ShellGuardError
from shellguard.setup.install import environment
from shellguard.setup.install import environment as system_packages
from shellguard.setup.install.installation import Installation, command_link
from shellguard.setup.install.paths import shown
from shellguard.setup.install.rc_file import LeftAlone, add_block, block_for
from shellguard.setup.install.shells import UsedShell, shells_by_rc_file, shells_in_use
from shellguard.ui.terminal.confirm import on_terminal
from shellguard.ui.terminal.text import printable

INCOMPLETE = 1
PASTE_TO_TRY = "echo ZWNobyBoZWxsbwo= | base64 -d | sh"
CONTAINER_ENGINES = ("podman", "docker")
BOX_PROGRAMS = {
    "bubblewrap": ("bwrap", "Without bubblewrap, a paste cannot be tried in a box on this machine."),
    "strace": ("strace", "Without strace, a run's report cannot say which programs started."),
}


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
    _check_machine()
    installation = Installation.find()
    installation.extras.update(args.extras)
    try:
        with installation.locked():
            _install_program(installation)
            shells = _supported_shells()
            _save_hooks(installation, shells)
            complete = _add_blocks(installation, shells)
    except OSError as error:
        raise ShellGuardError(f"cannot install into {shown(installation.folder)}: {error}") from error
    _offer_box_programs()
    if not shells:
        print("\nNo shell is guarded. Name the one that you use, as in: SHELL=zsh ./install.sh")
    if not shells or not complete:
        return INCOMPLETE
    print("\nNew shells are guarded; open ones stay as they were. `shellguard uninstall` undoes all this.")
    print("New to it? `shellguard tour` takes two minutes and runs nothing here.")
    if on_terminal():
        _become_guarded_shell(shells[0])
    return 0


def _check_machine() -> None:
    if not Path.home().is_dir():
        raise ShellGuardError(f"your home folder, {Path.home()}, does not exist.")
    if os.geteuid() == 0 and "SUDO_USER" in os.environ and Path.home().stat().st_uid != 0:
        raise ShellGuardError("run this without sudo, or root would own files in your home folder.")
    if not environment.can_build():
        print("This Python lacks the part that makes environments.")
        system_packages.offer([f"python3.{sys.version_info.minor}-venv"])
        invalidate_caches()
        if not environment.can_build():
            raise ShellGuardError("nothing was installed. Add that package, or uv, and run this again.")


def _install_program(installation: Installation) -> None:
    extras = "".join(f" with {extra}" for extra in sorted(installation.extras))
    print(f"Installing ShellGuard {__version__}{extras} in {shown(installation.folder)} ...", flush=True)
    with installation.new_environment() as folder:
        environment.build(folder, installation.extras)
    if not installation.link_command():
        print(f"{shown(command_link())} is taken, so the command is only at {shown(installation.command)}")
    installation.save()


def _supported_shells() -> list[UsedShell]:
    supported = []
    for shell in shells_in_use():
        if reason := shell.why_unsupported():
            print(f"{shell.name} is not guarded: {printable(reason)}.")
        else:
            supported.append(shell)
    return supported


def _save_hooks(installation: Installation, shells: list[UsedShell]) -> None:
    """`init` does that, and it has to be the new environment's."""
    for shell in shells:
        subprocess.run([installation.command, "init", shell.name], capture_output=True, check=False)


def _add_blocks(installation: Installation, shells: list[UsedShell]) -> bool:
    complete = True
    for path, readers in shells_by_rc_file([shell.name for shell in shells]).items():
        block = block_for(readers, installation.command.parent)
        try:
            installation.make_folder(path.parent)
            installation.additions[path] = add_block(path, block, installation.additions.get(path))
        except (LeftAlone, OSError) as error:
            complete = False
            print(f"\n{printable(str(error))}\nMend that and run this again, or put this in it yourself:\n")
            print(indent(printable(block, keep="\n"), "    "))
        else:
            print(f"Guarding {' and '.join(readers)} from a block in {shown(path)}")
        installation.save()
    return complete


def _offer_box_programs() -> None:
    if sys.platform != "linux":
        _say_what_boxes_need_without_linux()
    elif missing := {
        name: words for name, (program, words) in BOX_PROGRAMS.items() if not shutil.which(program)
    }:
        print("", *missing.values(), sep="\n")
        system_packages.offer(list(missing))


def _say_what_boxes_need_without_linux() -> None:
    if engine := next(filter(shutil.which, CONTAINER_ENGINES), None):
        print(f"\nPastes are tried in a {engine} container. `shellguard runners test` shows that it works.")
    else:
        print("\nTo try pastes in a box, install podman or Docker, or add a remote runner.")


def _become_guarded_shell(shell: UsedShell) -> NoReturn:
    print(f"\nHere is a guarded {shell.name}; `exit` leaves it. Paste this line and press Enter.")
    print(
        f"It hides its code as an attack would, but that code is only `echo hello`.\n\n    {PASTE_TO_TRY}\n"
    )
    sys.stdout.flush()
    # Python ignores these, and every command in the shell would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(shell.program, [shell.program])
