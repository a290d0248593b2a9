"""The simple commands of a paste, wherever in the tree they stand, and what their words come to."""

import re
from collections.abc import Iterator

from shellguard.lazy import NamedTuple, regex
from shellguard.limits import Budget
from shellguard.pins.request import Argument
from shellguard.syntax import parse, tree
from shellguard.syntax.source import Dialect, Source

# `?` is left out: in an address it matches no file, and so stays as it is.
_EXPANDS = regex(r"[*{(]|^~|(?<!//)\[")


class Placed(NamedTuple):
    command: tree.Command
    inside: str | None = None  # "a loop" or "a function", where it can run any number of times
    piped: bool = False  # whether its output goes into a pipe


class Outline:
    """Raises `LimitReached`."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.commands: list[Placed] = []
        self.defined: set[str] = set()  # the names of functions and aliases
        for statement in parse(Source(text, dialect, Budget())):
            self._visit(statement, None)

    def _visit(self, node: object, inside: str | None, *, piped: bool = False) -> None:
        match node:
            case tree.Command(words):
                self.commands.append(Placed(node, inside, piped))
                self.defined.update(_aliases([literal(word) or _start_of(word) for word in words]))
            case tree.Pipeline(stages):
                for stage in stages:
                    self._visit(stage, inside, piped=stage is not stages[-1])
                return
            case tree.Function(name):
                self.defined.add(name)
                inside = "a function"
            case tree.While() | tree.For():
                inside = "a loop"
        if isinstance(node, tuple):  # as is every node, word and part
            for child in node:
                self._visit(child, inside)


def literal(word: tree.Word) -> str | None:
    """The one argument that the word is, or None if the shell has to work it out."""
    texts = [part for part in word.parts if isinstance(part, tree.Text)]
    unquoted = "".join("_" if part.quoted else part.text for part in texts)
    if len(texts) < len(word.parts) or _EXPANDS.search(unquoted):
        return None
    return "".join(part.text for part in texts)


def as_argument(word: tree.Word, text: str) -> Argument:
    is_plain = all(
        (isinstance(part, tree.Text) and (part.quoted or not re.search(r"[*?{(\[]", part.text)))
        or (isinstance(part, tree.Parameter) and not part.operator and not part.subscript)
        for part in word.parts
    )
    return Argument(literal(word), text[slice(*word.span)] if is_plain else None)


def _start_of(word: tree.Word) -> str:
    return word.parts[0].text if word.parts and isinstance(word.parts[0], tree.Text) else ""


def _aliases(words: list[str]) -> Iterator[str]:
    if words[:1] in (["alias"], ["abbr"], ["hash"]):
        yield from (word.partition("=")[0] for word in words[1:])
