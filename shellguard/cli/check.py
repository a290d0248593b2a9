"""`shellguard check`"""

import sys

from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.verdict import SHELLS, Shell
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import assess
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    import argparse


def configure(parser: "argparse.ArgumentParser") -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("text", nargs="?", metavar="TEXT", help="the command; standard input if left out")
    source.add_argument(
        "--batch", action="store_true", help='read {"text": ...} lines, and answer each in JSON'
    )
    parser.add_argument("--shell", choices=SHELLS, default="bash", help="whose syntax it is (default: bash)")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    parser.epilog = "Exits 0 if the hook would let it run, 1 if the hook would stop it, 2 on bad usage."


def shortcut(arguments: list[str]) -> int | None:
    """Loading argparse would add a tenth to the time of the usual calls."""
    rest = [argument for argument in arguments if argument != "--json"]
    if len(rest) > 1 or any(argument.startswith("-") for argument in rest):
        return None
    return _check(rest[0] if rest else read_text(), "bash", as_json=rest != arguments)


def main(args: "argparse.Namespace") -> int:
    if not args.batch:
        return _check(read_text() if args.text is None else args.text, args.shell, as_json=args.json)
    from shellguard.cli.batch import answer_all

    _check_input_is_open()
    answer_all(args.shell)
    return 0


def _check(text: str, shell: Shell, *, as_json: bool) -> int:
    verdict = assess(text, shell)
    if as_json:
        import json

        output = json.dumps(verdict.to_json())
    else:
        from shellguard.ui.listings.verdict import describe

        output = describe(text, verdict)
    sys.stdout.buffer.write(f"{output}\n".encode(sys.stdout.encoding, errors="backslashreplace"))
    return int(verdict.stop)


def _check_input_is_open() -> None:
    if sys.stdin is None:
        raise ShellGuardError("standard input is closed; give the command as an argument")


def read_text() -> str:
    _check_input_is_open()
    if sys.stdin.isatty():
        print("Paste the command, then press Ctrl-D on a line of its own.", file=sys.stderr)
    return sys.stdin.buffer.read(MAX_BYTES + 4).decode(errors="surrogateescape")
