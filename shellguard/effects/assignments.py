"""`name=value`, `name+=value`, `name[index]=value` and `name=(items)`."""

import re
from collections.abc import Sequence

from shellguard.effects.frame import Frame
from shellguard.effects.values import Value, hole, join, without_holes
from shellguard.effects.vocabulary import Sets
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex
from shellguard.limits import check_word_count
from shellguard.syntax.tree import Arithmetic, Array, Substitution, Text, Word

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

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
    array = word.parts[0] if word.parts and isinstance(word.parts[0], Array) else None
    items = walker.expander.fields(array.items, frame) if array else [walker.expander.value(word, frame)]
    is_output = any(isinstance(part, Substitution) for part in word.parts)
    if is_output and not array and not without_holes(items[0].text):  # a command that fails prints nothing
        items = [items[0].with_text(hole(name, may_be_empty=True))]
    if appends:
        before = walker.scope.items(name) or ()
        check_word_count(len(before) + len(items))  # each append copies them all
        whole = before + tuple(items)
        set_variable(walker, name, whole if array or index else [join(whole)], frame)
    else:
        set_variable(walker, name, items, frame)


def set_variable(walker: "Walker", name: str, items: Sequence[Value], frame: Frame) -> None:
    walker.scope.bind(name, tuple(items))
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
