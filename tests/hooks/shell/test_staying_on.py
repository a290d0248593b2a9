"""The hook is on, or says that it is not: displaced, too old a shell, removed or switched off."""

import re

import pytest

from shellguard.hooks.shell.source import hook_for
from tests.hooks.shell.session import CARD, COULD_NOT_CHECK, LOAD_AGAIN
from tests.support.terminal import ENTER, PASTE_END, PASTE_START

DISPLACEMENTS = {
    "key": {
        "bash": r"""bind '"\e[200~": bracketed-paste-begin'""",
        "zsh": "bindkey '^[[200~' bracketed-paste",
    },
    "markers": {"bash": "bind 'set enable-bracketed-paste off'", "zsh": "unset zle_bracketed_paste"},
}


def messages(shell):
    return re.findall("^shellguard: (.*)", shell.text, re.MULTILINE)


@pytest.mark.parametrize(("what", "said"), [("key", "taken back"), ("markers", "on again")])
@pytest.mark.shells("bash", "zsh")
def test_a_displaced_hook_heals_and_says_so_once(start, name, risky, what, said):
    shell = start(after=DISPLACEMENTS[what][name])
    shell.output_of(DISPLACEMENTS[what][name])
    shell.open_card(risky)
    assert [said in message for message in messages(shell)] == [True]


def test_a_hook_that_a_later_plugin_wiped_still_guards(start, name, risky, cold):
    wipe = {
        "bash": "PROMPT_COMMAND=:",
        "zsh": "precmd_functions=(); zle-line-finish() { : }; zle -N zle-line-finish",
        "fish": "function __fish_paste; commandline -i $argv; end; functions -q __fish_stop_bracketed_paste"
        "; and function __fish_stop_bracketed_paste; set fish_bind_mode default; end",
    }[name]
    shell = start(after=wipe if name != "fish" else "")
    shell.paste(f"{wipe}; touch wiped", then=ENTER)
    shell.wait_for_file("wiped")
    shell.output_of("true")
    shell.open_card(risky)
    shell.choose("r")
    shell.wait_for_file("marker")
    started = shell.processes_started
    shell.output_of("true")
    assert shell.processes_started == started


@pytest.mark.shells("zsh")
def test_a_plugin_that_wraps_the_hooks_at_the_first_prompt_runs_once_a_line(start, risky):
    plugin = """
        autoload -Uz add-zle-hook-widget
        listed() { echo listed >> ~/log }; add-zle-hook-widget line-finish listed
        wrapper() { echo wrapper >> ~/log; zle wrapped }
        wrap() { zle -l wrapped || { zle -A zle-line-finish wrapped; zle -N zle-line-finish wrapper } }
        precmd_functions+=(wrap)"""
    shell = start(after=plugin)
    shell.open_card(risky)
    shell.choose("r")
    shell.output_of("true")
    assert (shell.home / "log").read_text().split() == ["wrapper", "listed"] * 2


@pytest.mark.shells("fish")
def test_a_taken_paste_key_is_reported_once(start):
    shell = start(after=r"bind \e\[200~ true")
    is_a_key = shell.output_of("echo $version").startswith("3.")
    assert messages(shell) == ["every line is checked: something else has taken the paste key."] * is_a_key


@pytest.mark.shells("bash", "zsh")
def test_a_shell_without_line_editing_says_so_once(shell, name):
    off = {"bash": "set +o emacs", "zsh": "unsetopt zle"}[name]
    shell.send(f"{off}{ENTER}")
    shell.wait_for("line editing is off")
    shell.send(f"echo $((6 * 7)){ENTER}")
    shell.wait_for(re.compile(r"42\n.*ready>\Z"))
    assert len(messages(shell)) == 1


@pytest.mark.shells("bash")
def test_too_old_a_bash_says_so_once_and_is_left_alone(start):
    as_if_old = hook_for("bash").replace("BASH_VERSINFO[0]", "3").replace("BASH_VERSINFO[1]", "2")
    shell = start(hook=as_if_old, after=LOAD_AGAIN)
    assert shell.output_of("bind -psX | grep -c 'e.99'; echo ${PROMPT_COMMAND-none}") == "0\nnone"
    assert ["4.4 is needed" in message for message in messages(shell)] == [True]


def test_the_bash_hook_has_none_of_the_grammar_that_came_after_3_2():
    code = re.sub(r"(?m)(^|\s)# .*", "", hook_for("bash"))
    assert not re.findall(r";;?&|\|&|&>>|\bcoproc\b|\[\[ (?:! )?-[vR] |\s\{\w+\}[<>]|\$\(\s*case\b", code)


@pytest.mark.parametrize("guard", ["pastes", "all"])
def test_after_a_removal_one_line_is_held_and_after_a_new_install_all_is_back(
    start, risky, guard, either_way
):
    shell = start(guard=guard)
    shell.remove_checker()
    shell.paste("touch one", then=ENTER)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch one")
    assert "has been removed" in shell.text and shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("one")
    shell.wait_for_line()
    shell.paste("touch two", then=ENTER)
    shell.wait_for_file("two")
    assert shell.files_in_the_end() == ["one", "two"]
    shell.mend_checker()
    shell.output_of("true")
    shell.open_card(risky)


def test_off_in_the_environment_turns_it_off(start, risky):
    shell = start(env={"SHELLGUARD": "off"}, guard="all")
    shell.send(PASTE_START + risky + PASTE_END + ENTER)
    shell.wait_for_file("marker")
    assert shell.processes_started == 0


def test_off_counts_when_typed_and_not_when_pasted(shell, risky):
    shell.paste(f"export SHELLGUARD=off\nSHELLGUARD=off {risky}", then=ENTER)
    shell.reject()
    shell.paste("export SHELLGUARD=off\ntrue", then=ENTER)
    shell.wait_for("counts only when you type it")
    shell.wait_for_line()
    shell.open_card(risky)
    shell.reject()

    shell.output_of("export SHELLGUARD=off")
    shell.paste(risky, then=ENTER)
    shell.wait_for_file("marker")
    assert not CARD.search(shell.text)
