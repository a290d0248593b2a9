"""The card's screens. After a change that was meant, rewrite the snapshots with UPDATE_SNAPSHOTS=1."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from shellguard.ui.card_view import CardView, menu
from shellguard.verdict import Finding, Level, Span, Verdict
from tests.support.terminal import PAGE_DOWN, PAGE_UP
from tests.ui.cards import DECODE, INSTALL, SEND, decode, download, marks, shown_card

BOTH = f"cd /tmp\n{INSTALL}\n\n\t{DECODE}  # 日本語\n"
LONG = "\n".join(INSTALL if number == 300 else f"echo step {number}" for number in range(1, 501))
HIDDEN = "echo \x1b[2Kfine\r \u202etxt.sh a\u00a0b caf\udce9 cafe\u0301 x\ufe0f"
DECEIT = Finding(
    "control-characters",
    Level.DANGER,
    "holds \x1b[31m control characters",
    "It can \x07 redraw the screen.",
    "",
    marks(HIDDEN, "\x1b", "\r", "\u202e", "\ufe0f"),
    "one \x1b[2J\n" + "more\n" * 10,
)


def assert_snapshot(name, text):
    file = Path(__file__).parent / "card_screens" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text + "\n", "utf-8")
    assert text + "\n" == file.read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "text", "findings", "columns", "rows"),
    [
        pytest.param(*case, id=case[0])
        for case in [
            ("caution", INSTALL, [download(INSTALL)], 80, 24),
            ("caution-narrow", INSTALL, [download(INSTALL)], 40, 24),
            ("two-findings", BOTH, [decode(BOTH), download(BOTH)], 80, 40),
            ("two-findings-short", BOTH, [decode(BOTH), download(BOTH)], 80, 16),
            ("long", LONG, [download(LONG)], 80, 24),
            ("hidden-characters", HIDDEN, [DECEIT], 80, 30),
        ]
    ],
)
def test_screen(name, text, findings, columns, rows):
    with shown_card(text, *findings, columns=columns, rows=rows) as card:
        assert_snapshot(name, card.text)


def test_screen_that_asks_for_the_word():
    with shown_card(DECODE, decode(DECODE)) as card:
        card.press(*"rru")
        card.wait_for("> ru")
        assert_snapshot("word", card.text)


def test_paging_reaches_every_line_of_a_long_paste():
    text = "\n".join(INSTALL if number == 30 else f"echo step {number}" for number in range(1, 61))
    with shown_card(text, download(text), rows=24) as card:
        for key in (PAGE_UP, PAGE_DOWN):
            seen = set()
            while True:
                seen.update(map(int, re.findall(r"(\d+) │", page := card.text)))
                if ("PgUp" if key == PAGE_UP else "PgDn") not in page:
                    break
                card.press(key)
                card.wait_until(lambda: card.text != page)
    assert seen == set(range(1, 61))


def test_the_command_is_highlighted_and_the_risky_spans_stand_out():
    text = f"echo 'quoted'; {INSTALL}"
    with shown_card(text, download(text)) as card:
        assert card.cell("'quoted'").fg == "green"
        assert (card.cell("https").fg, card.cell("https").bold) == ("brown", True)
        assert card.cell("-fsSL").fg == "default"


@settings(deadline=None, database=None)
@given(st.text(min_size=1), st.text(), st.integers(30, 120), st.integers(12, 40), st.data())
def test_any_text_stays_text_and_fits_the_terminal(text, words, columns, height, data):
    start = data.draw(st.integers(0, len(text) - 1))
    finding = Finding("rule", Level.DANGER, words, words * 3, words, (Span(start, len(text)),), text)
    lines = CardView(text, "bash", Verdict((finding,))).draw(menu([SEND], SEND, columns), columns, height)
    rows = ["".join(piece for _, piece in line) for line in lines]
    assert len(rows) <= height
    assert all(
        get_cwidth(row) <= columns and not re.search("[\x00-\x1f\x7f-\x9f\u202e]", row) for row in rows
    )
