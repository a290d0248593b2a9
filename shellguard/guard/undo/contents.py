"""The contents of files, by their SHA-256, in a private folder.

Small ones share the file `pack`: making and syncing a thousand files would take longer than all the rest.
A large one is a file under its hash, cloned where the file system can. `index.json` says which is where.
"""

import errno
import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedWriter
from itertools import chain

from shellguard.guard.undo.states import State, open_file, status_of, without_content

_LARGEST_PACKED = 128 * 1024
_PIECE_BYTES = 1024 * 1024
_CLONE_REQUEST = 0x40049409  # Linux's FICLONE
_CLONE_NO_FOLLOW = 1  # a flag of macOS's clonefile


class Contents:
    """Every method raises OSError."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._pack: BufferedWriter | None = None

    def __contains__(self, digest: str) -> bool:
        return digest in self._index

    def keep(self, path: str) -> State | None:
        """What is at `path` now. If that is a file, its content is added."""
        if (status := status_of(path)) is None:
            return None
        state = without_content(path, status)
        if state.kind != "file":
            return state
        if state.size <= _LARGEST_PACKED:
            with open_file(path) as file:
                digest, size = self.add([file.read()])
        else:
            clone(path, self._draft)
            digest, size = self._adopt_draft()
        return state._replace(value=digest, size=size)

    def add(self, pieces: Iterable[bytes]) -> tuple[str, int]:
        """Returns the hash and the size."""
        start, rest = b"", iter(pieces)
        for piece in rest:
            start += piece
            if len(start) > _LARGEST_PACKED:
                with _created(self._draft) as file:
                    file.writelines(chain([start], rest))
                return self._adopt_draft()
        digest = hashlib.sha256(start).hexdigest()
        if digest not in self._index:
            self._pack = self._pack or _created(f"{self._folder}/pack")
            self._index[digest] = self._pack.tell(), len(start)
            self._pack.write(start)
        return digest, len(start)

    def seal(self) -> None:
        """Once all is added. It is then on the disk, and can be read."""
        if self._pack:
            self._pack.flush()
            os.fsync(self._pack.fileno())
        self.close()
        write_synced(f"{self._folder}/index.json", json.dumps(self._index).encode())

    def close(self) -> None:
        if self._pack:
            with suppress(OSError):  # `seal` has flushed whatever counts
                self._pack.close()
            self._pack = None

    def pieces(self, digest: str) -> Iterator[bytes]:
        place = self._place_of(digest)
        with open_file(f"{self._folder}/{'pack' if place else digest}") as file:
            if place:
                yield os.pread(file.fileno(), place[1], place[0])
            else:
                yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    def read(self, digest: str) -> bytes:
        data = b"".join(self.pieces(digest))
        _check(hashlib.sha256(data).hexdigest(), digest)
        return data

    def copy_to(self, digest: str, path: str) -> None:
        """As a new, private file. A copy that no longer has its hash is an error."""
        if self._place_of(digest):
            with _created(path) as file:
                file.write(self.read(digest))
        else:
            clone(f"{self._folder}/{digest}", path)
            with open_file(path) as copy:
                _check(hashlib.file_digest(copy, "sha256").hexdigest(), digest)

    @property
    def _draft(self) -> str:
        return f"{self._folder}/draft"

    def _adopt_draft(self) -> tuple[str, int]:
        with open_file(self._draft) as file:
            digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
            os.fsync(file.fileno())
        os.replace(self._draft, f"{self._folder}/{digest}")
        self._index[digest] = None
        return digest, size

    def _place_of(self, digest: str) -> tuple[int, int] | None:
        if digest not in self._index:
            raise OSError(errno.ENOENT, "the saved copy is missing")
        return self._index[digest]

    @cached_property
    def _index(self) -> dict[str, tuple[int, int] | None]:
        """For each hash, its offset and length in the pack, or None if it has a file of its own."""
        try:
            with open(f"{self._folder}/index.json", "rb") as file:
                return dict(json.load(file))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise OSError(errno.EIO, "the index of the saved copies is damaged") from None


def write_synced(path: str, data: bytes) -> None:
    """A private file, which appears whole or not at all."""
    with suppress(FileNotFoundError):
        os.unlink(draft := f"{path}.new")
    with _created(draft) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)


def clone(source: str, target: str) -> None:
    """A new, private file, which shares its blocks with `source` on APFS, btrfs and XFS."""
    if sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), _CLONE_NO_FOLLOW) == 0:
            os.chflags(target, 0)  # a locked file's clone could not be removed
            os.chmod(target, 0o600)
            return
    with open_file(source) as original, _created(target) as copy:
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.ioctl(copy, _CLONE_REQUEST, original.fileno())
                return
        shutil.copyfileobj(original, copy, _PIECE_BYTES)


def _check(found: str, expected: str) -> None:
    if found != expected:
        raise OSError(errno.EIO, "the saved copy is damaged")


def _created(path: str) -> BufferedWriter:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
