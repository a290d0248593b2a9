"""The card's screens. After a change that was meant, rewrite the snapshots with UPDATE_SNAPSHOTS=1."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from shellguard.analysis.paste.secrets import find_secrets
from shellguard.analysis.text import Edit, Repair, Span
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import key_menu, what_of_secrets
from shellguard.ui.card.trials import secrets_view
from shellguard.ui.terminal.prose import plain
from tests.support.terminal import PAGE_DOWN, PAGE_UP
from tests.ui.card.cards import (
    DECODE,
    INSTALL,
    MANGLED,
    MENDED,
    SEND,
    decode,
    download,
    marks,
    repair,
    shown_card,
    shown_question,
)

TAB = "\t"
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
TRANSCRIPT = "```sh\n$ cd 日本語\n$ rsync -a \\ \n  src/ <host>:\nsent 12 bytes\n```"
UNWRAPPED = repair(
    TRANSCRIPT,
    ["code fences", "blanks after a backslash", "copied prompts"],
    *[("```sh\n$ ", ""), ("$ ", ""), ("\\ ", "\\"), ("\nsent 12 bytes\n```", "")],
)
UNFILLED = Finding("placeholder", Level.NOTE, "has <host> to fill in", "", "", marks(TRANSCRIPT, "<host>"))
PROMPTED = f"$ {INSTALL}"
WIPE = "rm -rf ~/work/reports"
LOSS = Finding(
    "delete",
    Level.CAUTION,
    "deletes ~/work/reports",
    "There is no undo.",
    "Move it aside first.",
    marks(WIPE, "~/work/reports"),
)
COUNTED = ("1,204 files, 38 MB; 17 of them are not in git.", "One is named \x1b[2J.")
SETUP = "cd app\nnpm install"
NPX = Finding(
    "npx", Level.NOTE, "runs a package", "Its author decides what runs.", "", marks("npx cowsay", "npx")
)
CARDS = {
    "nothing-found": (SETUP, [], {}),
    "note": ("npx cowsay", [NPX], {}),
    "caution": (INSTALL, [download(INSTALL)], {}),
    "two-findings": (BOTH, [decode(BOTH), download(BOTH)], {"rows": 40}),
    "two-findings-short": (BOTH, [decode(BOTH), download(BOTH)], {"rows": 18}),
    "long": (LONG, [download(LONG)], {"rows": 24}),
    "hidden-characters": (HIDDEN, [DECEIT], {}),
    "repair": (MANGLED, [], {"repair": MENDED}),
    "repair-of-lines": (TRANSCRIPT, [UNFILLED], {"repair": UNWRAPPED}),
    "repair-and-risk": (
        PROMPTED,
        [download(PROMPTED)],
        {"repair": repair(PROMPTED, ["a prompt"], ("$ ", ""))},
    ),
    "facts": (WIPE, [LOSS._replace(facts=COUNTED)], {}),
}


def assert_snapshot(name, text):
    file = Path(__file__).parent / "card_screens" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text + "\n", "utf-8")
    assert text + "\n" == file.read_text("utf-8")


@pytest.mark.parametrize("name", CARDS)
def test_screen_at_three_widths(name):
    text, findings, options = CARDS[name]
    screens = []
    for columns in (40, 80, 120):
        with shown_card(text, *findings, columns=columns, **options) as card:
            screens += [f" {columns} columns ".center(columns, "="), card.text]
    assert_snapshot(name, "\n".join(screens))


def test_screen_that_asks_about_a_secret():
    text = f"export TOKEN=ghp_{'a1B2' * 9}\n{INSTALL}"
    with shown_question(secrets_view(text, "bash", find_secrets(text)), what_of_secrets()) as card:
        assert_snapshot("secret", card.text)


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


def test_tab_reaches_and_explains_each_of_more_findings_than_fit():
    text = "\n".join(f"rm -r folder-{number}/" if number % 20 == 0 else "true" for number in range(500))
    folders = re.findall(r"folder-\d+/", text)
    findings = [
        LOSS._replace(message=f"deletes {name}", consequence=f"{name} is lost.", marks=marks(text, name))
        for name in folders
    ]
    with shown_card(text, *findings, rows=24) as card:
        for name in folders:
            card.wait_until(
                lambda name=name: f"│ rm -r {name}" in card.text and f"{name} is lost" in card.text
            )
            card.press(TAB)
        card.wait_for("… and 24 more (Tab)")


def test_a_long_paste_with_only_a_repair_opens_at_the_repair():
    text = LONG.replace(INSTALL, "ls \u2013la")
    with shown_card(text, repair=repair(text, ["a dash"], ("\u2013", "-")), rows=24) as card:
        assert re.search("300 - │ ls \u2013la\n.*\n +\\+ │ ls -la", card.text)


@pytest.mark.parametrize("imitation", [" > r  run here", "r  run here", "x" + " " * 200 + "r  run here"])
def test_a_paste_cannot_pass_for_a_choice(imitation):
    with shown_card(imitation, LOSS._replace(marks=(Span(0, 0),))) as card:
        assert len(re.findall(r"^[ >]*r  run here", card.text, re.MULTILINE)) == 1


@pytest.mark.parametrize("blank", ["\u3164", "\u2800", "\ufe0f", "\u034f", "\u2003", "\u0301" * 9])
def test_what_leaves_no_ink_is_spelled_out_even_where_nothing_points(blank):
    text = f"a{blank}b; {WIPE}"
    with shown_card(text, LOSS._replace(marks=marks(text, "rm"))) as card:
        assert f"<U+{ord(blank[0]):04X}>b" in card.text


def test_the_command_is_highlighted_and_the_risky_spans_stand_out():
    text = f"echo 'quoted'; {INSTALL}"
    with shown_card(text, download(text)) as card:
        assert card.cell("'quoted'").fg == "green"
        assert card.cell("https").bold
        assert card.cell("^").fg == "brown"
        assert card.cell("-fsSL").fg == "default"


def test_no_words_are_yellow_which_a_light_theme_would_lose():
    with shown_card(INSTALL, download(INSTALL)) as card:
        yellow = [cell for row in card.cells for cell in row if cell.fg == "brown"]
    assert {cell.data for cell in yellow if not cell.reverse} == {"^"}
    assert {cell.bg for cell in yellow if cell.reverse} == {"black"}


@settings(deadline=None, database=None)
@given(st.text(min_size=1), st.text(), st.integers(30, 120), st.integers(12, 40), st.data())
def test_any_text_stays_text_and_fits_the_terminal(text, words, columns, height, data):
    start = data.draw(st.integers(0, len(text) - 1))
    finding = Finding("rule", Level.DANGER, words, words * 3, words, (Span(start, len(text)),), text)
    edit = Edit(Span(start, start + 1), words)
    mended = data.draw(
        st.sampled_from([None, Repair(text[:start] + words + text[start + 1 :], (words,), (edit,))])
    )
    view = CardView(text, "bash", Verdict((finding._replace(facts=(words,)),), mended))
    rows = plain(view.draw(key_menu([SEND], SEND, columns), columns, height))
    assert len(rows) <= height
    assert all(
        get_cwidth(row) <= columns and not re.search("[\x00-\x1f\x7f-\x9f\u202e]", row) for row in rows
    )
