"""Where the shell is if a `cd` has failed, and the checks that rule that out.

The walk takes each `cd` to work. Beside that folder it keeps the fallbacks: where the shell is otherwise.
"""

import posixpath
from collections.abc import Iterable

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.scope import ERREXIT, Frame
from shellguard.analysis.effects.values import HOME, Value, emptied, has_hole, never_empty, starts_with_hole
from shellguard.analysis.effects.vocabulary import Fallback, Site
from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tree import Node, Word
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

# Names in the scope, each followed by a folder. Child processes inherit those that start with `cd `.
_FALLBACKS = "cd fallbacks "
_IF_LAST_WORKED = "cd worked "  # the fallbacks if the last command succeeded
_IF_EMPTY = "cd empty "  # the variable that named the folder
_TESTED = "is folder "

_ALWAYS_THERE = frozenset("~ / /tmp /var/tmp /private/tmp /etc /usr /var /opt /usr/local".split())
_MOST_FALLBACKS = 4
_MOST_CALLS_FOLLOWED = 3
_CD = ("cd", "pushd", "chdir")
_NAMES_PWD = regex(r"\$\{?PWD\b|[(`]\s*pwd\b")
_STATUS_IS_ZERO = {"-eq": True, "=": True, "==": True, "-ne": False, "!=": False, "-gt": False}


class Check(NamedTuple):
    """A test that tells whether a `cd` worked, or whether one would."""

    fallbacks: dict[str, tuple[str, ...]]  # those that it rules out, by folder
    folder: str | None = None  # that it finds to be there
    negated: bool = False  # it succeeds where the `cd` does not


class Directories:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._made: dict[str | None, set[str]] = {}  # on each machine
        self._named: set[tuple[str | None, str]] = set()
        self._removed: set[str] = set()
        self._has_fallbacks = False  # most pastes have none, and need no look at the scope
        self._tested: list[Value] = []

    def make(self, path: str, site: Site) -> None:
        path, made = never_empty(path), self._made.setdefault(site.remote, set())
        self._named.add((site.remote, path))
        while path not in ("", "/") and path not in made:
            made.add(path)
            path = posixpath.dirname(path)

    def remove(self, path: str, site: Site) -> None:
        path, made = never_empty(path), self._made.get(site.remote, set())
        if self._walker.local.is_on:
            self._removed.add(path)
        if path in made:
            made -= {each for each in made if f"{each}/".startswith(f"{path}/")}

    def note_tested(self, words: list[Value]) -> None:
        self._tested = words

    def change(self, name: Value, frame: Frame) -> None:
        """Call this before the shell moves to `name`."""
        here = self._walker.files.folder
        there = never_empty(self._walker.files.path(name, frame))
        before = self._get(_FALLBACKS + here)
        if_worked = [resolve(name.text, each) for each in before] if _is_relative(name.text) else []
        rest, variables = emptied(name.text)
        is_bare_variable = bool(variables) and not rest
        self._put(_IF_EMPTY + there, variables[:1] if is_bare_variable else ())
        exits = not frame.is_tested and None not in self._scope.bindings(ERREXIT)
        is_there = self._is_there(there) or there in self._made.get(frame.site.remote, ())
        is_sure = exits or is_bare_variable or is_there or set(name.text) <= set("./")
        if not is_sure and self._exists(there, frame):
            is_sure = self._walker.local.made_a_difference = True
        self._put(_IF_LAST_WORKED + there, if_worked)
        self._put(_FALLBACKS + there, if_worked if is_sure else [*before, here, *if_worked])

    @property
    def may_have_strayed(self) -> bool:
        """Whether the shell may be elsewhere than we take it to be."""
        return bool(self._get(_FALLBACKS + self._walker.files.folder))

    def has_made(self, path: str, site: Site) -> bool:
        """By this very name, and not only as a folder above another."""
        return (site.remote, never_empty(path)) in self._named

    def empty_variable(self) -> str | None:
        """The one that the last `cd` was given, if it may have been empty."""
        return next(iter(self._get(_IF_EMPTY + self._walker.files.folder)), None)

    def fallback(self, name: Value, frame: Frame) -> Fallback | None:
        here = self._walker.files.folder
        if not (folders := self._get(_FALLBACKS + here)):
            return None
        text, start = name.text, self._walker.local.spelled(here, frame)
        if f"{text}/".startswith(f"{start}/") and _NAMES_PWD.search(self._walker.text_at(frame.site.span)):
            text = "." + text.removeprefix(start)
        return Fallback(text, folders) if _is_relative(text) else None

    def assume_success(self, step: Node, previous: Node | None, frame: Frame) -> Check | None:
        """Go on as if the folder that `step` is about were there. `previous` ran just before it."""
        match step:
            case tree.Sequence((), negated=False) if previous is not None:  # before fish's `and` and `or`
                return self.assume_success(previous, None, frame)
            case tree.Sequence((*_, last), negated):
                return _negated(self.assume_success(last, previous, frame), negated)
            case tree.Redirected(body):
                return self.assume_success(body, previous, frame)
        if operands := _test_operands(step):
            negated = _text(operands[0]) == "!"
            return _negated(self._assume_test(operands[negated:], previous, frame), negated)
        if not (self._has_fallbacks and self._ends_in_cd(step)):
            return None
        check = Check({folder: self._get(_FALLBACKS + folder) for folder in self._folders()})
        for folder in check.fallbacks:
            self._put(_FALLBACKS + folder, self._get(_IF_LAST_WORKED + folder))
        return check

    def allow_failure(self, checks: Iterable[Check]) -> None:
        """Take back what was assumed."""
        for check in checks:
            if check.folder:
                self._scope.bind(_TESTED + check.folder, None)
            for folder, fallbacks in check.fallbacks.items():
                self._put(_FALLBACKS + folder, [*fallbacks, *self._get(_FALLBACKS + folder)])

    def rule_out_failure(self, checks: Iterable[Check]) -> None:
        """After a branch that dealt with the failure by leaving."""
        for check in checks:
            if check.folder:
                self._scope.set(_TESTED + check.folder)
            for folder in check.fallbacks:
                self._put(_FALLBACKS + folder, self._get(_IF_LAST_WORKED + folder))

    def end_list(self, checks: Iterable[Check]) -> None:
        """What follows `cd a && b` runs even if the `cd` failed, unless the whole list is tested."""
        for folder in self._folders() if self._has_fallbacks else ():
            self._put(_IF_LAST_WORKED + folder, self._get(_FALLBACKS + folder))
        self.allow_failure(checks)

    def _assume_test(self, operands: tuple[Word, ...], previous: Node | None, frame: Frame) -> Check | None:
        texts = [_text(word) for word in operands]
        if len(texts) == 2 and texts[0] == "-d":
            values = [each for each in self._tested if each.text not in ("!", "-d", "]")]
            if len(values) == 1:
                folder = never_empty(self._walker.files.path(values[0], frame))
                if not self._is_there(folder):
                    self._scope.set(_TESTED + folder)
                    return Check({}, folder)
        elif texts[::2] in (["$?", "0"], ["$status", "0"]) and texts[1] in _STATUS_IS_ZERO and previous:
            return _negated(self.assume_success(previous, None, frame), not _STATUS_IS_ZERO[texts[1]])
        return None

    def _ends_in_cd(self, node: Node, calls: int = 0) -> bool:
        """Whether its status tells of a `cd`. A list keeps account of those in it."""
        match node:
            case tree.AndOr():
                return True
            case tree.Sequence((*_, last), negated=False) | tree.Redirected(last):
                return self._ends_in_cd(last, calls)
            case tree.Command(words):
                name = next((word.bare for word in words if word.bare not in ("builtin", "command")), None)
                return name in _CD or all(
                    isinstance(function, tree.Function)
                    and calls < _MOST_CALLS_FOLLOWED
                    and self._ends_in_cd(function.body, calls + 1)
                    for function in self._scope.bindings(f"{name}()")
                )
        return False

    def _exists(self, path: str, frame: Frame) -> bool:
        if any(
            f"{path}/".startswith(f"{each.rstrip('/*')}/") or each in ("*", ".") for each in self._removed
        ):
            return False
        # A script knows its own folders, even where we cannot work their names out.
        return self._walker.local.kind(path, frame) == "folder" or bool(frame.site.inside and has_hole(path))

    def _is_there(self, path: str) -> bool:
        return path in _ALWAYS_THERE or None not in self._scope.bindings(_TESTED + path)

    def _folders(self) -> set[str]:
        """Each that the shell may be taken to be in."""
        return {resolve(text, ".") for text in self._texts("PWD")}

    def _get(self, name: str) -> tuple[str, ...]:
        return self._texts(name) if self._has_fallbacks else ()

    def _texts(self, name: str) -> tuple[str, ...]:
        """From every branch that may have run."""
        lists = [each for each in self._scope.bindings(name) if each and not isinstance(each, tree.Function)]
        return tuple(dict.fromkeys(item.text for items in lists for item in items))

    def _put(self, name: str, texts: Iterable[str]) -> None:
        kept = tuple(dict.fromkeys(texts))[:_MOST_FALLBACKS]
        if kept != self._get(name):
            self._has_fallbacks = True
            self._scope.set(name, *map(Value, kept))


def _is_relative(text: str) -> bool:
    return not (text.startswith(("/", HOME)) or starts_with_hole(text))


def _negated(check: Check | None, negated: bool) -> Check | None:
    return check._replace(negated=not check.negated) if check and negated else check


def _test_operands(node: Node) -> tuple[Word, ...]:
    if isinstance(node, tree.Test):
        return node.words
    if isinstance(node, tree.Command) and node.words and (name := node.words[0].bare) in ("[", "test"):
        return node.words[1 : -1 if name == "[" else None]
    return ()


def _text(word: Word) -> str:
    """As written, less its quotes. Empty for all but plain text and a variable alone."""
    match [part for part in word.parts if not isinstance(part, tree.Text) or part.text]:
        case [tree.Text(text)]:
            return text
        case [tree.Parameter(name)]:
            return f"${name}"
        case [tree.Arithmetic(expression)]:  # each word of a numeric `[[ ]]`
            return _text(expression)
    return ""
