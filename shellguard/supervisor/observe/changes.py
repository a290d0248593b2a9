"""How a box's files differ from what they were, found by walking them once every process is dead.

Content decides, never a time that the paste can set. No link is followed: each step goes from an open folder.
"""

import os
import stat
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .. import kernel
from ..protocol import MIB

_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_COMPARED_BYTES = 64 * MIB

DEEPEST, LONGEST_PATH = 100, 1024  # past these, changes are counted and not named
_MOST_ENTRIES = 200_000  # and so they are past this many, but for a few in each folder that was there before
_A_FEW = 1000
_MOST_SECONDS = 60


class Entry(NamedTuple):
    """Of a folder that a paste has had its hands on."""

    status: os.stat_result
    target: str | None = None
    content: bytes | None = None
    location: tuple[int, str] | None = None  # an open folder, and the path from there

    def read(self, most: int) -> bytes | None:
        if not stat.S_ISREG(self.status.st_mode) or self.status.st_size > most:
            return None
        if self.content is not None or self.location is None:
            return self.content
        top, path = self.location
        with suppress(OSError), open(os.open(path, _FILE, dir_fd=top), "rb") as file:
            return file.read(most)
        return None


def _look(folder: int | None, name: str, location: tuple[int, str] | None = None) -> Entry | None:
    if folder is None:
        return None
    try:
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return Entry(status, os.readlink(name, dir_fd=folder))
    return Entry(status, location=location)


def _unlock(parent: int | None, name: str, entry: Entry | None) -> bool:
    """Whether it is a folder. Where we are only the paste's own user it can lock us out, but not for long."""
    if entry is None or not _is_folder(entry):
        return False
    if entry.status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        with suppress(OSError):
            os.chmod(name, stat.S_IRWXU, dir_fd=parent)
    return True


def _is_folder(entry: Entry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry.status.st_mode)


def _is_whiteout(entry: Entry) -> bool:
    return stat.S_ISCHR(entry.status.st_mode) and entry.status.st_rdev == 0


def _is_opaque(folder: int) -> bool:
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _differ(before: Entry | None, after: Entry | None) -> bool:
    if before is None or after is None:
        return before is not after
    old, new = before.status, after.status
    if (old.st_mode, before.target) != (new.st_mode, after.target):
        return True
    if not stat.S_ISREG(old.st_mode):
        return False
    if old.st_size != new.st_size:
        return True
    content = before.read(_COMPARED_BYTES)
    if content is None:  # the time of the last change, unlike that of the last write, cannot be set
        return (old.st_ino, old.st_ctime_ns) != (new.st_ino, new.st_ctime_ns)
    return content != after.read(_COMPARED_BYTES)


class Area(NamedTuple):
    """A tree that the paste can change."""

    top: str  # our name for it
    path: str  # the box's
    layers: dict[str, str]  # folders in it that are an overlay's upper half, each with our name for the lower


class Node:
    """A path that changed, or a folder on the way to one."""

    __slots__ = ("after", "before", "changed", "children", "path", "unnamed")

    def __init__(self, path: str, before: Entry | None, after: Entry | None, changed: bool) -> None:
        self.path, self.before, self.after, self.changed = path, before, after, changed
        self.children: list[Node] = []
        self.unnamed = 0  # changes below it that were only counted


class Changes:
    def __init__(self, area: Area, project: str | None = None) -> None:
        """Remembers the area as it is now, but for the box's path `project`, which is compared apart."""
        self._area, self._project = area, project
        self._top = os.open(area.top, os.O_RDONLY | os.O_DIRECTORY)
        self._layers = {path: os.open(lower, os.O_RDONLY) for path, lower in area.layers.items()}
        self._start = Entry(os.fstat(self._top))
        self._was: dict[str, dict[str, Entry]] = {}
        self._mount_points: set[str] = set()
        self._room = _COMPARED_BYTES
        self._remember(self._top, area.path)
        self._entries, self._deadline = 0, 0.0
        self.complete = True
        self.rewritten: dict[str, bool] = {}  # the system's files that were written, and whether they differ

    def _remember(self, folder: int, path: str) -> None:
        entries = self._was[path] = {}
        for name in os.listdir(folder):
            entry, below = _look(folder, name), os.path.join(path, name)
            if entry is None or below == self._project:
                continue
            if _is_folder(entry) and entry.status.st_dev == self._start.status.st_dev:
                with suppress(PermissionError), kernel.open_folder(folder, name) as inner:
                    self._remember(inner, below)
            elif entry.status.st_dev != self._start.status.st_dev and self._is_mount(entry):
                self._mount_points.add(below)
            elif (content := entry._replace(location=(folder, name)).read(self._room)) is not None:
                self._room -= len(content)
                entry = entry._replace(content=content)
            entries[name] = entry

    def _is_mount(self, entry: Entry) -> bool:
        """On an overlay, a file's device can differ from its folder's although nothing is mounted on it."""
        return _is_folder(entry) or self._area.path == "/"

    def find(self) -> Node:
        self._deadline = time.monotonic() + _MOST_SECONDS
        now = Entry(os.fstat(self._top))
        top = Node(self._area.path, self._start, now, _differ(self._start, now))
        with suppress(OSError):
            os.fchmod(self._top, stat.S_IMODE(now.status.st_mode) | stat.S_IRWXU)
        self._compare_folder(top, self._top, None, "", opaque=False, depth=0)
        return top

    def _compare_folder(
        self, node: Node, upper: int | None, lower: int | None, layer: str, *, opaque: bool, depth: int
    ) -> None:
        """`lower` is this folder in the overlay that starts at `layer`. If `opaque`, none of it shows."""
        if node.path in self._layers and upper is not None:
            lower, layer, opaque = self._layers[node.path], node.path, False
        was = self._was.get(node.path, {})
        present = set(os.listdir(upper)) if upper is not None else set()
        hidden = os.listdir(lower) if opaque and lower is not None else ()
        folders = []
        for position, name in enumerate(sorted(present.union(was, hidden))):
            if not self._in_time():
                break
            if position >= _A_FEW and name not in was and self._overflows():
                node.unnamed += 1
                continue
            self._entries += 1
            path = os.path.join(node.path, name)
            if path == self._project:
                continue
            original = _look(lower, name, (self._layers[layer], path[len(layer) + 1 :])) if layer else None
            after = _look(upper, name, (self._top, path[len(self._area.path) :].lstrip("/")))
            if after and layer and _is_whiteout(after):
                after = None
            if path in self._mount_points and after and _is_untouched_mount_point(after, was[name]):
                if not _is_folder(after) or after.status.st_dev != self._start.status.st_dev:
                    continue
                child = Node(path, after, after, changed=False)
            else:
                before = was.get(name, original)
                child = Node(path, before, after, _differ(before, after))
                is_the_systems = after and (after.target or (layer and not _is_folder(after)))
                if before and after and is_the_systems and _was_written(before, after, name in was):
                    self.rewritten[path] = child.changed
            node.children.append(child)
            if _is_folder(child.before) or _is_folder(after):
                folders.append((name, child, _is_folder(original)))
        # The likeliest floods come last, so that running out of time or room costs the least.
        for name, child, has_lower in sorted(folders, key=lambda folder: _weight(folder[1])):
            try:
                with ExitStack() as opened:
                    there = _unlock(upper, name, child.after)
                    above = opened.enter_context(kernel.open_folder(upper, name)) if there else None
                    below = opened.enter_context(kernel.open_folder(lower, name)) if has_lower else None
                    too_deep = depth == DEEPEST or len(child.path) > LONGEST_PATH
                    if above is not None and (too_deep or (not child.before and self._overflows())):
                        child.unnamed = self._count(above)
                    else:
                        hides = opaque or above is None or (has_lower and _is_opaque(above))
                        self._compare_folder(child, above, below, layer, opaque=hides, depth=depth + 1)
            except OSError:
                self.complete &= child.after is None
        node.children = [child for child in node.children if child.changed or child.children or child.unnamed]

    def _count(self, top: int) -> int:
        """With one folder open at a time, however deep the tree."""
        count, here = 0, os.dup(top)
        pending = [os.listdir(here)]
        try:
            while pending and self._in_time():
                if pending[-1]:
                    count += 1
                    name = pending[-1].pop()
                    if not _unlock(here, name, _look(here, name)):
                        continue
                else:
                    name = ".."
                    pending.pop()
                left, here = here, os.open(name, kernel.OPEN_FOLDER, dir_fd=here)
                os.close(left)
                if name != "..":
                    pending.append(os.listdir(here))
        finally:
            os.close(here)
        return count

    def _overflows(self) -> bool:
        self.complete &= self._entries < _MOST_ENTRIES
        return self._entries >= _MOST_ENTRIES

    def _in_time(self) -> bool:
        in_time = time.monotonic() < self._deadline
        self.complete &= in_time
        return in_time


def _was_written(before: Entry, after: Entry, is_ours: bool) -> bool:
    """Of a file in an overlay's upper half, where only a write or the box's own set-up puts one."""
    return not is_ours or before.status.st_ctime_ns != after.status.st_ctime_ns


def _weight(node: Node) -> tuple[bool, int]:
    return node.before is None, node.after.status.st_size if node.after else 0


def _is_untouched_mount_point(now: Entry, mounted: Entry) -> bool:
    """What was mounted there, or the empty thing that shows when the mount is gone."""
    return now.status.st_dev == mounted.status.st_dev or _is_folder(now) or now.status.st_size == 0
