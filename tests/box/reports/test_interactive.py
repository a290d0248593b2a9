"""`shellguard run --interactive` on a pty, with a real box."""

import os
import signal
import subprocess
import sys
import termios

import pytest

from tests.box.support import Sleeper
from tests.support.terminal import CTRL_C, ENTER, Terminal

WAY_OUT = "\x1d"
COMMAND = [sys.executable, "-m", "shellguard", "run", "--interactive"]


def running(paste):
    return Terminal([*COMMAND, paste], env={**os.environ, "TERM": "xterm", "PYTHONIOENCODING": "utf-8"})


def is_raw(terminal):
    return not termios.tcgetattr(terminal.process.child_fd)[3] & (termios.ICANON | termios.ECHO)


def test_an_answer_is_typed_corrected_and_used():
    with running(r'read -p "Name? " name; printf "\033[2J\033]0;x\aHello, $name\n"; exit 4') as terminal:
        terminal.wait_for("│ Name?")
        assert "never type a real password" in terminal.text
        assert is_raw(terminal)
        terminal.send(f"Adx\x7fa{ENTER}")
        terminal.wait_for("not proof")
        assert "│ Name? Ada\n│ Hello, Ada\nshellguard: exit status 4" in terminal.text
        assert terminal.screen.title == ""
        assert not is_raw(terminal)
        assert terminal.wait_for_exit() == 4


def test_the_box_learns_the_size_inside_the_gutter_and_each_change():
    with running("stty size; while read -r; do stty size; done") as terminal:
        terminal.wait_for("│ 40 98")
        terminal.process.setwinsize(30, 60)
        terminal.wait_until(lambda: terminal.send(ENTER) or "│ 30 58" in terminal.text)


def test_ctrl_c_goes_to_the_paste():
    with running(
        "trap 'echo caught; exit 7' INT; echo ready; for _ in {1..600}; do sleep 0.1; done"
    ) as terminal:
        terminal.wait_for("│ ready")
        terminal.send(CTRL_C)
        assert terminal.wait_for_exit() == 7
        assert "caught" in terminal.text


@pytest.mark.parametrize(("ending", "status"), [(WAY_OUT, 130), (signal.SIGTERM, 143)], ids=["key", "signal"])
def test_the_way_out_puts_the_terminal_back_and_leaves_nothing(ending, status):
    sleeper = Sleeper()
    with running(f"trap '' INT; echo ready; {sleeper}") as terminal:
        terminal.wait_for("│ ready")
        sleeper.wait_until_running()
        terminal.send(ending) if ending == WAY_OUT else terminal.process.kill(ending)
        terminal.wait_until(lambda: not is_raw(terminal))
        assert terminal.wait_for_exit() == status
    sleeper.wait_until_gone()


def test_without_a_terminal_nothing_runs():
    result = subprocess.run(
        [*COMMAND, "echo ran"], capture_output=True, text=True, start_new_session=True, check=False
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert "needs a terminal" in result.stderr
