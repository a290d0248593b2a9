"""The renames of one transaction, written down first so that a crash in the middle of them can be mended.

Until the mark `done` is made, mending takes every rename back, which needs no room on the disk.
After it, only the tidying is left.
"""

import errno
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.errors import ShellGuardError
from shellguard.files import locked
from shellguard.guard.undo import records
from shellguard.guard.undo.contents import write_synced
from shellguard.guard.undo.shelf import remove_tree
from shellguard.guard.undo.states import status_of
from shellguard.lazy import NamedTuple
from shellguard.locations import state_path

_MEND = f"from {__name__} import mend; mend()"
_PATIENT_SECONDS = 120


class Swap(NamedTuple):
    """A path, with all below it, gives way to what has been staged."""

    path: str
    old: str  # where what is there now goes
    new: str | None  # None to leave nothing there


class Mode(NamedTuple):
    path: str
    before: int | None  # None if the path is new
    during: int | None  # a folder must be writable for the renames
    after: int | None


class Journal(NamedTuple):
    swaps: list[Swap]
    modes: list[Mode]  # those above first
    record: str | None  # its id

    def begin(self) -> None:
        write_synced(work_path("journal.json"), json.dumps(self).encode())
        for each in self.modes:
            _set_mode(each.path, each.during)

    def commit(self) -> None:
        """Once all is staged. Raises OSError."""
        stamps = [each.new and _stamp(each.new) for each in self.swaps]
        write_synced(work_path("staged.json"), json.dumps(stamps).encode())
        for path, old, new in self.swaps:
            if os.path.lexists(path):
                _rename(path, old, path)
            if new:
                _rename(new, path, path)
        os.rename(work_path("staged.json"), work_path("done"))

    def settle(self) -> list[str]:
        """Ends it either way. Returns sentences on what could not simply be put back."""
        is_done = os.path.exists(work_path("done"))
        remarks = [] if is_done else self._take_back()
        for swap in self.swaps:
            if unwanted := swap.old if is_done else swap.new:
                remove_tree(unwanted)
        for each in reversed(self.modes):
            with suppress(OSError):
                _set_mode(each.path, each.after if is_done else each.before)
        if self.record and not is_done:
            records.shelf().remove(self.record)
        os.unlink(work_path("journal.json"))
        remove_tree(work_path())
        return remarks

    def _take_back(self) -> list[str]:
        try:
            with open(work_path("staged.json"), "rb") as file:
                stamps = json.load(file)
        except FileNotFoundError:  # no rename had begun
            return []
        remarks = []
        for (path, old, new), stamp in reversed(list(zip(self.swaps, stamps, strict=True))):
            is_placed = new is not None and not os.path.lexists(new)
            if is_placed and new and _stamp(path) == stamp:
                os.rename(path, new)
            elif os.path.lexists(path) and (is_placed or os.path.lexists(old)):
                os.rename(path, newer := f"{path}.newer-{os.urandom(2).hex()}")
                remarks.append(f"{path} was changed after the interruption; that version is now {newer}")
            if os.path.lexists(old):
                os.rename(old, path)
        os.unlink(work_path("staged.json"))  # so that a second mending takes nothing back twice
        return remarks


def work_path(*names: str) -> str:
    return state_path("undo", "work", *names)


@contextmanager
def exclusive() -> Iterator[list[str]]:
    """One transaction at a time, once any that was cut off is mended. Yields what to tell of that."""
    with locked(state_path("undo"), _PATIENT_SECONDS):
        yield _mend()


def mend() -> list[str]:
    if not os.path.lexists(work_path()):
        return []
    with exclusive() as remarks:
        return remarks


@contextmanager
def watched() -> Iterator[None]:
    """If this process is killed, another mends at once. Until then that is only a waiting `sh`."""
    command = ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-P", "-c", _MEND]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
    ) as watcher:
        try:
            yield
        finally:
            is_settled = not os.path.lexists(work_path("journal.json"))  # not after a second Ctrl-C
            watcher.communicate(b"\n" * is_settled)


def _mend() -> list[str]:
    try:
        with open(work_path("journal.json"), "rb") as file:
            swaps, modes, record = json.load(file)
        return Journal([Swap(*each) for each in swaps], [Mode(*each) for each in modes], record).settle()
    except (OSError, ValueError, TypeError) as error:
        if os.path.lexists(work_path("journal.json")):
            raise ShellGuardError(
                f"an earlier apply or undo was cut off, and cannot be taken back yet: {error}. "
                f"Its files are listed in {work_path('journal.json')}."
            ) from None
    remove_tree(work_path())
    return []


def _rename(source: str, target: str, subject: str) -> None:
    """Where names that differ in case are one, a target can turn out to be taken."""
    try:
        if os.path.lexists(target):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
        os.rename(source, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, subject) from None


def _set_mode(path: str, mode: int | None) -> None:
    if mode is not None and os.path.realpath(path) == path:
        os.chmod(path, mode)


def _stamp(path: str) -> list[int]:
    """It changes with any edit at or below `path`, and not with a rename of it."""
    below = (f"{top}/{name}" for top, folders, files in os.walk(path) for name in (*folders, *files))
    found = [each for each in map(status_of, [path, *(() if os.path.islink(path) else below)]) if each]
    return [len(found), sum(each.st_ino + each.st_size + each.st_mtime_ns for each in found)]
