"""`shellguard explain`"""

import argparse
import shutil
import sys

from shellguard.analysis.explain.steps import explain
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.place import Place
from shellguard.analysis.text import SHELLS
from shellguard.analysis.verdict import Verdict
from shellguard.cli.check import read_text
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import Guard
from shellguard.ui.listings.explanation import explanation_rows, prose_rows
from shellguard.ui.terminal.paint import styled, takes_colour

_WIDEST = 110


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT", help="the command; standard input if left out")
    parser.add_argument("--shell", choices=SHELLS, default="bash", help="whose syntax it is (default: bash)")


def main(args: argparse.Namespace) -> int:
    text = read_text() if args.text is None else args.text
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise ShellGuardError(f"the text is longer than {MAX_BYTES >> 20} MiB")
    place = Place.here()
    verdict = Guard.load(place).assess(text, args.shell)
    explanation = explain(verdict, place)
    columns = min(shutil.get_terminal_size().columns - 1, _WIDEST)
    rows = list(explanation_rows(explanation, verdict, columns))
    for sentence in filter(None, [_when_pasted(verdict), *verdict.notices]):
        rows += prose_rows(sentence, columns, "")
    coloured = takes_colour(sys.stdout)
    lines = ("".join(styled(text, style) if coloured else text for style, text in row) for row in rows)
    output = "\n".join(lines).rstrip("\n") + "\n"
    sys.stdout.buffer.write(output.encode(sys.stdout.encoding, errors="replace"))
    return 0


def _when_pasted(verdict: Verdict) -> str | None:
    if verdict.remote_only:
        return "Pasted, it opens the card, and your threat model lets it run only on another machine."
    if verdict.stop:
        return "Pasted, it opens the card."
    return verdict.excuse and f"Pasted, it runs without the card: {verdict.excuse}."
