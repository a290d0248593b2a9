"""Stored text on the screen: each row has a bar before it, so that none can pass for words of ours."""

from collections.abc import Iterator

from shellguard.ui.printable import printable
from shellguard.ui.prose import Line, cut

BAR = "│ "


def quoted(text: str, columns: int, lead: str = "  ", style: str = "") -> Iterator[Line]:
    """`lead` stands before the first row, and as many blanks before the rest."""
    for line in text.removesuffix("\n").split("\n"):
        for row in cut(printable(line.expandtabs(4)), columns - len(lead) - len(BAR)):
            yield [(style, lead), ("faint", BAR), (style, row)]
            lead = " " * len(lead)
