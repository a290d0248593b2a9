import pytest

from shellguard.analysis.verdict import Verdict
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import Answer, what_of_secrets
from tests.support.terminal import CTRL_C, DOWN, ENTER, ESCAPE, PASTE_END, PASTE_START, UP
from tests.ui.card.cards import (
    DECODE,
    INSTALL,
    MANGLED,
    MENDED,
    decode,
    download,
    repair,
    shown_card,
    shown_question,
)


@pytest.fixture
def caution():
    with shown_card(INSTALL, download(INSTALL)) as card:
        yield card


@pytest.fixture
def danger():
    with shown_card(DECODE, decode(DECODE)) as card:
        yield card


@pytest.mark.parametrize(
    ("keys", "choice"),
    [
        (["r"], "run"),
        (["R"], "run"),
        (["s"], "send"),
        (["e"], "edit"),
        (["n"], "reject"),
        ([ESCAPE], "reject"),
        ([CTRL_C], "reject"),
        ([ENTER], "edit"),
        ([UP, ENTER], "run"),
        ([DOWN, ENTER], "reject"),
        ([DOWN, DOWN, ENTER], "explain"),
        (["?"], "explain"),
    ],
)
def test_a_key_chooses_and_the_card_erases_itself(caution, keys, choice):
    assert caution.choice(*keys) == choice
    assert caution.text == ""


@pytest.mark.parametrize(
    "noise",
    [
        "y",
        " ",
        f"{PASTE_START}r{PASTE_END}",
        "rm x\r",
        "\r\r\r\r",
        f"{ESCAPE}r",
        f"{ESCAPE}[O",
        f"{ESCAPE}[0n",
    ],
    ids=["y", "space", "a paste", "a late tail", "many enters", "alt-r", "focus lost", "a status report"],
)
def test_what_is_not_a_choice_chooses_nothing(caution, noise):
    assert caution.choice(noise, "s") == "send"


def test_a_held_enter_never_chooses_but_a_fresh_one_does():
    repeats = [0.66 + 0.04 * count for count in range(30)]
    moments = iter([*repeats, repeats[-1] + 0.5])
    with shown_card(INSTALL, download(INSTALL), clock=moments.__next__) as card:
        assert card.choice(*ENTER * (len(repeats) + 1)) == "edit"
    assert list(moments) == []


def test_enter_counts_at_once_after_an_arrow():
    with shown_card(INSTALL, download(INSTALL), clock=lambda: 0.1) as card:
        assert card.choice(ENTER, DOWN, ENTER) == "reject"


@pytest.mark.parametrize("keys", [["r", *"run", ENTER], [UP, ENTER, *"rux", "\x7f", "n", ENTER]])
def test_danger_runs_on_the_word(danger, keys):
    assert danger.choice(*keys) == "run"


@pytest.mark.parametrize("word", ["", "r", "y", "runs", f"{PASTE_START}run{PASTE_END}"])
def test_danger_does_not_run_on_anything_else(danger, word):
    assert danger.choice("r", word + ENTER, CTRL_C) == "reject"


def test_escape_goes_back_from_the_word_to_a_choice_that_runs_nothing(danger):
    danger.press(UP, ENTER)
    danger.wait_for('Type "run"')
    danger.press(ESCAPE)
    danger.wait_for("> e  edit")
    assert danger.choice(ENTER) == "edit"


def test_danger_goes_to_a_runner_without_the_word(danger):
    assert danger.choice("s") == "send"


@pytest.mark.parametrize(
    ("key", "answer"), [("f", Answer("fix")), (ENTER, Answer("fix", by_enter=True)), ("r", Answer("run"))]
)
def test_a_repair_alone_starts_on_the_fix(key, answer):
    with shown_card(MANGLED, repair=MENDED) as card:
        card.choice(key)
        assert card.answer.result() == answer


@pytest.mark.parametrize(("key", "choice"), [("f", "fix"), (ENTER, "edit")])
def test_a_repair_beside_a_risk_is_offered_but_not_urged(key, choice):
    text = f"$ {INSTALL}"
    with shown_card(text, download(text), repair=repair(text, ["copied prompts"], ("$ ", ""))) as card:
        assert card.choice(key) == choice


def test_there_is_no_fix_without_a_repair(caution):
    assert caution.choice("f", "e") == "edit"


@pytest.mark.parametrize(
    ("key", "choice"),
    [("s", "send"), ("w", "send-secrets"), (ENTER, "back"), (ESCAPE, "back"), (CTRL_C, "back")],
)
def test_a_secret_goes_only_on_a_key_of_its_own(key, choice):
    with shown_question(CardView(INSTALL, "bash", Verdict((download(INSTALL),))), what_of_secrets()) as card:
        assert card.choice(key) == choice


@pytest.mark.parametrize("text", ["ls", "", "\n"])
@pytest.mark.parametrize(("key", "choice"), [("s", "send"), ("r", "run"), (ENTER, "edit")])
def test_a_line_with_nothing_found_has_the_same_choices(text, key, choice):
    with shown_card(text) as card:
        assert "nothing found" in card.text
        assert card.choice("\t", key) == choice
