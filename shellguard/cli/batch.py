"""`shellguard check --batch`: a line of JSON in, a line of JSON out."""

import json
import sys
from collections.abc import Iterator

from shellguard.analysis.analyser import unread
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.verdict import Shell, Span, Verdict
from shellguard.guard.assess import Guard

# JSON may spend six bytes on one of the text's.
_LONGEST_LINE = 8 * MAX_BYTES


def answer_all(shell: Shell) -> None:
    guard = Guard.load()
    for line in _lines():
        sys.stdout.write(json.dumps(_answer(line, guard, shell)) + "\n")
        sys.stdout.flush()


def _lines() -> Iterator[bytes | None]:
    """None stands for a line that is too long to hold."""
    while line := sys.stdin.buffer.readline(_LONGEST_LINE):
        fits = len(line) < _LONGEST_LINE or line.endswith(b"\n")
        yield line if fits else None
        while not fits and line and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(_LONGEST_LINE)


def _answer(line: bytes | None, guard: Guard, shell: Shell) -> dict[str, object]:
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
        return guard.assess(request["text"], shell).to_json()
    except Exception as error:  # one text must not cost the others their answers
        return _refusal(f"internal failure: {type(error).__name__}")


def _refusal(reason: str) -> dict[str, object]:
    return {**Verdict(tuple(unread(reason, Span(0, 0)))).to_json(), "error": reason}
