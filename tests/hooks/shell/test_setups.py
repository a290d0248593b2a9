"""The hook among the options, bindings and hooks that people already have."""

import re
import subprocess
import sys

import pytest

from tests.hooks.shell.session import CARD, LOAD_HOOK, PROMPT
from tests.support.terminal import ENTER, ESCAPE

STRICT_OPTIONS = {
    "bash": "set -eu -o noclobber -o pipefail; shopt -s failglob extglob nocasematch; IFS=:",
    "zsh": "setopt no_unset ksh_arrays sh_word_split glob_subst warn_create_global extended_glob",
    "fish": "set -g IFS :",
}
# Each logs that it was used, and accepts the line in a way that bypasses the usual one.
OWN_ENTER = {
    "bash": r"""bind -x '"\C-xl": touch used'; bind '"\C-m": "\C-xl\C-j"'""",
    "zsh": "own() { touch used; zle .accept-line }; zle -N own; bindkey '^M' own",
    "fish": r"function own; touch used; commandline -f execute; end; bind \r own",
}


def expect_a_quiet_card_and_run(shell, risky):
    shell.open_card(risky)
    assert "marker" not in shell.files
    shell.choose("r")
    shell.wait_for_file("marker")
    shell.wait_for_line()
    assert [line for line in shell.text.splitlines() if not line.startswith(("caution", PROMPT[:-1]))] == []


def test_strict_options_change_nothing(start, name, risky):
    expect_a_quiet_card_and_run(start(before=STRICT_OPTIONS[name]), risky)


@pytest.mark.shells("bash")
def test_a_first_paste_leaves_history_as_it_was(start, home):
    (home / ".bash_history").write_text("echo old\n" * 600)
    shell = start(after="HISTSIZE=2000 HISTFILESIZE=2000")
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    assert shell.output_of("history | grep -c 'ol[d]'") == "600"


@pytest.mark.parametrize("order", ["before", "after"])
def test_the_users_own_enter_is_guarded_and_kept(start, name, risky, order):
    shell = start(**{order: OWN_ENTER[name]})
    expect_a_quiet_card_and_run(shell, risky)
    (shell.folder / "used").unlink()
    shell.output_of("true")
    assert "used" in shell.files


@pytest.mark.parametrize("setting", ["PROMPT_COMMAND='echo $? >> ../seen'", "readonly PROMPT_COMMAND=:"])
@pytest.mark.shells("bash")
def test_a_prompt_command_set_after_the_hook_keeps_working(start, risky, setting, cold):
    shell = start(after=setting)
    shell.open_card(f"{risky}; (exit 9)")
    shell.choose("r")
    shell.wait_for_file("marker")
    started = shell.processes_started
    assert shell.output_of(f"{risky}; echo typed") == "typed"
    assert shell.processes_started == started
    if "seen" in setting:
        assert "9" in (shell.folder / "../seen").read_text().split()


@pytest.mark.parametrize("ending", ["false", "zle reset-prompt", "{ : ${missing?} } 2>/dev/null"])
@pytest.mark.shells("zsh")
def test_another_line_finish_hook_runs_once_and_cannot_skip_the_check(start, risky, ending):
    shell = start(after=f"zle-line-finish() {{ echo once >> used; {ending} }}; zle -N zle-line-finish")
    expect_a_quiet_card_and_run(shell, risky)
    assert (shell.folder / "used").read_text() == "once\n"
    assert shell.text.count(risky) == 1


@pytest.mark.shells("zsh")
def test_a_paste_put_aside_comes_back_guarded(shell, risky):
    shell.paste(risky)
    shell.wait_for("caution")
    shell.send(f"{ESCAPE}qtouch between{ENTER}")  # push-line
    shell.wait_for_file("between")
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)


@pytest.mark.parametrize("comments", [True, False])
@pytest.mark.shells("bash", "zsh")
def test_a_comment_is_read_as_the_shell_would(start, name, risky, comments):
    option = {"bash": f"shopt -{'s' if comments else 'u'} ", "zsh": "setopt " if comments else "unsetopt "}
    shell = start(before=option[name] + "interactive_comments")
    shell.paste(f"touch first # ; {risky}", then=ENTER)
    if comments:
        shell.wait_for_file("first")
        assert shell.files_in_the_end() == ["first"]
    else:
        shell.wait_for(CARD)


def test_a_shell_that_is_not_interactive_loads_it_in_silence(name, program):
    script = f"{LOAD_HOOK[name]}\necho loaded"
    done = subprocess.run([program, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("loaded\n", "")


def test_the_hook_calls_the_python_that_printed_it_whatever_its_path(name, program, tmp_path):
    odd = tmp_path / "it's a \\ $folder"
    odd.symlink_to(sys.prefix)
    python = odd / "bin/python"
    hook = tmp_path / "hook"
    hook.write_bytes(subprocess.check_output([python, "-m", "shellguard", "init", name]))
    script = (
        f'source {hook}; printf "%s\\n" "$__shellguard_python"; PATH=/nowhere __shellguard_ask check true'
    )
    assert subprocess.check_output([program, "-c", script], text=True) == f"{python}\npass\n"


@pytest.mark.shells("fish")
def test_the_key_that_reads_the_clipboard_is_guarded(start, risky, tmp_path):
    clipboard = tmp_path / "pbpaste"
    clipboard.write_text(f"#!/bin/sh\nprintf %s '{risky}'\n")
    clipboard.chmod(0o755)
    shell = start(before=f"set -p PATH {tmp_path}")
    shell.send("\x16")
    shell.wait_for("caution")
    shell.send(ENTER)
    shell.wait_for(CARD)


@pytest.mark.shells("bash", "zsh")
def test_exporting_everything_exports_nothing_of_the_hook(start, risky, either_way):
    shell = start(before="set -a")
    shell.open_card(f"env > environment; {risky}")
    shell.choose("r")
    shell.wait_for_file("marker")
    assert shell.output_of("own=1; printenv own") == "1"
    names = re.findall(r"\w*__shellguard\w*", (shell.folder / "environment").read_text())
    assert set(names) <= {
        "__shellguard_resident_patience",
        "BASH_FUNC___shellguard_nothing",
    }  # the test's; empty


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.shells("bash")
def test_a_plain_region_stays_plain(start, order):
    shell = start(**{order: "bind 'set enable-active-region off' 2>/dev/null"})
    assert shell.output_of("bind -v | grep -c 'active-region on'") == "0"
