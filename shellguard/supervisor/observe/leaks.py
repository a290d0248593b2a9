"""How a decoy gets out: a program reads it, or its value shows in a stream."""

import base64
import os
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from .. import kernel
from ..protocol import DecoyRead, Event, Unobserved
from .decoys import Decoy

_ACCESS, _ATTRIBUTES, _CLOSE_WRITE, _CLOSE_READ, _OPEN, _MOVE, _OVERFLOW = 1, 4, 8, 16, 32, 0x800, 0x4000
# Opens are asked for only because they keep the kernel from merging two closes into one.
_WATCHED = _ACCESS | _ATTRIBUTES | _CLOSE_WRITE | _CLOSE_READ | _OPEN | _MOVE
_EVENT = struct.Struct("iIII")  # with no name behind it, since only files are watched
_QUEUE_BYTES = 1024 * 1024
_MOST_TOLD = 50  # of one program's opens of one decoy

OVERLAP = 1024  # bytes to look at again, so that a value that arrives in two pieces is found
_TELLING_BYTES = 18  # of a value; a piece this long is not there by chance
_PERCENT = re.compile(rb"%([0-9a-fA-F]{2})")
_PUNCTUATION = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


class _Watched:
    def __init__(self, name: str) -> None:
        self.name = name
        self.closes, self.read, self.disturbed = 0, False, False  # says inotify
        self.opens, self.opened_to_read, self.emptied = 0, False, False  # says strace
        self.readers: Counter[int | None] = Counter()


class ReadWatcher:
    """inotify knows that a file was read, by whatever name; strace knows who opened it."""

    def __init__(self, send: Callable[[Event], None], names: dict[str, str]) -> None:
        """`names` has each decoy's path in the box, with its path from the home that it is in."""
        self._send = send
        self._decoys = {path: _Watched(name) for path, name in names.items()}
        self._watches: dict[int, _Watched] = {}
        self._inotify: int | None = None
        self._overflowed = False
        self._due: dict[_Watched, int] = {}
        self.paths = list(self._decoys)

    def watch(self, locate: Callable[[str], str]) -> None:
        """`locate` gives our own name for a path of the box's. Raises OSError."""
        self._inotify = kernel.new_inotify()
        for path, decoy in self._decoys.items():
            self._watches[kernel.watch(self._inotify, locate(path), _WATCHED)] = decoy

    def listen(self) -> None:
        """Call before the trace is read. strace has by then written every open that these reads follow."""
        self._take_events()
        self._due = {decoy: decoy.closes for decoy in self._watches.values() if decoy.read}

    def opened(self, path: str, flags: str, reader: int | None) -> None:
        decoy = self._decoys.get(path)
        if decoy is None or "O_PATH" in flags:
            return
        decoy.opens += 1
        decoy.emptied |= "O_TRUNC" in flags
        if "O_WRONLY" not in flags:
            decoy.opened_to_read = True
            self._take_events()
            # After `echo A=1 >.env` the file is the paste's own, unless the decoy was moved aside first.
            if decoy.disturbed or not decoy.emptied:
                self._tell(decoy, reader, _MOST_TOLD)

    def settle(self) -> None:
        """Call after the trace is read, for the reads that it does not explain."""
        for decoy, closes in self._due.items():
            if closes > decoy.opens or not decoy.opened_to_read:
                self._tell(decoy, None, 1)

    def _tell(self, decoy: _Watched, reader: int | None, most: int) -> None:
        if decoy.readers[reader] < most:
            decoy.readers[reader] += 1
            self._send(DecoyRead(f"~/{decoy.name}", reader))

    def _take_events(self) -> None:
        if self._inotify is None:
            return
        with suppress(BlockingIOError):
            for watch, what, _, _ in _EVENT.iter_unpack(os.read(self._inotify, _QUEUE_BYTES)):
                if decoy := self._watches.get(watch):
                    decoy.closes += bool(what & (_CLOSE_READ | _CLOSE_WRITE))
                    decoy.read |= bool(what & (_ACCESS | _CLOSE_READ))  # mapping a file is no access
                    decoy.disturbed |= bool(what & (_ATTRIBUTES | _MOVE))
                elif what & _OVERFLOW and not self._overflowed:
                    self._overflowed = True
                    self._send(Unobserved("decoys", "they were opened too often to follow", partial=True))


class LeakDetector:
    """Finds a decoy's value: plain, or in Base64, hexadecimal or URL encoding."""

    def __init__(self, decoys: Iterable[Decoy]) -> None:
        self._signs = {
            f"~/{decoy.path}": [_bare(form) for secret in decoy.secrets for form in _forms(secret)]
            for decoy in decoys
        }

    def found_in(self, data: bytes) -> list[str]:
        if b"%" in data:
            data = _PERCENT.sub(lambda code: bytes([int(code[1], 16)]), data) + data
        text = _bare(data)
        return [path for path, signs in self._signs.items() if any(sign in text for sign in signs)]


def _forms(secret: str) -> list[bytes]:
    """In Base64 a value reads in one of three ways, by where it starts."""
    value = secret.encode()
    in_base64 = (base64.b64encode(value[shift : shift + _TELLING_BYTES - 3]) for shift in range(3))
    return [value[:_TELLING_BYTES], value[:_TELLING_BYTES].hex().encode(), *in_base64]


def _bare(data: bytes) -> bytes:
    """Line breaks, spaces, the dots of a host name, case and Base64's two alphabets make no difference."""
    return data.translate(None, _PUNCTUATION).lower()
