"""The Python side of the hooks, on its own."""

import re
import subprocess
import sys

import pytest

from tests.hooks.shell.session import CARD


def ask(text):
    command = [sys.executable, "-X", "importtime", "-m", "shellguard", "hook", "check", "zsh"]
    return subprocess.run(command, input=text, capture_output=True, check=True)


@pytest.mark.parametrize(
    ("text", "answer"),
    [(b"ls", b"pass\n"), (b"ls caf\xe9", b"stop\ncaution  "), (b"ls \x1b[2K", b"stop\ndanger  ")],
)
def test_a_check_answers_without_the_slow_libraries(text, answer):
    done = ask(text)
    assert done.stdout.startswith(answer)
    imported = set(re.findall(r"\| +(\w+)", done.stderr.decode()))
    assert "shellguard" in imported
    assert not imported & {"prompt_toolkit", "pygments", "requests"}


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        ("check bash --no-comments --typed", b"pass"),
        ("card bash --can-replace --settled 0", b"run"),
        ("card fish --can-replace", b"run"),
    ],
)
def test_the_calls_of_the_released_hook_are_answered(call, answer):
    command = [sys.executable, "-EPm", "shellguard", "hook", *call.split()]
    assert subprocess.run(command, input=b"ls", capture_output=True, check=True).stdout.strip() == answer


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}], ids=["colour", "NO_COLOR"])
@pytest.mark.one_shell
def test_no_color_reaches_the_hint_and_the_card(start, risky, env):
    shell = start(env=env)
    shell.open_card(risky)
    colours = {cell.fg for row in shell.screen.buffer.values() for cell in row.values()}
    assert (colours == {"default"}) == bool(env)
    assert "^^" in shell.text


def test_the_card_follows_a_resize(shell, risky):
    shell.open_card(risky)
    shell.screen.resize(40, 42)
    shell.process.setwinsize(40, 42)
    shell.wait_for("n  reject: clear the line")
    assert len(CARD.findall(shell.text)) == 1
    shell.choose("e")
    shell.wait_for_line(risky)
