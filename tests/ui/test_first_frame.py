import os
import time

import pytest
from wcwidth import wcwidth

from shellguard.ui.card_view import CardView
from shellguard.ui.first_frame import frame
from shellguard.ui.keyboard import Keyboard
from shellguard.ui.question import what_to_do
from shellguard.ui.width import NARROW, width_of
from shellguard.verdict import Verdict
from tests.support.terminal import CTRL_C, DOWN, ENTER, ESCAPE, PASTE_END, PASTE_START, UP
from tests.ui.cards import SEND, Display, shown_question
from tests.ui.test_card_screens import CARDS


def card(name):
    text, findings, options = CARDS[name]
    verdict = Verdict(tuple(findings), options.get("repair"))
    view = CardView(text, "bash", verdict, options.get("facts", {}))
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
def test_prompt_toolkit_takes_over_without_a_cell_changing(name):
    view, question = card(name)
    plain = frame(view, question, 80, 24)
    view.highlight()
    screen = drawn_by_hand(plain, frame(view, question, 80, 24))
    with shown_question(*card(name), rows=24) as live:
        assert drawn_by_hand(plain).text == live.text
        by_hand = [[screen.buffer[y][x] for x in range(80)] for y in range(len(live.cells))]
        assert ink(by_hand) == ink(live.cells)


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


def early(keys, *, shown_after=0.1):
    terminal, typist = os.pipe()
    os.write(typist, keys.encode())
    os.close(typist)
    try:
        keyboard = Keyboard(terminal)
        keyboard.asked_at = time.monotonic() - 60
        return keyboard.early_keys(keyboard.asked_at + shown_after)
    finally:
        os.close(terminal)


@pytest.mark.parametrize("keys", ["r", "?", ESCAPE, CTRL_C, DOWN + UP + ENTER])
def test_a_key_pressed_as_the_card_appears_is_kept(keys):
    assert early(keys) == keys


@pytest.mark.parametrize(
    "keys", ["rm", "r" + ENTER, "sudo ls", ENTER, ENTER * 3, f"{PASTE_START}r{PASTE_END}", f"{PASTE_START}r"]
)
def test_what_was_typed_or_pasted_blind_is_dropped(keys):
    assert early(keys) == ""


def test_an_enter_long_after_the_first_is_kept():
    assert early(ENTER, shown_after=5) == ENTER
