"""`shellguard run`: try a command in a throwaway box."""

import argparse
import sys
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.policy.files import decode_saved
from shellguard.runners import Job, choose_runner
from shellguard.runners.unpacking import DEFAULT_FOLDER, wanted
from shellguard.supervisor.protocol import (
    DEFAULT_TIMEOUT,
    MAX_TEXT_BYTES,
    MIB,
    SHELLS,
    ProtocolError,
)
from shellguard.supervisor.reach import NONE, host_pattern


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("text", metavar="TEXT", nargs="?", help="the command; standard input if left out")
    source.add_argument("--file", metavar="PATH", type=Path, help="read the command from a file")
    parser.add_argument("--runner", metavar="NAME_OR_URL", help="where to run it, if not the default runner")
    parser.add_argument("--shell", choices=SHELLS, default="bash", help="default %(default)s")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=float, default=DEFAULT_TIMEOUT, help="default %(default)s"
    )
    parser.add_argument(
        "--network", metavar="public|none|HOSTS", help="what the box may reach; HOSTS has commas between them"
    )
    parser.add_argument(
        "--allow-host",
        metavar="HOST:PORT",
        type=_host_and_port,
        action="append",
        default=[],
        help="let the box reach this host although its address is not public",
    )
    parser.add_argument(
        "--with",
        metavar="PATH",
        dest="sent",
        type=Path,
        action="append",
        help="put a file or folder in the box",
    )
    parser.add_argument(
        "--get", metavar="PATH", action="append", default=[], help=f"bring one back, into ./{DEFAULT_FOLDER}"
    )
    parser.add_argument(
        "--send-secrets", action="store_true", help="send tokens, keys and secret files as they are"
    )
    parser.add_argument("--expand", action="store_true", help="list every program and file in the report")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--interactive", action="store_true", help="give the box a terminal to type into")
    manner.add_argument("--json", action="store_true", help="print the report alone, as JSON")
    parser.epilog = "Exits as the command did, with 124 on time-out, or with 125 if the runner failed."


def main(args: argparse.Namespace) -> int:
    job = _job(args)
    runner = choose_runner(args.runner, allow_hosts=tuple(args.allow_host))
    runner.warm_up()
    from shellguard.cli.run_job import carry_out  # loads while the runner starts

    return carry_out(runner, job, args)


def _job(args: argparse.Namespace) -> Job:
    text = _read(args.file) if args.text is None else args.text
    if not text.strip():
        raise ShellGuardError("there is nothing to run: the text is empty")
    _name_line_ends(text, args.file or "the text")
    reach = NONE if args.network is None else args.network
    job = Job(text, args.shell, args.timeout, reach, get=wanted(args.get))
    if args.interactive:
        from shellguard.ui.run_keys import terminal_size

        job = job._replace(terminal=terminal_size())
    try:
        job.check()
    except ProtocolError as error:
        raise ShellGuardError(str(error)) from None
    return job


def _name_line_ends(text: str, name: Path | str) -> None:
    """The box gets the text unchanged, since it is to show what a shell here would make of it."""
    if "\r\n" in text or text.endswith("\r"):
        from shellguard.ui.run_view import say

        kind = "Windows line ends (CRLF)" if "\n" in text else "carriage returns for line ends"
        say(f"{name} has {kind}, which a shell reads as part of each command. Save it with LF line ends.")


def _host_and_port(entry: str) -> str:
    try:
        host, port = host_pattern(entry)
    except ValueError:
        host, port = "", None
    if not port or "*" in host:
        raise argparse.ArgumentTypeError(f"{entry!r} is not one HOST:PORT")
    return entry


def _read(path: Path | None) -> str:
    name = path or "standard input"
    if path is None and sys.stdin and sys.stdin.isatty():
        print("shellguard: paste the command, then press Enter and Ctrl-D", file=sys.stderr)
    try:
        with open(path or 0, "rb", closefd=path is not None) as source:
            data = source.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise ShellGuardError(f"{name} is longer than {MAX_TEXT_BYTES // MIB} MiB")
        return decode_saved(data, errors="surrogateescape")
    except OSError as error:
        raise ShellGuardError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ShellGuardError(f"{name} starts as UTF-16 and does not go on so. Save it as UTF-8.") from None
