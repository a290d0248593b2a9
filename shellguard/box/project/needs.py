"""Whether a paste works on the folder that it lands in, so that a box without it would fail or mislead."""

import os
import posixpath
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.paths import is_pattern, resolve
from shellguard.analysis.effects.values import From, Value, has_hole, starts_with_hole
from shellguard.analysis.effects.vocabulary import (
    ChangesAccess,
    Connects,
    Copies,
    Deletes,
    Effect,
    Finds,
    Installs,
    Reads,
    Runs,
    Writes,
)
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import BLANK, Match, matching
from shellguard.analysis.programs.spec import UNKNOWN
from shellguard.analysis.verdict import Verdict
from shellguard.lazy import regex
from shellguard.locations import is_within

_MOST_LOOKS = 12
# How a spec's row says that a command works on the folder that it runs in.
_ABOUT_THE_PROJECT = regex(r"\b(?:the|this|one) project\b|this folder")
_PATH_BLANKS = ("path", "sources", "target")
# These work on a project, unless an option or the subcommand says otherwise.
_PROJECT_TOOLS = frozenset(
    "git hg svn npm pnpm yarn bun cargo go bundle composer poetry pipenv pdm hatch rye uv pixi dotnet mix pod"
    " rails flutter turbo lerna prisma alembic terraform tofu terragrunt"
    # No spec knows these, and they need no operand.
    " tsc eslint biome ruff mypy pyright flake8 unittest nox rubocop phpunit mocha golangci-lint ninja meson"
    " ctest bazel sbt vite webpack next ng nx cookiecutter copier yo patch".split()
)
_APART_FROM_A_PROJECT = frozenset(
    "clone ls-remote credential lfs global tool python self pip cache env login logout whoami search view"
    " info version doctor binstall".split()
)
_LISTERS = frozenset("ls tree du fd".split())  # of the current folder, unless they are given another
_SEARCHERS = frozenset("grep rg ag".split())
_MAKERS = frozenset("mkdir touch".split())


def needs_the_folder(verdict: Verdict, top: str) -> bool:
    """`top` is the project's own folder. Every card asks, so this looks at a dozen paths at most."""
    analysis = verdict.in_place or verdict.analysis
    place = analysis.place._replace(folder=analysis.place.folder or top)
    _, effects = analysis.versions[0]
    folder = _Folder(top, place)
    return folder.is_needed_by(effects) or bool(folder.left_behind)


def fails_without_the_folder(effects: Sequence[Effect], folder: str) -> bool:
    """As `needs_the_folder`, but not for a paste that only adds files, which it can do anywhere."""
    return _Folder(folder, Place(folder, None, {})).is_needed_by(effects)


class _Folder:
    def __init__(self, top: str, place: Place) -> None:
        self._top, self._place = top, place
        self._made: set[str] = set()
        self.left_behind: set[str] = set()  # files that the paste spells out and has no use for itself
        self._has_fetched = False  # since then, it may have made any file
        self._exists: dict[str, bool] = {}

    def is_needed_by(self, effects: Sequence[Effect]) -> bool:
        idle = {each.site for each in effects if isinstance(each, Runs) and _invocation(each).asks_for_help}
        here = (each for each in effects if not (each.site.remote or each.site.later))
        doing = (each for each in here if not (isinstance(each, Reads) and each.site in idle))
        return any(map(self._needs, doing))

    def _needs(self, effect: Effect) -> bool:
        inside = effect.site.inside
        if inside and inside.kind == "file" and self._holds(inside.name):
            return True
        match effect:
            case Runs():
                return self._command_needs(effect)
            case Writes():
                return self._write_needs(effect)
            case Reads(path=path) | Deletes(path=path) | ChangesAccess(path=path) | Copies(source=str(path)):
                self.left_behind.discard(self._inside(path) or "")
                return self._holds(path)
            case Finds():
                return any(self._holds(path) for path, _ in effect.starts)
            case Installs(source="path" | "requirements", location=str(path)) if "://" not in path:
                return path != "." and self._holds(path)
            case Connects() | Installs():
                self._has_fetched = True
        return False

    def _write_needs(self, effect: Writes) -> bool:
        path = self._inside(effect.path)
        if not path or path in self._made:
            return False
        if self._is_there(path) or self._is_in_a_subfolder(path):
            return True
        if not effect.replaces and self._holds(path):
            return True
        if not (self._has_fetched or effect.content.origin(From.DOWNLOAD)):
            self.left_behind.add(path)
        self._made.add(path)
        return False

    def _command_needs(self, command: Runs) -> bool:
        if command.path:
            self.left_behind.discard(self._inside(command.path) or "")
            if self._holds(command.path):
                return True
        invocation = _invocation(command)
        if invocation.asks_for_help:
            return False
        row = next(matching(invocation, "says"), None)
        paths = [resolve(each.text, command.folder) for each in _paths_given(invocation, row)]
        if invocation.program in _MAKERS:
            new = [path for path in map(self._inside, paths) if path]
            self._made.update(path for path in new if not self._is_there(path))
            return any(self._is_there(path) or self._is_in_a_subfolder(path) for path in new)
        if invocation.program in ("cd", "pushd"):
            return any(self._holds(path) and self._inside(path) != self._place.folder for path in paths)
        if any(map(self._holds, paths)):
            return True
        if invocation.spec is UNKNOWN and any(self._names_a_file(each, command) for each in invocation.words):
            return True
        folder = command.folder
        for chosen in invocation.globals.values("-C"):
            folder = resolve(chosen.text, folder)
        return _works_where_it_runs(invocation, row) and self._holds(folder)

    def _names_a_file(self, word: str, command: Runs) -> bool:
        """For a program that we do not know."""
        path = self._inside(resolve(word.removesuffix("..."), command.folder))
        if not (word and path) or " " in word or "://" in word:
            return False
        return self._holds(path) and (is_pattern(word) or self._is_there(path))

    def _holds(self, path: str) -> bool:
        """Whether it is the project's, and not something that the paste has made."""
        if not (whole := self._inside(path)) or any(is_within(whole, each) for each in self._made):
            return False
        return not self._has_fetched or self._is_there(_before_any_pattern(whole))

    def _inside(self, path: str) -> str | None:
        whole = None if starts_with_hole(path) else self._place.absolute(path)
        return whole if whole and is_within(whole, self._top) else None

    def _is_in_a_subfolder(self, path: str) -> bool:
        folder = os.path.dirname(path)
        return folder != self._place.folder and self._is_there(folder)

    def _is_there(self, path: str) -> bool:
        if is_within(self._place.folder or self._top, path):
            return True
        if path not in self._exists and len(self._exists) < _MOST_LOOKS:
            self._exists[path] = os.path.lexists(path)
        return self._exists.get(path, False)


def _invocation(command: Runs) -> Invocation:
    """`python -m pytest` is pytest."""
    invocation = Invocation(command.program, command.arguments)
    module = invocation.value("-m") if invocation.program in ("python", "pypy") else None
    if module in command.arguments and module.text != "venv":
        return Invocation(module.text, command.arguments[command.arguments.index(module) + 1 :])
    return invocation


def _paths_given(invocation: Invocation, row: Match | None) -> Iterator[Value]:
    """Those that no effect tells of."""
    program, operands = invocation.program, invocation.operands
    if program in ("cd", "pushd", *_MAKERS):
        yield from (each for each in operands if each.text != "-")
    elif program in _LISTERS:
        yield from operands[program == "fd" :] or [Value(".")]
    elif program in _SEARCHERS:
        is_recursive = program != "grep" or invocation.has("-r -R --recursive")
        yield from [Value(".")] * (len(operands) == 1 and is_recursive)
    elif row and row.usage.undo == "needless" and program not in ("basename", "dirname"):
        for blank in BLANK.findall(row.usage.says or ""):
            yield from (
                each for each in row.values(blank) if blank.startswith(_PATH_BLANKS) and _is_plain(each)
            )


def _is_plain(word: Value) -> bool:
    return word.text not in ("", "-") and ":" not in word.text


def _works_where_it_runs(invocation: Invocation, row: Match | None) -> bool:
    program, first = invocation.program, "".join(invocation.words[:1])
    if invocation.has("-g --global --system") or [each.text for each in invocation.arguments] == ["-v"]:
        return False
    if program in ("cargo", "go") and first == "install":
        return invocation.has("--path") or (program == "go" and "@" not in "".join(invocation.words))
    if _runs_a_package(invocation):
        return True  # nothing tells a codemod or a scaffold from any other
    if program in _PROJECT_TOOLS:
        is_a_setting = first == "config" and program != "git"
        return not (first in _APART_FROM_A_PROJECT or is_a_setting)
    if program in ("pip", "gem"):  # their operands say whether they are about a project
        return "." in (each.text.partition("[")[0] for each in invocation.arguments) or first == "build"
    if invocation.spec is UNKNOWN:
        return invocation.has("--fix --write --in-place")
    return bool(row and _ABOUT_THE_PROJECT.search(row.usage.says or ""))


def _runs_a_package(invocation: Invocation) -> bool:
    return any(each.usage.handler == "packages.run_package" for each in matching(invocation, "handler"))


def _before_any_pattern(path: str) -> str:
    while is_pattern(path) or has_hole(path):
        path = posixpath.dirname(path)
    return path
