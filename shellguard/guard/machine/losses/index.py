"""The files that git tracks."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from shellguard.guard.machine.git import Git, NoAnswer
from shellguard.guard.machine.losses.disk import opened


class Index:
    """git's sorted listing, searched as it is: a list of 100,000 names would take megabytes."""

    def __init__(self, git: Git, pathspecs: Sequence[str]) -> None:
        """git sets to work at once, and is waited for only when its answer is needed."""
        self._answers = [git.start("ls-files", "-z", "-v", "--stage", "--", *pathspecs)]

    @cached_property
    def _listing(self) -> bytearray:
        """Each record is a tag, a mode, an object and a stage, then a tab, the name and a zero byte."""
        if not self._answers:  # it has failed before
            raise NoAnswer
        return self._answers.pop()()

    def has(self, name: str) -> bool:
        """This file, or any below this folder."""
        return next(self._from(name), None) == name or next(self.below(name), None) is not None

    def below(self, folder: str) -> Iterator[str]:
        start = f"{folder}/" if folder else ""
        for name in self._from(start):
            if not name.startswith(start):
                return
            yield name

    def submodules(self) -> list[str]:
        return [name for name, _ in self._with(rb". 160000")] if b" 160000 " in self._listing else []

    def overlooked(self, *, only_assumed: bool = False) -> list[tuple[str, str]]:
        """The name and object of each file that is marked `assume-unchanged` or `skip-worktree`."""
        return self._with(rb"h 100..." if only_assumed else rb"[hsS] 100...")

    def _with(self, start: bytes) -> list[tuple[str, str]]:
        record = start + rb" (\w+) \d\t([^\0]*)"
        found = [re.match(record, self._listing), *re.finditer(rb"\0" + record, self._listing)]
        return [(os.fsdecode(bytes(each[2])), each[1].decode()) for each in found if each]

    def _from(self, name: str) -> Iterator[str]:
        """The names in order, from the first that is not less than this one."""
        listing, wanted = self._listing, os.fsencode(name)
        low, high = 0, len(listing)
        while low < high:
            start = listing.rfind(0, 0, (low + high) // 2) + 1
            found, end = self._at(start)
            low, high = (end, high) if found < wanted else (low, start)
        while low < len(listing):
            found, low = self._at(low)
            yield os.fsdecode(found)

    def _at(self, start: int) -> tuple[bytes, int]:
        """The name in a record, and where the next starts."""
        end = self._listing.index(0, start)
        return bytes(self._listing[self._listing.index(b"\t", start) + 1 : end]), end + 1


def is_object(path: str, name: str) -> bool:
    """Whether a regular file's content has this name in git."""
    import hashlib

    digest = hashlib.new("sha1" if len(name) == 40 else "sha256", usedforsecurity=False)
    with opened(path) as file:
        if (size := os.fstat(file.fileno()).st_size) > 1 << 20:
            return False
        digest.update(b"blob %d\0" % size + file.read(size))
    return digest.hexdigest() == name
