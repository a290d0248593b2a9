"""Tells what a run did itself from work that came after it."""

import os
from contextlib import suppress
from functools import cached_property

from shellguard.errors import ShellGuardError
from shellguard.guard.undo import records
from shellguard.guard.undo.records import Record
from shellguard.guard.undo.states import State, same, status_of
from shellguard.locations import folders_above

SECOND_NS = 10**9


class Timeline:
    """Times are the file system's own, which lag behind the clock. No program can set a ctime."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.ended_ns = record.ended_ns
        self.started_ns = os.stat(records.shelf().path(record.id, "entry.json")).st_mtime_ns

    def is_after_the_end(self, time_ns: int) -> bool:
        """Any time may be, if the shell has not marked the end."""
        return self.ended_ns is None or time_ns > self.ended_ns

    def is_own_doing(self, path: str, now: State) -> bool:
        """Of what is at `path` now, and was not before."""
        # A file that is older than the run came with a folder above it, and only that shows when.
        statuses = filter(None, map(status_of, (path, *folders_above(path))))
        came = next((each.st_ctime_ns for each in statuses if each.st_ctime_ns >= self.started_ns), 0)
        return not self.is_after_the_end(came) or self.was_there_at_the_end(path, now)

    def was_there_at_the_end(self, path: str, now: State) -> bool:
        """Undoing a later deed writes a file anew, but that deed's record says how old it really is."""
        times = (each.changed_ns for each in self._later_states.get(path, ()) if same(each, now))
        # An older file came with a folder, at any time. It was the run that moved it if the copy has it.
        earliest = 0 if now.kind == "folder" or now.value in self._kept_values else self.started_ns
        return any(each and each >= earliest and not self.is_after_the_end(each) for each in times)

    def without_bystanders(self) -> Record:
        """Less each folder that was kept in case a wildcard took it, and is mostly untouched."""
        record = self._record
        untouched = dict.fromkeys(record.in_case, 0)
        folders = {}
        for path, before, _ in record.changes if untouched else ():
            folder = next((each for each in (path, *folders_above(path)) if each in untouched), None)
            if folder and before:
                folders[path] = folder
                if before.kind != "folder":
                    status = status_of(path) if os.access(os.path.dirname(path), os.X_OK) else None
                    untouched[folder] += 1 if status and status.st_ctime_ns == before.changed_ns else -1
        changes = (each for each in record.changes if untouched.get(folders.get(each.path, ""), 0) <= 0)
        return record._replace(changes=tuple(changes))

    @cached_property
    def _kept_values(self) -> set[str]:
        return {each.before.value for each in self._record.changes if each.before}

    @cached_property
    def later_records(self) -> list[Record]:
        ids, found = records.shelf().ids(), []
        for each in ids[: ids.index(self._record.id)] if self._record.id in ids else ():
            with suppress(ShellGuardError):
                found.append(records.load(each))
        return found

    @cached_property
    def _later_states(self) -> dict[str, list[State]]:
        found: dict[str, list[State]] = {}
        for record in self.later_records:
            for path, before, _ in record.changes:
                if before:
                    found.setdefault(path, []).append(before)
        return found
