"""What is at the paths that are at stake. It follows no link."""

import os
import stat
from collections.abc import Callable, Iterable
from functools import cache

from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.undo.plan.rebuildable import ThoroughLook
from shellguard.guard.undo.plan.stakes import Stake


class TooMuch(Exception):
    pass


class Inventory:
    """Raises `TooMuch` as soon as it is past a limit, and `TimeoutError` at the look's deadline."""

    def __init__(
        self, look: ThoroughLook, is_barred: Callable[[str, os.stat_result], bool], most: tuple[int, int]
    ) -> None:
        """`most` is in entries and in bytes."""
        self._look, self._is_barred, self._most = look, is_barred, most
        self._entered: set[str] = set()
        self._can_write_in = cache(_can_write_in)
        self._size = 0
        self.files: dict[str, int] = {}  # with their sizes
        self.folders: dict[str, None] = {}
        self.left_out: dict[str, None] = {}
        self.out_of_reach: list[str] = []  # they cannot be read, or could not be put back

    def add(self, stake: Stake, *, spares_git: bool = False) -> None:
        if not os.path.lexists(stake.path):
            if not os.access(_nearest_folder(stake.path), os.X_OK):
                self.out_of_reach.append(stake.path)
        elif self._can_put_back(stake):
            self._walk(stake, spares_git)
        else:
            self.out_of_reach.append(stake.path)

    def take_over(self, other: "Inventory") -> None:
        """All of it or none."""
        added = sum(size for path, size in other.files.items() if path not in self.files)
        if self._size + added > self._most[1]:
            raise TooMuch
        self._size += added
        self.files |= other.files
        self.folders |= other.folders
        self.out_of_reach += other.out_of_reach

    def _walk(self, stake: Stake, spares_git: bool) -> None:
        waiting = [stake.path]
        while waiting:
            self._look.deadline.check()
            path = waiting.pop()
            try:
                status = os.lstat(path)
                if self._is_barred(path, status):
                    continue
                if not stat.S_ISDIR(status.st_mode):
                    self._add_file(path, status)
                elif not stake.is_deep:
                    self.folders[path] = None
                elif not (spares_git and path.endswith("/.git")) and path not in self._entered:
                    waiting += self._enter(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except TimeoutError:
                raise
            except OSError:
                self.out_of_reach.append(path)
            if len(self.files) + len(self.folders) > self._most[0] or self._size > self._most[1]:
                raise TooMuch

    def _enter(self, folder: str) -> Iterable[str]:
        self._entered.add(folder)
        if self._look.is_rebuildable(folder):
            self.left_out[folder] = None
            try:
                return [*self._look.strays_in(folder)]
            except NoAnswer:
                del self.left_out[folder]
        names = os.listdir(folder)
        self.folders[folder] = None
        return [os.path.join(folder, name) for name in names]

    def _add_file(self, path: str, status: os.stat_result) -> None:
        """A socket, a FIFO or a device holds nothing."""
        if stat.S_ISLNK(status.st_mode):
            self.files[path] = 0
        elif stat.S_ISREG(status.st_mode) and path not in self.files:
            if not os.access(path, os.R_OK):
                raise PermissionError
            self.files[path] = status.st_size
            self._size += status.st_size

    def _can_put_back(self, stake: Stake) -> bool:
        if os.geteuid() == 0 or stake.how == "owner":
            return os.geteuid() == 0
        if stake.how == "mode":
            return os.lstat(stake.path).st_uid == os.geteuid()
        return self._can_write_in(os.path.dirname(stake.path))


def _can_write_in(folder: str) -> bool:
    """An undo opens up a read-only folder of the user's own."""
    return os.access(folder, os.W_OK | os.X_OK) or os.stat(folder).st_uid == os.geteuid()


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and path != "/":
        path = os.path.dirname(path)
    return path
