"""From a runner's events to a trial's changes.

The runner is believed only about what a path became. What it was before is read from the project itself.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from shellguard.box.project.caveats import MarkerSearch, never_applied, only_by_name
from shellguard.box.project.disk import Mounts
from shellguard.box.project.git_summary import git_summary
from shellguard.box.project.hazards import is_version_control
from shellguard.box.project.rebuildable import Rebuildable
from shellguard.box.project.source import Source
from shellguard.box.project.trials import Trial
from shellguard.guard.undo.shelf import Draft
from shellguard.guard.undo.states import (
    Change,
    State,
    is_a,
    is_reached_by_a_link,
    read_state,
    same,
    status_of,
)
from shellguard.locations import folders_above
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import MIB, Changed, ChangesEnd, Content, LeftOut, ProjectEvent
from shellguard.wording import quoted

_MOST_BYTES = protocol.MAX_CHANGED_BYTES + protocol.MAX_REBUILT_BYTES + 16 * MIB  # the last for .git
_MOST_FILES = 2 * protocol.MAX_CHANGED_FILES
_MOST_LEFT_OUT = 1000
_LARGEST_OF_GITS = 8 * MIB
_LONGEST_NAME, _LONGEST_TARGET, _LONGEST_PROBLEM = 255, 4095, 300


class _Broken(Exception):
    """The changes cannot be trusted to be whole."""


class Collector:
    def __init__(self, source: Source, draft: Draft) -> None:
        self._source, self._draft = source, draft
        self._received: dict[str, Changed] = {}
        self._digests: dict[str, str] = {}
        self._of_git: dict[str, bytes | None] = {}
        self._made_up: list[str] = []
        self._marker = MarkerSearch(source.marker)
        self._mounts = Mounts(source.top)
        self._left_out: list[str] = []
        self._open: tuple[Changed, SpooledTemporaryFile[bytes]] | None = None  # whose content is arriving
        self._bytes = 0
        self._problem: str | None = None
        self._has_ended = False

    def take(self, event: ProjectEvent) -> None:
        if self._problem or self._has_ended:
            return
        try:
            if isinstance(event, Content):
                self._add_content(event.data)
                return
            self._close_file()
            match event:
                case Changed():
                    self._add(event)
                case LeftOut(path) if _is_inside(path) and len(self._left_out) < _MOST_LEFT_OUT:
                    self._left_out.append(path)
                case ChangesEnd(number, problem):
                    self._has_ended, self._problem = True, problem and problem[:_LONGEST_PROBLEM]
                    if number != len(self._received) and not problem:
                        raise _Broken("the runner did not send as many changes as it says")
        except _Broken as cause:
            self._problem = str(cause)
        except OSError as error:
            self._problem = f"they could not be saved here: {error.strerror}"

    def finish(self, trial: Trial, *, has_written_elsewhere: bool = False) -> Trial:
        """`trial`, with all that has been collected. The paste may have written to its home, or to a host."""
        if self._open:
            self._open[1].close()
        if problem := self._problem or (not self._has_ended and "the run broke off before they had all come"):
            return trial._replace(problem=problem)
        try:
            changes, stale = self._compared()
            has_written = has_written_elsewhere or bool(self._digests)
            by_name = only_by_name(
                self._source, changes, has_written=has_written, has_saved_in_git=self._has_saved
            )
        except _Broken as cause:
            return trial._replace(problem=str(cause))
        except OSError as error:
            return trial._replace(problem=f"cannot read {error.filename}: {error.strerror}")
        return trial._replace(
            changes=tuple(changes[path] for path in sorted(changes, key=lambda path: path.split("/"))),
            stale=tuple(stale),
            secrets=tuple(path for path in self._source.stand_ins if path in changes),
            by_name=by_name,
            never=never_applied(self._source, changes, self._made_up),
            left_out=tuple(self._left_out),
            in_git=tuple(git_summary(self._source.top, self._of_git)),
        )

    @property
    def _has_saved(self) -> bool:
        """Whether a stash or a branch has a new value."""
        refs = (path for path, content in self._of_git.items() if content)
        return any(path.endswith("/refs/stash") or "/refs/heads/" in path for path in refs)

    def _add(self, event: Changed) -> None:
        path = event.path
        if not _is_inside(path):
            raise _Broken(f"the runner named {quoted(path)}, which is no path inside the project")
        if event.kind not in protocol.KINDS or path in self._received or not _has_a_valid_target(event):
            raise _Broken(f"what the runner says of {quoted(path)} makes no sense")
        self._received[path] = event
        if event.kind == "file" and not event.same_content:
            self._bytes += max(event.size, 0)
            self._open = event, SpooledTemporaryFile(MIB, dir=self._draft.folder)  # noqa: SIM115
        if self._bytes > _MOST_BYTES or len(self._received) > _MOST_FILES:
            raise _Broken("the runner sent more than a trial may bring back")
        if is_version_control(path) and event.kind != "folder":
            self._of_git[path] = None if event.kind == "absent" else b""

    def _add_content(self, data: bytes) -> None:
        if not self._open or self._open[1].tell() + len(data) > self._open[0].size:
            raise _Broken("the runner sent content that belongs to no file")
        self._open[1].write(data)

    def _close_file(self) -> None:
        if not self._open:
            return
        (event, file), self._open = self._open, None
        with file:
            if file.tell() != event.size:
                raise _Broken(f"only a part of {quoted(event.path)} came back")
            file.seek(0)
            if is_version_control(event.path):
                self._of_git[event.path] = file.read() if event.size <= _LARGEST_OF_GITS else b""
            else:
                self._digests[event.path], _ = self._draft.contents.add(iter(lambda: file.read(MIB), b""))
                if self._source.stand_ins and self._marker.finds(file):
                    self._made_up.append(event.path)

    def _compared(self) -> tuple[dict[str, Change], list[str]]:
        """The changes, and the paths that are no longer here as the box had them."""
        changes: dict[str, Change] = {}
        stale, rebuildable = [], Rebuildable(self._source.top)
        for path in self._left_out:  # the box goes by names, and `target` can hold sources
            if os.path.lexists(f"{self._source.top}/{path}") and not rebuildable.folder_of(
                path, is_folder=True
            ):
                raise _Broken(f"those in {quoted(path)} were too many to bring back")
        for path, event in self._received.items():
            if is_version_control(path):
                continue
            if any(self._received[each].kind != "folder" for each in self._named_above(path)):
                raise _Broken(f"the runner puts {quoted(path)} below something that is no folder")
            before, has_changed = self._here(path)
            after = self._after(event, before)
            if has_changed or (event.existed and before is None):
                stale.append(path)
            elif same(before, after):
                continue
            below: list[str] = []
            if is_a("folder", before) and not is_a("folder", after):
                is_rebuilt = rebuildable.folder_of(path, is_folder=True) is not None
                if (found := self._below(path, is_rebuilt=is_rebuilt)) is None:
                    self._left_out.append(path)
                    continue
                below = found
            changes[path] = Change(path, before, after)
            for each in below:
                state, has_changed = self._here(each)
                changes[each] = Change(each, state, None)
                stale += [each] * (has_changed and not is_version_control(each))
        return changes, stale

    def _named_above(self, path: str) -> Iterator[str]:
        return (each for each in folders_above(path) if each in self._received)

    def _here(self, path: str) -> tuple[State | None, bool]:
        """Nothing counts as being below a link."""
        whole = f"{self._source.top}/{path}"
        if is_reached_by_a_link(whole):
            return None, False
        state = read_state(whole)
        return state, self._source.has_changed(path, status_of(whole))

    def _after(self, event: Changed, before: State | None) -> State | None:
        mode = stat.S_IMODE(event.mode & 0o7777)
        match event.kind:
            case "file" if event.same_content:
                content = before if before and before.kind == "file" else State("file")
                return State("file", mode, content.value, content.size)
            case "file":
                return State("file", mode, self._digests[event.path], event.size)
            case "link":
                return State("link", value=event.target or "")
            case "folder":
                return State("folder", mode)
        return State("special", mode) if event.kind == "special" else None

    def _below(self, folder: str, *, is_rebuilt: bool) -> list[str] | None:
        """All that goes with a folder, but of a `.git` or a mount only its name. None if too many to hash."""
        found, pending, size = [], [folder] * (folder not in self._mounts), 0
        while pending:
            with os.scandir(f"{self._source.top}/{(here := pending.pop())}") as entries:
                for entry in entries:
                    found.append(path := f"{here}/{entry.name}")
                    if entry.is_dir(follow_symlinks=False) and not (
                        is_version_control(path) or path in self._mounts
                    ):
                        pending.append(path)
                    size += entry.stat(follow_symlinks=False).st_size if is_rebuilt else 0
            if is_rebuilt and (len(found) > protocol.MAX_REBUILT_FILES or size > protocol.MAX_REBUILT_BYTES):
                return None
            if len(found) > _MOST_FILES:
                raise _Broken(f"it deletes more than {_MOST_FILES:,} files in {quoted(folder)}")
        return found


def _is_inside(path: str) -> bool:
    is_plain = protocol.stays_inside(path, protocol.MAX_PROJECT_PATH_BYTES)
    return is_plain and max(map(len, os.fsencode(path).split(b"/"))) <= _LONGEST_NAME


def _has_a_valid_target(event: Changed) -> bool:
    if event.kind != "link":
        return True
    with suppress(UnicodeEncodeError):
        target = os.fsencode(event.target or "")
        return 0 < len(target) <= _LONGEST_TARGET and b"\0" not in target
    return False
