"""Reflogs in git's reftable format, where they are compressed. See git's technical/reftable document."""

import struct
import zlib

_POSITIONS = struct.Struct(">5Q")  # of the sections, in the footer. The last two are the logs and their index
_BLOCK_HEADER, _CHECKSUM = 4, 4
_MOST_BLOCK_BYTES = 1 << 24


def logs_of(table: bytes) -> bytes:
    """Its log blocks, unpacked. Their messages are plain text."""
    position, blocks = _logs_start(table), list[bytes]()
    while position and table[position : position + 1] == b"g" and len(blocks) < 10_000:
        inflate = zlib.decompressobj()
        try:
            blocks.append(inflate.decompress(table[position + _BLOCK_HEADER :], _MOST_BLOCK_BYTES))
        except zlib.error:
            break
        position = len(table) - len(inflate.unused_data)
    return b"".join(blocks)


def without_logs(table: bytes) -> bytes:
    """The same refs. For a table that has logs."""
    positions = _POSITIONS.unpack_from(table, len(table) - _CHECKSUM - _POSITIONS.size)
    footer = table[: _header_size(table)] + _POSITIONS.pack(*positions[:3], 0, 0)
    return table[: _logs_start(table)] + footer + zlib.crc32(footer).to_bytes(_CHECKSUM)


def _header_size(table: bytes) -> int:
    return 24 if table[4] == 1 else 28


def _logs_start(table: bytes) -> int:
    """0 if it has none."""
    if not table.startswith(b"REFT") or len(table) < 2 * 28 + _POSITIONS.size:
        return 0
    if table[_header_size(table)] == ord("g"):  # it has nothing else
        return _header_size(table)
    start: int = _POSITIONS.unpack_from(table, len(table) - _CHECKSUM - _POSITIONS.size)[3]
    return start
