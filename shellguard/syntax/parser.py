"""Feeds tokens to the grammar, a statement at a time, and salvages the statements that it rejects."""

from collections.abc import Iterator

from shellguard.syntax.grammar import Machine
from shellguard.syntax.salvage import salvage
from shellguard.syntax.source import Source
from shellguard.syntax.tokens import Token, Tokenizer
from shellguard.syntax.tree import Node, Sequence, Word, sequence

_KEYWORDS = "if then else elif fi case esac for select while until do done in function coproc time"
_RESERVED = {word: word.upper() for word in _KEYWORDS.split()} | {
    "{": "LEFT_CURLY",
    "}": "RIGHT_CURLY",
    "!": "BANG",
}
_TIME_OPTIONS = {"-p": "TIMEOPT", "--": "TIMEIGN"}
_BRACKETS = {")": ("LEFT_PAREN", "RIGHT_PAREN"), "}": ("LEFT_CURLY", "RIGHT_CURLY")}


class Parser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._tokenizer = Tokenizer(source, self._read_nested)
        self.words = self._tokenizer.words
        self.rejected = 0  # statements that are not valid bash

    def statements(self) -> Iterator[Node]:
        source = self._source
        while source.peek():
            yield self._statement()
            if (next_line := source.line_after_unclosed()) is not None:
                self.rejected += 1
                self._tokenizer.restart_at(next_line)

    def _statement(self) -> Node:
        machine = Machine()
        tokens: list[Token] = []
        while True:
            token = self._tokenizer.next()
            ends_line = token.kind in ("NEWLINE", "EOF")
            if ends_line and not tokens:
                return Sequence()
            tokens.append(token)
            if not _feed(machine, tokens):
                break
            if ends_line and len(machine.values) == 2 and machine.accepts("$end"):
                statement: Node = machine.values[0]
                return statement
        self.rejected += 1
        while tokens[-1].kind not in ("NEWLINE", "EOF"):
            tokens.append(self._tokenizer.next())
        return salvage(tokens)

    def _read_nested(self, source: Source, closer: str | None) -> Node:
        inner = Parser(source)
        with source.budget:
            body = inner._until(closer) if closer else sequence(list(inner.statements()))
        self.rejected += inner.rejected
        self._tokenizer.pending_documents += inner._tokenizer.pending_documents
        return body

    def _until(self, closer: str) -> Node:
        """The commands of a substitution, read as if they were in brackets of their own."""
        start = self._source.position
        opening, closing = _BRACKETS[closer]
        self._tokenizer.in_substitution = True
        self._tokenizer.restart_at(start)
        machine = Machine()
        machine.feed(opening)
        tokens = [self._tokenizer.next()]
        while tokens[-1].kind != "EOF" and _feed(machine, tokens):
            if len(machine.values) == 3 and machine.values[2] == closing:
                body: Node = machine.values[1]
                return body
            tokens.append(self._tokenizer.next())
        self.rejected += any(token.kind not in ("NEWLINE", closing) for token in tokens)
        depth = 1 + sum(map(_depth_change, tokens))
        while depth > 0 and tokens[-1].kind != "EOF":
            tokens.append(self._tokenizer.next())
            depth += _depth_change(tokens[-1])
        if depth > 0:
            self._source.unclosed_at = start
        return salvage(tokens)


def _depth_change(token: Token) -> int:
    return (token.kind == "LEFT_PAREN") - (token.kind == "RIGHT_PAREN")


def _feed(machine: Machine, tokens: list[Token]) -> bool:
    token = tokens[-1]
    if token.kind == "REDIRECT":  # the grammar treats every operator alike
        return machine.feed("GREATER") and machine.feed("WORD", token.value)
    if token.kind == "TEST":
        return machine.feed("ARITH_FOR_EXPRS" if machine.values[-1:] == ["FOR"] else "ARITH_CMD", token.value)
    if isinstance(token.value, Word) and (reserved := _reserved(token.value, machine)):
        return machine.feed(reserved)
    return machine.feed(token.kind, token.value)


def _reserved(word: Word, machine: Machine) -> str | None:
    """A word is reserved only in certain places, and the grammar knows which."""
    text, previous = word.bare or "", machine.values[-1] if machine.values else None
    if text in _TIME_OPTIONS and previous in ("TIME", "TIMEOPT") and machine.accepts(_TIME_OPTIONS[text]):
        return _TIME_OPTIONS[text]
    kind = _RESERVED.get(text)
    if kind is None or (kind == "TIME" and not machine.accepts(kind)):
        return None
    if machine.accepts("IF") or not machine.accepts("WORD"):
        return kind
    instead_of_a_pattern = kind == "ESAC" and previous in (
        "IN",
        "NEWLINE",
        "SEMI_SEMI",
        "SEMI_AND",
        "SEMI_SEMI_AND",
    )
    return kind if instead_of_a_pattern and machine.accepts(kind) else None
