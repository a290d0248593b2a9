"""Which of a trial's changes may land, and writing those into the project."""

import os
from collections.abc import Collection, Iterable
from functools import cached_property

from shellguard.box.project.hazards import Hazards, is_version_control
from shellguard.box.project.rebuildable import Rebuildable
from shellguard.box.project.trials import Trial
from shellguard.guard.generated import OUTPUT_MARKERS, is_generated_folder
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.records import Record
from shellguard.guard.undo.states import Change, is_a, is_reached_by_a_link, read_state, same
from shellguard.guard.undo.transaction import Conflict, Keeping, NotWritten, conflicts, write_all
from shellguard.lazy import Literal, NamedTuple
from shellguard.locations import folders_above

# Ordinary ones land with "apply all", and the next two only when they are picked.
Standing = Literal["ordinary", "by name", "rebuildable", "never"]


class Item(NamedTuple):
    """What the user picks as one: a file, a link, an empty folder, or a rebuildable folder with all in it."""

    path: str
    changes: tuple[Change, ...]
    standing: Standing = "ordinary"
    reason: str = ""


class Proposal:
    """A trial, judged against the project as it is now."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.contents = trial, trial.contents
        self._changes = {each.path: each for each in trial.changes}
        self._holders = {os.path.dirname(path) for path in self._changes}
        self._hazards = Hazards(trial.top, self._changes, self.contents)
        self._rebuildable = Rebuildable(trial.top)

    @cached_property
    def items(self) -> list[Item]:
        """Those that are still to do. A folder that only comes or goes with its files is not one."""
        items, rebuilt = [], dict[str, list[Change]]()
        for change in self._changes.values():
            path = change.path
            if path in self._done:
                continue
            folder = self._rebuildable_folder(change)
            if reason := self._objection(change):
                items.append(Item(path, (change,), "never", reason))
            elif reason := self.trial.by_name.get(path) or self._hazard(change, is_rebuilt=bool(folder)):
                items.append(Item(path, (change,), "by name", reason))
            elif folder:
                rebuilt.setdefault(folder, []).append(change)
            elif not self._follows_its_files(change):
                items.append(Item(path, (change,)))
        for folder, changes in rebuilt.items():
            around = self._changes.get(os.path.dirname(folder))
            goes_with_it = around is not None and around.removes_a_folder
            items.append(Item(folder, tuple(changes), "ordinary" if goes_with_it else "rebuildable"))
        return _with_moves_whole(items)

    def having(self, standing: Standing) -> list[Item]:
        return [each for each in self.items if each.standing == standing]

    @property
    def is_applied(self) -> bool:
        return bool(self._done) and not self.having("ordinary")

    def outdated(self, picked: Iterable[Item]) -> list[str]:
        """The paths that have changed here since the trial, of those that these would touch."""
        changes = self._completed(picked)
        stale = sorted({each.path for each in changes}.intersection(self.trial.stale))
        try:
            found = conflicts(self._absolute(changes))
        except OSError as error:
            raise NotWritten(f"nothing was written: cannot read {error.filename}: {error.strerror}") from None
        return list(dict.fromkeys([*stale, *(os.path.relpath(each, self.trial.top) for each in found)]))

    def apply(self, picked: Collection[Item], undo: UndoSettings | None) -> Record | None:
        """Raises as `write_all` does. Without `undo`, no copy is kept."""
        trial = self.trial
        if trial.problem:
            raise NotWritten(f"these changes cannot be applied: {trial.problem}")
        if outdated := self.outdated(picked):
            raise Conflict(outdated)
        keeping = Keeping("apply", trial.text, trial.top, undo) if undo and undo.enabled else None
        return write_all(self._absolute(self._completed(picked)), self.contents, keeping)

    def _absolute(self, changes: Iterable[Change]) -> list[Change]:
        return [each._replace(path=f"{self.trial.top}/{each.path}") for each in changes]

    def _completed(self, picked: Iterable[Item]) -> list[Change]:
        """With the folders that these need or leave empty, less what an unpicked change is in the way of."""
        chosen = {each.path for item in picked if item.standing != "never" for each in item.changes}
        todo = {path: each for path, each in self._changes.items() if path not in self._done}
        listed = {each.path for item in self.items for each in item.changes}
        staying = {folder for path in todo.keys() & listed - chosen for folder in folders_above(path)}
        for path in list(chosen):
            above = (each for each in folders_above(path) if each in todo and each not in listed)
            chosen.update(above)
        chosen -= {path for path in chosen & staying if todo[path].removes_a_folder}
        unmade = {path for path in todo.keys() - chosen if not is_a("folder", todo[path].before)}
        return [
            each for path, each in todo.items() if path in chosen and unmade.isdisjoint(folders_above(path))
        ]

    @cached_property
    def _done(self) -> set[str]:
        """As after an earlier apply of some of them."""
        done = set()
        for path, _, after in self._absolute(self._changes.values()):
            try:
                if same(after, None if is_reached_by_a_link(path) else read_state(path)):
                    done.add(path.removeprefix(f"{self.trial.top}/"))
            except OSError:  # applying it will say so
                continue
        return done

    def _follows_its_files(self, change: Change) -> bool:
        kinds = {each and each.kind for each in (change.before, change.after)}
        return kinds == {"folder", None} and change.path in self._holders

    def _objection(self, change: Change) -> str | None:
        path, before, after = change
        if is_version_control(path):
            return "it is a repository's own"
        if is_a("special", before) or is_a("special", after):
            return "it is a socket, a FIFO or a device"
        return self.trial.never.get(path)

    def _hazard(self, change: Change, *, is_rebuilt: bool) -> str | None:
        """Packages are full of such names, which no tool looks for there."""
        if is_rebuilt and any(map(is_generated_folder, change.path.split("/"))):
            return self._hazards.of_a_link(change)
        return self._hazards.of(change)

    @cached_property
    def _marked(self) -> set[str]:
        """New folders that a tool has marked as its output, as `python -m venv env` does."""
        marked = {os.path.dirname(path) for path in self._changes if os.path.basename(path) in OUTPUT_MARKERS}
        return {path for path in marked if path in self._changes and self._changes[path].before is None}

    def _rebuildable_folder(self, change: Change) -> str | None:
        is_folder = is_a("folder", change.after or change.before)
        folder = self._rebuildable.folder_of(change.path, is_folder=is_folder)
        marked = (each for each in (change.path, *folders_above(change.path)) if each in self._marked)
        return min([*marked, *filter(None, [folder])], key=len, default=None)


def _with_moves_whole(items: list[Item]) -> list[Item]:
    """A file is not deleted unasked if it was moved to a place that is held back."""
    places: dict[str, list[Item]] = {}
    for item in items:
        for _, _, after in item.changes:
            if after and after.size:
                places.setdefault(after.value, []).append(item)

    def judged(item: Item) -> Item:
        _, before, after = item.changes[0]
        targets = places.get(before.value, []) if before and after is None else []
        if item.standing != "ordinary" or not targets or any(each.standing == "ordinary" for each in targets):
            return item
        return item._replace(
            standing="by name", reason=f"it was moved to {targets[0].path}, which is held back"
        )

    return list(map(judged, items))
