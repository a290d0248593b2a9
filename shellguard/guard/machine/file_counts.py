"""Counts the files that a path or pattern reaches. It opens folders, and never a file."""

import os
import re
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from shellguard.analysis.effects.paths import is_pattern
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import working_tree


class Census:
    def __init__(self, deadline: Deadline) -> None:
        self.sizes: dict[str, int] = {}  # of each file, by its real path
        self.by_tree: dict[str | None, list[str]] = {}  # the files outside `.git`, by working tree
        self.repositories: set[str] = set()  # the `.git` folders
        self.links: set[str] = set()  # to folders, named outright and not followed
        self.bytes = 0
        self.found_anything = False
        self.complete = True
        self._deadline = deadline
        self._trees: dict[str, str | None] = {}

    def take(self, path: str, *, recursive: bool, by_search: bool) -> Iterator[None]:
        """Add what an absolute path reaches, pausing after each file. A search, unlike a shell's
        wildcard, finds hidden files and may ignore case.
        """
        names = path.split("/")
        plain = list(takewhile(lambda name: not is_pattern(name), names[:-1]))
        start = os.path.realpath("/".join(plain) or "/")
        for match in map(_with_usual_git_folder, self._matches(start, names[len(plain) :], by_search)):
            if not is_pattern(path) and os.path.islink(match) and os.path.isdir(match):
                self.links.add(match)
            yield from self._walk(match, recursive)

    def _matches(self, start: str, names: list[str], by_search: bool) -> Iterator[str]:
        waiting = [(start, names)]
        while waiting and self._has_time():
            folder, (name, *rest) = waiting.pop()
            if name == "**" and rest:
                waiting += [(each.path, [name, *rest]) for each in self._entries(folder) if _is_folder(each)]
                waiting.append((folder, rest))
                continue
            found = [os.path.join(folder, name)]  # brackets may have been quoted, as in "app/[id]"
            if is_pattern(name):
                found += [each.path for each in self._entries(folder) if _fits(each.name, name, by_search)]
            for path in found:
                if not rest:
                    yield path
                elif not os.path.islink(path):
                    waiting.append((path, rest))
                elif os.path.isdir(path):
                    self.complete = False  # a shell would go through it

    def _walk(self, start: str, recursive: bool) -> Iterator[None]:
        waiting = [iter([start])]
        while waiting and self._has_time():
            path = next(waiting[-1], None)
            if path is None:
                waiting.pop()
            elif status := self._status(path):
                self.found_anything = True
                if not stat.S_ISDIR(status.st_mode):
                    self._add(path, status.st_size)
                    yield
                elif recursive:
                    if path.endswith("/.git"):
                        self.repositories.add(path)
                    waiting.append(entry.path for entry in self._entries(path))

    def _add(self, path: str, size: int) -> None:
        if path not in self.sizes:
            self.sizes[path] = size
            self.bytes += size
            if "/.git/" not in f"{path}/":
                self.by_tree.setdefault(self._tree(path.rpartition("/")[0] or "/"), []).append(path)

    def _tree(self, folder: str) -> str | None:
        if folder not in self._trees:
            parent = os.path.dirname(folder)
            inherits = parent in self._trees and not os.path.lexists(f"{folder}/.git")
            self._trees[folder] = self._trees[parent] if inherits else working_tree(folder)
        return self._trees[folder]

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(path)
        except OSError as error:
            self._missed(error)
            return None

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                yield from takewhile(lambda _: self._has_time(), entries)
        except OSError as error:
            self._missed(error)

    def _missed(self, error: OSError) -> None:
        self.complete &= isinstance(error, FileNotFoundError | NotADirectoryError)

    def _has_time(self) -> bool:
        has_time = self._deadline.left > 0
        self.complete &= has_time
        return has_time


def is_same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(path), os.lstat(other))
    except OSError:
        return False


def _with_usual_git_folder(path: str) -> str:
    """Where the file system ignores case, `.GIT` is the history too."""
    usual = re.sub(r"(?i)/\.git(?=/|$)", "/.git", path)
    return usual if usual != path and is_same_file(path, usual) else path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _fits(name: str, pattern: str, by_search: bool) -> bool:
    pattern = pattern.replace("[^", "[!")
    if by_search:
        return fnmatchcase(name, pattern) or fnmatchcase(name.lower(), pattern.lower())
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))
