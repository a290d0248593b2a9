"""What a project was when the paste started. A path is from its top, which is itself the empty path."""

import hashlib
import os
import stat
import zlib
from collections.abc import Container, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from ..observe.folding import SMALL_BYTES
from ..protocol import MIB

GIT = ".git"
MARKS_OF_REBUILDABLE = ("CACHEDIR.TAG", "pyvenv.cfg")
PIECE_BYTES = 256 * 1024

_BYTES_OF_KEPT_TEXT = 64 * MIB  # compressed


class State(NamedTuple):
    mode: int  # with its kind
    size: int = 0  # of a file
    target: str | None = None
    digest: bytes | None = None  # of a file that we have written
    text: bytes | None = None  # its content, compressed, if a diff could need it


def is_folder(state: State | None) -> bool:
    return state is not None and stat.S_ISDIR(state.mode)


def is_file(state: State | None) -> bool:
    return state is not None and stat.S_ISREG(state.mode)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and the top last."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def look(top: int, path: str) -> State | None:
    """Here and below, the caller has seen that each step to `path` is a folder, and no link."""
    try:
        status = os.stat(path or ".", dir_fd=top, follow_symlinks=False)
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return State(status.st_mode, target=os.readlink(path, dir_fd=top))
    return State(status.st_mode, status.st_size if stat.S_ISREG(status.st_mode) else 0)


def names_in(top: int, path: str) -> list[str]:
    folder = os.open(path or ".", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=top)
    try:
        return os.listdir(folder)
    finally:
        os.close(folder)


def open_file(top: int, path: str) -> BinaryIO:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=top), "rb", buffering=0)


def pieces_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(PIECE_BYTES), b"")


def digest_of(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def is_rebuildable(name: str, contents: Container[str], rebuildable: Container[str]) -> bool:
    return name in rebuildable or any(mark in contents for mark in MARKS_OF_REBUILDABLE)


class Baseline:
    """What we have written is remembered. The rest is looked up when it is needed, below an overlay."""

    def __init__(self, below: int | None = None) -> None:
        self.below = below
        self.whole: set[str] = set()  # folders of an overlay in which nothing shows from below
        self._written: dict[str, dict[str, State]] = {}
        self._room = _BYTES_OF_KEPT_TEXT if below is None else 0

    def add(self, path: str, state: State) -> None:
        folder, _, name = path.rpartition("/")
        self._written.setdefault(folder, {})[name] = state

    def write(self, file: BinaryIO, pieces: Iterable[bytes], mode: int) -> State:
        """Fills `file`, and returns what to remember of it."""
        digest, size, start = hashlib.sha256(), 0, b""
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
            size += len(piece)
            start = start + piece if size <= SMALL_BYTES else b""
        file.flush()
        is_kept = self._room > 0 and size <= SMALL_BYTES and b"\0" not in start
        text = zlib.compress(start, 1) if is_kept else None
        self._room -= len(text or b"")
        return State(stat.S_IFREG | mode, size, None, digest.digest(), text)

    def look(self, path: str) -> State | None:
        folder, _, name = path.rpartition("/")
        state = self._written.get(folder, {}).get(name)
        if state or self.below is None or folder in self.whole:
            return state
        return look(self.below, path)

    def names_in(self, folder: str) -> list[str]:
        if self.below is None or folder in self.whole:
            return list(self._written.get(folder, ()))
        return names_in(self.below, folder)
