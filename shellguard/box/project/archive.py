"""A gzipped tar, written as a stream."""

import os
import stat
import struct
import tarfile
import zlib
from collections.abc import Iterable, Iterator

from shellguard.lazy import NamedTuple

PIECE_BYTES = 512 * 1024
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_TYPES = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
    stat.S_IFCHR: tarfile.CHRTYPE,
}
_COMPRESSED = tuple(".pack .gz .tgz .xz .zst .bz2 .zip .jar .whl .png .jpg .jpeg .webp .mp4 .woff2".split())
_WORTH_A_SWITCH = 32 * 1024


class Entry(NamedTuple):
    """Something that a box gets."""

    path: str  # from the project's top
    mode: int  # with its kind
    size: int = 0
    mtime_ns: int = 0
    real: str | None = None  # where it is on this machine
    content: bytes | None = None  # in place of what is there

    @classmethod
    def of(cls, path: str, real: str, status: os.stat_result) -> "Entry":
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        return cls(path, status.st_mode, size, status.st_mtime_ns, real)

    @classmethod
    def hiding(cls, path: str) -> "Entry":
        """Over an overlay, a 0,0 character device takes away what is at its path."""
        return cls(path, stat.S_IFCHR)

    def holding(self, content: bytes) -> "Entry":
        return self._replace(size=len(content), content=content)


class Archive:
    def __init__(self) -> None:
        self._output = bytearray(_GZIP_HEADER)
        self._level = 1
        self._deflate = zlib.compressobj(self._level, wbits=-zlib.MAX_WBITS)
        self._checksum = self._length = 0

    def add(self, entry: Entry, content: Iterable[bytes] = (), target: str = "") -> Iterator[bytes]:
        """The pieces that are ready. Content is cut or padded to the entry's size: its file may change."""
        if entry.size >= _WORTH_A_SWITCH or not self._level:
            self._set_level(0 if entry.size >= _WORTH_A_SWITCH and entry.path.endswith(_COMPRESSED) else 1)
        yield from self._write(_header(entry, target))
        missing = entry.size
        for chunk in content:
            yield from self._write(chunk[:missing])
            if (missing := max(missing - len(chunk), 0)) == 0:
                break
        missing += -entry.size % tarfile.BLOCKSIZE
        for start in range(0, missing, PIECE_BYTES):
            yield from self._write(bytes(min(missing - start, PIECE_BYTES)))

    def end(self) -> Iterator[bytes]:
        yield from self._write(bytes(2 * tarfile.BLOCKSIZE))
        self._output += self._deflate.flush() + struct.pack("<II", self._checksum, self._length % (1 << 32))
        yield from self._pieces(least=1)

    def _set_level(self, level: int) -> None:
        """Within one gzip member, as tarfile's streams read no second one."""
        if level != self._level:
            self._output += self._deflate.flush(zlib.Z_SYNC_FLUSH)
            self._level, self._deflate = level, zlib.compressobj(level, wbits=-zlib.MAX_WBITS)

    def _write(self, data: bytes) -> Iterator[bytes]:
        self._checksum, self._length = zlib.crc32(data, self._checksum), self._length + len(data)
        self._output += self._deflate.compress(data)
        return self._pieces(least=PIECE_BYTES)

    def _pieces(self, least: int) -> Iterator[bytes]:
        while len(self._output) >= least:
            yield bytes(self._output[:PIECE_BYTES])
            del self._output[:PIECE_BYTES]


def _header(entry: Entry, target: str) -> bytes:
    """Names go as the bytes that they are, whatever the locale."""
    info = tarfile.TarInfo(_as_utf8(entry.path))
    info.type, info.mode = _TYPES[stat.S_IFMT(entry.mode)], stat.S_IMODE(entry.mode)
    info.size, info.linkname = entry.size, _as_utf8(target)
    seconds, fraction = divmod(max(entry.mtime_ns, 0), 10**9)
    info.mtime = seconds
    if fraction and info.isreg():  # make tells a source from its product by less than a second
        info.pax_headers = {"mtime": f"{seconds}.{fraction:09}"}
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")


def _as_utf8(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "surrogateescape")
