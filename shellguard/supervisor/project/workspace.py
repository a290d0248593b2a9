"""A project in one box, from its archive to its changes."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress

from .. import fake_home, kernel
from ..box import Box
from ..host import BoxError
from ..observe.changes import Node
from ..protocol import Notice, Project, ProjectEvent, Receiving
from .baseline import State, is_folder, look
from .compare import Comparison, Difference
from .copy_up import is_foreign
from .export import export
from .nodes import as_tree
from .unpack import Unpacker

# The index knows files by inodes and owners that they do not have here. Without the settings under [core],
# git would read every one again.
_GIT_CONFIG = b"""\
[user]
	name = User
	email = user@box.invalid
[core]
	checkStat = minimal
	trustctime = false
[gc]
	auto = 0
[maintenance]
	auto = false
"""


class Workspace:
    def __init__(self, box: Box, project: Project) -> None:
        self._box, self._project, self._overlay = box, project, box.overlay
        folder = box.make_projects_folder()
        self.path = f"{folder}/{project.name}"
        self.start = f"{self.path}/{project.start}" if project.start else self.path
        self.request = Receiving(whole=self._overlay is None)
        self._parent = os.open(box.tree.locate(folder), kernel.OPEN_FOLDER)

    def fill(self, archive: Iterator[bytes], text: str) -> None:
        """`text` is the paste."""
        box, project = self._box, self._project
        os.mkdir(project.name, dir_fd=self._parent)
        if overlay := self._overlay:
            Unpacker(overlay.patch, below=overlay.real).unpack(archive)
            self._baseline = overlay.mount(self.path, project.rebuildable, text)
            if not os.path.ismount(box.tree.locate(self.path)):
                raise BoxError("the project was mounted, but does not show in the box")
        else:
            with kernel.open_folder(self._parent, project.name) as top:
                unpacker = Unpacker(top, box.tree.owner)
                unpacker.unpack(archive, project.start)
            self._baseline = unpacker.baseline
        self._was = self._own_state()
        fake_home.add(box.tree, f"{box.home}/.gitconfig", _GIT_CONFIG)

    def compare(self) -> tuple[Node, bool]:
        """Once every process is dead. The changes for the observer, and whether they are all."""
        with suppress(OSError):
            os.fchmod(self._parent, stat.S_IRWXU)
        now = self._own_state()
        self._top = self._open_top() if is_folder(now) else None
        found = self._comparison = Comparison(self._top, self._baseline, self._project.rebuildable)
        own = Difference("", self._was, now)
        return as_tree(self.path, own, found.all(), self._baseline.below, self._top), found.is_complete

    def changes(self) -> Iterator[ProjectEvent | Notice]:
        is_gone = self._top is None
        return export(self._comparison, "the paste removed the project's own folder" if is_gone else None)

    def refusals(self, unmoved: Collection[str], unowned: Collection[str]) -> Iterator[Notice]:
        """Given the box's paths that could not be renamed or changed, says where the overlay was to blame."""
        if not self._overlay or not (unmoved or unowned):
            return
        # `mv` and its like fall back on copying and deleting.
        moved = {each.path for each in self._comparison.all() if not is_folder(each.after)}
        for path, status in self._originals(unmoved):
            if path not in moved and stat.S_ISDIR(status.st_mode):
                yield Notice(
                    f"renaming the folder {path[:200]} failed only because the box has no copy of it. "
                    "`mv` works here, and so does a runner that gets a copy of the project"
                )
                break
        for path, status in self._originals(unowned):
            if is_foreign(status):
                yield Notice(
                    f"{path[:200]} could not be used in the box, since it belongs to another user or group"
                )
                break

    def _originals(self, paths: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
        for path in paths:
            if (inner := path.removeprefix(f"{self.path}/")) != path:
                with suppress(OSError, ValueError):
                    yield inner, os.stat(inner, dir_fd=self._baseline.below, follow_symlinks=False)

    def _own_state(self) -> State | None:
        return look(self._overlay.upper, "") if self._overlay else look(self._parent, self._project.name)

    def _open_top(self) -> int:
        if self._overlay:
            return self._overlay.upper
        with suppress(OSError):
            os.chmod(self._project.name, stat.S_IRWXU, dir_fd=self._parent)
        return os.open(self._project.name, kernel.OPEN_FOLDER, dir_fd=self._parent)
