"""Which way a condition goes, and where a script ends, when the place and the arguments settle that.

A text alone is judged by all its branches. In place, `./manage.sh test` is not judged by its `reset` branch,
nor `[ -f .env ] || cp .env.example .env` by a copy that will not happen. Whatever is in doubt stays open.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence

from shellguard.analysis.effects.expansion import variables_in
from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.scope import NOTHING_AFTERWARDS, SOURCED, Afterwards, Frame
from shellguard.analysis.effects.values import EMPTY, HOME, Value, emptied, has_hole, join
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
_OPEN = "is open "  # before a variable that may hold something else than we think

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
_PRINT_EXACTLY = frozenset(
    "cd pwd dirname basename realpath readlink git echo printf uname id whoami tr"
    " command builtin which . source".split()
)
_GIVE_A_STATUS = frozenset(
    "[ test true false : return getopts builtin command type which hash . source".split()
)
_PRINT_NOTHING = _GIVE_A_STATUS | {
    "local",
    "export",
    "readonly",
    "shift",
    "unset",
    "exit",
    "break",
    "continue",
}
_PLAIN_WORD = regex(r"[\w/][\w/ -]*")
_FORMAT = regex(r"%[^sb]")
_NUMBER = regex(r"0|-?[1-9][0-9]{0,17}")  # to `[[`, 010 is eight
_UP_TO_AN_UNKNOWN = regex(r"[*?\[\ufdd0-\ufdd2]")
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
        self._open_until_set = frozenset(GUESSED_VARIABLES)
        self._open_for_good: set[str] = set()
        self._guessed_answers: set[int] = set()  # substitutions, by their identity
        self.exact_input: Value | None = None  # of the last stage of a pipeline
        self.guesses = 0  # how often a command has printed something that may not be exact
        self._doubts = 0  # while there are any, nothing is settled

    def after_unknown_code(self) -> None:
        """It may have set any variable."""
        if self._local.is_on:
            self._local.has_loaded_unknown_code = True
            self._open_until_set = self._open_until_set | self._scope.variables

    def before_unknown_rounds(self, body: tree.Node) -> None:
        """A loop is walked once or twice, and a later round may find other values."""
        if self._local.is_on:
            words = (word for command in _commands_in(body) for word in command.words)
            self._open_for_good.update(each.name for each in map(as_assignment, words) if each)

    def note_assignment(self, name: str, *, is_exact: bool) -> None:
        if is_exact:
            if name in self._open_until_set:
                self._open_until_set = self._open_until_set - {name}
            self._scope.bind(_OPEN + name, None)
        elif self._local.is_on:
            self._scope.set(_OPEN + name)

    def note_declared(self, name: str) -> None:
        """After `local name`, bash has hidden the old value and dash has not."""
        if self._local.is_on and (
            self._scope.bindings(name) != (None,) or name in self._local.place.variables
        ):
            self._scope.set(_OPEN + name)

    def apart(self) -> Afterwards:
        """For a subshell, or a branch that exits. Unknown code in it cannot set what is read afterwards."""
        if not self._local.is_on:
            return NOTHING_AFTERWARDS
        before = self._local.has_loaded_unknown_code, self._open_until_set

        def undo() -> None:
            self._local.has_loaded_unknown_code, self._open_until_set = before

        return Afterwards(undo)

    def passing(self, words: Sequence[Word]) -> Afterwards:
        """For a command with these words, which a function or script would get as its arguments."""
        if (
            not self._local.is_on
            or words[0].bare in _PRINT_NOTHING
            or words[0].bare in ("eval", "source", ".")
        ):
            return NOTHING_AFTERWARDS
        is_open = self.is_open(words)
        if words[0].bare == "set":
            self._scope.bind(_OPEN + "@", *self._scope.bindings(_OPEN + "@"), *[()] * is_open)
            return NOTHING_AFTERWARDS
        restoring = self._scope.temporarily([_OPEN + "@"])
        self._scope.bind(_OPEN + "@", () if is_open else None)
        return restoring

    def note_answer(self, part: tree.Substitution, *, is_exact: bool) -> None:
        (self._guessed_answers.discard if is_exact else self._guessed_answers.add)(id(part))

    def after_command(self, command: tree.Command, output: Value, frame: Frame) -> None:
        if self.status is not None and self.is_open(command.words):
            self.forget_status()
        if frame.is_heard and output.known and self.is_open(command.words):
            self.guesses += 1

    def after_program(self, name: str, arguments: Sequence[Value], output: Value, frame: Frame) -> None:
        if name == "grep" and self._local.fetched:
            self.set_status(
                _is_found(arguments, frame.stdin) if frame.stdin is self.exact_input else None, frame
            )
        elif name not in _GIVE_A_STATUS:
            self.forget_status()
        is_formatted = name == "printf" and _FORMAT.search(join(arguments[:2]).text)
        if (name not in _PRINT_EXACTLY or is_formatted) and (output.known or name not in _PRINT_NOTHING):
            self.guesses += 1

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
                is_indexed = part.subscript is not None and not (part.is_a_list or part.subscript.bare == "0")
                is_edited = part.operator == "@" or (part.operator == "+" and not self._local.fetched)
                if is_indexed or is_edited or self._is_guessed(part.name) or self.is_open([part.operand]):
                    return True
            elif isinstance(part, tree.Substitution) and id(part) in self._guessed_answers:
                return True
        return False

    def _is_guessed(self, name: str) -> bool:
        name = "@" if name.isdecimal() or name in ("*", "#") else name
        if name in self._open_for_good or (
            name in self._open_until_set and not self._is_known_after_all(name)
        ):
            return True
        return self._scope.bindings(_OPEN + name) != (None,)

    def _is_known_after_all(self, name: str) -> bool:
        """A download gets what the environment has in place of our guess, even if that is nothing."""
        local = self._local
        if not local.fetched or local.has_loaded_unknown_code or name in ("IFS", "BASH", "HISTFILE"):
            return False
        is_inherited = name in local.place.variables and self._scope.inherits_environment
        is_lacking = name not in local.place.variables and name != "SHELL" and self._scope.is_in_a_child
        return name in GUESSED_VARIABLES and local.place.home is not None and (is_inherited or is_lacking)

    def is_surely_unset(self, name: str, frame: Frame) -> bool:
        is_the_shells = _SET_BY_SHELLS.fullmatch(name) or name in (
            "HOME",
            "PWD",
            "OLDPWD",
            "IFS",
            "SHELL",
            "PATH",
            "_",
        )
        return bool(name) and not (is_the_shells or self._doubts) and self._local.lacks(name, frame)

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

    def may_have_broken_off(self, body: tree.Node) -> bool:
        """After the rounds of a loop: whether a `break` may have come in any, and was not sure to."""
        if not self._has_jumps:
            return any(each.words and each.words[0].bare == "break" for each in _commands_in(body))
        return (Value("break"),) in self._scope.bindings(_JUMPED) and not self.has_jumped

    def may_have_gone_on(self) -> None:
        if self._has_jumps:
            self._scope.bind(_JUMPED, None, *self._scope.bindings(_JUMPED))

    def landing(self, *kinds: Jump) -> Afterwards:
        if not self._local.is_on:
            return NOTHING_AFTERWARDS
        layer = self._scope.top
        before = dict(layer)

        def land() -> None:
            if self._may_have_jumped() and not self.has_jumped:  # a path that left early keeps the old values
                for name in [name for name, now in layer.items() if now is not before.get(name)]:
                    if name.isidentifier():
                        self.note_assignment(name, is_exact=False)
            self.land(*kinds)

        return Afterwards(land)

    def calling(self) -> Afterwards:
        """For a call of a function, which knows nothing of the paths on which its caller has left."""
        if not self._may_have_jumped():
            return NOTHING_AFTERWARDS
        before = self._scope.bindings(_JUMPED)
        self._scope.bind(_JUMPED, None)

        def resume() -> None:
            ways = self._scope.bindings(_JUMPED)
            self._scope.bind(_JUMPED, *(each or way for each in before for way in ways))

        return Afterwards(resume)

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

    def arms(self, choice: tree.Choice, mixes: Sequence[Sequence[Value]], frame: Frame) -> list[tree.Node]:
        """The branches of a `case` that may run. Each mix holds its subject and then its patterns."""
        words = [word for test in choice.tests if isinstance(test, tree.Test) for word in test.words]
        is_one_varying = sum(len(self._scope.bindings(name)) > 1 for name in {*variables_in(words)}) < 2
        is_whole = is_one_varying and len(words) == 1 + sum(choice.patterns)
        if not (choice.patterns and is_whole) or self._doubts or self.is_open(words):
            return list(choice.branches)
        taken = sorted({number for values in mixes for number in self._arms_for(choice, values, frame)})
        self._local.made_a_difference |= len(taken) < len(choice.branches)
        return [choice.branches[each] if each < len(choice.patterns) else tree.Sequence() for each in taken]

    def _arms_for(self, choice: tree.Choice, values: Sequence[Value], frame: Frame) -> Iterator[int]:
        """By number. One past the last stands for none."""
        subject, patterns = self._text(values[0], frame), iter(values[1:])
        for number, count in enumerate(choice.patterns):
            fits = [_fits(subject, self._text(next(patterns), frame)) for _ in range(count)]
            if any(each is not False for each in fits):
                yield number
            if any(fits):
                return
        yield len(choice.patterns)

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
                if sign == "-r" and kind == "file" and text.endswith("/os-release"):
                    return True
                if kind is None or (kind != "missing" and sign in _NEED_A_FILE):
                    return None
                return kind in _KINDS.get(sign, ())
        return False if not texts else None

    def _text(self, value: Value, frame: Frame) -> str:
        """Less the variables that the environment is sure to lack."""
        self._walker.budget.step()
        rest, names = emptied(value.text)
        are_empty = all(self.is_surely_unset(name, frame) for name in names)
        return (rest if are_empty else value.text).replace(HOME, self._local.place.home or HOME)


def _commands_in(node: object) -> Iterator[tree.Command]:
    """Every node is a tuple, and so is every list of them."""
    if isinstance(node, tree.Command):
        yield node
    elif isinstance(node, tuple) and not isinstance(node, Word):
        for part in node:
            yield from _commands_in(part)


def _is_found(arguments: Sequence[Value], lines: Value) -> bool | None:
    """By `grep` with one plain word, as in `uname | grep -q Darwin`."""
    *options, word = [each.text for each in arguments] or [""]
    letters = "".join(each[1:] if each.startswith("-") else "?" for each in options)
    if not (lines.known and _PLAIN_WORD.fullmatch(word) and set(letters) <= set("qsiEF")):
        return None
    is_found = word.lower() in lines.text.lower() if "i" in letters else word in lines.text
    return None if HOME in lines.text and not is_found else is_found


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
    if _is_open(left) or _is_open(right):
        return False if _start_apart(left, right) else None
    return left == right


def _start_apart(one: str, other: str) -> bool:
    """Whether they differ before either has anything that is not known, as `linux…` and `darwin*` do."""
    first, second = (_UP_TO_AN_UNKNOWN.split(each, maxsplit=1)[0] for each in (one, other))
    return not (first.startswith(second) or second.startswith(first))


def _fits(text: str, pattern: str) -> bool | None:
    if _BEYOND_FNMATCH.search(pattern):
        return None
    if _is_open(text) or has_hole(pattern):
        return False if _start_apart(text, pattern) else None
    if pattern == "*" or not is_pattern(pattern):
        return pattern in ("*", text)
    # Whether the wildcard was quoted is no longer known, so a match is not sure.
    return matches(text, pattern) and (None if pattern.strip("*") in ("", "?") else True)
