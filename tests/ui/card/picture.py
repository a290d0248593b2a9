"""Draws docs/card.svg from the real card. The command in it is only analysed.

After a change to the card, run: .venv/bin/python -m tests.ui.card.picture
"""

from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from shellguard.analysis.analyser import check
from shellguard.box.runners.local import LocalRunner
from shellguard.guard.assess import Guard
from shellguard.guard.subject import Subject
from shellguard.supervisor.protocol import Policy
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import REMEMBER, what_to_do
from shellguard.ui.card.review import inspect_offer
from shellguard.ui.card.runners import project_offer, send_offer
from tests.ui.card.cards import INSTALL, shown_question

FILE = Path(__file__).parents[3] / "docs/card.svg"

COLUMNS = 92
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, BASELINE, PADDING = 15, 9, 20, 15, 20
FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
GROUND = "#16181d"
# By pyte's names, in which yellow is brown.
COLOURS = {
    "default": "#d8dce3",
    "red": "#f47067",
    "green": "#8ddb8c",
    "brown": "#eac55f",
    "magenta": "#dcbdfb",
    "cyan": "#76d4e0",
}


def picture():
    subject = Subject.of(Guard.for_documents(), check(INSTALL))
    verdict, inspect = subject.verdict, inspect_offer(subject)
    runner = LocalRunner(Policy())
    on_project = project_offer(runner, is_needed=False)
    question = what_to_do(
        verdict, send_offer(runner), can_fix=False, inspect=inspect, on_project=on_project, minor=[REMEMBER]
    )
    with shown_question(CardView(INSTALL, "bash", verdict), question, columns=COLUMNS) as card:
        rows = card.cells
    width, height = COLUMNS * CELL_WIDTH + 2 * PADDING, len(rows) * CELL_HEIGHT + 2 * PADDING
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="{FONT_SIZE}" role="img">',
            f"<title>ShellGuard's card for {escape(INSTALL)}</title>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{GROUND}"/>',
            *(shape for y, row in enumerate(rows) for shape in shapes(row, PADDING + y * CELL_HEIGHT)),
            "</svg>\n",
        ]
    )


def shapes(row, top):
    """Each word is pinned to its own cells, so that the carets line up in any font."""
    left = PADDING
    for (colour, bold, reverse, blank), run in groupby(
        row, lambda c: (c.fg, c.bold, c.reverse, c.data == " ")
    ):
        word = "".join(cell.data for cell in run)
        width = len(word) * CELL_WIDTH
        if reverse:
            yield (
                f'<rect x="{left}" y="{top}" width="{width}" height="{CELL_HEIGHT}" fill="{COLOURS[colour]}" '
                'shape-rendering="crispEdges"/>'
            )
        if not blank:
            weight = ' font-weight="bold"' if bold else ""
            yield (
                f'<text x="{left}" y="{top + BASELINE}" textLength="{width}" '
                f'fill="{GROUND if reverse else COLOURS[colour]}"{weight}>{escape(word)}</text>'
            )
        left += width


if __name__ == "__main__":
    FILE.write_text(picture(), "utf-8")
