import pytest
from wcwidth import wcwidth

from shellguard.analysis.verdict import Verdict
from shellguard.ui.card.ask import frame
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import what_to_do
from shellguard.ui.terminal.text import NARROW, width_of
from tests.ui.card.cards import SEND, Display, shown_question
from tests.ui.card.test_card_screens import CARDS


def card(name):
    text, findings, options = CARDS[name]
    verdict = Verdict(tuple(findings), options.get("repair"))
    view = CardView(text, "bash", verdict)
    return view, what_to_do(verdict, SEND, can_fix=verdict.repair is not None)


def drawn_by_hand(*frames):
    display = Display(80, 24)
    for each in frames:
        display.write(each.replace("\r\n", "\n"))
    assert (display.screen.cursor.x, display.screen.cursor.y) == (0, 0)
    return display.screen


def ink(rows):
    return [[cell if cell.data.strip() or cell.reverse else None for cell in row] for row in rows]


@pytest.mark.parametrize("name", CARDS)
def test_prompt_toolkit_takes_over_and_only_adds_the_pointer(name):
    view, question = card(name)
    plain = frame(view, question, 80, 24)
    view.highlight()
    screen = drawn_by_hand(plain, frame(view, question, 80, 24))
    with shown_question(*card(name), rows=24) as live:
        rows = live.text.split("\n")
        (pointed,) = [y for y, row in enumerate(rows) if row.startswith(" > ")]
        rows[pointed] = rows[pointed].replace(">", " ", 1)
        assert drawn_by_hand(plain).text == "\n".join(rows)
        by_hand = ink([screen.buffer[y][x] for x in range(80)] for y in range(len(rows)))
        assert [y for y, row in enumerate(ink(live.cells)) if row != by_hand[y]] == [pointed]


def test_no_color_holds_for_the_first_frame(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    screen = drawn_by_hand(frame(*card("two-findings"), 80, 24))
    cells = [cell for row in screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}
    assert any(cell.reverse for cell in cells)


def test_the_shortcut_for_widths_agrees_with_the_tables():
    narrow = [char for char in map(chr, range(0x3000)) if NARROW.fullmatch(char)]
    assert "│" in narrow and {wcwidth(char) for char in narrow} == {1}
    assert width_of("日本 e\u0301") == 6
