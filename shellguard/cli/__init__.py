"""The command line. A subcommand is a module with `configure(parser)` and `main(args)`."""

import argparse
import os
import sys
from importlib import import_module

from shellguard import __version__
from shellguard.errors import ShellGuardError
from shellguard.ui.printable import printable

INTERNAL_FAILURE = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

COMMANDS = {
    "init": "print the hook for bash, zsh or fish",
    "check": "say what a command would do, without running it",
    "explain": "go through a command step by step, in plain words",
    "scan": "vet the shell code in Markdown guides and scripts",
    "run": "try a command in a throwaway box",
    "runners": "list, add and test the places where a box can run",
    "serve": "be a remote runner",
    "rules": "list the rules, or show one",
    "trust": "list and revoke what is remembered, and approve a repository's policy",
    "log": "show past cards, decisions and reports",
    "tour": "two minutes on the real card, with harmless examples",
    "doctor": "test your shells, settings and runners, and give the fixes",
    "uninstall": "undo install.sh",
}
# The ways in for the hooks and for install.sh; not for people or other programs.
PRIVATE_COMMANDS = ("hook", "install")


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        from shellguard.cli.examples import examples_for

        return super().format_help() + examples_for(self.prog.removeprefix("shellguard "))


def main() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except ShellGuardError as error:
        _complain(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on exit, and would complain there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        _complain(f"internal failure: {type(error).__name__}: {error}")
        return INTERNAL_FAILURE


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in (*COMMANDS, *PRIVATE_COMMANDS):
        overview = _overview()
        overview.parse_args(argv)
        overview.print_help(sys.stderr)
        return ShellGuardError.exit_code
    # Only the chosen subcommand is imported, so that none pays for another's libraries.
    name = argv[0]
    command = import_module(f"{__name__}.{name}")
    parser = _Parser(prog=f"shellguard {name}", description=COMMANDS.get(name))
    command.configure(parser)
    status: int = command.main(parser.parse_args(argv[1:]))
    sys.stdout.flush()
    return status


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="shellguard", description="Catch a pasted command before it runs, and say what it would do."
    )
    parser.add_argument("--version", action="version", version=f"shellguard {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _complain(message: str) -> None:
    print("shellguard:", printable(message, keep="\n"), file=sys.stderr)
