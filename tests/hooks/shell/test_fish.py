"""What only fish has to deal with: no clock, a backlog of keys, and functions that run the line."""

import os
import re
import time

import pytest

from shellguard.hooks.shell.source import hook_for
from tests.hooks.shell.builds import FETCHED, required
from tests.hooks.shell.session import CARD, HINT, LOAD_AGAIN, PROMPT, Session
from tests.support.terminal import ENTER, ESCAPE, F9, PASTE_END, PASTE_START, UP

pytestmark = pytest.mark.shells("fish")

CTRL_R, CTRL_T, CTRL_U, CTRL_W, CTRL_Y, CTRL_Z = "\x12", "\x14", "\x15", "\x17", "\x19", "\x1a"
RIGHT = "\x1b[C"
NO_CLOCK = "set -g __shellguard_clock /nowhere"  # as on macOS
# Like tide's: Enter asks for one repaint with a short prompt.
TRANSIENT_PROMPT = rf"""
    function fish_prompt; set -q short; and printf '\e[0J$ '; or printf 'top\n{PROMPT}'; end
    function fish_right_prompt; set -e short; end
    function collapse; set -g short; commandline -f repaint; commandline -f execute; end
    bind \r collapse; bind \n collapse"""


def messages(shell):
    return re.findall("^shellguard: (.*)", shell.text, re.MULTILINE)


def only_from(version, shell):
    if shell.output_of("echo $version") < version:
        pytest.skip(f"new in fish {version}")


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_a_burst_is_told_from_typing_without_a_clock(start, risky, keymap, cold):
    shell = start(after=NO_CLOCK, keymap=keymap)
    shell.wait_for_line()
    for key in "echo typed":
        shell.type_keys(key)
        shell.read(0.2)  # a person's pace, which leaves fish 3's highlighter time on a busy machine
    shell.send(ENTER)
    shell.wait_for("\ntyped\n")
    assert shell.processes_started == 0
    shell.wait_for_line()
    shell.send(risky + ENTER)
    shell.reject()
    assert messages(shell) == []


def test_a_paste_that_trickles_in_is_checked(start, risky, home):
    (home / "clock").write_text("1.00 0\n")  # which stands still, so that no key is late
    shell = start(after="set -g __shellguard_clock ~/clock")
    shell.type(risky)
    shell.send(ENTER)
    shell.reject()


@pytest.mark.parametrize("term", ["xterm-256color", "dumb"])
def test_a_terminal_that_answers_nothing_hides_no_paste(name, program, home, term):
    os.mkfifo(home / "gate")
    before = "abbr -a go 'touch marker'; echo starting; cat ~/gate"
    with Session(name, program, home, before=before, env={"TERM": term}) as shell:
        shell.screen.write_process_input = lambda _: None
        shell.replace_checker("cat >> ~/seen; echo pass")
        shell.wait_for("starting")
        shell.send(f"true; go{ENTER}touch second{ENTER}")
        shell.end_waiting()
        shell.wait_for_file("second")
        assert shell.files == ["marker", "second"]
        assert re.search("true; touch marker.*touch second", (home / "seen").read_text())


def test_a_burst_gets_a_hint(shell, risky):
    only_from("4", shell)
    shell.send(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)


def test_abbreviations_in_a_burst_expand_as_they_do_when_typed(start):
    shell = start(
        before=r"""abbr -a one 'touch 1'; function dots; echo touch (string length $argv); end
        abbr -a dots --regex '\.\.+' --function dots; abbr -a --position anywhere --set-cursor=@ T 'x@y'"""
    )
    shell.replace_checker("cat >> ~/seen; echo >> ~/seen; echo pass")
    shell.send(ENTER.join(["true; and one", "true; ...", "touch T", "touch one", ""]))
    shell.wait_for_file("one")
    assert shell.files == ["1", "3", "one", "xy"]
    assert {"true; and touch 1", "true; touch 3", "touch xy"} <= {
        *map(str.strip, (shell.home / "seen").read_text().replace("\0", "\n").splitlines())
    }


def test_what_fish_puts_in_the_line_counts_as_typed(start, cold):
    shell = start(before="abbr -a go 'touch abbreviated'")
    for file in ("completed-one", "completed-two"):
        (shell.folder / file).touch()

    def run(keys, line):
        for key in keys:
            shell.type_keys(key) if len(key) == 1 else shell.send(key)
        shell.wait_for_line(line)
        shell.enter()

    run("rm completed-o\t", "rm completed-one")
    run("go ", "touch abbreviated")
    run([UP, UP], "rm completed-one")
    run(["\x1c"] * 4 + [*"echo undone again", CTRL_W, CTRL_Z], "echo undone again")  # the first is unbound
    shell.output_of("set fish_autosuggestion_enabled 1")
    shell.type_keys("echo u")
    shell.wait_for_line("echo undone again")
    shell.send(RIGHT + ENTER)
    shell.wait_until(lambda: shell.text.count("\nundone again\n") == 2, "the suggestion to run")
    assert shell.processes_started == 0


def test_a_search_of_history_counts_as_typed(shell, cold):
    shell.output_of("echo needle-(math 6 x 7) >> log")
    shell.send(CTRL_R)
    shell.wait_for("search:")
    for count, key in enumerate("needle", 1):
        shell.send(key)
        shell.wait_for(f"search: {'needle'[:count]}")
        time.sleep(0.01)
    shell.wait_until(lambda: shell.text.count("needle-(") >= 2, "the match")
    shell.send("\t" if shell.text.count("needle-(") == 2 else "")  # fish 4 picks the first by itself
    shell.wait_until(lambda: shell.text.count("needle-(") == 3, "the match to be picked")
    shell.send(ENTER)
    shell.wait_until(lambda: "search:" not in shell.text, "the pager to close")
    shell.send(ENTER)
    shell.wait_until(lambda: (shell.folder / "log").read_text() == "needle-42\n" * 2, "it to run again")
    assert shell.processes_started == 0


@pytest.mark.parametrize("order", ["before", "after"])
def test_a_listener_for_vi_modes_hears_only_real_ones(start, risky, order):
    listener = "function listen --on-variable fish_bind_mode; echo $fish_bind_mode >> ~/modes; end"
    shell = start(keymap="vi", **{order: listener})
    (shell.home / "modes").write_text("")
    shell.type("true")
    shell.send(ESCAPE)
    shell.wait_until((shell.home / "modes").read_text, "command mode")
    assert set((shell.home / "modes").read_text().split()) == {"default"}
    shell.type_keys("A; ")
    shell.send(risky + ENTER)
    shell.reject()


def test_other_keys_chosen_while_the_prompt_is_up_are_guarded(start, risky):
    shell = start(after=r"bind \ct 'set -g fish_key_bindings fish_vi_key_bindings; touch ../switched'")
    shell.send(CTRL_T)
    shell.wait_for_file("../switched")
    shell.send(risky + ENTER)
    shell.reject()


def test_a_burst_that_was_killed_is_guarded_when_it_is_yanked(shell, risky):
    shell.send(f"{risky}{CTRL_U}true{ENTER}{CTRL_Y}{ENTER}")
    shell.reject()


@pytest.mark.parametrize(
    "first",
    ["true first", "true", "", f"{ESCAPE}ltrue first"],
    ids=["checked", "short", "empty", "repainted"],
)
def test_no_key_from_behind_a_line_joins_it(start, risky, first):
    shell = start(before=TRANSIENT_PROMPT)
    shell.start_waiting()
    shell.send(f"{first}{ENTER}; {risky}")
    shell.wait_for("| sh")
    shell.end_waiting()
    shell.wait_for(
        re.compile(rf"\| sh.*^(\$|ready>) ?{first.removeprefix(f'{ESCAPE}l')}.*^ready>", re.M | re.S)
    )
    assert shell.files == []


@pytest.mark.parametrize(
    "ahead",
    ["touch one\rls\r", "\rtouch one\r\r\r", f"touch one\r{UP}\r", "begin\rtouch one\rend\r"],
    ids=["short", "empty", "recalled", "unfinished"],
)
def test_lines_typed_ahead_all_run_under_a_transient_prompt(start, ahead):
    shell = start(before=TRANSIENT_PROMPT)
    shell.start_waiting()
    shell.send(f"{ahead}touch two{ENTER}")
    shell.wait_for("touch two")
    shell.end_waiting()
    shell.wait_for_file("two")
    assert shell.files == ["one", "two"]
    shell.wait_for_line()


@pytest.mark.parametrize("key", [ENTER, F9], ids=["Enter", "F9"])
def test_a_transient_prompt_collapses_after_the_card(start, risky, key):
    shell = start(before=TRANSIENT_PROMPT)
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.send(key)
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    shell.wait_for_line()
    assert shell.text.endswith(f"\n$ {risky}\ntop\nready>")


def test_its_own_transient_prompt_collapses_after_the_card(start, risky):
    shell = start(
        before=rf"""set -g fish_transient_prompt 1
        function fish_prompt; set -q argv[1]; and printf '$ '; or printf 'top\n{PROMPT}'; end"""
    )
    only_from("4.1", shell)
    shell.open_card(risky)
    shell.choose("r")
    shell.wait_for(f"\n$ {risky}\ntop\nready>")


def test_the_vi_mode_is_shown_and_kept_after_the_card(start, risky):
    shell = start(keymap="vi", before="function fish_mode_prompt; printf '%s ' $fish_bind_mode; end")
    shell.open_card(risky)
    shell.choose("e")
    shell.wait_for_line(risky)
    shell.type_keys(" #")
    shell.wait_for(f"insert {PROMPT}{risky} #")


def test_atuins_search_opens_no_card_and_what_it_runs_is_checked(start, risky, home):
    atuin = required(FETCHED / "atuin/bin/atuin")
    (home / ".config/atuin").mkdir(parents=True)
    settings = "update_check = false\nauto_sync = false\nenter_accept = true\ninline_height = 0\n"
    (home / ".config/atuin/config.toml").write_text(f'{settings}sync_address = "http://127.0.0.1:9"\n')
    shell = start(before=f"set -p PATH {os.path.dirname(atuin)}; atuin init fish | source", tmux=True)
    shell.output_of(risky)
    (shell.folder / "marker").unlink()
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.send(CTRL_R)
    shell.wait_for(re.compile(r"ago .*; echo end-0"))
    assert not CARD.search(shell.text)
    shell.send(ENTER)
    shell.wait_for(CARD)
    assert shell.files == []
    shell.choose("r")
    shell.wait_for_file("marker")


@pytest.mark.parametrize("command", ["commandline", "builtin commandline"])
def test_a_function_that_runs_the_line_is_guarded(start, risky, command):
    shell = start(before=rf"function own; {command} -f execute; end; bind \ct own")
    shell.send(risky + CTRL_T)
    shell.reject()


def test_a_line_that_a_key_changes_and_runs_is_checked_as_changed(start, risky):
    shell = start(before=r"function run; commandline -a ' | sh'; commandline -f execute; end; bind \ct run")
    shell.paste(risky.removesuffix(" | sh"))
    shell.wait_for_line(risky.removesuffix(" | sh"))
    shell.send(CTRL_T)
    shell.reject()


@pytest.mark.parametrize(
    ("keys", "binding"),
    [
        ('"*P', ""),
        ("p", "bind p fish_clipboard_paste"),
        ("p", "bind p 'commandline -i (fish_clipboard_paste)'"),
        ("p", "function put; commandline -i (xsel -b); end; bind p put"),
    ],
    ids=["its own", "its function", "through a pipe", "the user's function"],
)
def test_a_put_from_the_clipboard_is_a_paste(start, risky, tmp_path, keys, binding):
    (tmp_path / "xsel").write_text(f"#!/bin/sh\nprintf %s '{risky}'\n")
    (tmp_path / "xsel").chmod(0o755)
    setup = f"set -p PATH {tmp_path}; set -gx DISPLAY none; {binding}"
    shell = start(keymap="vi", before=setup, after=r"bind -M insert -m default \ct ''")
    shell.send(CTRL_T + keys)
    shell.wait_for(HINT)
    shell.send(ENTER)
    shell.reject()


@pytest.mark.parametrize(
    ("keymap", "keys", "file"),
    [
        ("emacs", f" other{CTRL_W}more", "more"),
        ("emacs", f"-then-{CTRL_T}", "own"),
        ("vi", f"-abcd{ESCAPE}", None),
    ],
    ids=["a preset key", "the user's key", "escape"],
)
def test_no_key_right_behind_a_paste_is_lost(start, keymap, keys, file, either_way):
    shell = start(keymap=keymap, before=r"bind \ct 'touch own'")
    shell.paste("touch one", then=keys + (ENTER if file else ""))
    if not file:
        shell.wait_for_line("touch one-abcd")
        shell.send("x" + ENTER)
    shell.wait_for_file(file or "one-abc")


def test_a_lone_end_marker_before_a_second_paste_is_still_a_danger(shell):
    shell.paste(f"true{PASTE_END}\ntouch marker", then=f"{ENTER}{PASTE_START}true{PASTE_END}")
    shell.wait_for(re.compile("^danger  ", re.MULTILINE))
    assert shell.files == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("$version", "5.0.0"), "fish 5.0.0 handles keys in a way we do not know."),
        (("__fish_", "__other_"), "handles pastes in a way we do not know."),
        (
            ("set -g __shellguard_loaded", "bind '' self-insert end-of-line; set -g __shellguard_loaded"),
            "insert text.",
        ),
    ],
    ids=["a later fish", "no paste function", "the generic key taken"],
)
def test_where_pastes_cannot_be_told_every_line_is_checked_and_it_says_so_once(start, risky, change, cause):
    shell = start(hook=hook_for("fish").replace("'3.*' $version", "'3.*' $FISH_VERSION").replace(*change))
    shell.output_of("true")
    shell.type(risky)
    shell.send(ENTER)
    shell.reject()
    [message] = messages(shell)
    assert message.startswith("every line is checked: ") and message.endswith(cause)


def test_turning_it_off_gives_the_keys_back(shell, risky):
    shell.output_of("set -gx SHELLGUARD off")
    assert shell.output_of("bind | grep -c -e '-m __shellguard'") == "0"
    shell.send(risky + ENTER)
    shell.wait_for_file("marker")


def test_a_burst_behind_a_long_one_that_was_cancelled_is_checked(shell, risky):
    filler = "true " + "x" * 300
    shell.send(filler)
    shell.wait_for_line(filler)
    shell.interrupt()
    shell.send(risky + ENTER)
    shell.reject()


def test_lines_typed_ahead_of_a_card_do_not_outlive_it(start, risky):
    shell = start(before=TRANSIENT_PROMPT)
    shell.start_waiting()
    shell.send(f"{ENTER}{risky}{ENTER}touch behind{ENTER}")
    shell.wait_for("touch behind")
    shell.end_waiting()
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    assert shell.files_in_the_end() == ["marker"]


@pytest.mark.parametrize("enter", ["later", "at once"])
def test_an_abbreviation_behind_a_hint_is_expanded_before_the_check(start, risky, enter):
    shell = start(before=f"abbr -a go '{risky}'")
    line = "echo >> ~/.profile; go"  # a note
    shell.paste(line, then=ENTER if enter == "at once" else "")
    if enter == "later":
        shell.wait_for(re.compile("^note  ", re.MULTILINE))
        shell.wait_for_line(line)
        shell.send(ENTER)
    shell.reject()


def test_a_key_that_takes_the_suggestion_and_runs_it_still_does_after_a_repaint(start):
    keys = r"bind \r accept-autosuggestion execute; bind \ct 'commandline -f repaint; touch ../repainted'"
    shell = start(before=f"{keys}; set fish_autosuggestion_enabled 1")
    shell.type_keys(f"echo once >> log{ENTER}")
    shell.wait_for_file("log")
    shell.wait_for_line()
    shell.send(CTRL_T)
    shell.wait_for_file("../repainted")
    shell.send("e")
    shell.wait_for_line("echo once >> log")
    shell.send(ENTER)
    shell.wait_until(lambda: (shell.folder / "log").read_text() == "once\n" * 2, "it to run again")


def test_a_burst_goes_on_behind_a_backslash(shell, risky):
    shell.send(f"{risky} \\{ENTER}-s && touch rest{ENTER}")
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("rest")


def test_a_syntax_error_in_a_paste_is_reported_as_without_the_hook(shell):
    shell.replace_checker("cat > /dev/null; echo pass")
    shell.paste("echo )")
    shell.wait_for_line("echo )")
    shell.send(ENTER)
    shell.wait_for("Unexpected ')'")
    shell.wait_for_line("echo )")
    assert "__shellguard" not in shell.text


def test_the_users_variables_are_left_alone(start):
    names = ["mode", "next_mode", "key", "steps", "rank", "rest", "now", "idle", "ignored", "name", "line"]
    shell = start(before="; ".join(f"set -g {name} mine" for name in names), columns=200)
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    assert shell.output_of("echo $" + " $".join(names)).split() == ["mine"] * len(names)


@pytest.mark.parametrize("keys", ["\x1be", "\x1bv", CTRL_T], ids=["Alt-E", "Alt-V", "edit and run"])
def test_what_comes_back_from_an_editor_is_checked(start, home, risky, keys):
    (home / "clip").write_text(risky)
    shell = start(before=r"bind \ct edit_command_buffer execute", env={"VISUAL": f"cp {home}/clip"})
    shell.send(keys)
    if keys != CTRL_T:
        shell.wait_for_line(risky)
        shell.send(ENTER)
    shell.reject()


def test_a_typed_line_that_the_editor_leaves_alone_is_not_checked(start, risky, cold):
    shell = start(before="function edit; touch ../edited; end; set VISUAL edit")
    shell.type(risky)
    shell.send("\x1be")
    shell.wait_for_file("../edited")
    shell.wait_until(lambda: shell.brackets_pastes, "the line editor")
    shell.send(ENTER)
    shell.wait_for_file("marker")
    assert shell.processes_started == 0


def test_an_older_fish_is_told_once_and_goes_on_working(start, risky):
    hook = hook_for("fish")
    assert "$(" not in re.sub(r"(?m)^ *#.*|'(?:[^'\\]|\\.)*'", "", hook)  # a parse error before 3.4
    shell = start(hook=hook.replace("$version", "3.3.1"), after=LOAD_AGAIN)
    shell.paste(risky, then=ENTER)
    shell.wait_for_file("marker")
    assert messages(shell) == ["pastes are not checked: this is fish 3.3.1, and 3.6 is needed."]
