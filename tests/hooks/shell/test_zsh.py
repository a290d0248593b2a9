"""How zsh's hook tells a paste from typing, among plugins that read the clipboard or take its place."""

import os
import re
import shlex

import pytest

from shellguard.hooks.shell.source import hook_for
from tests.hooks.shell.builds import required
from tests.hooks.shell.session import CARD, HINT, PROMPT, Session
from tests.support.terminal import ENTER, PASTE_END, PASTE_START, UP

pytestmark = pytest.mark.shells("zsh")

CTRL_T, RIGHT = "\x14", "\x1b[C"
AUTOSUGGESTIONS = "/usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh"


def widget(name, code):
    return f"{name}() {{ {code} }}; zle -N {name}; bindkey '^T' {name}"


def messages(shell):
    return re.findall("^shellguard: (.*)", shell.text, re.MULTILINE)


def expect_an_unchecked_run(shell):
    shell.send(ENTER)
    shell.wait_for_file("marker")
    assert shell.processes_started == 0


# The ways in which plugins and people get the clipboard into the line.
PUTS = {
    "through the kill buffer": widget("vi-put-after", "CUTBUFFER=$(<~/clip); zle .vi-put-after"),
    "around yank": widget("yank", "CUTBUFFER=$(<~/clip); zle .yank"),
    "with the kill buffer put back": widget(
        "keys_handler", "local kept=$CUTBUFFER; CUTBUFFER=$(<~/clip); zle .yank; CUTBUFFER=$kept"
    ),
    "into the line": widget("own", "LBUFFER+=$(<~/clip)"),
    "under a name that suggests history": widget("fzf-clipboard-history", "BUFFER=$(<~/clip)"),
    "as keys": widget("own", 'zle -U -- "$(<~/clip)"'),
}


@pytest.mark.parametrize("way", PUTS)
def test_a_put_from_the_clipboard_is_a_paste(start, home, risky, way):
    (home / "clip").write_text(risky)
    shell = start(after=PUTS[way])
    shell.send(CTRL_T)
    shell.wait_for(HINT)
    shell.send(ENTER)
    shell.reject()


def test_a_widget_that_puts_and_accepts_at_once_is_held(start, home, risky):
    (home / "clip").write_text(risky)
    shell = start(after=widget("own", "BUFFER=$(<~/clip); zle .accept-line"))
    shell.send(CTRL_T)
    shell.reject()


def test_a_short_put_that_ends_a_typed_line_is_a_paste(start, home, risky):
    (home / "clip").write_text("|sh")
    shell = start(after=PUTS["into the line"])
    shell.type(risky.removesuffix(" | sh"))
    shell.type_keys(CTRL_T + ENTER)
    shell.reject()


def test_a_put_is_a_paste_even_if_history_has_the_same_line(start, risky):
    clipboard = f"xclip() {{ echo {shlex.quote(risky)} }}; print -s {shlex.quote(risky)}"
    shell = start(before=clipboard, after=widget("own", "LBUFFER+=$(xclip -o)"))
    shell.type_keys(CTRL_T + ENTER)
    shell.reject()


def test_what_comes_back_from_an_editor_is_checked(start, home, risky):
    (home / "clip").write_text(risky)
    editor = "autoload -Uz edit-command-line; zle -N edit-command-line; bindkey '^T' edit-command-line"
    shell = start(after=editor, env={"VISUAL": f"cp {home}/clip"})
    shell.send(CTRL_T)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.reject()


def test_a_put_of_what_was_typed_starts_no_process(start, cold):
    shell = start(after=PUTS["around yank"] + "; kill-line() { zle .kill-line; echo $CUTBUFFER >~/clip }")
    shell.output_of("zle -N kill-line")
    shell.type("touch a-b; ")
    shell.type_keys(f"\x01\x0b{CTRL_T}\x01{CTRL_T}{ENTER}")
    shell.wait_for_file("a-b")
    shell.type("touch c")
    shell.type_keys(f"; {CTRL_T}touch marker")
    expect_an_unchecked_run(shell)


RECALLS = {
    "another history": widget("atuin-search", "LBUFFER=$(<~/line)"),
    "a widget of any name": 'print -rs -- "$(<~/line)"; ' + widget("own", "BUFFER=$(<~/line)"),
    "completion": "own() { compadd -Q -- \"$(<~/line)\" }; zle -C own complete-word own; bindkey '^T' own",
}


@pytest.mark.parametrize("way", RECALLS)
def test_a_recalled_or_completed_line_is_not_checked(start, home, risky, cold, way):
    (home / "line").write_text(risky)
    shell = start(after=RECALLS[way])
    shell.send(CTRL_T)
    shell.wait_for_line(risky)
    expect_an_unchecked_run(shell)


def test_an_accepted_suggestion_is_not_checked(start, risky, cold):
    shell = start(after=f"source {required(AUTOSUGGESTIONS)}; print -s {shlex.quote(risky)}")
    shell.type_keys("cu")
    shell.wait_for_line(risky)
    shell.send(RIGHT)
    expect_an_unchecked_run(shell)


@pytest.mark.parametrize("keys", [UP * 20, "\x10" * 20, "\x12curl"], ids=["Up", "Ctrl-P", "Ctrl-R"])
def test_history_keys_that_pile_up_are_no_paste(start, risky, cold, keys):
    shell = start(before=f"print -s {shlex.quote(risky)}; repeat 19 print -s true")
    shell.send(keys)
    shell.wait_for(risky)
    expect_an_unchecked_run(shell)


def test_keys_that_queue_up_behind_a_slow_plugin_are_no_paste(start, home, risky, cold):
    """The plugin takes its time over each `%`, and meanwhile the next few keys come."""
    os.mkfifo(home / "gate")
    slow = "slow() { touch ~/busy; cat ~/gate; zle .self-insert }; zle -N slow; bindkey % slow"
    shell = start(after=slow)
    line = ": "
    shell.type(line)
    for keys in ("abcd", "é日", "efgh"):
        shell.send("%")
        shell.wait_for_file("../busy")
        (home / "busy").unlink()
        shell.send(keys)
        (home / "gate").write_text("")
        line += f"%{keys}"
        shell.wait_for_line(line)
        shell.type_keys("....")
        line += "...."
    shell.type_keys(f"; {risky}")
    expect_an_unchecked_run(shell)


def test_an_unmarked_paste_gets_its_hint_whatever_term_says(start, risky):
    shell = start(env={"TERM": "dumb"}, columns=200)
    shell.send(risky)
    shell.wait_for("Enter shows your choices")
    shell.send(ENTER)
    shell.wait_for("Choose 1 to ")
    assert shell.files == []


RESET = """precmd_functions=() preexec_functions=()
    for hook in zle-line-{init,pre-redraw,finish}; do eval "$hook() { : }"; zle -N $hook; done"""


def test_an_rc_file_that_resets_every_hook_leaves_the_first_prompt_guarded(start, risky, cold):
    shell = start(after=RESET)
    shell.send(risky + ENTER)
    shell.reject()
    started = shell.processes_started
    shell.output_of(risky)
    assert (shell.files, shell.processes_started) == (["marker"], started)


@pytest.mark.parametrize("hook", ["line-init", "line-pre-redraw", "line-finish"])
def test_a_hook_that_a_late_plugin_replaces_at_the_prompt_lets_nothing_by(start, risky, hook):
    shell = start(after=widget("own", f"theirs() {{ : }}; zle -N zle-{hook} theirs; touch ~/loaded"))
    shell.send(CTRL_T)
    shell.wait_for_file("../loaded")
    shell.send(risky + ENTER)
    shell.reject()


def test_a_plugin_that_adds_its_hook_at_every_prompt_runs_once_a_line(start):
    plugin = """autoload -Uz add-zle-hook-widget; listed() { echo $#funcstack >> ~/log }
        precmd() { add-zle-hook-widget line-finish listed }"""
    shell = start(after=plugin)
    for _ in range(5):
        shell.output_of(":")
    depths = (shell.home / "log").read_text().split()
    assert depths == depths[:1] * 5


def test_the_first_prompt_keeps_the_status_of_the_rc_file(start):
    assert start(after="(exit 3)").output_of("echo $?; sched") == "3"


@pytest.mark.parametrize("marks", [("", ""), (PASTE_START, PASTE_END)], ids=["unmarked", "marked"])
def test_a_paste_under_an_instant_prompt_is_checked(name, program, home, risky, marks):
    """As powerlevel10k does, this asks for markers early and hides the terminal until the last moment."""
    os.mkfifo(home / "gate")
    instant = r"""print -n '\e[?2004hstarting'; stty -icanon; exec {tty}<&0 </dev/null
        zmodload zsh/sched; precmd() { sched +0 'exec <&$tty'; unfunction precmd }"""
    with Session(name, program, home, before=instant, after="cat ~/gate") as shell:
        shell.wait_for("starting")
        shell.send(risky.join(marks) + ENTER)
        shell.end_waiting()
        shell.reject()


def test_an_answer_typed_ahead_behind_a_marked_paste_reaches_its_command(shell):
    shell.replace_checker("cat >> ~/seen; echo pass")
    shell.start_waiting()
    shell.send(f"{PASTE_START}head -c 7 > heard{PASTE_END}{ENTER}hunter2{ENTER}")
    shell.wait_for("hunter2")
    shell.end_waiting()
    shell.wait_for_file("heard")
    shell.wait_until(lambda: (shell.folder / "heard").read_text() == "hunter2", "the answer")
    assert "hunter2" not in (shell.home / "seen").read_text()


def test_a_false_end_marker_between_two_pastes_is_still_a_danger(shell):
    shell.paste("true", then=f"{ENTER}touch marker{PASTE_END}{ENTER}{PASTE_START}true{PASTE_END}")
    shell.wait_for(re.compile("^danger  ", re.MULTILINE))
    assert shell.files == []


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_the_end_marker_of_a_paste_that_was_cut_short_is_not_taken_for_keys(start, keymap):
    shell = start(before="KEYTIMEOUT=20", keymap=keymap)
    shell.send(PASTE_START + "touch ma")
    shell.wait_for_line("touch ma")
    shell.send(f"de{PASTE_END}{ENTER}")
    assert shell.wait_until(lambda: shell.files, "a file") == ["made"]


@pytest.mark.parametrize(("choice", "left"), [("r", "$ LINE"), ("n", "rejected  LINE")])
def test_a_transient_prompt_collapses_after_the_card(start, risky, choice, left):
    transient = f"""PS1=$'top\\n{PROMPT}'
        zle-line-finish() {{ PS1='$ ' zle .reset-prompt; zle -R }}; zle -N zle-line-finish"""
    shell = start(after=transient)
    shell.open_card(risky)
    shell.choose(choice)
    shell.wait_for_line()
    rows = [row for row in shell.text.replace(risky, "LINE").splitlines() if not row.startswith("caution")]
    assert rows == [left, "top", PROMPT.rstrip()]


def test_a_line_that_another_hook_changes_after_the_check_is_checked_again(start, risky):
    shell = start(after="zle-line-finish() { BUFFER=${BUFFER#: } }; zle -N zle-line-finish")
    shell.paste(f": {risky}", then=ENTER)
    shell.wait_for(CARD)
    assert shell.files == []


def test_a_zsh_that_cannot_tell_checks_every_line_and_says_so_once(start, risky):
    shell = start(hook=hook_for("zsh").replace("$ZSH_VERSION", "5.2"))
    shell.type_keys(risky + ENTER)
    shell.reject()
    assert ["every line is checked" in message for message in messages(shell)] == [True]


def test_a_dumb_terminal_without_line_editing_is_told(start):
    shell = start(before="unsetopt zle", env={"TERM": "dumb"})
    assert messages(shell) == ["pastes are not checked: line editing is off."]


# Each depends on what the key before it did.
EDITS = {
    "emacs": [
        ": one two three\x17\x17\x19\x19",  # kills that add up
        ": four\x17five\x17\x19|\x1by",  # yank-pop
        ": |\x1b.|\x1b.",  # earlier last words
        ": |\x1b3|x|\x1f",  # a count, and undo
        ": fol\t ",  # a suffix that goes again
        ": fi\t\t\t",  # a menu
    ],
    "vi": [": one two three|\x1b|b|d|w|0|w|.", ": four|\x1b|y|b|2|p|u|P"],
}


@pytest.mark.parametrize("keymap", EDITS)
def test_editing_goes_as_without_the_hook(start, keymap, cold):
    def lines_run(shell):
        (shell.folder / "folder").mkdir()
        for file in ("file-1", "file-2"):
            (shell.folder / file).touch()
        for number, edit in enumerate(EDITS[keymap], 1):
            for keys in edit.split("|"):  # what follows Escape may not move the cursor
                if keys.startswith("\x1b") or len(keys) == 1:
                    shell.send(keys)
                    shell.read(0.05)
                else:
                    shell.type_keys(keys)
            shell.send(ENTER)
            shell.wait_for_file(f"../line-{number}")
            shell.wait_for_line()
        return (shell.home / "lines").read_text()

    log = "unsetopt auto_list; preexec() { print -r -- $1 >> ~/lines; : > ~/line-$((++lines)) }"
    hooked = start(keymap=keymap, before=log)
    assert lines_run(hooked) == lines_run(start(keymap=keymap, before=log, hook=""))
    assert hooked.processes_started == 0
