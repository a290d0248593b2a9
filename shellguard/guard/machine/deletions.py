"""What a delete would take, and how much of that git could not bring back."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import takewhile

from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.values import starts_with_hole
from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.guard.machine.commands import Command, Step, Unknown
from shellguard.guard.machine.deadline import Answer, Deadline
from shellguard.guard.machine.file_counts import Census, is_same_file
from shellguard.guard.machine.git import Git, NoAnswer
from shellguard.wording import count, quoted, size, some_of

_COUNTING_SHARE = 0.65  # of the time; git gets the rest
_SEARCHERS = ("find", "gfind")
# Patterns that shells know and fnmatch does not: `[[:digit:]]`, `!(keep)`, `*(.)`.
_BEYOND_FNMATCH = re.compile(r"\[:\w+:\]|[*?!@+]\(")


def describe(steps: list[Step], deadline: Deadline) -> Iterator[Answer]:
    census = Census(deadline.share(_COUNTING_SHARE))
    picks = False  # whether only some of the files counted may go
    for effect, command in steps:
        if not isinstance(effect, Deletes):
            continue
        try:
            if not os.path.isdir(command.folder):
                # If `cd` fails, the delete may happen in another folder, so "nothing" would mislead.
                yield Answer(
                    (f"The folder that it means to work in is not there now: {quoted(command.folder)}.",)
                )
                return
            path = _path(effect, command)
        except Unknown:
            census.complete = False
            continue
        by_search = is_pattern(path) and _follows_a_search(command)
        picks |= by_search or effect.selective
        recursive = effect.recursive or by_search
        for _ in census.take(path, recursive=recursive, by_search=by_search or effect.selective):
            if len(census.sizes).bit_count() == 1:  # now and then, in case the next call hangs
                yield Answer((_amount(census, picks, exact=False),))

    if not census.sizes:
        nothing = "It would delete no files now." if census.found_anything else "Nothing is there now."
        yield Answer((nothing,) if census.complete else ())
        return
    sentences = (_amount(census, picks, exact=census.complete), *_remarks(census))
    yield Answer(sentences)
    yield Answer((*sentences, *_not_in_git(census, deadline)))


def _path(effect: Deletes, command: Command) -> str:
    if _BEYOND_FNMATCH.search(effect.path):
        raise Unknown
    text = as_text(effect.path)
    # The analyser has put the command's folder in front of every path but these.
    if starts_with_hole(text) and not effect.path.startswith(command.runs.folder):
        return command.path(text)
    return os.path.normpath(os.path.join(os.getcwd(), command.filled(text)))


def _follows_a_search(command: Command) -> bool:
    """The analyser gives what `find` finds as a pattern, which leaves out most of its tests."""
    return any(each.program in _SEARCHERS for each in (command, *command.earlier))


def _amount(census: Census, picks: bool, *, exact: bool) -> str:
    files = count(len(census.sizes), "file", exact=exact)
    return f"It would {'pick from' if picks else 'delete'} {files} ({size(census.bytes)})."


def _remarks(census: Census) -> Iterator[str]:
    if census.links:
        yield f"What lies behind the link {some_of(census.links)} is not counted; with a final / it goes too."
    if number := len(census.repositories):
        repositories = count(number, "git repository", "git repositories", exact=census.complete)
        yield f"That includes the history of {repositories}, with any commits that were never pushed."


def _not_in_git(census: Census, deadline: Deadline) -> Iterator[str]:
    untracked, modified, exact = 0, 0, census.complete
    for tree, paths in census.by_tree.items():
        if tree is None:
            untracked += len(paths)
            continue
        names = {path[len(tree) :].lstrip("/") for path in paths}
        common = os.path.commonpath([min(names), max(names)])
        # git ignores the case of ASCII letters alone.
        common = "/".join(takewhile(str.isascii, common.split("/")))
        git, pathspecs = Git(tree, deadline), [f":(literal,icase){common}"] if common else []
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
    if exact and not (untracked or modified or census.repositories) and census.by_tree:
        yield "All of that is committed in git."


def _as_git_spells(names: set[str], tracked: Collection[str], tree: str) -> set[str]:
    """APFS takes any case and either Unicode form of a name for the same file."""
    if not (strangers := names.difference(tracked)):
        return names
    spellings = {_folded(name): name for name in tracked}
    twins = {name: spellings[key] for name in strangers if (key := _folded(name)) in spellings}
    same = {name: twin for name, twin in twins.items() if is_same_file(f"{tree}/{name}", f"{tree}/{twin}")}
    return {same.get(name, name) for name in names}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
