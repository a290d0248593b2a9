"""`shellguard check`"""

import sys
from collections.abc import Iterator

from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.place import Place
from shellguard.analysis.rules import unread
from shellguard.analysis.text import SHELLS, Shell, Span
from shellguard.analysis.verdict import Verdict
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import Guard
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    import argparse

# JSON may spend six bytes on one of the text's.
_LONGEST_LINE = 8 * MAX_BYTES


def configure(parser: "argparse.ArgumentParser") -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("text", nargs="?", metavar="TEXT", help="the command; standard input if left out")
    source.add_argument(
        "--batch", action="store_true", help='read {"text": ...} lines, and answer each in JSON'
    )
    parser.add_argument(
        "--text-only",
        action="store_true",
        help="do not look at files, scripts or targets; --batch never does",
    )
    parser.add_argument(
        "--online", action="store_true", help="ask the registry about unfamiliar packages, as Enter does"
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
        text = read_text() if args.text is None else args.text
        return _check(text, args.shell, as_json=args.json, looks=not args.text_only, online=args.online)
    _check_input_is_open()
    _answer_all(args.shell, online=args.online)
    return 0


def _check(text: str, shell: Shell, *, as_json: bool, looks: bool = True, online: bool = False) -> int:
    verdict = _assess(Guard.load(Place.here(), looks=looks), text, shell, online=online)
    if as_json:
        import json

        output = json.dumps(verdict.to_json())
    else:
        from shellguard.ui.listings.verdict import describe

        output = describe(text, verdict)
    sys.stdout.buffer.write(f"{output}\n".encode(sys.stdout.encoding, errors="backslashreplace"))
    return int(verdict.stop)


def _assess(guard: Guard, text: str, shell: Shell, *, online: bool) -> Verdict:
    verdict = guard.assess(text, shell)
    return guard.looked_up(verdict) if online else verdict


def _check_input_is_open() -> None:
    if sys.stdin is None:
        raise ShellGuardError("standard input is closed; give the command as an argument")


def read_text() -> str:
    _check_input_is_open()
    if sys.stdin.isatty():
        print("Paste the command, then press Ctrl-D on a line of its own.", file=sys.stderr)
    return sys.stdin.buffer.read(MAX_BYTES + 4).decode(errors="surrogateescape")


def _answer_all(shell: Shell, *, online: bool) -> None:
    """A line of JSON in, a line of JSON out."""
    import json

    guard = Guard.load(Place.here(), looks=False)
    for line in _lines():
        sys.stdout.write(json.dumps(_answer(line, guard, shell, online=online)) + "\n")
        sys.stdout.flush()


def _lines() -> Iterator[bytes | None]:
    """None stands for a line that is too long to hold."""
    while line := sys.stdin.buffer.readline(_LONGEST_LINE):
        fits = len(line) < _LONGEST_LINE or line.endswith(b"\n")
        yield line if fits else None
        while not fits and line and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(_LONGEST_LINE)


def _answer(line: bytes | None, guard: Guard, shell: Shell, *, online: bool) -> dict[str, object]:
    import json

    if line is None:
        return _refusal(f"the line is longer than {_LONGEST_LINE >> 20} MiB")
    text = line.decode("utf-8-sig", errors="surrogateescape")
    try:
        request = json.loads(text) if text.strip() else {"text": ""}  # a blank line asks to run nothing
    except (ValueError, RecursionError) as error:
        return _refusal(f"the line is not JSON ({error})")
    if not isinstance(request, dict) or not isinstance(request.get("text"), str):
        return _refusal('the line is not an object with a string under "text"')
    try:
        return _assess(guard, request["text"], shell, online=online).to_json()
    except Exception as error:  # one text must not cost the others their answers
        return _refusal(f"internal failure: {type(error).__name__}")


def _refusal(reason: str) -> dict[str, object]:
    return {**Verdict((unread(reason, Span(0, 0)),)).to_json(), "error": reason}
