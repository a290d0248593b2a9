"""Ways from a paste to execution. Each must pass the check, and run what was checked."""

import pytest

from tests.hooks.shell.session import CARD, HINT
from tests.support.terminal import ENTER, ESCAPE, F9, LEFT, PASTE_END, PASTE_START, UP

CTRL_U, CTRL_Y = "\x15", "\x19"

ACCEPT_KEYS = {
    "bash": {
        "emacs": ["\n", "\x0f", "\x18\x05", f"{ESCAPE}#", f"{ESCAPE}\x05", "\x18m"],
        "vi": ["\x04", f"{ESCAPE}v", "#", "\n"],
    },
    "zsh": {"emacs": ["\n", "\x0f", "\x14", f"{ESCAPE}a"], "vi": ["\n", f"{ESCAPE}\r"]},
    "fish": {"emacs": ["\n", "\x14"], "vi": ["\n", "\x14"]},
}
OWN_KEYS = {
    "bash": r"""bind -m emacs '"\C-xm": "\C-e\C-m"'""",
    "zsh": "own() { zle .accept-line }; zle -N own; bindkey '^T' own",
    "fish": r"function own; commandline -f execute; end; bind \ct own; bind -M insert \ct own",
}


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_every_key_that_can_run_the_line_is_guarded(start, name, risky, keymap):
    shell = start(keymap=keymap, after=OWN_KEYS[name], env={"EDITOR": "true"})
    shell.replace_checker(
        'cat > /dev/null; [ "$4" = check ] && echo stop && exit; echo >> ~/cards; echo edit'
    )
    cards, line = shell.home / "cards", f"true\necho $({risky})"
    cards.touch()
    shell.paste(line)
    for number, keys in enumerate(ACCEPT_KEYS[name][keymap], 1):
        shell.wait_for_line(line)
        shell.send(keys)
        shell.wait_until(lambda n=number: len(cards.read_text()) == n, f"the card after {keys!r}")
    shell.wait_for_line(line)
    assert shell.files == []


def test_a_paste_in_pieces_is_checked_whole(shell, risky, either_way):
    download = risky.removesuffix(" | sh")
    for piece in (PASTE_START + download[:10], download[10:] + PASTE_END[:3], PASTE_END[3:]):
        shell.read(0.1)  # a slow link; nothing depends on how long this is
        shell.send(piece)
    shell.wait_for_line(download)
    shell.paste(" | sh", then=ENTER)
    shell.reject()


@pytest.mark.shells("zsh")
def test_a_paste_that_is_cut_short_is_checked_all_the_same(start, risky):
    shell = start(before="KEYTIMEOUT=1")
    shell.send(PASTE_START + "true; ")
    shell.wait_for_line("true;")
    shell.send(f"true{ENTER}{risky}{ENTER}{PASTE_END}")
    shell.reject()


def test_editing_keys_right_behind_a_paste_are_not_lost(shell, either_way):
    shell.paste("ouch abcd", then=f"{LEFT}{LEFT}\x7f-\x01t\x05e{ENTER}")
    shell.wait_for_file("a-cde")


def test_a_paste_of_100_kb_is_checked_and_arrives_byte_for_byte(shell, risky):
    filler = ("é~x!y" + "-" * 94) * 1_000
    shell.paste(f"printf %s '{filler}' >copy; {risky}", then=ENTER)  # " > " would look like the pointer
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    assert (shell.folder / "copy").read_text() == filler


def test_a_first_paste_at_a_continuation_prompt_is_read_with_the_typed_lines(start, name, risky):
    shell = start(before="" if name == "fish" else "PROMPT_COMMAND=$':\\n:'")
    shell.type(risky.removesuffix(" sh"))
    shell.enter()
    shell.paste("sh", then=ENTER)
    shell.reject()


# What is typed, the paste at the continuation prompt, and the lines that end the command.
UNFINISHED = {
    "backslash": ("true \\", "; {}", []),
    "quote": ("true 'a", "b'; {}", []),
    "here-document": ("cat > /dev/null <<END", "$({})", ["END"]),
    "case": ("case a in", "a) {};; esac", []),
    "condition": ("[[ a &&", "b ]] && {}", []),
    "pattern": ("[[ a =~ \\", "a ]] && {}", []),
    "array": ("words=(a", "b); {}", []),
    "substitution": ("true $(true", "{})", []),
    "loop": ("for word in a \\", "b; do {}; done", []),
}


@pytest.mark.parametrize("guard", ["pastes", "all"])
@pytest.mark.shells("bash", "zsh")
def test_a_paste_is_checked_whatever_is_unfinished_before_it(start, name, guard):
    shell = start(guard=guard)
    shell.replace_checker('if [ "$4" = card ]; then cat >> ~/seen; echo run; else cat > /dev/null; fi')
    seen = shell.home / "seen"
    seen.touch()
    for kind, (typed, pasted, rest) in UNFINISHED.items():
        line = pasted.format(f"touch {kind}")
        shell.type(typed)
        shell.enter()
        is_alone = (name, guard, kind) == ("bash", "pastes", "here-document")  # a limit in the docs
        whole = line if is_alone else f"{typed}\n{line}"
        shell.paste(line, then=ENTER)
        shell.wait_until(lambda whole=whole: whole in seen.read_text(), f"a card on {whole!r}")
        shell.send("".join(row + ENTER for row in rest))
        shell.wait_for_file(kind)
    assert f"{name}:" not in shell.text


@pytest.mark.shells("bash")
def test_an_abandoned_line_is_not_taken_for_the_start_of_this_one(shell, risky):
    shell.send(f"echo '{ENTER}")
    shell.wait_for("more>")
    shell.interrupt()
    shell.open_card(risky)
    assert "│ echo" not in shell.text


def test_whole_commands_ahead_of_an_unfinished_one_do_not_end_the_guard(shell, risky):
    shell.paste("touch first\n" + risky.removesuffix(" sh"))
    shell.wait_for_line("touch first\n" + risky.removesuffix(" sh"))
    shell.enter()
    shell.send("sh" + ENTER)
    shell.reject()


@pytest.mark.shells("bash", "zsh")
def test_history_is_expanded_before_the_check(shell, risky):
    for pasted in ("^true ^^", "!!:s/true //"):
        shell.type(f"true {risky}")  # in which curl is only an argument
        shell.enter()
        shell.paste(pasted, then=ENTER)
        shell.wait_for_line(risky)
        shell.send(ENTER)
        shell.reject()


@pytest.mark.shells("bash", "zsh")
def test_history_cannot_change_a_paste_of_several_lines(shell):
    shell.paste(": touch marker\n!!:1-2\necho !! > kept\n^echo^touch marker^", then=ENTER)
    shell.wait_for_file("kept")
    assert shell.files_in_the_end() == ["kept"]
    assert (shell.folder / "kept").read_text() == "!!\n"
    shell.type_keys(f"touch again-!!:0{ENTER}")  # and typed lines have it back
    shell.wait_until(lambda: "again-true" in "".join(shell.files).replace(";", ""), "the expanded name")


@pytest.mark.shells("bash", "zsh")
def test_an_exclamation_mark_that_is_not_history_costs_no_enter(shell):
    shell.paste(r"[ ! -e x ] && touch 'a!b' c\!d", then=ENTER)
    shell.wait_for_file("c!d")
    assert shell.files == ["a!b", "c!d"]


@pytest.mark.shells("fish")
def test_an_abbreviation_is_expanded_before_the_check_and_only_once(start, risky):
    shell = start(
        before=f"abbr -a go '{risky}'; abbr -a one two; abbr -a two 'touch marker'; alias two='touch 2'"
    )
    shell.paste("go", then=ENTER)
    shell.reject()
    shell.paste("one", then=ENTER)
    shell.wait_for_file("2")
    assert shell.files_in_the_end() == ["2"]


def test_a_killed_paste_is_guarded_when_it_is_yanked_on_a_later_line(shell, risky):
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)  # a key that comes sooner is played by fish's hook, which has no kill ring
    shell.send(CTRL_U + "touch between" + ENTER)
    shell.wait_for_file("between")
    shell.output_of("true")
    for _ in range(2):  # rejecting it does not empty the kill ring
        shell.send(CTRL_Y)
        shell.wait_for_line(risky)
        shell.send(ENTER)
        shell.reject()


def test_the_card_key_opens_the_card_on_a_typed_line(shell):
    shell.send(F9)  # nothing to show
    shell.type("touch typed")
    shell.send(F9)
    shell.wait_for(CARD)
    assert shell.files == []
    shell.choose("r")
    assert shell.files_in_the_end() == ["typed"]
    assert shell.processes_started == 1


def test_the_card_key_leaves_a_users_own_binding_and_can_be_another(start, name):
    own = {
        "bash": r"""bind -x '"\e[20~": touch own'""",
        "zsh": "own() { touch own }; zle -N own; bindkey '^[[20~' own",
        "fish": r"string match -q '3.*' $version; and bind -k f9 'touch own'; or bind f9 'touch own'",
    }[name]
    shell = start(before=own)
    shell.send(F9)
    shell.wait_for_file("own")

    key = {"bash": r"SHELLGUARD_KEY='\C-^'", "zsh": "SHELLGUARD_KEY='^^'", "fish": r"set SHELLGUARD_KEY \c^"}
    shell = start(before=key[name])
    shell.type("true")
    shell.send("\x1e")
    shell.wait_for(CARD)


def test_the_card_can_run_another_text_in_the_pastes_place(shell, risky):
    line = "echo '!! é\\ $x' !! > saved; sh -c 'exit 4'"
    shell.output_of("true")
    shell.replace_on_run(line)
    shell.paste(risky, then=ENTER)
    shell.wait_for_file("saved")
    assert shell.output_of(f"echo {shell.status}") == "4"
    assert (shell.folder / "saved").read_text() == "!! é\\ $x !!\n"
    assert shell.files == ["saved"]
    shell.send(UP + UP)
    shell.wait_for_line(line)


@pytest.mark.shells("bash")
def test_a_paste_after_editing_a_typed_line_in_the_editor_is_checked(start, risky):
    shell = start(env={"EDITOR": "true"})
    shell.type("touch edited")
    shell.send("\x18\x05")
    shell.wait_for_file("edited")
    shell.wait_for_line()
    shell.open_card(risky)


@pytest.mark.shells("bash")
def test_vi_still_puts_on_either_side_while_yanks_are_watched(start, risky):
    shell = start(keymap="vi")
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)
    shell.send(CTRL_U + "true" + ENTER)
    shell.wait_for("true\nready>")
    shell.send(f"touch abc{ESCAPE}xP0ywAd{ESCAPE}p{ENTER}")
    shell.wait_until(lambda: shell.files, "a file")
    assert shell.files == ["acbdtouch"]


@pytest.mark.shells("bash")
def test_the_card_key_leaves_a_readline_function_alone(start):
    shell = start(before=r"""bind '"\e[20~": beginning-of-line'""")
    shell.send(f"ouch own{F9}t{ENTER}")
    shell.wait_for_file("own")


@pytest.mark.shells("bash")
def test_a_long_pause_inside_the_start_marker_hides_no_paste(start, risky):
    shell = start(before="bind 'set keyseq-timeout 1'")
    shell.send(PASTE_START[:4])
    shell.read(0.3)  # a slow link; nothing depends on how long this is
    shell.send(PASTE_START[4:] + risky + PASTE_END + ENTER)
    shell.reject()


@pytest.mark.shells("bash")
def test_a_function_with_many_keys_has_them_all_guarded(start, risky):
    shell = start(after=r"""for key in {p..z}; do bind "\"\C-x$key\": accept-line"; done""")
    shell.paste(risky, then="\x18z")
    shell.reject()


@pytest.mark.shells("fish")
def test_ctrl_c_while_the_keys_are_being_borrowed_leaves_no_unguarded_line(start, risky):
    interrupt_once = """
        functions --copy __shellguard_borrow borrow
        function __shellguard_borrow
            set -q sent; or begin; set -g sent; /bin/sh -c "kill -INT $fish_pid"; end
            borrow $argv
        end"""
    shell = start(after=interrupt_once)
    shell.paste(risky)
    shell.wait_until(lambda: shell.text.endswith("#") or shell.send(" #"), "keys to be heard again")
    shell.send(ENTER)
    shell.wait_until(lambda: CARD.search(shell.text) or shell.text.endswith("ready>"), "an end to it")
    if CARD.search(shell.text):
        shell.choose("n")
    assert shell.files_in_the_end() == []
    shell.open_card(risky)
