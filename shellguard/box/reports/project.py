"""The project in a box: its paths as the user knows them, and a count of what changed in it."""

import posixpath
import re
from collections import Counter

from shellguard.locations import is_within
from shellguard.supervisor.protocol import FileChange

_ACTS_BY_ITSELF = re.compile(r"(?:^|/)(?:\.git/hooks(?:/.*)?|\.envrc|\.shellguard\.toml|\.npmrc|pip\.conf)$")
_IN_GIT = re.compile(r"(?:^|/)\.git(?:/|$)")
_FETCHED = re.compile(r"(?:^|/)(?:node_modules|site-packages)/")
_SETS_USER = 0o4000


class BoxProject:
    """A path in it or beside it is relative to where the paste starts, as in the paste's text."""

    def __init__(self, top: str, start: str) -> None:
        self.top, self.start = top, posixpath.normpath(f"{top}/{start}")
        self._counts: Counter[str] = Counter()  # of files, by the kind of change; git's own are not counted
        self.changed_in_git: str | None = None  # in words
        self._folders: dict[str, FileChange] = {}  # those that came or went, with nothing told of below them

    def absolute(self, path: str) -> str:
        return path if path.startswith(("/", "~")) else posixpath.normpath(f"{self.start}/{path}")

    def relative(self, path: str, home: str) -> str:
        """Any other path stays as it is."""
        beside = posixpath.dirname(self.top)
        if not is_within(path, self.top if is_within(home, beside) else beside):
            return path
        path = posixpath.relpath(path, self.start)
        return f"./{path}" if path.startswith("~") else path

    def holds(self, path: str) -> bool:
        return is_within(self.absolute(path), self.top)

    def from_the_top(self, path: str) -> str:
        return posixpath.relpath(self.absolute(path), self.top)

    def shortened(self, text: str) -> str:
        for folder in (self.start, self.top):
            text = re.sub(re.escape(folder) + r"(?![\w.-])", posixpath.relpath(folder, self.start), text)
        return text

    def count(self, change: FileChange) -> None:
        """A folder counts only where nothing in it does."""
        self._folders.pop(posixpath.dirname(change.path), None)
        if is_gits(change.path):
            is_index = change.path.endswith(".git/index")
            self.changed_in_git = (self.changed_in_git or "git's index") if is_index else "git's own files"
        elif change.kind == "folder" and not change.inside:
            if len(self._folders) < 10_000:
                self._folders[change.path] = change
        else:
            self._counts[change.change] += change.inside or 1

    @property
    def counts(self) -> Counter[str]:
        return self._counts + Counter(each.change for each in self._folders.values())


def is_gits(path: str) -> bool:
    return _IN_GIT.search(path) is not None


def is_for_the_rules(change: FileChange) -> bool:
    """The project's other changes are for the review, which shows them all before any can land."""
    if change.change == "deleted" and is_gits(change.path):
        return False
    is_setuid = change.kind == "file" and (change.mode or 0) & _SETS_USER
    return bool(is_setuid or (_ACTS_BY_ITSELF.search(change.path) and not _FETCHED.search(change.path)))
