import pytest

from shellguard.analysis.text import Repair, Span
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.ui.hint import hint
from shellguard.ui.listings.verdict import describe
from shellguard.ui.terminal.text import width_of


def verdict(level, *messages):
    return Verdict(tuple(Finding("rule", level, message, "", "", (Span(0, 1),)) for message in messages))


def damaged(found, *damage):
    return found._replace(repair=Repair("", damage, ()))


CAUTION = verdict(Level.CAUTION, "wipes")
OF_A_TEAM = Verdict((CAUTION.findings[0]._replace(policy="/p.toml", link="https://127.0.0.1/w"),))
FETCHES = "caution  Enter fetches the remembered script, and runs it if unchanged"


@pytest.mark.parametrize(
    ("found", "columns", "expected"),
    [
        (Verdict(), 80, ""),
        (verdict(Level.NOTE, "installs a package"), 80, "note  installs a package"),
        (verdict(Level.CAUTION, "runs a script"), 80, "caution  runs a script. Enter shows your choices."),
        (verdict(Level.DANGER, "wipes", "wipes", "sends"), 40, "danger  wipes (and 1 more)"),
        (verdict(Level.CAUTION, "runs a script"), 20, "caution  runs a sc…"),
        (verdict(Level.CAUTION, "deletes 日本語日本語"), 24, "caution  deletes 日本…"),
        (damaged(Verdict(), "curly quotes"), 80, "repair  has curly quotes. Enter shows the fix."),
        (damaged(verdict(Level.NOTE, "x"), "a", "b", "c"), 40, "repair  has a, b and c (and 1 more)"),
        (damaged(verdict(Level.DANGER, "wipes"), "odd spaces"), 40, "danger  wipes (and 1 more)"),
        (CAUTION._replace(excuse="remembered until 3 May"), 80, "caution  remembered until 3 May: wipes"),
        (CAUTION._replace(excuse="approved by /a/b/p.toml"), 80, "caution  approved by p.toml: wipes"),
        (CAUTION._replace(remembered_script="remembered until 3 May"), 72, FETCHES),
        (CAUTION._replace(remembered_script="remembered until 3 May"), 90, f"{FETCHES} (until 3 May)"),
        (Verdict(held=True), 80, "clear  nothing found. Enter shows your choices."),
        (Verdict(notices=("Broken\x1b.",)), 80, "notice  Broken^[."),
        (verdict(Level.NOTE, "x")._replace(notices=("Broken.",)), 80, "notice  Broken. (and 1 more)"),
        (CAUTION._replace(notices=("Broken.",)), 80, "caution  wipes. Enter shows your choices. Broken."),
        (CAUTION._replace(notices=("Broken." * 9,)), 40, "caution  wipes (1 notice)"),
        (OF_A_TEAM, 80, "caution  wipes (team policy: https://127.0.0.1/w). Enter shows your choices."),
        (OF_A_TEAM, 30, "caution  wipes (team policy)"),
        (verdict(Level.NOTE, "reads a\nb\x1b[2J"), 80, "note  reads a^Jb^[[2J"),
    ],
)
def test_the_hint_starts_with_the_level_and_fits_one_row(found, columns, expected):
    assert hint(found, columns, styled=False) == expected


@pytest.mark.parametrize("columns", range(12, 100, 7))
def test_whatever_is_added_it_fits(columns):
    found = OF_A_TEAM._replace(notices=("Broken.", "日本語" * 9), excuse="remembered until 3 May")
    assert width_of(hint(found, columns, styled=False)) < columns


def test_a_caution_that_will_pass_is_dim():
    assert hint(CAUTION._replace(excuse="why"), 80, styled=True) == "\x1b[2mcaution  why: wipes\x1b[0m"


def test_check_says_where_a_finding_came_from_and_what_is_not_in_force():
    rows = describe("x", OF_A_TEAM._replace(notices=("Broken\x1b.",), excuse="why")).splitlines()
    assert rows[-4:] == [
        "         From the policy in /p.toml; see https://127.0.0.1/w",
        "",
        "notice   Broken^[.",
        "notice   the hook would let it pass: why",
    ]


def test_a_note_is_dim_and_a_stop_is_coloured_unless_colour_is_off(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert hint(verdict(Level.NOTE, "x"), 20, styled=True) == "\x1b[2mnote  x\x1b[0m"
    assert hint(verdict(Level.DANGER, "x"), 20, styled=True) == "\x1b[1;31mdanger\x1b[0m  x"
    monkeypatch.setenv("NO_COLOR", "1")
    assert hint(verdict(Level.DANGER, "x"), 20, styled=True) == "\x1b[1mdanger\x1b[0m  x"
