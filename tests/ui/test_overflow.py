import pytest

from shellguard.ui.overflow import Overflow, parse_overflow
from tests.support.terminal import PASTE_END, PASTE_START, UP


@pytest.mark.parametrize(
    ("received", "expected"),
    [
        (f"\rtouch x\r{PASTE_END}", Overflow(f"{PASTE_END}\ntouch x\n", entered=False)),
        (f"x{PASTE_END}\r", Overflow(f"{PASTE_END}x", entered=True)),
        (f"{PASTE_START}again{PASTE_END}", Overflow("again", entered=False)),
        (f" | less{UP}\x01\r", Overflow(" | less", entered=True)),
    ],
    ids=["a marker inside", "a real enter after it", "a second paste", "typing"],
)
def test_all_up_to_the_last_end_marker_is_paste(received, expected):
    assert parse_overflow(received) == expected
