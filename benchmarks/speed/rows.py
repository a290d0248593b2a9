"""Measurements, and the table that they end up in."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

Seconds = list[float]


class Skipped(Exception):
    """Something that a measurement needs is missing. The text says what."""


class Broken(Exception):
    """What was being timed did not do its job, so its time means nothing."""


class Row(NamedTuple):
    what: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    target: str = ""
    holds: bool | None = None  # None without a target, or without the peer that it names

    @property
    def cells(self) -> tuple[str, ...]:
        result = {True: "holds", False: "**falls short**", None: "not compared" if self.target else ""}
        return self.what, self.ours, self.theirs, self.ratio, self.target, result[self.holds]


def compared(what: str, ours: Seconds, other: str, theirs: Seconds, at_most: float | None) -> Row:
    """`theirs` is empty if the other side is not installed."""
    target = "" if at_most is None else f"≤ {at_most:g}"
    if not theirs:
        return Row(what, summary(ours), f"{other}: skipped", target=target)
    ratio = statistics.median(ours) / statistics.median(theirs)
    holds = None if at_most is None else ratio <= at_most
    return Row(what, summary(ours), f"{other} {summary(theirs)}", f"{ratio:.2f}", target, holds)


def bounded(what: str, ours: Seconds, bare: Seconds, at_most: float) -> Row:
    """For a limit on what the hook adds to a `bare` shell. It must hold every time."""
    added = max(ours) - statistics.median(bare)
    figures = f"{summary(ours)}; adds at most {added * 1000:.0f} ms"
    target = f"adds ≤ {at_most * 1000:.0f} ms"
    return Row(what, figures, f"an empty rc {summary(bare)}", target=target, holds=added <= at_most)


def spoiled(row: Row, count: int, how: str) -> Row:
    """A row does not hold if any of its times is of something else than it says."""
    return row._replace(ours=f"{row.ours}; {count} {how}", holds=False) if count else row


def summary(times: Seconds) -> str:
    """The median, and the range of the middle half."""
    low, median, high = statistics.quantiles(times, method="inclusive") if times[1:] else times * 3
    scale, unit, digits = (1, "s", 2) if median >= 1 else (1000, "ms", 1 if median < 0.02 else 0)
    return f"{median * scale:.{digits}f} {unit} ({low * scale:.{digits}f}-{high * scale:.{digits}f})"


def table(rows: Iterable[Row]) -> str:
    heading = ("what", "ShellGuard", "against", "ratio", "target", "result")
    lines = [" | ".join(cells) for cells in (heading, *(row.cells for row in rows))]
    first, *others = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(heading) + "|", *others])
