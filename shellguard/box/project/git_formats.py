"""git's own files, read without git: what comes back from a box must never be given to it."""

import re

_OBJECT = rb"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_PACKED_REF = re.compile(rb"(?m)^(%b) (refs/[^\n]+)" % _OBJECT)
_LOG_ENTRY = re.compile(rb"(?m)^%b (%b) " % (_OBJECT, _OBJECT))
_INDEX_HEADER, _ENTRY_TIMES, _ENTRY_STATUS = 12, 24, 40
_EXTENDED, _STAGE = 0x4000, 0x3000
_LONGEST_PATH = 4096


def text_of(data: bytes) -> str:
    return data.decode(errors="replace")


def packed_refs(data: bytes) -> dict[str, str]:
    return {text_of(name): value.decode() for value, name in _PACKED_REF.findall(data)}


def logged_commits(reflog: bytes) -> list[bytes]:
    return _LOG_ENTRY.findall(reflog)


def staged_entries(index: bytes, hash_size: int) -> set[tuple[bytes, bytes, int]] | None:
    """The path, the mode and object, and the stage of each. None if it is no whole index that we can read."""
    version, number = int.from_bytes(index[4:8]), int.from_bytes(index[8:12])
    if index[:4] != b"DIRC" or version not in (2, 3, 4):
        return None
    entries, start, path = set(), _INDEX_HEADER, b""
    for _ in range(number):
        flags_at = start + _ENTRY_STATUS + hash_size
        flags = int.from_bytes(index[flags_at : flags_at + 2])
        at, kept = flags_at + (4 if flags & _EXTENDED else 2), 0
        if version == 4:  # a path is spelled as a change to the one before it
            dropped, at = _varint(index, at)
            kept = max(len(path) - dropped, 0)
        end = index.find(b"\0", at)
        if end < 0 or kept + end - at > _LONGEST_PATH:
            return None
        path = path[:kept] + index[at:end]
        mode = index[start + _ENTRY_TIMES : start + _ENTRY_TIMES + 4]
        entries.add((path, mode + index[start + _ENTRY_STATUS : flags_at], flags & _STAGE))
        start = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
    is_split = index[start : start + 4] == b"link"
    return None if is_split else entries


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = -1
    for length, byte in enumerate(data[at : at + 3], 1):
        value = (value + 1) << 7 | byte & 0x7F
        if byte < 0x80:
            return value, at + length
    return 0, len(data)
