"""A system's files, seen from outside it. For use before a paste runs: links are resolved ahead of time."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

_MOST_LINKS = 40


class Tree:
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
