"""The card as a numbered question."""

import re
import sys

import pexpect
import pytest

from tests.hooks.shell.pastes import DANGEROUS, MANGLED, MENDED
from tests.support.terminal import CTRL_C, ENTER, PASTE_END, PASTE_START, PATIENCE_SECONDS


def converse(home, text, *replies):
    """All that the terminal got, and what the hook was told."""
    script = 'printf %s "$1" | TERM=dumb "$0" -m shellguard hook card bash | cat > answer'
    arguments = ["-c", script, sys.executable, text]
    with pexpect.spawn("sh", arguments, cwd=home, encoding="utf-8", timeout=PATIENCE_SECONDS) as terminal:
        shown = ""
        for reply in replies:
            terminal.expect(r"Choose 1 to \d: |\n > ")
            shown += terminal.before + terminal.after
            terminal.send(reply)
        shown += terminal.read()
    return shown, (home / "answer").read_text()


@pytest.mark.parametrize(
    ("text", "replies", "answer"),
    [
        (MANGLED, ["1\r"], f"fix\n{MENDED}\nend"),
        (MANGLED, ["2\r"], "run"),
        (MANGLED, ["2\x7fe\r"], "edit"),
        (MANGLED, [ENTER, "9\r", f"{PASTE_START}2\r", f"{PASTE_END}\r", "4\r"], "reject"),
        (MANGLED, [CTRL_C], "reject"),
        (DANGEROUS, ["2\r", "run\r"], "run"),
        (DANGEROUS, ["2\r", ENTER, "2\r", "y\r", "3\r"], "edit"),
    ],
    ids=["fix", "run", "a letter", "no answers", "ctrl-c", "the word", "not the word"],
)
def test_a_number_chooses_and_no_escape_is_sent(home, text, replies, answer):
    shown, told = converse(home, text, *replies)
    assert told == answer
    assert re.search(r"^   2  run here", shown, re.MULTILINE)
    assert "\x1b" not in shown


def test_the_hook_takes_a_fix_from_it(start):
    shell = start(env={"TERM": "dumb"})
    shell.paste(MANGLED, then=ENTER)
    shell.wait_for("Choose 1 to ")
    shell.send("1" + ENTER)
    shell.wait_for_line(MENDED)
    shell.send(ENTER)
    shell.wait_for_file("two words")
