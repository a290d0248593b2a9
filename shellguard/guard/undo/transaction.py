"""Writes a set of changes to files, all of them or none, and keeps what they replace."""

import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.journal import Journal, Mode, Swap, exclusive, watched, work_path
from shellguard.guard.undo.records import CannotKeep, Deed, Record
from shellguard.guard.undo.shelf import Draft
from shellguard.guard.undo.states import Change, State, is_a, read_state, same
from shellguard.lazy import Any, NamedTuple
from shellguard.wording import listed, size

_MOST_NAMED = 10


class Conflict(ShellGuardError):
    """These paths are not as the changes expect, and nothing was written."""

    exit_code = 1

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        super().__init__(f"nothing was written, since {listed(paths, most=_MOST_NAMED)} changed meanwhile")


class NotWritten(ShellGuardError):
    exit_code = 1


class Keeping(NamedTuple):
    """How to record a transaction, so that it can be undone."""

    deed: Deed
    text: str
    folder: str
    settings: UndoSettings
    # Adds the state of repositories to the draft, and returns it.
    repositories: Callable[[Draft], Sequence[dict[str, Any]]] = lambda _: ()


def write_all(changes: Sequence[Change], contents: Contents, keeping: Keeping | None) -> Record | None:
    """Paths are absolute. Each folder that comes or goes has a change, and so has all that is in it.

    Raises `Conflict`, `CannotKeep` or `NotWritten`, and then all is as it was.
    """
    changes = sorted(changes, key=lambda each: each.path.split("/"))
    with watched(), exclusive():
        record = _keep(changes, keeping) if keeping else None
        try:
            try:
                _write(changes, contents, record, is_beside=False)
            except OSError as error:
                if error.errno != errno.EXDEV:  # as across a bind mount, which looks like the same device
                    raise
                record = _keep(changes, keeping) if keeping else None
                _write(changes, contents, record, is_beside=True)
        except BaseException as error:
            if record and not isinstance(error, KeyboardInterrupt):  # that may have come after the end
                records.shelf().remove(record.id)
            if isinstance(error, OSError):
                raise NotWritten(f"nothing was written: {_cause(error)}") from None
            raise
    if keeping:
        records.prune(keeping.settings)
    return record


def conflicts(changes: Sequence[Change]) -> list[str]:
    """The paths that are not as `before` says, or that stand in the way. Raises OSError."""
    by_path = {each.path: each for each in changes}
    is_real: dict[str, bool] = {}
    found = []
    for path, before, after in changes:
        folder = os.path.dirname(path)
        if folder not in is_real:
            is_real[folder] = os.path.realpath(folder) == folder and os.path.isdir(folder)
        now = read_state(path) if is_real[folder] else None
        has_a_place = is_a("folder", by_path[folder].after) if folder in by_path else is_real[folder]
        if not same(before, now):
            found.append(path)
        elif after and not has_a_place:
            found.append(folder)
        elif is_a("folder", before) and not is_a("folder", after):
            found += (each.path for each in os.scandir(path) if each.path not in by_path)
    return list(dict.fromkeys(found))


def _keep(changes: Sequence[Change], keeping: Keeping) -> Record:
    files = {each.before.value: each for each in changes if each.before and _loses_content(each)}
    total = sum(each.before.size for each in files.values() if each.before)
    if total > keeping.settings.most_bytes:
        raise CannotKeep(f"it is {size(total)}, and the limit is {size(keeping.settings.most_bytes)}")
    try:
        if found := conflicts(changes):
            raise Conflict(found)
        with records.shelf().draft() as draft:
            for digest, change in files.items():
                if (kept := draft.contents.keep(change.path)) is None or kept.value != digest:
                    raise Conflict([change.path])
            repositories = keeping.repositories(draft)
            return records.publish(draft, keeping.deed, keeping.text, keeping.folder, changes, repositories)
    except OSError as error:
        raise CannotKeep(_cause(error)) from None


def _write(changes: Sequence[Change], contents: Contents, record: Record | None, *, is_beside: bool) -> None:
    if not record and (found := conflicts(changes)):
        raise Conflict(found)
    os.makedirs(work_path(), 0o700, exist_ok=True)
    swaps = list(_swaps(changes, is_beside))
    journal = Journal(swaps, _modes(changes, swaps), record and record.id)
    try:
        journal.begin()
        _stage(changes, swaps, contents)
        # Last of all, since staging takes time. Modes have been opened up by now.
        opened = {each.path for each in journal.modes if each.during is not None}
        if found := [path for path in conflicts(changes) if path not in opened]:
            raise Conflict(found)
        journal.commit()
    finally:
        if os.path.exists(work_path("journal.json")):
            journal.settle()


def _loses_content(change: Change) -> bool:
    return is_a("file", change.before) and not change.is_of_mode_alone


def _swaps(changes: Sequence[Change], is_beside: bool) -> Iterator[Swap]:
    """One for each topmost path that is replaced."""
    token, top = os.urandom(3).hex(), "\0"
    places: dict[str, str] = {}
    for number, change in enumerate(changes):
        if change.path.startswith(f"{top}/") or change.is_of_mode_alone or same(*change[1:]):
            continue
        top, folder = change.path, os.path.dirname(change.path)
        if folder not in places:
            places[folder] = folder if is_beside or not _can_stage_apart(folder) else work_path()
        name = f"{places[folder]}/.shellguard-{token}-{number}"
        yield Swap(top, f"{name}.old", f"{name}.new" if change.after else None)


def _can_stage_apart(folder: str) -> bool:
    """Then a crash leaves nothing in the user's folders. But a file takes its group, its access list and its
    SELinux label from the folder that it is made in.
    """
    theirs, ours = os.stat(folder), os.stat(work_path())
    if _has_attributes(folder) or theirs.st_mode & stat.S_ISGID:
        return False
    return (theirs.st_dev, theirs.st_gid) == (ours.st_dev, ours.st_gid)


def _has_attributes(folder: str) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            return bool(os.listxattr(folder))
    return False


def _modes(changes: Sequence[Change], swaps: Sequence[Swap]) -> list[Mode]:
    """Those that change, and those of folders that are read-only. Moving a folder writes in it too."""
    modes = {}
    swapped = {each.path for each in swaps}
    for path in {*swapped, *map(os.path.dirname, swapped)}:
        if os.path.isdir(path) and not os.path.islink(path) and not os.access(path, os.W_OK):
            mode = stat.S_IMODE(os.stat(path).st_mode)
            modes[path] = Mode(path, mode, mode | stat.S_IWUSR, None if path in swapped else mode)
    for change in changes:
        path, before, after = change
        opened = modes.get(path, Mode(path, None, None, None))
        if before and after and change.is_of_mode_alone and before.mode != after.mode:
            # Set twice, so that a file of another user's fails before anything is renamed.
            modes[path] = Mode(path, before.mode, opened.during or before.mode, after.mode)
        elif after and after.kind == "folder" and not is_a("folder", before):
            modes[path] = opened._replace(after=after.mode)
    return sorted(modes.values(), key=lambda each: each.path.split("/"))


def _stage(changes: Sequence[Change], swaps: Sequence[Swap], contents: Contents) -> None:
    staged = {each.path: each.new for each in swaps}
    homes: dict[str, os.stat_result] = {}  # for each path, the nearest folder above it that is there now
    for path, before, after in changes:
        folder, name = os.path.split(path)
        if after is None or not (path in staged or folder in homes):
            continue
        place = staged.setdefault(path, f"{staged.get(folder)}/{name}")
        assert place
        around = homes.get(folder) or os.stat(folder)
        try:
            _create(place, after, contents)
            if after.kind == "file" and is_a("file", before):
                with suppress(OSError):
                    shutil.copystat(path, place)  # for its extended attributes
            _set_metadata(place, after, before, around)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None
        if after.kind == "folder":
            homes[path] = around


def _create(place: str, state: State, contents: Contents) -> None:
    if state.kind == "file":
        contents.copy_to(state.value, place)
    elif state.kind == "link":
        os.symlink(state.value, place)
    elif state.kind == "folder":
        os.mkdir(place)  # the journal sets its mode, once nothing more goes into it
    else:
        raise OSError(errno.EINVAL, "it is a socket, a FIFO or a device")


def _set_metadata(place: str, state: State, replaced: State | None, around: os.stat_result) -> None:
    model = state if state.owner is not None else replaced
    with suppress(OSError):
        if model and model.owner is not None and model.group is not None:
            os.lchown(place, model.owner, model.group)
        elif os.geteuid() == 0:  # root's files would be of no use in someone else's project
            os.lchown(place, around.st_uid, around.st_gid)
    if state.kind == "file":
        os.chmod(place, state.mode)
        # A file that replaces another must look new, or make would keep what it built from that one.
        when = state.modified_ns if state.modified_ns is not None and not replaced else time.time_ns()
        os.utime(place, ns=(when, when))


def _cause(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
