"""A project's archive, unpacked as it arrives. Whoever sent it may be hostile to this machine.

Nothing is written but below a folder that was made here, so no link is ever followed.
"""

import gzip
import io
import os
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..host import BoxError
from ..protocol import (
    MAX_NAME_BYTES,
    MAX_PROJECT_BYTES,
    MAX_PROJECT_FILES,
    MAX_PROJECT_PATH_BYTES,
    MIB,
    PROJECT_REFUSED,
    stays_inside,
)
from .baseline import PIECE_BYTES, Baseline, State, folders_above, is_file

# tarfile holds a header in memory, however long it says that it is. This leaves room for its reading ahead.
_HEADER_BYTES = 48 * 1024
_ALL_HEADER_BYTES = MAX_PROJECT_FILES * 2048 + MAX_NAME_BYTES
_FILE_MODES, _FOLDER_MODES = 0o1777, 0o3777  # no program is setuid or setgid
_NOT_AN_ARCHIVE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError)


def _refusal(why: str) -> BoxError:
    return BoxError(f"{PROJECT_REFUSED}: {why}")


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class _Rationed(gzip.GzipFile):
    """Inflates only as much as it has been allowed."""

    allowed = _HEADER_BYTES

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.allowed -= len(data)
        if self.allowed < 0 or self.tell() > MAX_PROJECT_BYTES + _ALL_HEADER_BYTES:
            raise _refusal("its archive holds far more than its files")
        return data


def _members(pieces: Iterator[bytes]) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each with its content, which can be read until the next is asked for."""
    with _Rationed(fileobj=io.BufferedReader(_Joined(pieces), PIECE_BYTES), mode="rb") as stream:
        if not stream.peek(1):
            return
        with tarfile.open(fileobj=stream, mode="r|", encoding="utf-8") as archive:
            for member in archive:
                stream.allowed = member.size + _HEADER_BYTES
                yield member, _content(archive, member)
                stream.allowed = _HEADER_BYTES
                archive.members.clear()  # type: ignore[attr-defined]
                archive.pax_headers = {}
            # tarfile takes a broken header for the end.
            stream.allowed = MIB
            if archive.fileobj.read(2 * MIB).strip(b"\0"):
                raise tarfile.ReadError("it goes on past its end")


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    left = member.size
    while left > 0:
        if not (piece := archive.fileobj.read(min(left, PIECE_BYTES))):
            raise EOFError("it ends in the middle of a file")
        left -= len(piece)
        yield piece


class Unpacker:
    def __init__(self, top: int, owner: int | None = None, below: int | None = None) -> None:
        """`top` is an empty folder. If it is to lie over the folder `below`, the archive is a patch."""
        self.baseline = Baseline()
        self._top, self._owner, self._below = top, owner, below
        self._folders: dict[str, tarfile.TarInfo | None] = {"": None}  # their modes and times are set last
        self._bytes = self._files = self._name_bytes = 0

    def unpack(self, pieces: Iterator[bytes], start: str = "") -> None:
        """The folder `start` is made if the archive lacks it. Raises `BoxError`."""
        path = ""
        try:
            for member, content in _members(pieces):
                path = _path_of(member.name)
                self._add(path, member, content)
            self._make_folder(path := start)
            for path in reversed(self._folders):
                self._finish_folder(path)
        except (*_NOT_AN_ARCHIVE, OverflowError) as error:
            raise _refusal(f"its archive is broken ({str(error)[:100]})") from None
        except OSError as error:
            raise _refusal(f"{path[:200]!r}: {error.strerror}") from None

    def _add(self, path: str, member: tarfile.TarInfo, content: Iterator[bytes]) -> None:
        if member.size < 0 or member.issparse() or member.type not in tarfile.SUPPORTED_TYPES:
            raise _refusal(f"{path[:200]!r} is of a kind that is not taken")
        if member.isdir():
            self._make_folder(path)
            self._folders[path] = member
            return
        if not path or self.baseline.look(path):
            raise _refusal(f"its archive has {path[:200]!r} twice")
        self._make_folder(path.rpartition("/")[0])
        self._count(path + member.linkname, member.size)
        if member.isreg():
            self._add_file(path, member, content)
        elif member.issym():
            os.symlink(member.linkname, path, dir_fd=self._top)
            os.utime(path, (member.mtime, member.mtime), dir_fd=self._top, follow_symlinks=False)
            self._hand_over(path)
            self.baseline.add(path, State(stat.S_IFLNK | 0o777, target=member.linkname))
        elif member.islnk():
            self._add_hard_link(path, _path_of(member.linkname))
        elif member.ischr() and not (member.devmajor or member.devminor) and self._status_below(path):
            os.mknod(path, stat.S_IFCHR, 0, dir_fd=self._top)  # an overlay's mark for "deleted"
            self.baseline.add(path, State(stat.S_IFCHR))

    def _add_file(self, path: str, member: tarfile.TarInfo, content: Iterator[bytes]) -> None:
        mode = member.mode & _FILE_MODES
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._top), "wb") as file:
            self.baseline.add(path, self.baseline.write(file, content, mode))
            os.fchmod(file.fileno(), mode)
            os.utime(file.fileno(), (member.mtime, member.mtime))
        self._hand_over(path)

    def _add_hard_link(self, path: str, first: str) -> None:
        state = self.baseline.look(first)
        if not (state and is_file(state)):
            raise _refusal(f"{path[:200]!r} is a hard link to no file of its own")
        self._count("", state.size, files=0)
        os.link(first, path, src_dir_fd=self._top, dst_dir_fd=self._top, follow_symlinks=False)
        self.baseline.add(path, state)

    def _make_folder(self, path: str) -> None:
        if path in self._folders:
            return
        for folder in reversed([each for each in (path, *folders_above(path)) if each not in self._folders]):
            if self.baseline.look(folder):
                raise _refusal(f"{folder[:200]!r} must be a folder, and is not")
            self._count(folder, 0)
            os.mkdir(folder, 0o700, dir_fd=self._top)
            self._folders[folder] = None
            self.baseline.add(folder, State(stat.S_IFDIR))

    def _finish_folder(self, path: str) -> None:
        """One that is only on the way to an entry looks like the folder that it covers."""
        mode, mtime = 0o755, None
        if member := self._folders[path]:
            mode, mtime = member.mode, member.mtime
        elif (status := self._status_below(path)) and stat.S_ISDIR(status.st_mode):
            mode, mtime = status.st_mode, status.st_mtime
        if mtime is not None:
            os.utime(path or ".", (mtime, mtime), dir_fd=self._top)
        os.chmod(path or ".", mode & _FOLDER_MODES, dir_fd=self._top)
        self._hand_over(path or ".")
        if path:  # as it is: the kernel may have dropped setgid
            self.baseline.add(path, State(os.stat(path, dir_fd=self._top).st_mode))

    def _status_below(self, path: str) -> os.stat_result | None:
        if self._below is not None:
            with suppress(OSError):
                return os.stat(path or ".", dir_fd=self._below, follow_symlinks=False)
        return None

    def _hand_over(self, path: str) -> None:
        """Last, since root in a container may not change another user's modes and times."""
        if self._owner is not None:
            os.chown(path, self._owner, self._owner, dir_fd=self._top, follow_symlinks=False)

    def _count(self, names: str, size: int, files: int = 1) -> None:
        self._bytes += size
        self._files += files
        self._name_bytes += len(names)
        if self._bytes > MAX_PROJECT_BYTES:
            raise _refusal(f"it is larger than {MAX_PROJECT_BYTES // MIB} MiB")
        if self._files > MAX_PROJECT_FILES:
            raise _refusal(f"it has more than {MAX_PROJECT_FILES:,} files")
        if self._name_bytes > MAX_NAME_BYTES:
            raise _refusal(f"its paths are longer than {MAX_NAME_BYTES // MIB} MiB together")


def _path_of(name: str) -> str:
    if name == ".":
        return ""
    if not stays_inside(path := name.removeprefix("./"), MAX_PROJECT_PATH_BYTES):
        raise _refusal(f"{name[:200]!r} is not a plain path inside it")
    return path
