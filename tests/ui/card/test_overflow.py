import pytest

from shellguard.hooks.shell.overflow import Line, play_overflow
from tests.support.terminal import CTRL_C, LEFT, PASTE_END, PASTE_START, UP


@pytest.mark.parametrize(
    ("received", "before", "entered"),
    [
        (f"\rtouch x\r{PASTE_END}", f"{PASTE_END}\ntouch x\n", False),
        (f"x{PASTE_END}\r", f"{PASTE_END}x", True),
        (f"x\x15{PASTE_END}", f"{PASTE_END}x\x15", False),
        (f"{PASTE_START}again{PASTE_END}", "again", False),
        (f"\r{PASTE_START}again{PASTE_END}\r", "\nagain", True),
        (f"x{PASTE_END}y{PASTE_START}z{PASTE_END}", f"{PASTE_END}xyz", False),
        (f" | less{UP}\r", " | less", True),
    ],
    ids=[
        "a marker inside",
        "a real enter after it",
        "a key inside",
        "a second paste",
        "each with an enter",
        "a lone marker before a join",
        "typing",
    ],
)
def test_all_up_to_the_last_end_marker_is_paste(received, before, entered):
    assert play_overflow(received, Line("ls", "!")) == (Line(f"ls{before}", "!"), entered)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (f"{LEFT}{LEFT}x", "one\ntx‸wo three\nfour"),
        (LEFT * 20, "‸one\ntwo three\nfour"),
        ("\x01time ", "one\ntime ‸two three\nfour"),
        ("\x05\x1b[C", "one\ntwo three\n‸four"),
        ("\x7f\x7f\x1b[3~", "one\nt‸three\nfour"),
        ("\x15", "one\n‸ three\nfour"),
        ("\x0b", "one\ntwo‸\nfour"),
        (f"x{CTRL_C}ls", "ls‸"),
    ],
)
def test_editing_keys_do_what_they_do_in_fish(keys, expected):
    line, _ = play_overflow(keys, Line("one\ntwo", " three\nfour"))
    assert "‸".join(line) == expected
