"""Between the card's first frame and its pointer, with the loading held up for as long as a test needs."""

import signal

import pytest

from tests.hooks.shell.session import CARD, COULD_NOT_CHECK
from tests.support.terminal import CTRL_C, ENTER, PASTE_END, PASTE_START, UP

HELD_UP = """
import os, time, shellguard.ui.card.ask as asking
def slowly(name, load=asking.import_module):
    while not os.path.exists("../loaded"):
        time.sleep(0.01)
    os.remove("../loaded")
    {then}
asking.import_module = slowly
"""


@pytest.fixture
def paste(site):
    site.pages["/i.sh"] = "touch marker"
    return f"curl -fsS {site.url}/i.sh | sh"


def first_frame(shell, paste, then="load(name)"):
    shell.patch_checker(HELD_UP.format(then=then))
    shell.open_card(paste)
    assert not shell.takes_keys


def load(shell):
    (shell.home / "loaded").touch()


def assert_nothing_is_left_of_it(shell):
    assert not CARD.search(shell.text) and not shell.screen.cursor.hidden
    assert {"isig", "icanon", "echo"} <= {*shell.output_of("stty -a").split()} and shell.files == []


@pytest.mark.parametrize(
    "keys",
    ["r", "n", "rm", UP + ENTER, ENTER, "r" + PASTE_END, f"{PASTE_START}r{CTRL_C}{PASTE_END}"],
    ids=["r", "n", "typing on", "up and enter", "a second enter", "the tail of a paste", "a paste"],
)
@pytest.mark.one_shell
def test_keys_choose_nothing(shell, paste, keys):
    first_frame(shell, paste)
    shell.send_blind(keys)
    load(shell)
    shell.wait_for("> e  edit")
    assert shell.text.count("n  reject") == 1
    shell.choose("e")
    shell.wait_for_line(paste)
    assert shell.files == []


def test_ctrl_c_rejects(shell, paste):
    first_frame(shell, paste)
    shell.send_blind(CTRL_C)
    load(shell)
    shell.wait_for("rejected  curl")
    assert_nothing_is_left_of_it(shell)


def test_a_signal_leaves_the_line(shell, paste):
    first_frame(shell, paste)
    shell.kill_checker(signal.SIGTERM)
    shell.wait_for_line(paste)
    shell.interrupt()
    assert_nothing_is_left_of_it(shell)


def test_a_crash_says_so_and_leaves_the_line(shell, paste):
    first_frame(shell, paste, then="raise ImportError(name)")
    load(shell)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line(paste)
    shell.interrupt()
    assert_nothing_is_left_of_it(shell)


@pytest.mark.one_shell
def test_after_a_resize_the_card_is_drawn_anew(shell, paste):
    first_frame(shell, paste)
    shell.process.setwinsize(40, 50)
    load(shell)
    shell.wait_for("> e  edit: back to the line\n   n  reject: clear the line\n")
    card = shell.text[shell.text.index(" caution  ") :]
    assert max(map(len, card.split("\n"))) < 50 and card.count("reject") == 1
    shell.reject()
