"""The core of the hook on every shell, keymap and terminal, and beside the plugins that people use."""

import re

import pytest

from tests.hooks.shell.builds import FETCHED, required
from tests.hooks.shell.session import CARD, HINT
from tests.support.terminal import ENTER, F9, LEFT, PASTE_END, UP

FZF = "/usr/share/doc/fzf/examples/key-bindings"
STARSHIP = FETCHED / "starship/bin/starship"
STARSHIP_SETTINGS = """
add_newline = false
format = "ready> "
continuation_prompt = "more> "
"""


def load_plugin(plugin, name):
    """The line for the rc file."""
    if plugin == "starship":
        init = f"{required(STARSHIP)} init {name} --print-full-init"
        return f"{init} | source" if name == "fish" else f'eval "$({init})"'
    if plugin == "fzf":
        return f"source {required(f'{FZF}.{name}')}" + ("; fzf_key_bindings" if name == "fish" else "")
    if plugin == "bash-preexec":
        logs = 'preexec() { echo "$1" >> ~/preexec.log; }'
        return f"source {required(FETCHED / 'bash-preexec.sh')}; {logs}"
    if plugin == "bracketed-paste-magic":
        return "autoload -Uz bracketed-paste-magic; zle -N bracketed-paste bracketed-paste-magic"
    source = f"source {required(f'/usr/share/{plugin}/{plugin}.zsh')}"
    # A suggestion would stand behind the text that the tests wait for.
    return source + "; ZSH_AUTOSUGGEST_HISTORY_IGNORE='[ct]*'"


def expect_the_core(shell, risky):
    assert shell.output_of("sh -c 'exit 7'; echo typed") == "typed"
    assert shell.processes_started == 0

    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("e")
    shell.wait_for_line(risky)
    shell.send("; sh -c 'exit 5'" + ENTER)
    shell.wait_for(CARD)
    assert shell.files == []
    shell.choose("r")
    shell.wait_for_file("marker")
    (shell.folder / "marker").unlink()

    started = shell.processes_started
    assert shell.output_of(f"echo {shell.status}") == "5"
    assert shell.processes_started == started


@pytest.mark.parametrize("terminal", ["bare", "tmux"])
@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_the_core(start, risky, keymap, terminal):
    shell = start(keymap=keymap, tmux=terminal == "tmux" and required("tmux"), rows=60)
    expect_the_core(shell, risky)

    shell.type("touch é日z")
    shell.send(LEFT)
    shell.paste("ü")
    shell.wait_for_line("touch é日üz")
    shell.send(ENTER)
    shell.wait_for_file("é日üz")
    shell.wait_for_line()

    shell.paste(f"true{PASTE_END}\ntouch marker\n")
    shell.wait_for(re.compile("^danger  ", re.MULTILINE))
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("n")
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line("touch é日üz")  # the rejected line is not in history

    shell.send(F9)
    shell.reject()
    assert shell.files == ["é日üz"]


def expect_the_core_beside(start, name, home, risky, plugin, order):
    (home / "starship.toml").write_text(STARSHIP_SETTINGS)
    # Starship warns on the screen when a busy machine makes it late.
    env = {"STARSHIP_CONFIG": str(home / "starship.toml"), "STARSHIP_LOG": "error"}
    shell = start(env=env, **{order: load_plugin(plugin, name)})
    expect_the_core(shell, risky)
    assert "shellguard:" not in shell.text
    return shell


ORDERS = pytest.mark.parametrize("order", ["before", "after"])


@ORDERS
@pytest.mark.parametrize("plugin", ["fzf", "starship"])
def test_beside_a_plugin(start, name, home, risky, plugin, order):
    expect_the_core_beside(start, name, home, risky, plugin, order)


@ORDERS
@pytest.mark.parametrize(
    "plugin", ["zsh-autosuggestions", "zsh-syntax-highlighting", "bracketed-paste-magic"]
)
@pytest.mark.shells("zsh")
def test_beside_a_plugin_in_zsh(start, name, home, risky, plugin, order):
    expect_the_core_beside(start, name, home, risky, plugin, order)


@ORDERS
@pytest.mark.shells("bash")
def test_bash_preexec_sees_each_command_once(start, name, home, risky, order):
    expect_the_core_beside(start, name, home, risky, "bash-preexec", order)
    assert (home / "preexec.log").read_text().splitlines() == [
        "sh -c 'exit 7'; echo typed; echo end-0",
        f"{risky}; sh -c 'exit 5'",
        "echo $?; echo end-1",
    ]
