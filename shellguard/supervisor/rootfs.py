"""A box's root: what it takes from the system below, and the overlays in which every change shows."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from . import kernel
from .protocol import MIB

# /usr/local and /opt are absent: people keep their own things there.
_PROGRAM_FOLDERS = (
    *(f"{base}/{name}" for base in ("/usr", "") for name in ("bin", "sbin", "lib", "lib32", "lib64")),
    *("/usr/libexec", "/usr/share", "/usr/include"),
)
_DISTRIBUTION_FILES = tuple(
    f"/etc/{name}"
    for name in ("alternatives", "ld.so.cache", "os-release", "debian_version", "protocols", "services")
)
_NEVER_TAKEN = {"boot", "dev", "home", "lost+found", "media", "mnt", "proc", "root", "run", "sys", "tmp"}

_MOST_LINKS = 40

_STAGE = "/dev/shm"  # every machine has it, and we do not miss it. Only our own mount namespace sees this.
MOUNT_FLAGS = kernel.NO_SUID | kernel.NO_DEVICES


class Layout(NamedTuple):
    top: str  # our name for the system's root, with no slash at its end
    folders: list[str]  # the paste can change these, where the machine has overlays
    links: dict[str, str]
    fixed: tuple[str, ...] = ()  # read-only, and left out if they are missing
    whole: bool = False  # whether it has an /etc of its own

    def without(self, path: str) -> "Layout":
        links = {link: target for link, target in self.links.items() if link != path}
        return self._replace(folders=[folder for folder in self.folders if folder != path], links=links)


def host_programs() -> Layout:
    return Layout("", *_sorted_out("", list(_PROGRAM_FOLDERS)), _DISTRIBUTION_FILES)


def whole_system(top: str) -> Layout:
    top = top.rstrip("/")
    paths = [f"/{name}" for name in sorted(os.listdir(f"{top}/")) if name not in _NEVER_TAKEN]
    # A mount here is a container's volume, and no part of its system.
    return Layout(top, *_sorted_out(top, [path for path in paths if _on_top(top, path)]), whole=True)


def _on_top(top: str, path: str) -> bool:
    return path in ("/usr", "/etc", "/var") or not os.path.ismount(top + path)


def _sorted_out(top: str, paths: list[str]) -> tuple[list[str], dict[str, str]]:
    links = {path: os.readlink(top + path) for path in paths if os.path.islink(top + path)}
    return [path for path in paths if path not in links and os.path.isdir(top + path)], links


class Tree:
    """A system's files, seen from outside it. For use before a paste runs: links are resolved beforehand."""

    def __init__(self, top: str, owner: int | None = None) -> None:
        self._top = top.rstrip("/")
        self.owner = owner  # of what is made here, if not ourselves

    def locate(self, path: str) -> str:
        """Our own name for `path`. An absolute link starts at the tree's top, not at this machine's."""
        *_, reached = self.steps_to(path)
        return self._top + reached

    def steps_to(self, path: str) -> Iterator[str]:
        """Each link on the way, and then where they lead."""
        pending, reached, links = path.split("/")[::-1], "", 0
        while pending:
            name = pending.pop()
            if name == "..":
                reached = reached.rpartition("/")[0]
            elif name in ("", "."):
                continue
            elif os.path.islink(f"{self._top}{reached}/{name}"):
                if (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
                yield f"{reached}/{name}"
                target = os.readlink(f"{self._top}{reached}/{name}")
                reached = "" if target.startswith("/") else reached
                pending += target.split("/")[::-1]
            else:
                reached += f"/{name}"
        yield reached or "/"

    def has(self, path: str) -> bool:
        return os.path.lexists(self.locate(path))

    def can_run(self, path: str) -> bool:
        found = self.locate(path)
        return os.path.isfile(found) and bool(os.stat(found).st_mode & stat.S_IXUSR)

    def read(self, path: str) -> bytes | None:
        try:
            with open(self.locate(path), "rb") as file:
                return file.read()
        except OSError:
            return None

    def make_folder(self, path: str, mode: int = 0o755) -> str:
        found = self.locate(path)
        if not os.path.isdir(found):
            self.make_folder(os.path.dirname(path))
            os.mkdir(found)
            os.chmod(found, mode)
            self._hand_over(found)
        return found

    def write(self, path: str, content: bytes, mode: int = 0o644) -> None:
        """In the place of whatever was there."""
        folder, name = os.path.split(path)
        found = os.path.join(self.make_folder(folder), name)
        with suppress(FileNotFoundError):
            os.unlink(found)
        with open(os.open(found, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        self._hand_over(found)

    def _hand_over(self, found: str) -> None:
        if self.owner is not None:
            os.chown(found, self.owner, self.owner)


def copy_folder(source: str, target: str, *, files: bool = True) -> None:
    """What we can read of it, as our own. Without `files`, only its folders."""
    os.makedirs(target, exist_ok=True)
    with suppress(PermissionError):
        for entry in list(os.scandir(source)):
            copy = os.path.join(target, entry.name)
            if entry.is_dir(follow_symlinks=False):
                copy_folder(entry.path, copy, files=files)
            elif files and entry.is_symlink():
                os.symlink(os.readlink(entry.path), copy)
            elif files and entry.is_file():
                with suppress(PermissionError):
                    shutil.copy2(entry.path, copy)
    os.chmod(target, stat.S_IMODE(os.stat(source).st_mode) | stat.S_IRWXU)


class Stage:
    """Where the root is put together, outside the box, on one file system in memory."""

    root = f"{_STAGE}/root"  # as the box will see it
    changes = f"{_STAGE}/changes"  # the same without its overlays: all that did not come from below
    spare = f"{_STAGE}/project"  # for the layers of a project

    def __init__(self) -> None:
        """Needs a mount namespace of our own."""
        self.layers: dict[str, str] = {}  # for each overlay, the folder that it started as
        kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
        kernel.mount("tmpfs", _STAGE, "tmpfs", MOUNT_FLAGS, "mode=0755")
        os.makedirs(f"{self.changes}/dev/shm")
        os.chmod(f"{self.changes}/dev/shm", 0o1777)
        os.mkdir(self.root)
        kernel.mount(self.changes, self.root, flags=kernel.BIND)

    def take_tree(self, view: int | None) -> str:
        """A name for that mount, or else for the current folder, whose own name we may not be able to use."""
        place = f"{_STAGE}/tree"
        os.mkdir(place)
        if view is None:
            kernel.mount(".", place, flags=kernel.BIND | kernel.RECURSIVE)
        else:
            kernel.attach(view, place)
            os.close(view)
        return place

    def lay_out(self, layout: Layout, *, foreign: bool) -> None:
        """A folder that is not in `layers` afterwards could not have an overlay.

        The kernel lets us change only what we own. So of a `foreign` tree we make the folders again as ours,
        and copy the files that installers edit in place.
        """
        for folder in layout.folders:
            source, copy = layout.top + folder, f"{_STAGE}/copies{folder}"
            if foreign:
                copy_folder(source, copy, files=folder in ("/etc", "/var"))
            if self._overlay(folder, [copy, source] if foreign else [source]):
                self.layers[folder] = source
            elif folder == "/etc":  # a container's has mounts in it, which rules out an overlay
                if not foreign:
                    copy_folder(source, copy)
                if self._overlay(folder, [copy]):
                    self.layers[folder] = copy

    def share(self) -> None:
        """What we mount below the root later on shows in a box that is started from now on."""
        kernel.mount("", self.root, flags=kernel.SHARED)

    def leave_free(self, mebibytes: int) -> None:
        usage = os.statvfs(_STAGE)
        size = (usage.f_blocks - usage.f_bfree) * usage.f_frsize + mebibytes * MIB
        kernel.mount("", _STAGE, flags=kernel.REMOUNT | MOUNT_FLAGS, options=f"size={size}")

    def _overlay(self, folder: str, lower: list[str]) -> bool:
        upper, work = self.changes + folder, f"{_STAGE}/work{folder}"
        for needed in (upper, work):
            os.makedirs(needed, exist_ok=True)
        options = f"lowerdir={':'.join(lower)},upperdir={upper},workdir={work},userxattr"
        try:
            kernel.mount("overlay", self.root + folder, "overlay", MOUNT_FLAGS, options)
        except OSError:  # Linux before 5.11, or a folder with other mounts below it, as on WSL
            return False
        return True
