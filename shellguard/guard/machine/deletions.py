"""What a delete would take, and how much of that git could not bring back."""

import os
import re
import stat
import unicodedata
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.values import starts_with_hole
from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.analysis.place import Place
from shellguard.guard.machine.commands import Command, Step, Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git, NoAnswer, working_tree
from shellguard.wording import count, quoted, size, some_of

_COUNTING_SHARE = 0.65  # of the time; git gets the rest
_SEARCHERS = ("find", "gfind")
# Patterns that shells know and fnmatch does not: `[[:digit:]]`, `!(keep)`, `*(.)`.
_BEYOND_FNMATCH = re.compile(r"\[:\w+:\]|[*?!@+]\(")


class _FileCount:
    """Of the files that paths and patterns reach. It opens folders, and never a file."""

    def __init__(self, deadline: Deadline) -> None:
        self.sizes: dict[str, int] = {}  # of each file, by its real path
        self.by_tree: dict[str | None, list[str]] = {}  # the files outside `.git`, by working tree
        self.repositories: set[str] = set()  # the `.git` folders
        self.links: set[str] = set()  # to folders, named outright and not followed
        self.bytes = 0
        self.has_anything = False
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
                self.has_anything = True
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


def _is_same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(path), os.lstat(other))
    except OSError:
        return False


def _with_usual_git_folder(path: str) -> str:
    """Where the file system ignores case, `.GIT` is the history too."""
    usual = re.sub(r"(?i)/\.git(?=/|$)", "/.git", path)
    return usual if usual != path and _is_same_file(path, usual) else path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _fits(name: str, pattern: str, by_search: bool) -> bool:
    pattern = pattern.replace("[^", "[!")
    if by_search:
        return fnmatchcase(name, pattern) or fnmatchcase(name.lower(), pattern.lower())
    return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))


def describe(steps: list[Step], deadline: Deadline) -> Iterator[tuple[str, ...]]:
    found = _FileCount(deadline.share(_COUNTING_SHARE))
    picks = False  # whether only some of the files counted may go
    for effect, command in steps:
        if not isinstance(effect, Deletes):
            continue
        try:
            if not os.path.isdir(command.folder):
                # If `cd` fails, the delete may happen in another folder, so "nothing" would mislead.
                yield ((f"The folder that it means to work in is not there now: {quoted(command.folder)}.",))
                return
            path = _path(effect, command)
        except Unknown:
            found.complete = False
            continue
        by_search = is_pattern(path) and _follows_a_search(command)
        picks |= by_search or effect.selective
        recursive = effect.recursive or by_search
        for _ in found.take(path, recursive=recursive, by_search=by_search or effect.selective):
            if len(found.sizes).bit_count() == 1:  # now and then, in case the next call hangs
                yield ((_amount(found, picks, exact=False),))

    if not found.sizes:
        nothing = "It would delete no files now." if found.has_anything else "Nothing is there now."
        yield ((nothing,) if found.complete else ())
        return
    sentences = (_amount(found, picks, exact=found.complete), *_remarks(found))
    yield (sentences)
    yield ((*sentences, *_not_in_git(found, steps[0].command.place, deadline)))


def _path(effect: Deletes, command: Command) -> str:
    if _BEYOND_FNMATCH.search(effect.path):
        raise Unknown
    text = as_text(effect.path)
    # The analyser has put the command's folder in front of every path but these.
    if starts_with_hole(text) and not effect.path.startswith(command.runs.folder):
        return command.path(text)
    return command.from_the_start(text)


def _follows_a_search(command: Command) -> bool:
    """The analyser gives what `find` finds as a pattern, which leaves out most of its tests."""
    return any(each.program in _SEARCHERS for each in (command, *command.earlier))


def _amount(found: _FileCount, picks: bool, *, exact: bool) -> str:
    files = count(len(found.sizes), "file", exact=exact)
    return f"It would {'pick from' if picks else 'delete'} {files} ({size(found.bytes)})."


def _remarks(found: _FileCount) -> Iterator[str]:
    if found.links:
        yield f"What lies behind the link {some_of(found.links)} is not counted; with a final / it goes too."
    if number := len(found.repositories):
        repositories = count(number, "git repository", "git repositories", exact=found.complete)
        yield f"That includes the history of {repositories}, with any commits that were never pushed."


def _not_in_git(found: _FileCount, place: Place, deadline: Deadline) -> Iterator[str]:
    untracked, modified, exact = 0, 0, found.complete
    for tree, paths in found.by_tree.items():
        if tree is None:
            untracked += len(paths)
            continue
        names = {path[len(tree) :].lstrip("/") for path in paths}
        common = os.path.commonpath([min(names), max(names)])
        # git ignores the case of ASCII letters alone.
        common = "/".join(takewhile(str.isascii, common.split("/")))
        git, pathspecs = Git(tree, deadline, place), [f":(literal,icase){common}"] if common else []
        try:
            tracked = git.tracked(pathspecs)
            names = _as_git_spells(names, tracked.keys(), tree)
            untracked += len(names - tracked.keys())
            exact &= all(tracked.get(name, True) for name in names)
            modified += len(names.intersection(each.path for each in git.modified(pathspecs)))
        except NoAnswer:
            exact = False
    if untracked:
        files = count(untracked, "file", exact=exact).capitalize()
        yield f"{files} {'is' if untracked == 1 else 'are'} not in git."
    if modified:
        files = count(modified, "tracked file", exact=exact).capitalize()
        yield f"{files} {'has' if modified == 1 else 'have'} uncommitted changes."
    if exact and not (untracked or modified or found.repositories) and found.by_tree:
        yield "All of that is committed in git."


def _as_git_spells(names: set[str], tracked: Collection[str], tree: str) -> set[str]:
    """APFS takes any case and either Unicode form of a name for the same file."""
    if not (strangers := names.difference(tracked)):
        return names
    spellings = {_folded(name): name for name in tracked}
    twins = {name: spellings[key] for name in strangers if (key := _folded(name)) in spellings}
    same = {name: twin for name, twin in twins.items() if _is_same_file(f"{tree}/{name}", f"{tree}/{twin}")}
    return {same.get(name, name) for name in names}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
