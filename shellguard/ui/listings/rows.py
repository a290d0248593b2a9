"""Plain lines for listings: a label, and words that wrap beside it."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from shellguard.ui.terminal.prose import Line, cut
from shellguard.ui.terminal.text import printable

_NARROWEST = 20


def print_row(label: str, words: str) -> None:
    """Only a terminal gets line breaks of ours, and never in an indented line, which is a command to copy."""
    lead = printable(label)
    width = max(shutil.get_terminal_size().columns - len(lead) - 1, _NARROWEST)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    for line in printable(words, keep="\n").split("\n"):
        wraps = sys.stdout.isatty() and line[:1].strip()
        for piece in wrapper.wrap(line) if wraps else [line]:
            print(lead + piece, flush=True)
            lead = " " * len(lead)


BAR = "│ "


def quoted(text: str, columns: int, lead: str = "  ", style: str = "") -> Iterator[Line]:
    """`lead` stands before the first row, and as many blanks before the rest."""
    for line in text.removesuffix("\n").split("\n"):
        for row in cut(printable(line.expandtabs(4)), columns - len(lead) - len(BAR)):
            yield [(style, lead), ("faint", BAR), (style, row)]
            lead = " " * len(lead)
