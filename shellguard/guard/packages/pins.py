"""Rewrites a line so that it installs the versions that were tried. Only those arguments change."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from shellguard.analysis.effects import predict
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.syntax import tree
from shellguard.analysis.text import Dialect, Edit, Span
from shellguard.guard.packages.pasted import Key, Package, packages_in
from shellguard.guard.scripts.plan import Outline, Rewritten
from shellguard.wording import shell_quoted

_OPTION = re.compile(r"(?:--[a-z-]+=)?")
_NPM_NAME = re.compile(r"(?:(?:@[^@/]+/)?[^@/]+@)?npm:@?[^@]+|@?[^@]+")
_PYPI_PARTS = re.compile(r"(?s)([\w.-]+\s*(?:\[[^\]]*\])?)([^;]*)(.*)")


class Pinned(NamedTuple):
    line: Rewritten
    counts: Counter[Key]  # how often each package is pinned in it, or was already


def pin_versions(text: str, dialect: Dialect, versions: Mapping[Key, str], *, settled: int = 0) -> Pinned:
    """The first `settled` characters cannot be changed."""
    words, edits, counts = _words(text, dialect), dict[Span, Edit](), Counter[Key]()
    for package in packages_in(predict(text, dialect, Budget())):
        version, span = versions.get(package.key), package.install.package.span
        if not version or package.may_be_local:
            continue
        if package.install.version == version:
            counts[package.key] += 1
        elif span and span in words and span.start >= max(settled, package.install.site.span.start):
            replacement = _respelled(package, version, words[span], text[slice(*span)], dialect)
            if replacement:
                edits[span] = Edit(span, replacement)
                counts[package.key] += 1
    in_order = tuple(edits[span] for span in sorted(edits))
    for (start, end), replacement in reversed(in_order):
        text = text[:start] + replacement + text[end:]
    return Pinned(Rewritten(text, in_order), counts)


def not_pinned(packages: Sequence[Package], pinned: Pinned) -> list[Package]:
    """`packages` can be more than the text shows: a script or an alias may name them again."""
    left = Counter(each.key for each in packages) - pinned.counts
    return list({each.key: each for each in packages if each.key in left}.values())


def with_version(package: Package, version: str) -> str | None:
    """Its argument, with any alias, extras and markers."""
    return _SPELLINGS[package.ecosystem](package, version)


def _for_npm(package: Package, version: str) -> str | None:
    options = package.options
    if options.program == "yarn" and options.subcommand == ["create"]:
        return None  # Yarn 1 would take the version for a part of the command's name
    name = _NPM_NAME.match(package.install.package.text)
    return name and f"{name[0]}@{version}"


def _for_pypi(package: Package, version: str) -> str | None:
    if not (parts := _PYPI_PARTS.fullmatch(package.install.package.text)):
        return None
    options = package.options
    # Where the argument is also the command, older releases of uv take only `@`.
    is_a_command = package.install.runs_now and options.program == "uv" and not options.has("--from")
    return f"{parts[1].rstrip()}{'@' if is_a_command else '=='}{version}{parts[3]}"


_SPELLINGS: dict[str, Callable[[Package, str], str | None]] = {"npm": _for_npm, "pypi": _for_pypi}


def _words(text: str, dialect: Dialect) -> dict[Span, str]:
    """The arguments that are written out. Between backquotes, a backslash shifts the places of words."""
    try:
        commands = [] if "`" in text and "\\" in text else Outline(text, dialect).commands
    except (LimitReached, RecursionError):
        return {}
    return {
        word.span: "".join(part.text for part in word.parts if isinstance(part, tree.Text))
        for placed in commands
        for word in placed.command.words
        if all(isinstance(part, tree.Text) for part in word.parts)
    }


def _respelled(package: Package, version: str, word: str, spelling: str, dialect: Dialect) -> str | None:
    argument, pinned = package.install.package.text, with_version(package, version)
    option = word.removesuffix(argument)
    if not (pinned and word.endswith(argument) and _OPTION.fullmatch(option)):
        return None
    for quote in ("", "'", '"'):
        is_literal = "!" not in version or quote == "'"
        if spelling == f"{option}{quote}{argument}{quote}" and is_literal:
            return f"{option}{quote}{pinned}{quote}"
    return shell_quoted(option + pinned, dialect.shell)
