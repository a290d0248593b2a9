"""A gzipped tar in the pax format, written as a stream.

Not by tarfile, whose import would hold up a box's start, and whose headers take longer than small files do.
"""

import os
import stat
import struct
import zlib
from collections.abc import Iterable, Iterator

from shellguard.lazy import NamedTuple

PIECE_BYTES = 512 * 1024
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_BLOCK, _LONGEST_NAME, _LATEST_TIME = 512, 100, 8**11 - 1
# Name, mode, owner and group, size, time, checksum, type, link's target and magic. See pax(1).
_HEADER = struct.Struct("100s 8s 16x 12s 12s 8s c 100s 8s 247x")
_CHECKSUM = slice(148, 156)
_TYPES = {stat.S_IFREG: b"0", stat.S_IFLNK: b"2", stat.S_IFCHR: b"3", stat.S_IFDIR: b"5"}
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
        missing += -entry.size % _BLOCK
        for start in range(0, missing, PIECE_BYTES):
            yield from self._write(bytes(min(missing - start, PIECE_BYTES)))

    def end(self) -> Iterator[bytes]:
        yield from self._write(bytes(2 * _BLOCK))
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
    name, link = os.fsencode(entry.path), os.fsencode(target)
    seconds, fraction = divmod(max(entry.mtime_ns, 0), 10**9)
    extras = b""
    if len(name) > _LONGEST_NAME:
        extras += _record(b"path", name)
    if len(link) > _LONGEST_NAME:
        extras += _record(b"linkpath", link)
    if fraction and stat.S_ISREG(entry.mode):  # make tells a source from its product by less than a second
        extras += _record(b"mtime", b"%d.%09d" % (seconds, fraction))
    header = _block(name, _TYPES[stat.S_IFMT(entry.mode)], entry.size, entry.mode, seconds, link)
    if extras:
        return _block(b"PaxHeader", b"x", len(extras)) + extras + bytes(-len(extras) % _BLOCK) + header
    return header


def _block(name: bytes, kind: bytes, size: int, mode: int = 0, seconds: int = 0, link: bytes = b"") -> bytes:
    numbers = b"%07o" % stat.S_IMODE(mode), b"%011o" % size, b"%011o" % min(seconds, _LATEST_TIME)
    block = bytearray(_HEADER.pack(name, *numbers, b" " * 8, kind, link, b"ustar\x0000"))
    # The sum of its bytes is the low half of Adler-32, which is far quicker than `sum`. It stays below 65521.
    block[_CHECKSUM] = b"%06o\0 " % (zlib.adler32(block, 0) & 0xFFFF)
    return bytes(block)


def _record(key: bytes, value: bytes) -> bytes:
    """It starts with its length, which counts its own digits."""
    rest = b" %b=%b\n" % (key, value)
    digits = len(str(len(rest) + len(str(len(rest)))))
    return b"%d%b" % (len(rest) + digits, rest)
