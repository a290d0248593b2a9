"""Wildcards, as shells expand them."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.text import Shell
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.losses.layout import Layout
from shellguard.guard.machine.losses.worth import is_generated_folder
from shellguard.lazy import NamedTuple, regex

_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
_CLASS = regex(r"\[:(\w+):\]")
_GROUP = regex(r"([!@])\(([^()]*)\)")  # bash's extglob, as a whole name
_BEYOND_FNMATCH = regex(r"[*?!@+]\(|[*?\]][^/]*\([^/]*\)$")  # the rest of extglob, and zsh's qualifiers


class Globbing(NamedTuple):
    shell: Shell
    takes_hidden: bool = False
    ignores_case: bool = False


def has_wildcard(path: str) -> bool:
    return is_pattern(path) or "!(" in path or "@(" in path


def fits(name: str, pattern: str) -> bool:
    if "[" in pattern:
        try:
            pattern = _CLASS.sub(lambda found: _CLASSES[found[1]], pattern).replace("[^", "[!")
        except KeyError:
            raise Unknown from None
    return fnmatchcase(name, pattern)


def expand(start: str, pattern: str, how: Globbing, layout: Layout, deadline: Deadline) -> Iterator[str]:
    """The paths below the real folder `start` that may be there by then. `**` is taken to go down any
    number of folders in bash too, where `globstar` may be on.
    """
    waiting = [(start, pattern.split("/"))]
    while waiting:
        folder, (name, *rest) = waiting.pop()
        if "**" in name and (rest or how.shell == "fish") and (name == "**" or how.shell == "fish"):
            waiting += [(path, [name, *rest]) for path in _folders_in(folder, how, layout, deadline)]
            if name == "**" and rest:
                waiting.append((folder, rest))
                continue
        for found in _names(folder, name, how, layout, deadline):
            path = os.path.join(folder, found)
            if rest:
                waiting.append((os.path.realpath(path) if os.path.islink(path) else path, rest))
            else:
                yield path


def _folders_in(folder: str, how: Globbing, layout: Layout, deadline: Deadline) -> Iterator[str]:
    for name, is_folder in layout.entries(folder):
        deadline.check()
        if is_folder and (how.takes_hidden or not name.startswith(".")) and not is_generated_folder(name):
            yield os.path.join(folder, name)


def _names(folder: str, pattern: str, how: Globbing, layout: Layout, deadline: Deadline) -> Iterator[str]:
    if not has_wildcard(pattern) or (how.shell == "fish" and not {"*", "?"} & {*pattern}):
        yield pattern
        return
    group = _GROUP.fullmatch(pattern)
    if not group and _BEYOND_FNMATCH.search(pattern):
        raise Unknown
    choices = (
        group[2].split("|") if group else [pattern.replace("[", "[[]") if how.shell == "fish" else pattern]
    )
    fold = str.lower if how.ignores_case else str
    for name, _ in layout.entries(folder):
        deadline.check()
        if name.startswith(".") and not (how.takes_hidden or pattern.startswith(".")):
            continue
        is_fitting = any(fits(fold(name), fold(each)) for each in choices)
        is_match = is_fitting != bool(group and group[1] == "!")
        if is_match or name == pattern:  # brackets may have been quoted, as in "app/[id]"
            yield name
