"""`shellguard explain`"""

import argparse
import os
import shutil
import sys

from shellguard.analysis.explain.steps import current_folder, explain
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.verdict import SHELLS, Verdict
from shellguard.cli.check import read_text
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import assess
from shellguard.ui.listings.explanation import Row, explanation_rows, prose_rows
from shellguard.ui.terminal.keyboard import is_dumb_terminal

_WIDEST = 110
_STYLES = {"class:strong": "1", "class:note": "1", "class:caution": "30;43", "class:danger": "1;31"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT", help="the command; standard input if left out")
    parser.add_argument("--shell", choices=SHELLS, default="bash", help="whose syntax it is (default: bash)")


def main(args: argparse.Namespace) -> int:
    text = read_text() if args.text is None else args.text
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise ShellGuardError(f"the text is longer than {MAX_BYTES >> 20} MiB")
    verdict = assess(text, args.shell)
    explanation = explain(text, args.shell, verdict, current_folder())
    styled = sys.stdout.isatty() and not is_dumb_terminal() and not os.environ.get("NO_COLOR")
    columns = min(shutil.get_terminal_size().columns - 1, _WIDEST)
    rows = list(explanation_rows(explanation, verdict, columns))
    for sentence in filter(None, [_when_pasted(verdict), *verdict.notices]):
        rows += prose_rows(sentence, columns, "")
    output = "\n".join(_line(row, styled) for row in rows).rstrip("\n") + "\n"
    sys.stdout.buffer.write(output.encode(sys.stdout.encoding, errors="replace"))
    return 0


def _when_pasted(verdict: Verdict) -> str | None:
    if verdict.remote_only:
        return "Pasted, it opens the card, and your threat model lets it run only on another machine."
    if verdict.stop:
        return "Pasted, it opens the card."
    return verdict.excuse and f"Pasted, it runs without the card: {verdict.excuse}."


def _line(row: Row, styled: bool) -> str:
    return "".join(
        f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if styled and style else text for style, text in row
    )
