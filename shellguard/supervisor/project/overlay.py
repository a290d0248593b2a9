"""A real folder in a box, without a copy: writes go to a layer above it, and a patch covers its secrets.

The patch is a lower layer too. So what it covers cannot be had back by deleting, moving or linking.
"""

import os
import re
from contextlib import suppress
from itertools import islice

from .. import kernel, namespaces
from ..host import BoxError
from ..rootfs import MOUNT_FLAGS, Stage
from .baseline import GIT, Baseline
from .copy_up import FEW_ENTRIES, OPAQUE, copy_up, is_foreign, walk

# Only these names stand in an overlay's options, where a comma or a colon in the real one would not do.
_FOLDER = Stage.spare
_REAL, _PATCH, _UPPER, _WORK, _BASE, _EMPTY, _TRIAL = _PARTS = [
    f"{_FOLDER}/{name}" for name in ("real", "patch", "upper", "work", "base", "empty", "trial")
]


class RealFolder:
    """Taken hold of in two steps, around the entry into our namespaces."""

    def __init__(self, path: str) -> None:
        """While we may still be root, and so can pass off anyone's files as those of the box's user."""
        self._path = os.path.realpath(path)
        self.was_root = os.geteuid() == 0
        self.mount: int | None = None
        self._is_usable = not _has_mounts_below(self._path)  # an overlay would show what they cover
        if self._is_usable and self.was_root:
            with suppress(OSError):
                self.mount = namespaces.view_as_nobodys(self._path)

    def hold(self) -> None:
        """Once we may mount, and before the stage can cover it."""
        if self._is_usable and not self.was_root:
            with suppress(OSError):
                self.mount = kernel.clone_mount(self._path)


class Overlay:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.real, self.patch, self.upper = (os.open(part, os.O_RDONLY) for part in (_REAL, _PATCH, _UPPER))

    @classmethod
    def attempt(cls, stage: Stage, folder: RealFolder, rebuildable: tuple[str, ...]) -> "Overlay | None":
        """None where a copy would do better. Before the box starts."""
        if folder.mount is None:
            return None
        try:
            for part in _PARTS:
                os.makedirs(part)
            kernel.attach(folder.mount, _REAL)
            os.setxattr(_EMPTY, OPAQUE, b"n")  # before Linux 6.6 this fails, and so would `rm -r a; mkdir a`
            _mount(_TRIAL, f"lowerdir={_EMPTY}:{_REAL}")
            overlay = cls(stage)
            if overlay._is_in_foreign_hands(rebuildable if folder.was_root else None):
                return None
            stage.share()
        except OSError:
            return None
        finally:
            os.close(folder.mount)
        return overlay

    def _is_in_foreign_hands(self, rebuildable: tuple[str, ...] | None) -> bool:
        """A box has one user. With `rebuildable`, also look for files that root could read and it cannot."""
        for path in (".", GIT):
            with suppress(FileNotFoundError):
                if is_foreign(os.stat(path, dir_fd=self.real, follow_symlinks=False)):
                    return True
        if rebuildable is None:
            return False
        return any(
            is_foreign(status) and not os.access(path, os.R_OK, dir_fd=self.real, follow_symlinks=False)
            for path, status, _ in islice(walk(self.real, "", rebuildable), FEW_ENTRIES)
        )

    def mount(self, path: str, rebuildable: tuple[str, ...], text: str) -> Baseline:
        """At the box's `path`, once the patch is filled. `text` is the paste."""
        lower = f"lowerdir={_PATCH}:{_REAL}"
        try:
            _mount(_BASE, lower)
            baseline = Baseline(base := os.open(_BASE, os.O_RDONLY))
            copy_up(base, self.upper, baseline, rebuildable, text)
            _mount(self._stage.root + path, f"{lower},upperdir={_UPPER},workdir={_WORK}")
        except OSError as error:
            raise BoxError(f"the project could not be mounted in the box: {error.strerror}") from None
        return baseline


def _mount(target: str, layers: str) -> None:
    kernel.mount("overlay", target, "overlay", MOUNT_FLAGS, f"{layers},userxattr")


def _has_mounts_below(folder: str) -> bool:
    spelled = re.sub(rb"[ \t\n\\]", lambda found: b"\\%03o" % ord(found[0]), os.fsencode(folder.rstrip("/")))
    mounts = kernel.read("/proc/self/mountinfo").split(b"\n")
    return any(line.split(b" ")[4].startswith(spelled + b"/") for line in mounts if line)
