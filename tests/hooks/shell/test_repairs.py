"""Taking a repair from the card, in a real shell."""

import re

import pytest

from tests.hooks.shell.pastes import MANGLED, MENDED
from tests.hooks.shell.session import CARD
from tests.support.terminal import DOWN, ENTER, UP

DASH = "\u2013"


def test_the_fix_lands_in_the_line_and_runs_on_the_next_enter(start):
    shell = start(keymap="vi")  # the next test has emacs keys
    shell.paste(MANGLED)
    shell.wait_for(re.compile("^repair  has curly quotes", re.MULTILINE))
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("f")
    shell.wait_for_line(MENDED)
    assert shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("two words")
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line(MENDED)


def test_a_fix_of_many_lines_keeps_every_other_character_and_what_was_typed(shell):
    odd = r"*  é日 %s \n !x $HOME & -n"
    lines = [f"printf %s '{odd}' > kept", "", "touch \\", "end", MANGLED]
    shell.paste("\n".join(lines))
    shell.wait_for("repair  ")
    shell.send(" typed" + ENTER)
    shell.wait_for(CARD)
    shell.choose("f")
    shell.wait_for(re.compile(f"repaired  .*{MENDED} typed$", re.DOTALL))
    shell.send(" later" + ENTER)
    shell.wait_for_file("later")
    assert shell.files_in_the_end() == ["end", "kept", "later", "two words", "typed"]
    assert (shell.folder / "kept").read_text() == odd


def test_the_repaired_line_is_checked_again(shell, risky):
    shell.open_card(risky.replace(" ", "\u00a0", 1))
    shell.choose("f")
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)
    assert "f  fix" not in shell.text
    assert shell.files == []


@pytest.mark.one_shell
def test_a_held_enter_takes_the_fix_and_does_not_run_it(shell):
    # Leaves a busy machine time to send the repeats.
    shell.patch_checker(
        "import shellguard.ui.terminal.keyboard as keyboard; keyboard.FIRST_REPEAT_SECONDS = 6"
    )
    shell.open_card(MANGLED)
    shell.send(DOWN)  # Enter counts at once after an arrow
    shell.wait_for("> r  run here")
    shell.send(UP)
    shell.wait_for("> f  fix")
    shell.send(ENTER)
    shell.wait_for("repaired  ")
    shell.send(ENTER * 2)
    shell.wait_for_line(MENDED)
    shell.send("-too")
    shell.wait_for_line(MENDED + "-too")
    assert shell.files == []


@pytest.mark.one_shell
def test_the_paste_can_run_as_it_came(shell):
    shell.open_card(MANGLED)
    shell.choose("r")
    assert shell.files_in_the_end() == ["words\u201d", "\u201ctwo"]


def test_a_fix_at_a_continuation_prompt_keeps_the_earlier_lines(shell):
    shell.paste("touch première &&")
    shell.wait_for_line("touch première &&")
    shell.send(ENTER)
    shell.wait_until(lambda: shell.screen.cursor.y == 1, "the next line")
    shell.paste(MANGLED, then=ENTER)
    shell.wait_for(CARD)
    shell.choose("f")
    shell.wait_for(re.compile(f"repaired  .*{MENDED}$", re.DOTALL))
    shell.send(ENTER)
    shell.wait_for_file("two words")
    assert shell.files == ["première", "two words"]


@pytest.mark.shells("bash")
def test_no_fix_is_offered_for_a_line_that_was_already_read(shell):
    shell.open_card(f"ls {DASH}l &&")
    shell.choose("r")
    shell.wait_for("more>")
    shell.send("true" + ENTER)
    shell.wait_for(CARD)
    assert "f  fix" not in shell.text
    shell.wait_for("> e  edit")


@pytest.mark.shells("bash", "fish")
def test_undo_brings_the_paste_back(shell, name):
    shell.open_card(MANGLED)
    shell.choose("f")
    shell.wait_for_line(MENDED)
    shell.send({"bash": "\x1f", "fish": "\x1a"}[name])
    shell.wait_for_line(MANGLED)


@pytest.mark.shells("zsh")
def test_a_stock_zsh_is_offered_the_line_without_its_comment(start):
    shell = start(before="unsetopt interactive_comments")
    shell.open_card("touch kept  # it's (nearly) all")
    shell.choose("f")
    shell.wait_for_line("touch kept")
    shell.send(ENTER)
    shell.wait_for_file("kept")
    assert shell.files_in_the_end() == ["kept"]
