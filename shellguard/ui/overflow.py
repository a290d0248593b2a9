"""Input that comes right behind a paste, read on behalf of fish, which cannot read with a time limit.

A paste can hold an end marker of its own to pass the rest off as typing. The terminal's real marker
still follows, so all up to the last one is paste.
"""

import fcntl
import re
import sys
import termios
from typing import NamedTuple

from shellguard.ui.keyboard import raw_terminal, read_until_quiet

_START, _END = "\x1b[200~", "\x1b[201~"
_PAUSE_SECONDS = 0.02
_KEYS_THAT_ARE_NOT_TEXT = r"\x1b(\[[0-?]*[ -/]*[@-~]|O?.)?|[\x00-\x09\x0b-\x1f\x7f]"


class Overflow(NamedTuple):
    text: str
    entered: bool  # whether a real Enter came last


def take_overflow() -> Overflow | None:
    with raw_terminal() as terminal:
        waiting = int.from_bytes(fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)), sys.byteorder)
        # What we read cannot be put back, so leave alone what is too short to hold a marker.
        if waiting < len(_END):
            return None
        return parse_overflow(read_until_quiet(terminal, _PAUSE_SECONDS).decode(errors="surrogateescape"))


def parse_overflow(received: str) -> Overflow:
    pasted, _, typed = (_END + received.replace("\r", "\n")).rpartition(_END)
    typed = re.sub(_KEYS_THAT_ARE_NOT_TEXT, "", typed)
    # A marker from inside the paste stays, for the analysis to see. Two pastes in a row are no trick.
    return Overflow(pasted.replace(_END + _START, "") + typed.removesuffix("\n"), typed.endswith("\n"))
