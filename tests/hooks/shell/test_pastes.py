"""What a paste does to the line, and what it leaves alone."""

import re

import pytest

from tests.hooks.shell.session import CARD, HINT, LOAD_AGAIN, PROMPT
from tests.support.terminal import ENTER, ESCAPE, PASTE_END

UNDO = {"bash": "\x1f", "zsh": "\x1f", "fish": "\x1a"}


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_a_routine_paste_runs_on_one_enter_with_no_noise(start, keymap, cold):
    shell = start(keymap=keymap)
    shell.paste("echo hello")
    shell.wait_for_line("echo hello")
    shell.send(ENTER)
    shell.wait_for(f"hello\n{PROMPT}".rstrip())
    assert shell.text == f"{PROMPT}echo hello\nhello\n{PROMPT}".rstrip()
    assert shell.processes_started == 1


@pytest.mark.parametrize(("keys", "file"), [(ENTER, "one"), ('-\\"é-and-more' + ENTER, 'one-"é-and-more')])
def test_keys_right_behind_a_paste_are_still_keys(shell, keys, file, either_way):
    shell.paste("touch one", then=keys)
    shell.wait_for_file(file)


def test_a_paste_of_many_lines_waits_for_enter_and_arrives_whole(shell):
    words = [f"word-{number}~" for number in range(200)]
    text = "\n".join(f"echo {word} >> all" for word in words) + "\ntouch finished"
    shell.paste(text)
    shell.wait_for("touch finished")
    assert shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("finished")
    assert (shell.folder / "all").read_text().split() == words


@pytest.mark.shells("bash")
def test_a_line_too_long_for_the_environment_is_still_checked(shell, risky):
    shell.paste(f"true {'x' * 140_000}; {risky}", then=ENTER)
    shell.wait_for(CARD)


def test_a_risky_paste_gets_a_hint_at_once(shell, risky, either_way):
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_until(lambda: sorted(shell.text.splitlines())[1:] == [PROMPT + risky], "the hint and the line")
    assert shell.files == []


def test_a_note_gets_a_hint_and_runs_on_one_enter(shell, home):
    shell.paste("echo 'export COLOUR=blue' >> ~/.profile")
    shell.wait_for(re.compile(r"^note  .*\.profile$", re.MULTILINE))
    shell.send(ENTER)
    shell.output_of("true")
    assert (home / ".profile").read_text() == "export COLOUR=blue\n"


def test_the_hint_leaves_a_tall_prompt_and_what_is_above_it_alone(start, name, risky):
    tall = (
        f"function fish_prompt; printf 'top\\n{PROMPT}'; end" if name == "fish" else f"PS1=$'top\\n{PROMPT}'"
    )
    shell = start(before=tall, columns=40)
    shell.output_of("echo above")
    shell.paste(f"true\n{risky}")
    shell.wait_for(re.compile("^caution  ", re.MULTILINE))
    shell.wait_for("i.sh")
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("e")
    shell.wait_for_line(f"true\n{risky}")
    assert "above\nend-0\n" in shell.text
    assert len(re.findall("^caution  ", shell.text, re.MULTILINE)) == (name != "zsh")  # zsh takes it back


def test_pasted_and_typed_parts_are_checked_together(shell, risky):
    download = risky.removesuffix(" | sh")
    shell.paste(download)
    shell.wait_for_line(download)
    shell.send(" | sh" + ENTER)
    shell.wait_for(CARD)
    assert shell.files == []


def test_a_risky_paste_edited_into_a_routine_one_just_runs(shell, risky):
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.send("\x7f\x7fcat > saved" + ENTER)
    shell.wait_for_file("saved")
    assert shell.files_in_the_end() == ["saved"]


def test_a_command_finished_on_a_later_line_is_checked_whole(shell, risky):
    shell.paste("touch first; " + risky.removesuffix(" sh"))
    shell.wait_for_line("touch first; " + risky.removesuffix(" sh"))
    shell.send(ENTER + "sh" + ENTER)
    shell.wait_for(CARD)
    shell.choose("n")
    assert shell.files_in_the_end() == []
    assert {"echo", "icanon", "isig"} <= set(shell.output_of("stty -a").split())
    shell.open_card(risky)


def test_a_typed_line_starts_no_process(shell, risky, cold):
    shell.output_of(risky)
    assert shell.files == ["marker"]
    assert shell.processes_started == 0


@pytest.mark.parametrize("ending", ["run", "reject", "interrupt"])
def test_the_line_after_a_paste_counts_as_typed(shell, risky, ending, cold):
    if ending == "interrupt":
        shell.paste("true")
        shell.wait_until(lambda: shell.processes_started, "the check")
        shell.send("x")
        shell.wait_for_line("truex")
        shell.interrupt()
    else:
        shell.open_card(risky)
        shell.choose("r" if ending == "run" else "n")
    shell.wait_for_line()
    started = shell.processes_started
    shell.output_of(f"rm -f marker; {risky}")
    assert shell.files == ["marker"]
    assert shell.processes_started == started


@pytest.mark.shells("bash", "fish")
def test_undo_does_not_bring_a_rejected_paste_back_unguarded(shell, name, risky):
    shell.open_card(risky)
    shell.choose("n")
    shell.wait_for_line()
    shell.send(UNDO[name])
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)


def test_the_last_status_survives_a_paste(shell):
    shell.send("sh -c 'exit 7'" + ENTER)
    shell.wait_for(f"7'\n{PROMPT}".rstrip())
    shell.paste(f"touch status-{shell.status}", then=ENTER)
    shell.wait_for_file("status-7")


@pytest.mark.shells("bash", "zsh")
def test_the_last_argument_survives_a_paste(shell):
    shell.send("true earlier" + ENTER)
    shell.wait_for(f"earlier\n{PROMPT}".rstrip())
    shell.paste("touch $_", then=ENTER)
    shell.wait_for_file("earlier")


def test_key_bindings_are_as_before_once_the_paste_has_run(shell, name):
    listing = {
        "bash": "for map in emacs vi-insert vi-command; do bind -m $map -ps; done | grep -v -e 9900 -e '^#'",
        "zsh": "bindkey -L",
        "fish": "bind",
    }[name]
    shell.output_of(f"{listing} > a")
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    shell.output_of(f"{listing} > b")
    before, after = (set((shell.folder / file).read_bytes().splitlines()) for file in "ab")
    assert before
    assert before <= after
    made_up = {rb'"\e[99h": history-expand-line', rb'"\e[99P": vi-put'}  # no key sends these
    # An old bash lists these two only once they have been bound by name.
    assert after - before - made_up <= {rb'"\C-o": operate-and-get-next', b'"v": edit-and-execute-command'}


def test_loading_twice_checks_once(start, name, risky, cold):
    shell = start(after=LOAD_AGAIN)
    shell.open_card(risky)
    shell.choose("r")
    shell.wait_for_file("marker")
    assert shell.processes_started == 2  # the check and the card


def test_a_paste_in_vi_command_mode_is_checked(start, name, risky):
    shell = start(keymap="vi", before="KEYTIMEOUT=5" if name == "zsh" else "")
    shell.send(f"xx{ESCAPE}")
    shell.wait_until(lambda: shell.screen.cursor.x == len(PROMPT) + 1 and "xx" in shell.text, "command mode")
    shell.send("dd")
    shell.wait_for_line()
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")


def test_a_module_in_the_current_folder_is_not_imported(start, risky):
    shell = start(env={"PYTHONPATH": "."})
    for module in ("shellguard", "argparse", "sitecustomize"):
        (shell.folder / f"{module}.py").write_text("open('imported', 'w')")
    shell.open_card(risky)
    assert "imported" not in shell.files


def test_a_false_end_marker_leaves_one_hint_and_what_is_above_it(shell, either_way):
    shell.output_of("echo above")
    shell.paste(f"echo 'export COLOUR=blue' >> ~/.profile{PASTE_END}\ntouch marker")
    shell.wait_for(re.compile("^danger  ", re.MULTILINE))
    shell.wait_for(re.compile(f"{PROMPT}echo 'export.*touch marker", re.DOTALL))  # fish draws it anew
    assert "above\nend-0\n" in shell.text
    assert (shell.text.count(PROMPT), shell.text.count("note  "), shell.files) == (2, 0, [])
