"""Undoing a record: what that would take as things are now, and doing it."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from shellguard.errors import ShellGuardError
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.differences import Differences
from shellguard.guard.undo.git import keep_repositories, steps
from shellguard.guard.undo.git.repository import HEAD, Repository, is_bare
from shellguard.guard.undo.git.rewind import Rewind
from shellguard.guard.undo.git.snapshot import Snapshot
from shellguard.guard.undo.git.steps import KINDS, Step
from shellguard.guard.undo.records import Record
from shellguard.guard.undo.shelf import Draft
from shellguard.guard.undo.states import Change
from shellguard.guard.undo.timeline import Timeline
from shellguard.guard.undo.transaction import Conflict, Keeping, NotWritten, write_all
from shellguard.lazy import Any, NamedTuple
from shellguard.locations import folders_above
from shellguard.wording import listed

_PARTS = {"ref": "branches, tags and HEAD", "section": "settings", "stashes": "stashes", "entry": "index"}
_NEEDED = {*Snapshot._fields} - {*Snapshot._field_defaults}
_LOOK_INTO = 0o500
_FAILURES = (NoAnswer, OSError)  # a timeout is an OSError too


class Plan(NamedTuple):
    changes: list[Change]  # from how each path is to how it was
    steps: dict[str, list[Step]]  # by the top of each working tree
    staying: list[str]  # folders that were to go, and hold other files
    obstacles: dict[str, str]  # for a path or a ref, why it cannot be put back

    @property
    def is_empty(self) -> bool:
        return not (self.changes or any(self.steps.values()))

    @property
    def opens_a_folder(self) -> bool:
        """One that cannot be looked into, as after `chmod -R 644`."""
        closed = {*self.obstacles, *map(os.path.dirname, self.obstacles)}
        return any(
            path in closed
            and now
            and wanted
            and now.kind == wanted.kind == "folder"
            and now.mode & _LOOK_INTO != _LOOK_INTO == wanted.mode & _LOOK_INTO
            for path, now, wanted in self.changes
        )

    def without(self, other: "Plan") -> "Plan":
        done = {each.path for each in other.changes}
        taken = {top: {*found} for top, found in other.steps.items()}
        rest = {top: [each for each in found if each not in taken[top]] for top, found in self.steps.items()}
        return Plan([each for each in self.changes if each.path not in done], rest, [], {})


class PartlyDone(ShellGuardError):
    """The files are back, and git then refused."""

    exit_code = 1


def load(record_id: str) -> Record:
    """As `records.load`, and it also refuses a record whose fields are not of their types."""
    record = records.load(record_id)
    states = (state for change in record.changes for state in change[1:] if state)
    is_sound = (
        all(map(isinstance, record[1:5], (str, str, str, float | int)))
        and all(
            isinstance(path, str) and path == os.path.normpath(f"/{path[1:]}") for path, *_ in record.changes
        )
        and all(all(map(isinstance, state, (str, int, str, int))) for state in states)
        and all(isinstance(each, dict) and each.keys() >= _NEEDED for each in record.repositories)
    )
    if not is_sound:
        raise _damaged(record)
    return record


class Undo:
    """Of one record. It writes nothing of the user's before `carry_out`."""

    def __init__(self, record: Record, scratch: Draft | None) -> None:
        self.record = record
        self._contents = _Layered(records.shelf().path(record.id), scratch)
        timeline = Timeline(record)
        self._files = Differences(timeline.without_bystanders(), timeline, self._contents.__contains__)
        self._rewinds: list[Rewind] = []
        self._obstacles: dict[str, str] = {}
        for snapshot in (Snapshot(**each) for each in record.repositories):
            if (
                scratch and f"{snapshot.common_folder}/{HEAD}" not in self._files
            ):  # or its files are all it is
                self._add_repository(snapshot, timeline, scratch)
        if scratch:
            scratch.contents.seal()

    @classmethod
    @contextmanager
    def of(cls, record: Record) -> Iterator["Undo"]:
        with ExitStack() as stack:
            try:
                scratch = stack.enter_context(records.shelf().draft()) if record.repositories else None
                undo = cls(record, scratch)
            except OSError as error:
                raise NotWritten(f"nothing was undone: {_cause(error)}") from None
            except (TypeError, ValueError, LookupError, AttributeError, zlib.error):
                raise _damaged(record) from None
            yield undo

    def plan(self, *, overwrites_newer: bool) -> Plan:
        changes, staying = self._files.choose(overwrites_newer=overwrites_newer)
        left = self._files.changes.keys() - {each.path for each in changes}
        obstacles = self._files.obstacles | self._obstacles
        chosen = {}
        shared: set[tuple[str, str, str]] = set()
        for rewind in self._rewinds:
            found = rewind.choose(left.__contains__, overwrites_newer=overwrites_newer)
            # Two working trees of one repository have the same refs, settings and stashes.
            keys = {each: _shared_key(rewind.snapshot, each) for each in found}
            chosen[rewind.snapshot.top] = [each for each in found if keys[each] not in shared]
            shared.update(keys.values())
            obstacles |= rewind.obstacles
        return Plan(changes, chosen, staying, obstacles)

    def carry_out(self, plan: Plan, settings: UndoSettings | None) -> Record | None:
        """Returns the undo's own record. Without `settings`, none is kept.

        Raises `PartlyDone`, or else as `write_all` does, and then all is as it was.
        """
        self._prepare_repositories(plan)
        keeping = None
        if settings:
            text, folder = self.record.text, self.record.folder
            keeping = Keeping("undo", text, folder, settings, lambda draft: self._keep(plan, draft, settings))
        whole = self.plan(overwrites_newer=True)
        records.shelf().spare(self.record.id, is_spared=True)  # the undo's own copy may need its room
        record = write_all(plan.changes, self._contents, keeping)
        self._write_repositories(plan)
        if whole.without(plan).is_empty and not whole.obstacles:
            records.shelf().spare(self.record.id, is_spared=False)
        return record

    def _add_repository(self, snapshot: Snapshot, timeline: Timeline, scratch: Draft) -> None:
        top = snapshot.top
        if os.path.realpath(top) != top or not (os.path.lexists(f"{top}/.git") or is_bare(top)):
            comes_back = f"{top}/.git" in self._files
            again = f"Once its files are back, run `shellguard undo {self.record.id}` again"
            self._obstacles[top] = "the repository is gone" + f". {again}" * comes_back
            return
        try:
            rewind = Rewind(snapshot, self.record.contents, timeline, scratch)
            from_git = rewind.files_from_git(self._files.__contains__)
        except _FAILURES as error:
            self._obstacles[top] = f"git's own state cannot be put back: {_cause(error)}"
            return
        self._rewinds.append(rewind)
        self._files.add(from_git, top)
        involved = {rewind.path_of(each.name) for each in rewind.steps if each.kind == "entry"}
        bystanders = {*snapshot.bystanders}
        unrelated = self._files.newer - involved
        self._files.overlook(each for each in unrelated if bystanders & {each, *folders_above(each)})
        if rewind.is_switched:  # git's files are those of another branch now
            tracked = {*involved, *map(rewind.path_of, snapshot.names)}
            self._files.newer |= (tracked & self._files.changes.keys()) - self._files.obstacles.keys()

    def _prepare_repositories(self, plan: Plan) -> None:
        """Whatever git might refuse later is found out first."""
        try:
            for top, found in plan.steps.items():
                repository = Repository.at(top)  # afresh, since the user has taken their time
                if reasons := list(steps.hindrances(repository, found)):
                    raise NotWritten(f"nothing was undone: {'. '.join(reasons)}.")
                if moved := [
                    name for kind, name, now, *_ in found if steps.value_of(repository, kind, name) != now
                ]:
                    raise Conflict(moved)
            for rewind in self._rewinds:
                rewind.bring_objects()
        except _FAILURES as error:
            raise NotWritten(f"nothing was undone: {_cause(error)}") from None

    def _keep(self, plan: Plan, draft: Draft, settings: UndoSettings) -> list[dict[str, Any]]:
        changing = [(each, found) for each in self._rewinds if (found := plan.steps[each.snapshot.top])]
        kept = keep_repositories(
            [each.scope_of(found) for each, found in changing], draft, settings.most_bytes
        )
        for fields, (_, found) in zip(kept, changing, strict=True):
            fields["after"] = {kind: {each.name: each.wanted for each in _of(kind, found)} for kind in KINDS}
        return kept

    def _write_repositories(self, plan: Plan) -> None:
        parts = [(top, kind) for top, found in plan.steps.items() for kind in KINDS if _of(kind, found)]
        for position, (top, kind) in enumerate(parts):
            try:
                steps.write(Repository.at(top), kind, _of(kind, plan.steps[top]))
            except _FAILURES as error:
                words = [f"the {_PARTS[kind]} of {top}" for top, kind in parts]
                done = [*["the files"] * bool(plan.changes), *words[:position]]
                raise PartlyDone(
                    f"git refused: {_cause(error)}\n"
                    f"Put back: {listed(done) or 'nothing'}.\nNot put back: {listed(words[position:])}.\n"
                    f"Once that is mended, `shellguard undo {self.record.id}` does the rest."
                ) from None


class _Layered(Contents):
    """A record's contents, and those that came from git."""

    def __init__(self, folder: str, scratch: Draft | None) -> None:
        super().__init__(folder)
        self._scratch = scratch

    def __contains__(self, digest: str) -> bool:
        return super().__contains__(digest) or bool(self._scratch and digest in self._scratch.contents)

    def copy_to(self, digest: str, path: str) -> None:
        if self._scratch and digest in self._scratch.contents:
            self._scratch.contents.copy_to(digest, path)
        else:
            super().copy_to(digest, path)


def _of(kind: str, found: Sequence[Step]) -> list[Step]:
    return [each for each in found if each.kind == kind]


def _shared_key(snapshot: Snapshot, step: Step) -> tuple[str, str, str]:
    is_own = step.kind == "entry" or step.name == HEAD
    return snapshot.top if is_own else snapshot.common_folder, step.kind, step.name


def _damaged(record: Record) -> ShellGuardError:
    return ShellGuardError(f"the copy in {records.shelf().path(record.id)} is damaged")


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "git took too long"
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    return str(error) or "git is missing, or does not answer"
