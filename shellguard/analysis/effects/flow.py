"""Which way a condition goes, and where a script ends, when the place and the arguments settle that.

A text alone is judged by all its branches. In place, `./manage.sh test` is not judged by its `reset` branch,
nor `[ -f .env ] || cp .env.example .env` by a copy that will not happen. Whatever is in doubt stays open.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence

from shellguard.analysis.effects.expansion import variables_in
from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.scope import SOURCED, Afterwards, Frame
from shellguard.analysis.effects.values import EMPTY, HOME, Value, emptied, has_hole
from shellguard.analysis.effects.variables import GUESSED_VARIABLES, as_assignment
from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tree import Word
from shellguard.lazy import TYPE_CHECKING, Literal, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

Jump = Literal["exit", "return", "break", "continue"]

# Names in the scope, so that branches merge them and subshells forget them.
_STATUS = "last status"
_JUMPED = "has jumped"

_COMPARISONS = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
_KINDS = {"-e": ("file", "folder", "other"), "-f": ("file",), "-d": ("folder",)}
_NEED_A_FILE = ("-r", "-w", "-x", "-s")
_LONGEST_TEST = 5  # words
# What any other program prints is a guess, or stands for several lines.
_PRINT_EXACTLY = frozenset({"cd", "pwd", "dirname", "basename", "realpath", "readlink", "git", "echo"})
_NUMBER = regex(r"-?[0-9]{1,18}")
_BEYOND_FNMATCH = regex(r"[(|^\\<]|\[:")
# A script finds these set, though the environment lacks them.
_SET_BY_SHELLS = regex(
    r"(?:BASH|ZSH|KSH|COMP|OPT|PS\d|fish)\w*|E?UID|PPID|GROUPS|(?:OS|HOST|MACH)TYPE|HOSTNAME|FUNCNAME|PIPESTATUS"
    r"|SHELLOPTS|SHLVL|RANDOM|SECONDS|LINENO|REPLY|status|\W|\d+"
)


class Flow:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._local = walker.local
        self._has_status = self._has_jumps = False  # most pastes have neither, and need no look at the scope
        # Variables that may hold something else than we think, so that no condition on them is settled.
        self._open_until_set = set(GUESSED_VARIABLES)
        self._open_for_good: set[str] = set()
        self._doubts = 0  # while there are any, nothing is settled

    def after_unknown_code(self) -> None:
        """It may have set any variable."""
        if self._local.is_on:
            self._local.has_loaded_unknown_code = True
            self._open_until_set |= self._scope.variables

    def before_unknown_rounds(self, body: tree.Node) -> None:
        """A loop is walked once or twice, and a later round may find other values."""
        if self._local.is_on:
            self._open_for_good.update(_assigned_in(body))

    def note_assignment(self, name: str, *, is_exact: bool) -> None:
        """A path that has returned early keeps the old value."""
        if is_exact and not self._may_have_jumped():
            self._open_until_set.discard(name)
        else:
            self._open_until_set.add(name)

    def note_attributes(self, names: Iterable[str]) -> None:
        """As `declare -i` gives them. What is assigned is then not what is kept."""
        self._open_for_good.update(names)

    def doubt(self) -> Afterwards:
        """Nothing is settled until it is undone."""
        self._doubts += 1
        return Afterwards(self._end_doubt)

    def _end_doubt(self) -> None:
        self._doubts -= 1

    def is_open(self, words: Iterable[Word | None]) -> bool:
        """Whether these may expand to something else than we take them for."""
        for part in (part for word in words if word for part in word.parts):
            if isinstance(part, tree.Parameter):
                is_indexed = part.subscript is not None and part.subscript.bare not in ("@", "0")
                is_guessed = part.name in self._open_until_set or part.name in self._open_for_good
                if is_guessed or is_indexed or part.operator == "+" or self.is_open([part.operand]):
                    return True
            elif isinstance(part, tree.Substitution) and not self._prints_exactly(part.body):
                return True
        return False

    def _prints_exactly(self, node: object) -> bool:
        if isinstance(node, tree.Command):
            return bool(node.words) and node.words[0].bare in _PRINT_EXACTLY and not self.is_open(node.words)
        return not isinstance(node, tuple) or all(map(self._prints_exactly, node))

    @property
    def status(self) -> bool | None:
        """Whether the last step succeeded, if it is the same whichever way things went."""
        if not self._has_status or len(bindings := self._scope.bindings(_STATUS)) > 1:
            return None
        return None if bindings[0] is None else bool(bindings[0])

    def set_status(self, succeeded: bool | None, frame: Frame) -> None:
        if succeeded is not None and self._local.applies(frame) and not self._doubts:
            self._has_status = True
            self._scope.bind(_STATUS, (EMPTY,) if succeeded else ())
        else:
            self.forget_status()

    def forget_status(self) -> None:
        if self._has_status:
            self._scope.bind(_STATUS, None)

    def decided(self) -> bool | None:
        """The status, for a caller that will leave a branch out because of it."""
        self._local.made_a_difference |= (status := self.status) is not None
        return status

    @property
    def has_jumped(self) -> bool:
        return self._has_jumps and None not in self._scope.bindings(_JUMPED)

    def jump(self, kind: Jump, frame: Frame) -> None:
        """Not in the paste itself, where `return` is an error and `exit` may be refused."""
        inside = frame.site.inside
        if kind == "return" and not (self._walker.definitions.in_a_function or self._scope.items(SOURCED)):
            return  # an error, after which a script goes on
        if inside and inside.kind != "alias" and self._local.applies(frame) and not self._doubts:
            if self._may_have_jumped():  # and perhaps with another status
                self.forget_status()
            self._has_jumps = True
            self._scope.bind(_JUMPED, *(each or (Value(kind),) for each in self._scope.bindings(_JUMPED)))

    def _may_have_jumped(self) -> bool:
        """On a path that will join this one again."""
        ways = self._scope.bindings(_JUMPED) if self._has_jumps else ()
        return any(each not in (None, (Value("exit"),)) for each in ways)

    def land(self, *kinds: Jump) -> None:
        """What follows runs again after these jumps."""
        if self._has_jumps:
            ends = [(Value(kind),) for kind in kinds]
            if self._may_have_jumped() and not self.has_jumped:
                self.forget_status()
            self._scope.bind(
                _JUMPED, *(None if each in ends else each for each in self._scope.bindings(_JUMPED))
            )

    def may_have_gone_on(self) -> None:
        if self._has_jumps:
            self._scope.bind(_JUMPED, None, *self._scope.bindings(_JUMPED))

    def landing(self, *kinds: Jump) -> Afterwards:
        return Afterwards(lambda: self.land(*kinds))

    def test(self, words: Sequence[Value], frame: Frame) -> None:
        """`test`, with its arguments."""
        if self._local.applies(frame):
            joined = [each.text if each.text in ("-a", "-o") else each for each in words]
            self.set_status(self._condition(joined if len(words) > 3 else [*words], frame, False), frame)

    def keyword_test(self, test: tree.Test, values: Sequence[Value], frame: Frame) -> None:
        """`[[ ]]`, with the value of each word."""
        if not (test.condition and self._local.applies(frame)):
            return self.forget_status()
        words = [each for each in test.condition if isinstance(each, Word)]
        if self._may_vary(words):
            return self.forget_status()
        of_word = {word.span: value for word, value in zip(test.words, values, strict=True)}
        terms = [each if isinstance(each, str) else of_word[each.span] for each in test.condition]
        return self.set_status(self._condition(terms, frame, True), frame)

    def arms(self, choice: tree.Choice, values: Sequence[Value], frame: Frame) -> list[tree.Node]:
        """The branches of a `case` that may run. `values` are those of its subject and then its patterns."""
        words = [word for test in choice.tests if isinstance(test, tree.Test) for word in test.words]
        is_settled = self._local.applies(frame) and choice.patterns and len(values) == len(words) > 0
        if not is_settled or self._may_vary(words):
            return list(choice.branches)
        subject, patterns, arms = self._text(values[0], frame), iter(values[1:]), []
        for count, branch in zip(choice.patterns, choice.branches, strict=False):
            fits = [_fits(subject, self._text(next(patterns), frame)) for _ in range(count)]
            arms += [branch] * any(each is not False for each in fits)
            if any(fits):
                break
        else:
            arms.append(tree.Sequence())
        self._local.made_a_difference |= len(arms) < len(choice.branches)
        return arms

    def _may_vary(self, words: Sequence[Word]) -> bool:
        has_choices = any(len(self._scope.bindings(name)) > 1 for name in variables_in(words))
        return has_choices or self._doubts > 0 or self.is_open(words)

    def _condition(self, terms: Sequence[Value | str], frame: Frame, has_patterns: bool) -> bool | None:
        if any(each not in ("&&", "||", "-a", "-o") for each in terms if isinstance(each, str)):
            return None
        alternatives: list[list[list[Value]]] = [[[]]]
        for term in terms:
            if isinstance(term, Value):
                alternatives[-1][-1].append(term)
            elif term in ("||", "-o"):
                alternatives.append([[]])
            else:
                alternatives[-1].append([])
        results = [
            either([negated(self._simple(words, frame, has_patterns)) for words in conjunction])
            for conjunction in alternatives
        ]
        return either([negated(each) for each in results])

    def _simple(self, words: list[Value], frame: Frame, has_patterns: bool) -> bool | None:
        texts = [self._text(each, frame) for each in words]
        match texts:
            case [left, "=" | "==" | "!=" as sign, right]:
                same = _fits(left, right) if has_patterns else _is_same(left, right)
                return negated(same) if sign == "!=" else same
            case [left, sign, right] if sign in _COMPARISONS:
                are_numbers = _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right)
                return bool(_COMPARISONS[sign](int(left), int(right))) if are_numbers else None
            case ["!", _, *_] if len(words) <= _LONGEST_TEST:
                return negated(self._simple(words[1:], frame, has_patterns))
            case [text] | ["-n", text]:
                return _is_filled(text)
            case ["-z", text]:
                return negated(_is_filled(text))
            case [sign, text] if (sign in _KINDS or sign in _NEED_A_FILE) and text:
                kind = self._local.kind_by_now(self._walker.files.path(words[1], frame), frame)
                if kind is None or (kind != "missing" and sign in _NEED_A_FILE):
                    return None
                return kind in _KINDS.get(sign, ())
        return False if not texts else None

    def _text(self, value: Value, frame: Frame) -> str:
        """Less the variables that the environment is sure to lack."""
        self._walker.budget.step()
        rest, names = emptied(value.text)
        are_empty = all(name and not _SET_BY_SHELLS.fullmatch(name) for name in names) and all(
            self._local.lacks(name, frame) for name in names
        )
        return (rest if are_empty else value.text).replace(HOME, self._local.place.home or HOME)


def _assigned_in(node: object) -> Iterator[str]:
    """Every node is a tuple, and so is every list of them."""
    if isinstance(node, tree.Command):
        yield from (assignment.name for assignment in map(as_assignment, node.words) if assignment)
    elif isinstance(node, tuple) and not isinstance(node, Word):
        for part in node:
            yield from _assigned_in(part)


def negated(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def either(answers: Sequence[bool | None]) -> bool | None:
    return True if any(answers) else None if None in answers else False


def _is_open(text: str) -> bool:
    """A wildcard may stand for any file's name."""
    return has_hole(text) or is_pattern(text)


def _is_filled(text: str) -> bool | None:
    return None if _is_open(text) else bool(text)


def _is_same(left: str, right: str) -> bool | None:
    return None if _is_open(left) or _is_open(right) else left == right


def _fits(text: str, pattern: str) -> bool | None:
    if _is_open(text) or has_hole(pattern) or _BEYOND_FNMATCH.search(pattern):
        return None
    if pattern == "*" or not is_pattern(pattern):
        return pattern in ("*", text)
    # Whether the wildcard was quoted is no longer known, so a match is not sure.
    return matches(text, pattern) and (None if pattern.strip("*") in ("", "?") else True)
