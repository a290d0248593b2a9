"""Changes that mean something else here than in the box, which had stand-ins, gaps and a git of its own."""

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import IO

from shellguard.box.project.disk import Mounts
from shellguard.box.project.repository import Repositories
from shellguard.box.project.source import Source
from shellguard.guard.generated import is_generated_folder
from shellguard.guard.undo.states import Change, open_file
from shellguard.supervisor.protocol import MAX_PROJECT_BYTES, MIB

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], IO[bytes]]] = {
    b"\x1f\x8b": gzip.open,  # type: ignore[dict-item]
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_LARGEST_COMPARED = 64 * MIB


class MarkerSearch:
    """For the mark that every stand-in bears, also in an archive that the paste has made."""

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self._room = 2 * MAX_PROJECT_BYTES  # for all that is unpacked in one trial

    def finds(self, file: IO[bytes]) -> bool:
        with suppress(*_UNREADABLE):
            return any(self._is_in(stream, is_unpacked=stream is not file) for stream in _readings(file))
        return False

    def _is_in(self, stream: IO[bytes], *, is_unpacked: bool) -> bool:
        piece = b""
        while not (is_unpacked and self._room < 0) and (more := stream.read(MIB)):
            self._room -= len(more) * is_unpacked
            if self._marker in (piece := piece[-len(self._marker) :] + more):
                return True
        return False


def _readings(file: IO[bytes]) -> Iterator[IO[bytes]]:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    yield file
    file.seek(0)
    for magic, decompressed in _DECOMPRESSORS.items():
        if start.startswith(magic):
            yield decompressed(file)
    if start.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(file)
        yield from map(archive.open, archive.infolist())


def never_applied(source: Source, changes: Mapping[str, Change], made_up: Collection[str]) -> dict[str, str]:
    """For each such path, why."""
    reasons = dict.fromkeys(made_up, "it holds a stand-in's made-up content")
    mounts = Mounts(source.top)
    for path, change in changes.items():
        if path in source.stand_ins and change.after and not change.is_of_mode_alone:
            reasons[path] = "the box had only a stand-in for it"
        elif change.removes_a_folder and path in mounts:
            reasons[path] = "another file system is mounted there"
    return reasons


def only_by_name(
    source: Source, changes: Mapping[str, Change], *, has_written: bool, has_saved_in_git: bool
) -> dict[str, str]:
    """Those that take something which the paste may have kept, or would not have touched."""
    reasons, repositories = {}, Repositories(source.top)
    for path, before, after in changes.values():
        if before is None or before.kind == "folder" or (after and after.value == before.value):
            continue
        is_generated = any(map(is_generated_folder, path.split("/")[:-1]))
        if path in source.stand_ins and has_written:
            reasons[path] = "it holds secrets, and the paste may have moved or packed only its stand-in"
        elif after is None and not (is_generated or source.was_shown(path)):
            reasons[path] = "the box did not have it"
        elif has_saved_in_git and not is_generated and not _is_in_git(source.top, path, repositories):
            reasons[path] = "its work may have gone into a stash or a commit, which is not applied"
    return reasons


def _is_in_git(top: str, path: str, repositories: Repositories) -> bool:
    if not os.path.isfile(whole := f"{top}/{path}") or os.path.islink(whole):
        return repositories.tracks(path)
    with open_file(whole) as file:
        return repositories.has_content(path, file.read(_LARGEST_COMPARED))
