"""What stands above a question."""

from typing import Protocol, runtime_checkable

from shellguard.ui.prose import Line


class View(Protocol):
    def draw(self, question: list[Line], columns: int, height: int) -> list[Line]: ...

    def draw_whole(self, columns: int) -> list[Line]: ...

    def highlight(self) -> None:
        """Add the colours of syntax, which the first frame does not wait for. No text moves."""

    def page_up(self) -> None: ...

    def page_down(self) -> None: ...

    def next_finding(self) -> None: ...


@runtime_checkable
class Document(View, Protocol):
    """A view that is there to be read, and so takes the keys of a pager."""

    def scroll(self, rows: int) -> None: ...

    def previous_finding(self) -> None: ...


def room_on(columns: int, rows: int) -> tuple[int, int]:
    """Of a terminal's size, what a view may use. Terminals disagree about the last column."""
    return (columns or 80) - 1, (rows or 24) - 1


def out_of_sight(above: int, below: int) -> list[str]:
    """For a footer: how many rows there are to scroll to, and with which key."""
    return [f"{above} above (PgUp)"] * bool(above) + [f"{below} below (PgDn)"] * bool(below)
