"""Feeds tokens to the grammar, a statement at a time, and salvages the statements that it rejects."""

from collections.abc import Iterator

from shellguard.lazy import TYPE_CHECKING
from shellguard.syntax.plain import PLAIN_KINDS, plain_statement
from shellguard.syntax.salvage import salvage
from shellguard.syntax.source import Source
from shellguard.syntax.tokens import Token, Tokenizer
from shellguard.syntax.tree import Node, Sequence, sequence

if TYPE_CHECKING:
    from shellguard.syntax.grammar import Machine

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
        line = self._line()
        if len(line) == 1:
            return Sequence()
        if plain := plain_statement(line):
            return plain
        machine, tokens = _machine(), line
        while all(map(machine.feed_token, line)):
            if len(machine.values) == 2 and machine.accepts("$end"):
                statement: Node = machine.values[0]
                return statement
            line = self._line()
            tokens += line
        self.rejected += 1
        return salvage(tokens)

    def _line(self) -> list[Token]:
        tokens = [self._tokenizer.next()]
        while tokens[-1].kind not in ("NEWLINE", "EOF"):
            tokens.append(self._tokenizer.next())
        return tokens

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
        tokens = [self._tokenizer.next()]
        while closer == ")" and tokens[-1].kind in PLAIN_KINDS:
            tokens.append(self._tokenizer.next())
        if tokens[-1].kind == closing and (plain := plain_statement(tokens)):
            return plain
        machine = _machine()
        is_valid = machine.feed(opening) and all(map(machine.feed_token, tokens[:-1]))
        while is_valid and tokens[-1].kind != "EOF" and machine.feed_token(tokens[-1]):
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


def _machine() -> "Machine":
    from shellguard.syntax.grammar import Machine

    return Machine()
