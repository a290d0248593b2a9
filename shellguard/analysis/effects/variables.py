"""Assignments to variables, and what `$name` and `${name...}` then stand for."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.scope import NO_UNSET, Frame
from shellguard.analysis.effects.sensitive_paths import names_a_credential
from shellguard.analysis.effects.values import (
    EMPTY,
    HOLE,
    HOME,
    From,
    Origin,
    Value,
    emptied,
    has_hole,
    hole,
    join,
    never_empty,
    unknown,
    without_holes,
)
from shellguard.analysis.effects.vocabulary import RunsCode, Sets
from shellguard.analysis.limits import check_length, check_word_count
from shellguard.analysis.syntax.tree import Arithmetic, Array, Parameter, Substitution, Text, Word
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_LONGEST_TRIMMED = 2048


def apply_operator(text: str, operator: str, operand: str) -> str | None:
    """None if the result cannot be told."""
    if operator in ("#", "##", "%", "%%"):
        return _trimmed(text, operator, operand) if len(text) <= _LONGEST_TRIMMED else None
    if operator.startswith("/"):
        return _replaced(text, operator, *operand.partition("/")[::2])
    if operator == ":":
        return _sliced(text, operand)
    if operator in ("^", "^^", ",", ",,"):
        changed = text.upper() if "^" in operator else text.lower()
        return changed if len(operator) == 2 else changed[:1] + text[1:]
    if operator == "@":
        return {"U": text.upper(), "L": text.lower()}.get(operand, text)
    return text


def _trimmed(text: str, operator: str, pattern: str) -> str:
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if matches(removed, pattern):
            return kept
    return text


def _replaced(text: str, operator: str, old: str, new: str) -> str | None:
    if is_pattern(old):
        return None
    if operator == "/#":
        return new + text.removeprefix(old) if text.startswith(old) else text
    if operator == "/%":
        return text.removesuffix(old) + new if text.endswith(old) else text
    if not old:
        return text
    check_length(len(text) + text.count(old) * len(new))
    return text.replace(old, new, -1 if operator == "//" else 1)


def _sliced(text: str, bounds: str) -> str | None:
    match = re.fullmatch(r" *\(?(-?\d{1,9})\)? *(?:: *(-?\d{1,9}))?", bounds)
    if not match:
        return None
    rest = text[int(match[1]) :]
    return rest if match[2] is None else rest[: int(match[2])]


_NAME = regex(r"([A-Za-z_][A-Za-z0-9_]*)(\+?=|\[$)")
_AFTER_INDEX = regex(r"\]\+?=")
_PROMPTS = frozenset({"PS0", "PS1", "PS2", "PS4", "PROMPT", "RPROMPT"})
# Programs run what these hold, as shell code.
_COMMANDS = frozenset({"GIT_SSH_COMMAND", "GIT_PAGER", "PAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "LESSOPEN"})
# An effect holds only the start of a value, or one that grows line by line would be kept at every length.
_MOST_ITEMS_TOLD = 32
_LONGEST_TOLD = 1024


class Assignment(NamedTuple):
    name: str
    appends: bool
    value: Word
    subscript: Arithmetic | None = None


def as_assignment(word: Word) -> Assignment | None:
    first, *rest = word.parts or (None,)
    match = isinstance(first, Text) and not first.quoted and _NAME.match(first.text)
    if not match:
        return None
    if match[2] != "[":
        return Assignment(match[1], match[2] == "+=", _remainder(word, match, 1))
    if len(rest) > 1 and isinstance(rest[0], Arithmetic) and isinstance(rest[1], Text):
        after_index = _AFTER_INDEX.match(rest[1].text)
        return after_index and Assignment(match[1], True, _remainder(word, after_index, 3), rest[0])
    return None


def assign(walker: "Walker", assignment: Assignment, frame: Frame) -> None:
    name, appends, word, index = assignment
    if index:
        walker.expander.value(Word((index,), word.span), frame)
    expand = partial(_assigned, walker, assignment, frame)
    values = walker.mixes.expansions([word], frame, expand) if walker.budget.is_long else [expand()]
    walker.scope.bind(name, *values)
    for items in values:
        _tell(walker, name, items, frame)
    if walker.local.is_on:
        array = _array_in(word)
        is_open = index or appends or walker.flow.is_open(array.items if array else [word])
        walker.flow.note_assignment(name, is_exact=not is_open)


def _array_in(word: Word) -> Array | None:
    return word.parts[0] if word.parts and isinstance(word.parts[0], Array) else None


def _assigned(walker: "Walker", assignment: Assignment, frame: Frame) -> tuple[Value, ...]:
    name, appends, word, index = assignment
    array = _array_in(word)
    items = walker.expander.fields(array.items, frame) if array else [walker.expander.value(word, frame)]
    is_output = any(isinstance(part, Substitution) for part in word.parts)
    if is_output and not array and not without_holes(items[0].text):  # a command that fails prints nothing
        is_empty = walker.local.fetched and not (items[0].text or walker.flow.is_open([word]))
        # A script that has always worked is taken to get its answer.
        items = [items[0].with_text("" if is_empty else hole(name, may_be_empty=not frame.site.inside))]
    if not appends:
        return tuple(items)
    before = walker.scope.items(name) or walker.local.variable(name, frame) or ()
    check_word_count(len(before) + len(items))  # each append copies them all
    whole = before + tuple(items)
    return whole if array or index else (join(whole),)


def set_variable(walker: "Walker", name: str, items: Sequence[Value], frame: Frame) -> None:
    walker.scope.bind(name, tuple(items))
    _tell(walker, name, items, frame)


def _tell(walker: "Walker", name: str, items: Sequence[Value], frame: Frame) -> None:
    # What a script sets ends with it. And a search path is judged as the text spells it, not by all that it
    # already holds or by where the project happens to be.
    is_a_scripts_own = frame.site.inside and walker.scope.is_in_a_child
    if is_a_scripts_own or (name == "PATH" and walker.local.made_a_difference):
        return
    start = join(items[:_MOST_ITEMS_TOLD], " ")
    walker.emit(Sets(frame.site, name, start.with_text(start.text[:_LONGEST_TOLD])))
    if name in _PROMPTS:
        walker.expander.evaluate(join(items, " "), frame.later("at every prompt"))
    elif name == "PROMPT_COMMAND" or name in _COMMANDS:
        with walker.scope.subshell():
            walker.run_code(join(items, " "), frame if name in _COMMANDS else frame.later("at every prompt"))


def _remainder(word: Word, match: re.Match[str], parts_used: int) -> Word:
    text = match.string[match.end() :]
    return Word((*([Text(text)] if text else []), *word.parts[parts_used:]), word.span)


# What these hold on nearly every machine, as far as it matters here.
_ENVIRONMENT = {
    "HOME": HOME,
    "PWD": ".",
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    "0": hole("sh"),
    "ZDOTDIR": HOME,
    "HISTFILE": f"{HOME}/.shell_history",
    "KUBECONFIG": f"{HOME}/.kube/config",
    "XDG_CONFIG_HOME": f"{HOME}/.config",
    "XDG_CACHE_HOME": f"{HOME}/.cache",
    "XDG_DATA_HOME": f"{HOME}/.local/share",
}
GUESSED_VARIABLES = _ENVIRONMENT.keys() - {"HOME", "PWD", "0"}
_ALWAYS_SET = frozenset(
    {"USER", "LOGNAME", "UID", "RANDOM", "PATH", "HOSTNAME", "OLDPWD", "$", "!", "?", "#"}
)


class Parameters:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope

    def variable(self, name: str, frame: Frame, *, has_default: bool = False) -> tuple[Value, ...]:
        if _is_position(name) and (arguments := self._scope.items("@")) is not None:
            position = int(name[:9])
            # An unknown argument may stand for several.
            return arguments[position - 1 : position] or tuple(a for a in arguments[-1:] if a.known is None)
        if self._walker.local.applies(frame) and (items := self._in_place(name, frame)) is not None:
            return items
        if (items := self._scope.items("@" if name == "*" else name)) is not None:
            return items
        if name in _ENVIRONMENT:
            return (Value(_ENVIRONMENT[name]),)
        is_checked = name in _ALWAYS_SET or (self._scope.items(NO_UNSET) is not None and not has_default)
        origins = (Origin(From.CREDENTIAL, name, frame.site.span),) if names_a_credential(name) else ()
        return (Value(hole(name, may_be_empty=not is_checked), origins),)

    def _in_place(self, name: str, frame: Frame) -> tuple[Value, ...] | None:
        if name == "PWD":
            return (Value(self._walker.local.working_folder(frame)),)
        if name == "#" and (arguments := self._scope.items("@")) is not None:
            are_counted = not any(has_hole(each.text) or is_pattern(each.text) for each in arguments)
            return (Value(str(len(arguments))),) if are_counted else None
        local = self._walker.local
        if self._scope.items(name) is not None:
            return None
        items = local.variable(name, frame)
        return (
            local.fetched.variable(name, frame)
            if items is None and local.fetched and frame.site.inside
            else items
        )

    def note_tested(self, words: list[Value]) -> None:
        """A paste that tests whether a variable is empty is taken to act on the answer."""
        for operator, operand in pairwise(words):
            rest, names = emptied(operand.text)
            if operator.text in ("-n", "-z", "-d", "-e") and not rest and len(names) == 1:
                held = self._scope.items(names[0])  # it may have been set anew in the meantime
                if held is None or join(held).text == operand.text:
                    self._scope.set(names[0], operand.with_text(never_empty(operand.text)))

    def _set(self, name: str, *items: Value) -> None:
        arguments = self._scope.items("@")
        if not _is_position(name) or arguments is None:
            self._scope.set(name, *items)
        elif (position := int(name[:9])) <= len(arguments):
            self._scope.set("@", *arguments[: position - 1], join(items), *arguments[position:])

    def expand(self, part: Parameter, frame: Frame) -> list[Value]:
        expander = self._walker.expander
        subscript, operand = expander.value(part.subscript, frame), expander.value(part.operand, frame)
        if subscript.text:
            expander.arithmetic(subscript, frame)
        has_default = part.operator.lstrip(":") in ("-", "=", "+")
        items = list(self.variable(part.name, frame, has_default=has_default)) if part.name else [operand]
        # Without a colon, these take an empty variable for one that is set.
        if part.operator in ("-", "=", "+") and not part.prefix and [each.text for each in items] == [""]:
            return [operand] if part.operator == "+" else items
        if part.prefix == "!" and items and (target := items[0].text).isidentifier():
            items = list(self.variable(target, frame))
        elif part.prefix in ("!", "#") or self._has_zsh_flags(part, frame):
            return [Value(HOLE)]
        items = self._selected(items, part, subscript.text, frame)
        if inner := whole_list(part):
            return self.expand(inner, frame) if items else []
        if "e" in part.prefix or (part.operator, operand.text) == ("@", "P"):
            self._walker.emit(RunsCode(frame.site, join(items)))
            return [expander.evaluate(item, frame) for item in items]
        return self._operated(items, part, operand, frame) if part.name and part.operator else items

    def _has_zsh_flags(self, part: Parameter, frame: Frame) -> bool:
        """They are not worked out, and a look at the wrong path would be no evidence."""
        has_flags = part.prefix.startswith("(") and part.prefix != "(@)" and "e" not in part.prefix
        return has_flags and self._walker.local.refuses_to_guess(frame)

    def _selected(self, items: list[Value], part: Parameter, subscript: str, frame: Frame) -> list[Value]:
        shell = frame.dialect.shell
        if part.name == "*" or subscript == "*" or (part.quoted and shell != "bash" and not subscript):
            return items if part.name == "@" and shell != "fish" else [join(items, " ")]
        if subscript.isdecimal() and items:
            index = int(subscript[:9]) - (shell != "bash")
            return items[index : index + 1] or [join(items).with_text(HOLE)]
        if subscript not in ("", "@"):
            return [join(items, " ")] if len(items) < 2 else items  # any of them
        return items if subscript or part.name == "@" or shell != "bash" else items[:1] or [EMPTY]

    def _operated(self, items: list[Value], part: Parameter, operand: Value, frame: Frame) -> list[Value]:
        whole, operator = join(items, " "), part.operator.removeprefix(":") or ":"
        if operator in ("-", "="):
            # Of a variable from outside nothing is known, and the default is what the author expects.
            if emptied(whole.text)[0] or not operand.text:
                return items
            if whole.text and self._may_be_filled(part.name, frame):
                return [unknown(whole, operand).with_text(HOLE)]
            if operator == "=":
                self._set(part.name, operand)
            return [operand.with_origins(*whole.origins)]
        if operator == "+":
            if frame.site.inside and not emptied(whole.text)[0] and whole.text:  # a condition may turn on it
                return (
                    [EMPTY]
                    if self._walker.local.lacks(part.name, frame)
                    else [unknown(operand).with_text(HOLE)]
                )
            return [operand if whole.text else EMPTY]
        if operator == "?":
            checked = [item.with_text(never_empty(item.text) or HOLE) for item in items]
            self._set(part.name, *checked)
            return checked
        if operator == ":":
            self._walker.expander.arithmetic(operand, frame)
            if len(items) > 1:
                return (
                    items[int(operand.text[:9]) - (part.name == "@") :] if operand.text.isdecimal() else items
                )
        return [self._edited(item, operator, operand) for item in items]

    def _may_be_filled(self, name: str, frame: Frame) -> bool:
        """In place, where taking the default for granted could settle a condition or lower a verdict."""
        local, is_set_here = self._walker.local, self._scope.items(name) is not None
        may_be_loaded = local.has_loaded_unknown_code and frame.site.inside is not None
        is_withheld = local.applies(frame) and name in local.place.variables  # a token
        return (is_set_here or may_be_loaded or is_withheld) and local.refuses_to_guess(frame)

    def _edited(self, item: Value, operator: str, operand: Value) -> Value:
        self._walker.budget.check_clock()
        if item.known is None:
            return item
        text = None if operand.known is None else apply_operator(item.text, operator, operand.text)
        return Value(HOLE if text is None else text, item.origins).with_origins(*operand.origins)


def whole_list(part: Parameter) -> Parameter | None:
    """`${a[@]+"${a[@]}"}` and `${1+"$@"}` are how a script spells a list that may be empty."""
    if part.operator not in ("+", ":+"):
        return None
    match [each for each in (part.operand.parts if part.operand else ()) if each != Text("", quoted=True)]:
        case [Parameter(name) as inner] if inner.is_a_list and name != "*":
            return inner
    return None


def _is_position(name: str) -> bool:
    return name.isdecimal() and name != "0"
