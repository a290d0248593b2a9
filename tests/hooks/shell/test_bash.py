"""What is particular to bash: readline's keys, its prompts and its DEBUG trap."""

import re
import select

import pytest

from tests.hooks.shell.builds import required
from tests.hooks.shell.session import CARD, LOAD_AGAIN
from tests.hooks.shell.test_cost import forks
from tests.support.terminal import ENTER, ESCAPE, PASTE_END, PASTE_START, UP

pytestmark = pytest.mark.shells("bash")

CTRL_R, CTRL_T, CTRL_U = "\x12", "\x14", "\x15"

# As VS Code's script does: it runs PROMPT_COMMAND from a function, and traps the first command after that.
VS_CODE = """
__vsc_in_command_execution=1 moved_aside=$PROMPT_COMMAND PROMPT_COMMAND=__vsc_prompt_cmd_original
__vsc_prompt_cmd_original() { eval "$moved_aside"; __vsc_in_command_execution=0; }
__vsc_preexec_only() {
    [ "$__vsc_in_command_execution" = 1 ] || echo "$BASH_COMMAND" >> ~/tracked
    __vsc_in_command_execution=1
}
trap '__vsc_preexec_only "$_"' DEBUG
"""


def expect_unmarked_pastes_to_be_held(shell, risky):
    shell.wait_for_line()
    shell.send(risky + ENTER)
    shell.reject()


@pytest.mark.parametrize("change", ["true", "unset PS0", "PS0=' '", "unset PS2"])
@pytest.mark.parametrize("setting", ["", "PS0=' '"])
def test_a_change_of_prompts_hides_no_paste(start, risky, setting, change):
    shell = start(after=setting)
    shell.open_card(risky)
    shell.choose("n")
    shell.type(change)
    shell.enter()
    shell.open_card(risky)


@pytest.mark.parametrize(("opening", "closing"), [("'a", "b'"), ("\\", "b")], ids=["quote", "backslash"])
def test_a_paste_that_runs_a_command_and_leaves_one_open_is_guarded_to_its_end(
    shell, risky, opening, closing
):
    shell.paste(f"touch first\ntrue {opening}", then=ENTER)
    shell.wait_until(lambda: shell.files and shell.text.endswith("more>"), "the next row")
    shell.paste(f"{closing}; {risky}", then=ENTER)
    shell.reject()


def test_the_first_commands_question_is_no_command_line(start):
    shell = start(after="PS0=' '")
    shell.type("read -e -p 'secret: ' word; touch $word")
    shell.send(ENTER)
    shell.wait_until(lambda: shell.text.endswith(" secret:"), "the question")
    shell.paste("hunter")
    shell.send(f"-and-more{ENTER}")
    shell.wait_for_file("hunter-and-more")
    assert shell.processes_started == 0


def test_the_first_typed_line_starts_no_process(start, home):
    trace = home.parent / "trace"
    shell = start(under=[required("strace"), "-f", "-qq", "-e", "trace=%process", "-o", trace])
    before = forks(trace)
    assert shell.output_of("echo a, b") == "a, b"
    assert forks(trace) == before


def test_a_first_line_that_is_cleared_hides_no_paste(start, risky):
    recalled = "x" * (len(risky) + 10)
    shell = start(before=f"history -s {recalled}")
    shell.send(UP)
    shell.wait_for_line(recalled)
    shell.type_keys("ab")
    shell.send(CTRL_U)
    expect_unmarked_pastes_to_be_held(shell, risky)


@pytest.mark.parametrize("system", ["linux-gnu", "darwin24"])
def test_typing_leaves_the_row_alone(start, risky, system):
    shell = start(before=f"OSTYPE={system}")
    shell.type("printf 'no line end'")
    shell.send(ENTER)
    shell.wait_for("\nno line endready>")
    shell.type_keys("echo a, b")
    shell.wait_for("\nno line endready> echo a, b")
    shell.interrupt()
    expect_unmarked_pastes_to_be_held(shell, risky)


OWN_PAIRS = {
    "vi": (""" bind '"jk": vi-movement-mode' """, "touch maid#jkx"),
    "emacs": (""" bind '"i,": "id"' """, "touch mai,"),
}


@pytest.mark.parametrize("when", ["before", "after", "later"])
@pytest.mark.parametrize("keymap", OWN_PAIRS)
def test_the_users_own_pairs_of_keys_keep_their_time(start, risky, keymap, when):
    binding, keys = OWN_PAIRS[keymap]
    shell = start(keymap=keymap, **{} if when == "later" else {when: binding})
    shell.output_of(f"{binding}; {LOAD_AGAIN}" if when == "later" else "true")
    assert shell.output_of("bind -v | grep keyseq") == "set keyseq-timeout 500"
    shell.send(keys + ENTER)
    shell.wait_for_file("maid")
    expect_unmarked_pastes_to_be_held(shell, risky)


def test_a_function_on_the_space_key_is_kept(start, risky):
    shell = start(before="bind Space:magic-space")
    shell.type("true")
    shell.enter()
    shell.type_keys("!! x")
    shell.wait_for_line("true x")
    shell.interrupt()
    expect_unmarked_pastes_to_be_held(shell, risky)


def test_a_command_on_the_space_key_is_kept(start, risky):
    command = """READLINE_LINE="${READLINE_LINE/#t0/touch} " READLINE_POINT=${#READLINE_LINE}"""
    shell = start(before=f"""expand() {{ {command}; }}; bind -x '" ": expand'""")
    shell.output_of("true")
    shell.type_keys(f"t0 made{ENTER}")
    shell.wait_for_file("made")
    expect_unmarked_pastes_to_be_held(shell, risky)


def test_a_macro_is_no_paste_and_stays_ahead_of_later_keys(start, cold):
    shell = start(before=r"""bind '"\C-t": "touch one-file\C-m"'""")
    shell.output_of("true")
    shell.send(CTRL_T)
    shell.wait_for_file("one-file")
    assert shell.output_of("rm one-file") == "" and shell.processes_started == 0
    shell.send(f"{CTRL_T}touch two{ENTER}")
    shell.wait_for_file("two")
    assert shell.files == ["one-file", "two"]


@pytest.mark.parametrize("pair", ["", OWN_PAIRS["vi"][0]], ids=["plain", "own pair"])
def test_a_keyboard_macro_plays_each_key_once(start, risky, pair):
    shell = start(before=pair)
    shell.type("touch")
    shell.type_keys(" ")
    shell.send("\x18(")
    shell.wait_for("every line is checked")
    shell.type_keys("a,e")
    shell.send("\x18)\x18e")
    shell.send(ENTER)
    assert shell.files_in_the_end() == ["a,ea,e"]
    expect_unmarked_pastes_to_be_held(shell, risky)


@pytest.mark.parametrize("at_once", [False, True])
def test_a_line_found_in_history_is_no_paste(shell, risky, cold, at_once):
    shell.output_of(f"{risky}; echo made a marker")
    (shell.folder / "marker").unlink()
    shell.send(CTRL_R)
    shell.wait_for("search")
    (shell.send if at_once else shell.type_keys)("made a mark")
    shell.wait_for("`made a mark'")
    shell.send(ENTER)
    shell.wait_for_file("marker")
    assert shell.processes_started == 0


def test_vi_repeats_what_was_typed(start):
    shell = start(keymap="vi")
    shell.type("touch x")
    shell.type_keys(f"{ESCAPE}")
    shell.send("i")
    shell.type_keys(f"ab{ESCAPE}")
    shell.send(f"0w.{ENTER}")
    shell.wait_for_file("ababx")


@pytest.mark.parametrize("kind", ["command", "macro"])
def test_the_users_own_key_for_the_clipboard_is_a_paste(start, risky, kind):
    binding = {
        "command": """bind -x '"\\C-t": READLINE_LINE="$(pbpaste)"'""",
        "macro": """bind '"\\C-t": "$(pbpaste)\\e\\C-e"'""",
    }[kind]
    shell = start(after=f"pbpaste() {{ echo '{risky}'; }}; {binding}")
    shell.send(CTRL_T)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.reject()


EDITOR_KEYS = {"emacs": "\x18\x05", "vi": f"{ESCAPE}v"}


@pytest.mark.parametrize("keymap", EDITOR_KEYS)
def test_what_an_editor_saves_is_checked(start, home, risky, keymap):
    shell = start(keymap=keymap, env={"EDITOR": f"cp {home}/saved"})
    for text, choice in ((risky, "n"), ("touch routine\ntouch lines", None), (risky, "r")):
        (home / "saved").write_text(text + "\n")
        shell.type("true")
        shell.send(EDITOR_KEYS[keymap])
        if choice:
            shell.wait_for(CARD)
            assert "marker" not in shell.files
            shell.choose(choice)
        else:
            shell.wait_for_file("lines")
        shell.wait_for_line()
    assert shell.files_in_the_end() == ["lines", "marker", "routine"]
    assert shell.output_of("echo ${VISUAL-unset}") == "unset"


def test_an_editor_that_fails_runs_nothing_and_keeps_its_name(start):
    shell = start(env={"VISUAL": "false"})
    shell.type("touch typed")
    shell.send(EDITOR_KEYS["emacs"])
    assert shell.output_of("printenv VISUAL") == "false"
    assert shell.files == [] and shell.processes_started == 0


def test_two_long_pastes_and_the_keys_behind_them_arrive_whole(shell, risky):
    filler = ("é~x!y" + "-" * 94 + "\n") * 500
    second = f"{PASTE_START}{risky}; touch {'x' * 9}{PASTE_END}"
    shell.paste(f"printf %s '{filler}' >copy", then=f"{ENTER}{second}-typed{ENTER}")
    shell.wait_for(CARD)
    assert "danger" not in shell.text
    shell.choose("r")
    shell.wait_for_file("xxxxxxxxx-typed")
    assert (shell.folder / "copy").read_text() == filler


def test_a_false_end_marker_far_into_a_long_paste_is_seen(shell):
    shell.paste(f"true {'x' * 50_000}{PASTE_END}\ntouch marker\n", then=ENTER)
    shell.wait_for(re.compile("^ danger  ", re.MULTILINE))
    assert shell.files == []


def test_a_long_paste_is_not_lost_if_python_is_broken(shell):
    shell.replace_checker("exit 1")
    shell.paste(f"printf %s {'x' * 50_000} >copy", then=ENTER)

    def press_enter_after_a_silence():
        if not select.select([shell.process.child_fd], [], [], 1.5)[0]:
            shell.send(ENTER)

    # A line so tall takes the message off the screen in bash 4.4.
    shell.wait_until(lambda: shell.files or press_enter_after_a_silence(), "the line to run")
    assert shell.output_of("wc -c <copy") == "50000"


@pytest.mark.parametrize("order", ["before", "after"])
def test_vs_code_tracks_each_command_once(start, risky, order):
    shell = start(**{order: VS_CODE})
    shell.type("true typed")
    shell.enter()
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    shell.wait_for_line()
    shell.open_card(risky)
    shell.choose("n")
    shell.output_of("true again")
    assert (shell.home / "tracked").read_text().splitlines() == ["true typed", "touch pasted", "true again"]


def test_a_dumb_terminal_with_pairs_of_keys_has_every_line_checked_and_is_told(start, risky):
    shell = start(env={"TERM": "dumb"}, before=OWN_PAIRS["vi"][0])
    shell.type(risky)
    shell.send(ENTER)
    shell.wait_for("Choose 1 to ")
    assert len(re.findall("^shellguard: every line is checked", shell.text, re.MULTILINE)) == 1
    assert not CARD.search(shell.text) and shell.files == []
