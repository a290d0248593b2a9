"""From the paste to `shellguard undo`, in real shells. All that is deleted is a scratch folder."""

import os
import shutil
import subprocess
import sys

import pytest

from shellguard.hooks.shell.source import hook_for
from tests.guard.undo.undoing import tick
from tests.hooks.shell.session import CARD
from tests.hooks.shell.test_blesh import CTRL_J, LOAD, BleSession, cache, start_blesh  # noqa: F401
from tests.support.terminal import CTRL_C, ENTER

PASTE = "rm -r billing; echo pasted > notes.md; echo pasted > todo.md"
STRICT = {"bash": "set -Ceu", "zsh": "setopt noclobber nounset errexit", "fish": ""}


def furnish(shell):
    for name in ("billing/invoice.py", "notes.md", "todo.md"):
        (shell.folder / name).parent.mkdir(exist_ok=True)
        (shell.folder / name).write_text("mine\n")


def run_here(shell, text):
    furnish(shell)
    shell.paste(text)
    shell.wait_for_line(text)
    shell.send(CTRL_J if isinstance(shell, BleSession) else ENTER)  # there, Enter adds to several lines
    shell.wait_for(CARD)
    shell.choose("r")


def end_marks(shell):
    return [*shell.home.glob("**/shellguard/undo/v1/*/ended")]


def undo(shell, **variables):
    environment = {"HOME": str(shell.home), "PATH": os.environ["PATH"], **variables}
    command = [sys.executable, "-m", "shellguard", "undo", "--yes"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def expect_a_round_trip(shell, **variables):
    run_here(shell, PASTE)
    shell.wait_until(lambda: end_marks(shell), "the end mark")
    assert "kept 3 files: `shellguard undo` brings them back" in shell.text
    assert shell.files == ["notes.md", "todo.md"]
    tick()
    shell.output_of("echo later >> todo.md")
    assert "newer work" in undo(shell, **variables).stdout
    contents = [(shell.folder / name).read_text() for name in ("billing/invoice.py", "notes.md", "todo.md")]
    assert contents == ["mine\n", "mine\n", "pasted\nlater\n"]


def expect_the_mark_after_the_last_line(shell):
    os.mkfifo(shell.home / "gate")
    run_here(shell, "rm -r billing\necho waiting | tr a-z A-Z; cat ~/gate\necho pasted > notes.md")
    shell.wait_for("WAITING")
    assert end_marks(shell) == []
    shell.end_waiting()
    shell.wait_until(lambda: end_marks(shell), "the end mark")
    assert undo(shell).returncode == 0 and (shell.folder / "notes.md").read_text() == "mine\n"


def expect_the_mark_after_ctrl_c(shell):
    run_here(shell, "rm -r billing\nsh -c 'echo waiting | tr a-z A-Z; exec sleep 60'\ntrue")
    shell.wait_for("WAITING")
    shell.send(CTRL_C)
    shell.wait_until(lambda: end_marks(shell), "the end mark")


def test_an_undo_brings_back_what_the_paste_took_and_leaves_a_later_edit(start, home):
    variables = {"XDG_STATE_HOME": str(home / "it's [a] 100%\\n $tate\n日本 *")}
    expect_a_round_trip(start(env=variables), **variables)


def test_a_paste_of_several_lines_ends_after_its_last(shell):
    expect_the_mark_after_the_last_line(shell)


def test_a_paste_ends_at_ctrl_c(shell):
    expect_the_mark_after_ctrl_c(shell)


@pytest.mark.parametrize(
    "expect", [expect_a_round_trip, expect_the_mark_after_the_last_line, expect_the_mark_after_ctrl_c]
)
def test_under_blesh(start_blesh, expect):  # noqa: F811
    shell = start_blesh(before=LOAD)
    shell.wait_until_it_reads()
    expect(shell)


def test_the_mark_keeps_the_status_whatever_the_options(start, name):
    shell = start(after=STRICT[name])
    run_here(shell, "rm -r billing; umask 777; sh -c 'exit 7' && true")
    assert shell.output_of(f"echo {shell.status}") == "7" and end_marks(shell)


def test_a_copy_that_is_gone_by_the_next_prompt_does_no_harm(start, name):
    shell = start(after=STRICT[name])
    os.mkfifo(shell.home / "gate")
    run_here(shell, "rm -r billing; echo waiting | tr a-z A-Z; cat ~/gate")
    shell.wait_for("WAITING")
    shutil.rmtree(shell.home / ".local/state/shellguard/undo")
    shell.end_waiting()
    assert shell.output_of("echo alive") == "alive" and "WAITING\nready> echo alive" in shell.text


def test_a_hook_from_before_the_end_mark_gets_the_answer_that_it_knows(start, name):
    shell = start(hook=hook_for(name).replace(" --end-mark", ""))
    run_here(shell, PASTE)
    assert shell.files_in_the_end() == ["notes.md", "todo.md"] and end_marks(shell) == []
    undo(shell)
    assert (shell.folder / "billing/invoice.py").exists()


@pytest.mark.one_shell
def test_ctrl_c_rejects_while_the_card_waits_for_its_plan(start):
    shell = start(env={"SHELLGUARD_LOOK_SECONDS": "0.2"})
    shell.patch_checker(
        "import time, shellguard.guard.undo.plan.make as make, shellguard.ui.card.keeping as keeping\n"
        "make.make_plan, keeping._BEHIND_THE_FIRST_FRAME = lambda *_: time.sleep(120), 120"
    )
    furnish(shell)
    shell.open_card(PASTE)
    shell.wait_for("if it can")
    shell.send_blind(CTRL_C)
    shell.wait_for("rejected")
    assert "billing" in shell.files_in_the_end() and not shell.screen.cursor.hidden
