"""The typed tree. It keeps what decides which commands run, and with what; the rest is left out."""

from itertools import groupby

from shellguard.analysis.text import Span
from shellguard.lazy import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from typing import dataclass_transform

    # mypy compares tuples field by field, which takes it minutes on a recursive tree.
    @dataclass_transform(eq_default=True)
    class _Record: ...

else:
    _Record = NamedTuple


class Text(_Record):
    text: str
    quoted: bool = False
    encoded: bool = False  # ordinary letters were spelled as numbers, as in $'\x72\x6d'


class Parameter(_Record):
    """`$name`, or `${<prefix>name[subscript]<operator><operand>}`."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word | None" = None

    @property
    def is_a_list(self) -> bool:
        """`$@`, `$*`, or all the items of an array."""
        index = (
            [part.text for part in self.subscript.parts if isinstance(part, Text)] if self.subscript else []
        )
        return self.name in ("@", "*") or index in (["@"], ["*"])


class Substitution(_Record):
    """Commands inside a word. `$` stands for their output, `<` and `>` for a file joined to them."""

    kind: Literal["$", "<", ">"]
    body: "Node"
    quoted: bool = False
    # Where it may be meant as text: the end of what stands before it, and its code with the delimiters.
    in_prose: tuple[str, str] | None = None


class Arithmetic(_Record):
    expression: "Word"


class Array(_Record):
    items: tuple["Word", ...]


Part = Text | Parameter | Substitution | Arithmetic | Array


class Word(_Record):
    parts: tuple[Part, ...]
    span: Span

    @property
    def bare(self) -> str | None:
        """The word's text, if none of it is quoted or expanded."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Text) and not only.quoted:
            return only.text
        return None


class HereDocument:
    """Its body comes lines after its operator, so it is filled in once the tree holds it."""

    def __init__(self, span: Span) -> None:
        self.body = Word((), span)


class Redirect(_Record):
    operator: str
    descriptor: str | None
    target: Word | HereDocument
    span: Span


class Command(_Record):
    """A simple command. Its first words may be assignments."""

    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...]
    span: Span


class Pipeline(_Record):
    stages: tuple["Node", ...]


class Sequence(_Record):
    steps: tuple["Node", ...] = ()
    negated: bool = False  # after `!`


class AndOr(_Record):
    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]  # each with the `&&` or `||` before it


class Subshell(_Record):
    body: "Node"
    background: bool = False


class Redirected(_Record):
    body: "Node"
    redirects: tuple[Redirect, ...]


class Choice(_Record):
    """`if` or `case`: every test may run, and then one branch."""

    tests: tuple["Node", ...]
    branches: tuple["Node", ...]
    # Of a `case`: how many each branch has. The tests hold them, after its subject.
    patterns: tuple[int, ...] = ()


class While(_Record):
    test: "Node"
    body: "Node"


class For(_Record):
    name: str
    items: tuple[Word, ...] | None  # None stands for the arguments
    body: "Node"
    is_menu: bool = False  # `select`, where the user picks the items


class Function(_Record):
    name: str
    body: "Node"
    span: Span


class Test(_Record):
    """Words that are expanded and not run: `[[ ]]`, `(( ))`, or the patterns of a `case`."""

    words: tuple[Word, ...]
    condition: tuple[Word | str, ...] = ()  # of `[[ ]]`: its words, with the operators between them


Node = Command | Pipeline | Sequence | AndOr | Subshell | Redirected | Choice | While | For | Function | Test


def sequence(steps: list[Node]) -> Node:
    return steps[0] if len(steps) == 1 else Sequence(tuple(steps))


def pipeline(stages: list[Node]) -> Node:
    return stages[0] if len(stages) == 1 else Pipeline(tuple(stages))


def and_or(joined: list[tuple[str, Node]]) -> Node:
    return joined[0][1] if len(joined) == 1 else AndOr(joined[0][1], tuple(joined[1:]))


def command(elements: list[Word | Redirect]) -> Command:
    return Command(
        tuple([element for element in elements if isinstance(element, Word)]),
        tuple([element for element in elements if isinstance(element, Redirect)]),
        Span(elements[0].span.start, elements[-1].span.end),
    )


def joined(parts: list[Part]) -> tuple[Part, ...]:
    """Make one part of neighbouring texts that are quoted alike."""
    if len(parts) == 1:
        return tuple(parts)
    whole: list[Part] = []
    for quoted, run in groupby(parts, lambda part: part.quoted if isinstance(part, Text) else None):
        if quoted is None:
            whole += run
        else:
            texts = [part for part in run if isinstance(part, Text)]
            whole.append(texts[0] if len(texts) == 1 else _as_one(texts))
    return tuple(whole)


def _as_one(texts: list[Text]) -> Text:
    return Text("".join([each.text for each in texts]), texts[0].quoted, any(each.encoded for each in texts))
