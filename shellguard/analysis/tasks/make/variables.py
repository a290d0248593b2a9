"""Variables, and the expansion of `$(...)`.

A condition that cannot be settled, such as one on `$(shell arch)`, leaves a variable with several possible
values. A text is then expanded once for each: the first time with every first value, and so on.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from shellguard.analysis.effects.sensitive_paths import names_a_credential
from shellguard.analysis.effects.values import HOLE, has_hole, hole, without_holes
from shellguard.analysis.limits import LimitReached
from shellguard.analysis.tasks.make.functions import TEXT_FUNCTIONS, patsubst
from shellguard.analysis.tasks.project import Project
from shellguard.lazy import NamedTuple, regex

_MOST_CHOICES = 3
_DEEPEST = 80
_BRACKETS = {"(": regex(r"[()]"), "{": regex(r"[{}]")}
_BRACKETS_AND_COMMAS = regex(r"[(){},]")
_FUNCTION = regex(r"([a-z-]+)[ \t\n]+")
_WILDCARD = regex(r"[*?]+")
_BUILT_IN = {
    "MAKE": "make",
    "SHELL": "/bin/sh",
    ".SHELLFLAGS": "-c",
    "RM": "rm -f",
    "AR": "ar",
    "AS": "as",
    "CC": "cc",
    "CXX": "g++",
    "CPP": "cc -E",
    "FC": "f77",
    "LD": "ld",
    "LEX": "lex",
    "YACC": "yacc",
    **dict.fromkeys("MAKE_VERSION MAKE_HOST MAKE_TERMOUT MAKELEVEL .FEATURES .VARIABLES".split(), HOLE),
    **dict.fromkeys(".SHELLSTATUS COMPILE.c COMPILE.cc LINK.c LINK.cc LINK.o MAKEINFO".split(), HOLE),
}


class Stop(Exception):
    """make gives up here, as at `$(error)`."""


class Variable(NamedTuple):
    choices: tuple[str | None, ...]  # None where it may be undefined
    is_recursive: bool = False
    origin: str = "file"  # as `$(origin)` gives it


def is_filled(text: str) -> bool | None:
    return True if without_holes(text).strip() else None if has_hole(text) else False


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed, or else the end."""
    opening, depth = text[start], 0
    for bracket in _BRACKETS[opening].finditer(text, start):
        depth += 1 if bracket[0] == opening else -1
        if not depth:
            return bracket.start()
    return len(text)


def split_arguments(text: str, most: int = 0) -> list[str]:
    arguments: list[str] = []
    depth = start = 0
    for mark in _BRACKETS_AND_COMMAS.finditer(text):
        if mark[0] != ",":
            depth = depth + 1 if mark[0] in "({" else max(depth - 1, 0)
        elif not depth and len(arguments) + 1 != most:
            arguments.append(text[start : mark.start()])
            start = mark.end()
    return [*arguments, text[start:]]


class Variables:
    def __init__(
        self, project: Project, shell: Callable[[str], str], evaluate: Callable[[str], None]
    ) -> None:
        self.table: dict[str, Variable] = {}
        self.doubts = 0  # how many of the conditions around this point are not settled
        self.has_gaps = not project.knows_environment  # any variable may have been set unseen
        self.prefers_environment = False  # `make -e`
        self._project = project
        self._shell = shell
        self._evaluate = evaluate
        self._locals: Mapping[str, str] = {}
        self._expanding: list[str] = []
        self._depth = 0
        self._turn, self._turns = 0, 1
        self._is_testing = False
        self._may_lack_a_file = False

    def get(self, name: str) -> Variable | None:
        if name in self.table:
            return self.table[name]
        if name != "SHELL" and (text := self._project.variable(name)) is not None:
            return Variable((text,), origin="environment")
        if name in _BUILT_IN:
            return Variable((_BUILT_IN[name],), origin="default")
        return None

    def assign(self, name: str, operator: str, text: str, origin: str = "file") -> None:
        needs_old = operator in ("?=", "+=") or self.doubts or self.prefers_environment
        old = self.get(name) if needs_old else self.table.get(name)
        is_recursive = operator in ("=", "?=") or (operator == "+=" and (not old or old.is_recursive))
        if operator == "!=":
            text = f"$(shell {text})"
        choices: Sequence[str | None] = [text] if is_recursive else self.choices(text, name)
        if names_a_credential(name) and "$" not in text and text and origin == "file":
            choices = [hole(name)]  # as from `include .env`: it must not show on the card
        if old and origin == "file" and self._outranks_files(old):
            return
        before = (
            [each if not old or old.is_recursive else _escaped(each) for each in old.choices] if old else []
        )
        if operator == "?=" and old:
            if None not in old.choices:
                return
            choices = [text if each is None else each for each in before]
        elif operator == "+=" and old:
            choices = [f"{each} {choices[0]}" if each else choices[0] for each in old.choices]
            self._project.check_length(len(choices[0] or ""))
        elif self.doubts:
            choices = [*(choices if is_recursive else map(_escaped, choices)), *(before or [None])]
            is_recursive = True
        distinct = sorted(dict.fromkeys(choices), key=lambda each: each is None)
        self.table[name] = Variable(tuple(distinct[: _MOST_CHOICES + 1]), is_recursive, origin)

    def _outranks_files(self, variable: Variable) -> bool:
        is_preferred = self.prefers_environment and variable.origin == "environment"
        return is_preferred or variable.origin in ("command line", "override")

    def choices(self, text: str, name: str = "", automatic: Mapping[str, str] | None = None) -> list[str]:
        """Each text that this may expand to. An unknown output is called `name`."""
        if "$" not in text:
            return [text]
        before = self._turn, self._turns, self._locals
        self._turn, self._turns, self._locals = 0, 1, automatic or self._locals
        found = []
        try:
            while self._turn < self._turns:
                found.append(self.expand(text))
                self._turn += 1
        finally:
            self._turn, self._turns, self._locals = before
        return list(dict.fromkeys(hole(name) if each == HOLE else each for each in found))

    def words(self, text: str) -> list[str]:
        """Of all that it may expand to."""
        choices = self.choices(text)
        words = " ".join(choices).split()
        return words if len(choices) == 1 else list(dict.fromkeys(words))

    def tested(self, text: str) -> list[str]:
        """As `choices`, for a condition, to which a variable that may be undefined may be empty."""
        was_testing, self._is_testing = self._is_testing, True
        try:
            return self.choices(text)
        finally:
            self._is_testing = was_testing

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        if self._depth >= _DEEPEST:
            raise LimitReached(f"its variables nest more than {_DEEPEST} levels deep")
        self._depth += 1
        try:
            return self._joined(self._pieces(text), "")
        finally:
            self._depth -= 1

    def _joined(self, pieces: Iterator[str], separator: str) -> str:
        kept, length = [], 0
        for piece in pieces:
            self._project.step()
            kept.append(piece)
            length += len(piece)
            self._project.check_length(length)
        return separator.join(kept)

    def _pieces(self, text: str) -> Iterator[str]:
        position = 0
        self._project.check_length(len(text))
        while (start := text.find("$", position)) >= 0:
            yield text[position:start]
            first, position = text[start + 1 : start + 2], start + 2
            if first in _BRACKETS:
                position = closing(text, start + 1) + 1
                yield self._reference(text[start + 2 : position - 1])
            elif has_hole(first):
                position -= 1
            else:
                yield "$" if first == "$" else self.value(first)
        yield text[position:]

    def _reference(self, inside: str) -> str:
        if found := _FUNCTION.match(inside):
            arguments = inside[found.end() :]
            if found[1] != "shell":
                arguments = arguments.replace("\\\n", " ")
            if (result := self._function(found[1], arguments)) is not None:
                return result
        name, colon, edit = self.expand(inside).partition(":")
        old, equals, new = edit.partition("=")
        if not equals:
            return self.value(name + colon + edit)
        if "%" not in old:
            old, new = f"%{old}", f"%{new}"
        return self._joined(patsubst(old, new, self.value(name)), " ")

    def value(self, name: str) -> str:
        if name in self._locals:
            return self._locals[name]
        if has_hole(name):
            return HOLE
        if not (variable := self.get(name)):
            return hole(name) if self.has_gaps and len(name) > 1 else ""
        text = variable.choices[0] or ""
        if len(variable.choices) > 1 and self._is_testing:
            text = self._choose([each or "" for each in variable.choices])
        elif len(variable.choices) > 1:  # the author has seen to it that an empty one does no harm
            text = self._choose([each or hole(name) for each in variable.choices if each is not None])
        if not variable.is_recursive or "$" not in text:
            return text
        if name in self._expanding:  # an error to make
            return hole(name)
        self._expanding.append(name)
        try:
            text = self.expand(text)
        finally:
            self._expanding.pop()
        return hole(name) if text == HOLE else text

    def _choose(self, choices: Sequence[str]) -> str:
        self._turns = max(self._turns, min(len(choices), _MOST_CHOICES))
        return choices[min(self._turn, len(choices) - 1)]

    def _with(self, names: Mapping[str, str], text: str) -> str:
        before, self._locals = self._locals, {**self._locals, **names}
        try:
            return self.expand(text)
        finally:
            self._locals = before

    def _function(self, name: str, text: str) -> str | None:
        """None if there is no such function."""
        if name in TEXT_FUNCTIONS:
            count, function = TEXT_FUNCTIONS[name]
            arguments = list(map(self.expand, split_arguments(text, count)))
            return (
                self._joined(function(*arguments), " " * (name != "subst")) if arguments[count - 1 :] else ""
            )
        match name:
            case "if":
                return self._if(*[*split_arguments(text, 3), "", ""][:3])
            case "or" | "and":
                return self._short_circuit(split_arguments(text), ends_at=name == "or")
            case "foreach":
                each, words, body = [*split_arguments(text, 3), "", ""][:3]
                each = self.expand(each).strip()
                return self._joined(
                    (self._with({each: word}, body) for word in self.expand(words).split()), " "
                )
            case "call":
                return self._call(*map(self.expand, split_arguments(text)))
            case "shell":
                return self._shell(self.expand(text))
            case "eval":
                self._evaluate(self.expand(text))
                return ""
            case "error" if not self._is_in_doubt():
                raise Stop
            case "error" | "warning" | "info":
                self.expand(text)
                return ""
            case "wildcard" | "abspath" | "realpath":
                return self._joined(
                    (self._path(name, word) for word in self.expand(text).split()), " "
                ).strip()
            case "value" | "origin" | "flavor":
                return self.describe(name, self.expand(text).strip())
            case "file":
                return "" if text.startswith(">") else HOLE
        return HOLE if name in ("let", "intcmp", "guile") else None

    def _is_in_doubt(self) -> bool:
        is_outdated = self._may_lack_a_file and not self._project.is_first_step  # as after `./configure`
        return bool(self.doubts) or self._turns > 1 or is_outdated

    def _if(self, condition: str, then: str, otherwise: str) -> str:
        was_testing, self._is_testing = self._is_testing, True
        try:
            holds = is_filled(self.expand(condition))
        finally:
            self._is_testing = was_testing
        if holds is not None:
            return self.expand(then if holds else otherwise)
        chosen = self._choose([then, otherwise])
        return self.expand(chosen) or ("" if self._is_testing or not (then and otherwise) else HOLE)

    def _short_circuit(self, arguments: list[str], *, ends_at: bool) -> str:
        text = ""
        for argument in arguments:
            text = self.expand(argument.strip())
            if (holds := is_filled(text)) is None:
                self._choose(["", ""])  # so that an `$(error)` further on is not taken to be certain
                return text
            if holds is ends_at:
                break
        return text

    def _call(self, name: str, *arguments: str) -> str:
        name = name.strip()
        numbered = {key: "" for key in self._locals if key.isdecimal()}
        numbered |= {str(at): each for at, each in enumerate((name, *arguments))}
        variable = self.table.get(name)
        if not (variable and variable.is_recursive):
            return self.value(name)
        return self._with(numbered, self._choose([each for each in variable.choices if each is not None]))

    def _path(self, function: str, word: str) -> str:
        if function == "abspath":
            return self._project.absolute(word)
        if function == "realpath":
            return "" if self._project.kind(word) == "missing" else self._project.real(word)
        found = self._project.glob(self._project.with_home(word))
        if found is None:
            return _WILDCARD.sub(HOLE, word) if not self._is_testing else HOLE
        self._may_lack_a_file |= not found
        return " ".join(found)

    def describe(self, aspect: str, name: str) -> str:
        variable = None if has_hole(name) else self.get(name)
        if name in self._locals:
            return {"value": self._locals[name], "origin": "automatic"}.get(aspect, "simple")
        if variable is None:
            return HOLE if self.has_gaps or has_hole(name) else "" if aspect == "value" else "undefined"
        if None in variable.choices:
            return HOLE
        if aspect == "value":
            return self._choose([each or "" for each in variable.choices])
        return variable.origin if aspect == "origin" else "recursive" if variable.is_recursive else "simple"


def _escaped(text: str | None) -> str | None:
    return text and text.replace("$", "$$")
