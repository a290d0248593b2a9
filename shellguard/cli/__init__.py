"""The command line. A subcommand is a module with `configure(parser)` and `main(args)`.

`check` also has `shortcut(arguments)`, which gives the status of a plain call, or None. Loading argparse
would add a tenth to a cold check, and take it past its target in docs/performance.md.
"""

import gc
import os
import sys

from shellguard import __version__
from shellguard.errors import ShellGuardError
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from argparse import ArgumentParser

INTERNAL_FAILURE = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

COMMANDS = {
    "init": "print the hook for bash, zsh or fish",
    "check": "say what a command would do, without running it",
    "explain": "go through a command step by step, in plain words",
    "scan": "vet the shell code in Markdown guides and scripts",
    "run": "try a command in a throwaway box",
    "apply": "review the changes of a run on the project, and write them into it",
    "undo": "take back the last apply, or bring back what a paste removed",
    "wrap": "run ssh, docker exec or the like, and guard what is pasted into it",
    "agents": "guard the commands of coding agents, such as Claude Code and Codex",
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
PRIVATE_COMMANDS = ("hook", "install", "complete")


def run_and_exit() -> None:
    """The program. A check is spared Python's housekeeping, which took a fifth of its time."""
    is_a_check = sys.argv[1:2] == ["check"] or sys.argv[1:3] == ["hook", "check"]
    if is_a_check or sys.argv[1:2] in (["hook"], ["run"]):
        gc.set_threshold(100_000)  # loading leaves next to no garbage
    status = _check_and_hand_over() if sys.argv[1:2] == ["check"] else main()
    if is_a_check:  # its output is flushed, and it leaves no file open
        os._exit(status)
    sys.exit(status)


def _check_and_hand_over() -> int:
    """A look that is stuck in a hung file system must not keep the caller waiting."""
    from shellguard.guard.machine.deadline import BEFORE_THE_FIRST_THREAD

    to_parent: list[int] = []

    def fork() -> None:
        from shellguard.hooks.shell.relay import become_a_child

        to_parent.append(become_a_child())

    BEFORE_THE_FIRST_THREAD.append(fork)
    status = main()
    if to_parent:
        from shellguard.hooks.shell.relay import hand_over

        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        hand_over(to_parent[0], status)
    return status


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
        parser = overview()
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return ShellGuardError.exit_code
    status = _run(argv[0], argv[1:])
    sys.stdout.flush()
    return status


def _run(name: str, arguments: list[str]) -> int:
    # Only the chosen subcommand is imported, so that none pays for another's libraries.
    command = __import__(f"{__name__}.{name}", fromlist=["main"])
    status: int | None = command.shortcut(arguments) if hasattr(command, "shortcut") else None
    if status is None:
        from shellguard.cli.parser import Parser

        parser = Parser(prog=f"shellguard {name}", description=COMMANDS.get(name))
        command.configure(parser)
        status = command.main(parser.parse_args(arguments))
    return status


def overview() -> "ArgumentParser":
    from shellguard.cli.parser import Parser

    parser = Parser(
        prog="shellguard", description="Catch a pasted command before it runs, and say what it would do."
    )
    parser.add_argument("--version", action="version", version=f"shellguard {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _complain(message: str) -> None:
    from shellguard.ui.terminal.text import printable

    print("shellguard:", printable(message, keep="\n"), file=sys.stderr)
