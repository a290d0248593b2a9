"""How a project differs from its baseline, once every process is dead. Content decides, never a time."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO, NamedTuple

from ..protocol import MAX_NAME_BYTES, MAX_PROJECT_PATH_BYTES
from .baseline import (
    GIT,
    MARKS_OF_REBUILDABLE,
    Baseline,
    State,
    digest_of,
    is_file,
    is_folder,
    join,
    look,
    names_in,
    open_file,
    pieces_of,
)
from .copy_up import OPAQUE

_MOST_DIFFERENCES = 200_000
_MOST_SECONDS = 300
_GITS_STORE = re.compile(r"(?:^|/)\.git/(?:modules/.+/)?(?:objects|lfs)\Z", re.DOTALL)


class Difference(NamedTuple):
    path: str
    before: State | None
    after: State | None
    same_content: bool = False


class _Folder(NamedTuple):
    path: str
    existed: bool  # as a folder
    is_opaque: bool  # what it lacks has been deleted, and does not show through from below


class Rebuilt(NamedTuple):
    path: str
    differences: list[Difference]
    is_complete: bool


def is_of_git(path: str) -> bool:
    return f"/{GIT}/" in f"/{path}/"


class Comparison:
    """In each list, a folder comes before its entries."""

    def __init__(self, top: int | None, baseline: Baseline, rebuildable: tuple[str, ...]) -> None:
        """`top` is the project or, over a real one, its upper layer. None if it is gone."""
        self._top, self._baseline, self._rebuildable = top, baseline, rebuildable
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._room, self._name_room = _MOST_DIFFERENCES, 2 * MAX_NAME_BYTES
        self._deferred: list[tuple[_Folder, Difference | None]] = []
        self._stores: list[_Folder] = []
        self._deleted: list[str] = []
        self._problem: str | None = None

        whole = _Folder("", existed=True, is_opaque=baseline.below is None)
        self.ordinary, self.problem = self._take(self._walk(whole, defers_rebuildable=True))
        self.rebuilt = [rebuilt for each in self._deferred if (rebuilt := self._rebuilt(*each))]
        # What is in git's stores, and what went with a deleted folder, is only for the report.
        self.implied, problem = self._take(self._implied())
        self.is_complete = not (self.problem or problem) and all(each.is_complete for each in self.rebuilt)

    def all(self) -> Iterator[Difference]:
        return chain(self.ordinary, *(each.differences for each in self.rebuilt), self.implied)

    def open(self, path: str) -> BinaryIO:
        """Where we are only the paste's own user it can lock us out, but not for long."""
        assert self._top is not None
        try:
            return open_file(self._top, path)
        except PermissionError:
            mode = stat.S_IMODE(os.stat(path, dir_fd=self._top).st_mode)
        os.chmod(path, stat.S_IRUSR, dir_fd=self._top)
        try:
            return open_file(self._top, path)
        finally:
            os.chmod(path, mode, dir_fd=self._top)  # it may have another name

    def _take(self, differences: Iterator[Difference]) -> tuple[list[Difference], str | None]:
        """As many as there is room for, and why they may not be all."""
        self._problem, taken = None, []
        for difference in differences:
            taken.append(difference)
            self._room -= 1
            self._name_room -= len(difference.path)
            if min(self._room, self._name_room) < 0:
                return taken, "there are too many"
        return taken, self._problem

    def _rebuilt(self, folder: _Folder, own: Difference | None) -> Rebuilt | None:
        inside, problem = self._take(self._walk(folder, defers_rebuildable=False))
        differences = [own, *inside] if own else inside
        return Rebuilt(folder.path, differences, not problem) if differences or problem else None

    def _implied(self) -> Iterator[Difference]:
        for store in self._stores:
            yield from self._walk(store, defers_rebuildable=False)
        while self._deleted and self._in_time():
            with suppress(OSError):
                for name in self._baseline.names_in(folder := self._deleted.pop()):
                    if before := self._baseline.look(path := join(folder, name)):
                        yield Difference(path, before, None)
                        self._deleted += [path] * is_folder(before)

    def _walk(self, start: _Folder, *, defers_rebuildable: bool) -> Iterator[Difference]:
        pending = [start]
        while pending:
            folder, names = self._enter(pending.pop())
            for name in names:
                if not self._in_time():
                    return
                path = join(folder.path, name)
                try:
                    before, after = self._baseline.look(path) if folder.existed else None, self._look(path)
                    difference = self._difference(path, before, after)
                except OSError as error:
                    self._cannot_read(path, error)
                    continue
                if is_folder(after):
                    inner = _Folder(path, is_folder(before), folder.is_opaque)
                    self._unlock(path, after)
                    if defers_rebuildable and self._is_rebuildable(inner):
                        self._deferred.append((inner, difference))
                        continue
                    (self._stores if _GITS_STORE.search(path) else pending).append(inner)
                elif is_folder(before):
                    self._deleted.append(path)
                if difference:
                    yield difference

    def _enter(self, folder: _Folder) -> tuple[_Folder, list[str]]:
        """With the names that may have changed in it."""
        try:
            names = set(names_in(self._top, folder.path) if self._top is not None else ())
            if folder.existed and (folder.is_opaque or self._is_marked_opaque(folder.path)):
                names.update(self._baseline.names_in(folder.path))
                folder = folder._replace(is_opaque=True)
        except OSError as error:
            self._cannot_read(folder.path, error)
            return folder, []
        return folder, sorted(names)

    def _is_marked_opaque(self, path: str) -> bool:
        folder = os.open(path or ".", os.O_RDONLY, dir_fd=self._top)
        try:
            return OPAQUE in os.listxattr(folder) and os.getxattr(folder, OPAQUE) == b"y"
        finally:
            os.close(folder)

    def _look(self, path: str) -> State | None:
        if self._top is None:
            return None
        state = look(self._top, path)
        # An overlay's mark for "deleted". The paste can make no other device.
        return None if state and stat.S_ISCHR(state.mode) and self._baseline.below is not None else state

    def _unlock(self, path: str, state: State | None) -> None:
        if state and state.mode & stat.S_IRWXU != stat.S_IRWXU:
            with suppress(OSError):
                os.chmod(path, stat.S_IRWXU, dir_fd=self._top)

    def _is_rebuildable(self, folder: _Folder) -> bool:
        if is_of_git(folder.path) or len(self._deferred) >= _MOST_DIFFERENCES:
            return False
        if folder.path.rpartition("/")[2] in self._rebuildable:
            return True
        for mark in (join(folder.path, name) for name in MARKS_OF_REBUILDABLE):
            with suppress(OSError):
                if self._look(mark) or (folder.existed and self._baseline.look(mark)):
                    return True
        return False

    def _difference(self, path: str, before: State | None, after: State | None) -> Difference | None:
        if before is None or after is None:
            return None if before is after else Difference(path, before, after)
        if is_file(before) and is_file(after):
            same = before.size == after.size and self._has_same_content(path, before)
            return None if same and before.mode == after.mode else Difference(path, before, after, same)
        is_same = (before.mode, before.target) == (after.mode, after.target)
        return None if is_same else Difference(path, before, after)

    def _has_same_content(self, path: str, before: State) -> bool:
        digest = before.digest
        if digest is None and self._baseline.below is not None:
            with suppress(PermissionError), open_file(self._baseline.below, path) as file:
                digest = digest_of(pieces_of(file))
        with self.open(path) as file:
            return digest == digest_of(pieces_of(file))

    def _cannot_read(self, path: str, error: OSError) -> None:
        if len(os.fsencode(path)) > MAX_PROJECT_PATH_BYTES:
            self._problem = f"a path is longer than {MAX_PROJECT_PATH_BYTES:,} bytes"
        else:
            self._problem = f"{path[:200] or 'the project'} could not be read: {error.strerror}"

    def _in_time(self) -> bool:
        if time.monotonic() > self._deadline:
            self._problem = f"comparing took more than {_MOST_SECONDS} seconds"
            return False
        return True
