"""How the files differ from a record now, and which of that is newer work."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping

from shellguard.guard.undo.git.repository import changed_ns
from shellguard.guard.undo.records import Record
from shellguard.guard.undo.states import Change, State, is_a, read_state, same
from shellguard.guard.undo.timeline import Timeline
from shellguard.locations import folders_above

_GIT_FOLDER = "/.git"
_UNREADABLE = State("special")


class Differences:
    def __init__(self, record: Record, timeline: Timeline, has_content: Callable[[str], bool]) -> None:
        self._timeline = timeline
        self._has_content = has_content
        self._after = None if record.deed == "run" else {each.path: each.after for each in record.changes}
        self._wanted = {each.path: each.before for each in record.changes}
        self._recorded = {*self._wanted}
        self._now: dict[str, State | None] = {}
        self._unrecorded: set[str] = set()  # they came with a folder that is to go
        self._gained: set[str] = set()  # they came later, so that folder stays
        self.changes: dict[str, Change] = {}  # from how it is to how it was
        self.newer: set[str] = set()
        self.obstacles: dict[str, str] = {}  # why a path cannot be put back
        self._compare(self._wanted)

    def __contains__(self, path: str) -> bool:
        return path in self._wanted

    def add(self, states: Mapping[str, State | None], top: str) -> None:
        """Files of a working tree that git had. As in git, a folder goes with its last file."""
        emptied = {each for path, state in states.items() if not state for each in folders_above(path)}
        filled = {each for path, state in states.items() if state for each in folders_above(path)}
        self._wanted.update(
            {path: _new_folder() if path in filled else each for path, each in states.items()}
        )
        self._compare(states)
        for folder in sorted(emptied - filled, reverse=True):
            if folder.startswith(f"{top}/") and folder not in self._wanted and self._is_emptied(folder):
                self._wanted[folder] = None
                self.changes[folder] = Change(folder, self._state(folder), None)

    def overlook(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.newer.discard(path)
            self.changes.pop(path, None)

    def choose(self, *, overwrites_newer: bool) -> tuple[list[Change], list[str]]:
        """The changes that can be made together, and the folders that stay for what is left in them."""
        left = {*self.obstacles, *self._gained, *(() if overwrites_newer else self.newer)}
        # Half of one repository's own files and half of another's would be neither.
        mixed = {folder for path in left if (folder := self._git_folder_of(path))}
        left.update(path for path in self.changes if mixed and self._git_folder_of(path) in mixed)
        holding = {folder for path in left if self._state(path) for folder in folders_above(path)}
        staying = {path for path in holding if path in self.changes and not self._is_to_be_a_folder(path)}
        # With a folder stays all that came in it. It may be a repository that the user has worked in since.
        left.update(path for path in self._unrecorded if not staying.isdisjoint(folders_above(path)))
        chosen: dict[str, Change] = {}
        for path in sorted(self.changes.keys() - left - staying):
            change = self.changes[path]
            if not change.after or self._make_room(os.path.dirname(path), chosen):
                chosen[path] = change
        return list(chosen.values()), sorted(staying)

    def _make_room(self, folder: str, chosen: dict[str, Change]) -> bool:
        """Adds the folders that are missing. False if something else stays in the place of one."""
        missing = []
        for each in (folder, *folders_above(folder)):
            state = chosen[each].after if each in chosen else self._state(each)
            if is_a("folder", state):
                break
            if state or each in self._wanted:
                return False
            missing.append(each)
        chosen.update({each: Change(each, None, _new_folder()) for each in reversed(missing)})
        return True

    def _compare(self, paths: Collection[str]) -> None:
        pending = sorted(paths, reverse=True)
        while pending:
            path = pending.pop()
            now, wanted = self._state(path), self._wanted[path]
            if is_a("folder", now) and (not is_a("folder", wanted) or self._git_folder_of(path)):
                pending += self._adopt_contents(path)
            if same(now, wanted):
                continue
            self.changes[path] = Change(path, now, wanted)
            if reason := self._obstacle(now, wanted):
                self.obstacles.setdefault(path, reason)
            elif self._is_newer(path, now, wanted):
                self.newer.add(path)
            if wanted:
                self._note_what_is_in_the_way(path)

    def _adopt_contents(self, folder: str) -> list[str]:
        """Those that the record does not know go too, unless they came later and can stay."""
        above = (folder, *folders_above(folder))
        must_go = self._git_folder_of(folder) or any(self._is_to_be_replaced(each) for each in above)
        adopted = []
        for path in self._entries(folder):
            is_older = self._is_to_be_a_folder(folder) and changed_ns(path) < self._timeline.started_ns
            if path in self._wanted or is_older:
                continue
            if must_go or self._is_own_doing(path, self._state(path)):
                self._wanted[path] = None
                self._unrecorded.add(path)
                adopted.append(path)
            else:
                self._gained.add(path)
        return adopted

    def _note_what_is_in_the_way(self, path: str) -> None:
        """A file or a link where a folder above it was. Nothing is ever written through a link."""
        for folder in folders_above(path):
            now = self._state(folder)
            if folder in self._wanted or is_a("folder", now):
                return
            if now:
                self._wanted[folder] = _new_folder()
                self._compare([folder])
                self.newer.update({folder} - self.obstacles.keys())

    def _is_newer(self, path: str, now: State | None, wanted: State | None) -> bool:
        if is_a("folder", now) and wanted is None:  # only what is in it counts
            return False
        is_git_folder = path.endswith(_GIT_FOLDER) and is_a("folder", now) and is_a("folder", wanted)
        if is_git_folder or (path.endswith("/index") and f"{_GIT_FOLDER}/" in path):
            return False  # even `git status` touches these
        if self._after is not None:
            return not same(now, self._after.get(path))
        return now is not None and not self._is_own_doing(path, now)

    def _is_own_doing(self, path: str, now: State | None) -> bool:
        return self._after is None and now is not None and self._timeline.is_own_doing(path, now)

    def _obstacle(self, now: State | None, wanted: State | None) -> str | None:
        if is_a("special", wanted):
            return "it was a socket, a FIFO or a device"
        if is_a("special", now):
            return "it is a socket, a FIFO or a device now"
        if wanted and wanted.kind == "file" and not same(now and now._replace(mode=wanted.mode), wanted):
            return None if self._has_content(wanted.value) else "no copy of its content was kept"
        return None

    def _git_folder_of(self, path: str) -> str | None:
        """If the record has a whole one, and this is it or in it."""
        start, is_inside, _ = f"{path}/".rpartition(f"{_GIT_FOLDER}/")
        folder = start + _GIT_FOLDER
        return folder if is_inside and {folder, f"{folder}/HEAD"} <= self._recorded else None

    def _is_to_be_a_folder(self, path: str) -> bool:
        return is_a("folder", self._wanted.get(path))

    def _is_to_be_replaced(self, folder: str) -> bool:
        return self._wanted.get(folder) is not None and not self._is_to_be_a_folder(folder)

    def _is_emptied(self, folder: str) -> bool:
        entries = self._entries(folder) if is_a("folder", self._state(folder)) else []
        return bool(entries) and all(each in self.changes and not self._wanted[each] for each in entries)

    def _entries(self, folder: str) -> list[str]:
        try:
            return [f"{folder}/{name}" for name in os.listdir(folder)]
        except OSError as error:
            self.obstacles[folder] = f"it cannot be read: {error.strerror}"
            return []

    def _state(self, path: str) -> State | None:
        """Nothing is at a path that leads through a link."""
        for each in reversed([] if path in self._now else [path, *folders_above(path)]):
            if each not in self._now:
                self._now[each] = self._read(each)
        return self._now[path]

    def _read(self, path: str) -> State | None:
        folder = os.path.dirname(path)
        if folder != "/" and not is_a("folder", self._now[folder]):
            return None
        try:
            return read_state(path)
        except OSError as error:
            self.obstacles[path] = f"it cannot be read: {error.strerror}"
            return _UNREADABLE


def _new_folder() -> State:
    os.umask(mask := os.umask(0o077))
    return State("folder", 0o777 & ~mask)
