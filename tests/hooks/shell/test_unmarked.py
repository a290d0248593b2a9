"""Pastes that come without markers, or before the shell is ready for them."""

import os
import re

import pytest

from tests.hooks.shell.builds import FETCHED, required
from tests.hooks.shell.session import CARD, PROMPT, Session
from tests.support.terminal import CTRL_C, ENTER, PASTE_END, PASTE_START

LINE_ENDS = pytest.mark.parametrize("line_end", ["", ENTER], ids=["then Enter", "with a line end"])


def expect_the_card(shell, risky, line_end):
    if not line_end:
        shell.wait_for_line(risky)
        shell.send(ENTER)
    shell.reject()


@LINE_ENDS
@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_a_line_that_comes_faster_than_anyone_types_is_a_paste(start, risky, keymap, line_end):
    shell = start(keymap=keymap)
    for _ in ("the first prompt", "a later one"):
        shell.send(risky + line_end)
        expect_the_card(shell, risky, line_end)
    assert "shellguard:" not in shell.text


@LINE_ENDS
def test_a_paste_made_while_a_command_runs_is_checked(shell, risky, line_end):
    shell.start_waiting()
    shell.send(risky + line_end)
    shell.wait_for(risky)
    shell.end_waiting()
    expect_the_card(shell, risky, line_end)


@LINE_ENDS
def test_a_paste_made_while_the_shell_starts_is_checked(name, program, home, risky, line_end):
    os.mkfifo(home / "gate")
    with Session(name, program, home, before="echo starting; cat ~/gate") as shell:
        shell.wait_for("starting")
        shell.send(risky + line_end)
        shell.end_waiting()
        expect_the_card(shell, risky, line_end)


@pytest.mark.parametrize("ran_before", [[], ["first"], ["first", "second"]], ids=len)
def test_every_line_of_an_unmarked_paste_is_checked(shell, risky, ran_before):
    lines = [*(f"touch {file}" for file in ran_before), risky, "touch later", ""]
    shell.send(ENTER.join(lines))
    shell.reject()
    assert shell.files == ran_before


def test_an_unmarked_paste_into_a_typed_line_is_checked_with_it(shell, risky):
    shell.type("true; ")
    shell.send(risky)
    shell.wait_for_line(f"true; {risky}")
    shell.send(ENTER)
    shell.reject()


def test_an_unmarked_paste_needs_no_blank_to_be_checked(shell, name):
    shell.replace_checker("cat >> ~/seen; echo pass")
    line = {"bash": "{touch,made}", "zsh": "true>made", "fish": "true>made"}[name]
    shell.send(line + ENTER)
    shell.wait_for_file("made")
    assert line in (shell.home / "seen").read_text()


def test_a_routine_unmarked_paste_runs_as_it_is_and_unremarked(shell):
    text = """printf '%s\\n' "a  b" '$c, <d>' é~ >copy"""
    shell.send(text + ENTER)
    shell.wait_for_file("copy")
    assert shell.output_of("cat copy") == "a  b\n$c, <d>\né~"
    assert not re.search("^(shellguard:|note|caution)", shell.text, re.MULTILINE)


def test_a_long_unmarked_line_arrives_byte_for_byte(shell, risky):
    filler = 'a "b", $c <é> ' * 200
    shell.send(f"printf %s '{filler}' >copy; {risky}{ENTER}")
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    assert (shell.folder / "copy").read_text() == filler


def test_an_unmarked_paste_that_is_killed_is_guarded_when_it_is_yanked(shell, risky):
    shell.send(risky)
    shell.wait_for_line(risky)
    shell.type_keys("\x15")
    shell.output_of("true")
    shell.send("\x19")
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.reject()


def test_short_type_ahead_is_not_noticed(shell, cold):
    shell.start_waiting()
    shell.send(f"ls -a{ENTER}pwd{ENTER}")
    shell.wait_for("pwd")
    shell.end_waiting()
    shell.wait_for(str(shell.folder))
    assert shell.processes_started == 0


@pytest.mark.parametrize("line", ["ls /*", "whoami"])
def test_only_five_letters_digits_blanks_dots_and_hyphens_pass_for_type_ahead(shell, line):
    """`rm *` and `reboot` are short too."""
    shell.replace_checker("cat >> ~/seen; echo pass")
    (shell.home / "seen").touch()
    shell.send(line + ENTER)
    shell.wait_until(lambda: line in (shell.home / "seen").read_text(), "the check")


@pytest.mark.shells("bash", "zsh")
def test_input_typed_ahead_for_a_command_still_reaches_it(shell):
    shell.replace_checker("cat >> ~/seen; echo pass")
    shell.start_waiting()
    shell.send(f"head -n 1 > heard{ENTER}hunter2{ENTER}")
    shell.wait_for("hunter2")
    shell.end_waiting()
    shell.wait_for_file("heard")
    shell.send(ENTER)  # what waited through raw mode may have lost its line end
    shell.wait_until(lambda: "hunter2" in (shell.folder / "heard").read_text(), "the answer")
    assert "hunter2" not in (shell.home / "seen").read_text()


def test_a_typed_line_after_an_unmarked_paste_is_not_checked(shell, risky, cold):
    shell.send(f"touch pasted{ENTER}")
    shell.wait_for_file("pasted")
    shell.wait_for_line()
    started = shell.processes_started
    shell.output_of(risky)
    assert (shell.files, shell.processes_started) == (["marker", "pasted"], started)
    assert started


def test_what_follows_a_ctrl_c_inside_a_paste_is_checked(shell, risky):
    # A shell may throw away some of what follows, so that is blanks.
    shell.paste(f"true{CTRL_C}{' ' * 20}{risky}\ntrue the-end")
    shell.wait_until(lambda: CARD.search(shell.text) or "the-end" in shell.text, "all of it to be read")
    assert shell.files == []


def test_what_follows_a_false_end_marker_after_a_pause_is_checked_line_by_line(shell, risky):
    shell.paste("true")
    shell.wait_for_line("true")
    shell.read(0.3)  # a slow link; nothing depends on how long this is
    shell.send(f"{ENTER}true{ENTER}{risky}{ENTER}{PASTE_END}")
    # On a busy machine the hook may still be listening, and then it is all one paste.
    shell.wait_until(lambda: CARD.search(shell.text) or "danger  " in shell.text, "a card or a hint")
    if not CARD.search(shell.text):
        shell.send(ENTER)
    shell.reject()


def test_two_routine_pastes_that_arrive_together_both_run(shell, either_way):
    shell.paste("touch one", then=f"{ENTER}{PASTE_START}touch two{PASTE_END}{ENTER}")
    shell.wait_for_file("two")
    assert shell.files_in_the_end() == ["one", "two"]
    assert "danger" not in shell.text


def test_a_risky_paste_right_behind_another_is_held_and_is_no_danger(shell, risky, either_way):
    shell.paste("touch one", then=f"{ENTER}{PASTE_START}{risky}{PASTE_END}{ENTER}")
    shell.wait_for(CARD)
    assert "danger" not in shell.text and "marker" not in shell.files
    shell.choose("r")
    shell.wait_for_file("marker")
    assert shell.files == ["marker", "one"]


def test_a_terminal_that_marks_no_pastes_is_guarded(name, program, home, risky):
    """GNU screen 4.8 does not pass the shell's request for markers on."""
    screen = [required(FETCHED / "screen/bin/screen"), "-c", "/dev/null"]
    (home / "sockets").mkdir(mode=0o700)
    with Session(name, program, home, under=screen, env={"SCREENDIR": str(home / "sockets")}) as shell:
        try:
            shell.wait_for(PROMPT.strip())
            assert not shell.brackets_pastes
            shell.send(risky + ENTER)
            shell.wait_for(CARD)
            assert shell.files == []
        finally:
            shell.send_blind("\x01:quit\r")  # or it would only detach
            shell.wait_for_exit()
