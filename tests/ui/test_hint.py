import pytest

from shellguard.ui.hint import hint
from shellguard.verdict import Finding, Level, Repair, Span, Verdict


def verdict(level, *messages):
    return Verdict(tuple(Finding("rule", level, message, "", "", (Span(0, 1),)) for message in messages))


def damaged(found, *damage):
    return found._replace(repair=Repair("", damage, ()))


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
        (verdict(Level.NOTE, "reads a\nb\x1b[2J"), 80, "note  reads a^Jb^[[2J"),
    ],
)
def test_the_hint_starts_with_the_level_and_fits_one_row(found, columns, expected):
    assert hint(found, columns, styled=False) == expected


def test_a_note_is_dim_and_a_stop_is_coloured_unless_colour_is_off(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert hint(verdict(Level.NOTE, "x"), 20, styled=True) == "\x1b[2mnote  x\x1b[0m"
    assert hint(verdict(Level.DANGER, "x"), 20, styled=True) == "\x1b[1;31mdanger\x1b[0m  x"
    monkeypatch.setenv("NO_COLOR", "1")
    assert hint(verdict(Level.DANGER, "x"), 20, styled=True) == "\x1b[1mdanger\x1b[0m  x"
