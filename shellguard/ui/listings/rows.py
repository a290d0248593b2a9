"""Rows that listings share: words that wrap beside a label, and stored text behind a bar."""

import sys
from collections.abc import Iterator

from shellguard.ui.terminal.paint import columns_of
from shellguard.ui.terminal.prose import Line
from shellguard.ui.terminal.text import cut, printable, wrapped

BAR = "│ "
_NARROWEST = 20


def print_row(label: str, words: str) -> None:
    """Only a terminal gets line breaks of ours, and never in an indented line, which is a command to copy."""
    lead = printable(label)
    width = max(columns_of(sys.stdout) - len(lead), _NARROWEST)
    for line in printable(words, keep="\n").split("\n"):
        wraps = sys.stdout.isatty() and line[:1].strip()
        for piece in wrapped(line, width, cut_long_words=False) if wraps else [line]:
            print(lead + piece, flush=True)
            lead = " " * len(lead)


def quoted(text: str, columns: int, lead: str = "  ", style: str = "") -> Iterator[Line]:
    """With a bar before each row, so that none can pass for our words. `lead` stands before the first."""
    for line in text.removesuffix("\n").split("\n"):
        for row in cut(printable(line.expandtabs(4)), columns - len(lead) - len(BAR)):
            yield [(style, lead), ("faint", BAR), (style, row)]
            lead = " " * len(lead)
