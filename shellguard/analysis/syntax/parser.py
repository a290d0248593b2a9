"""Feeds tokens to the grammar, a statement at a time, and salvages the statements that it rejects."""

from collections.abc import Iterator

from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tokens import COMMAND_LEADERS, RESERVED, Token, Tokenizer
from shellguard.analysis.syntax.tree import Node, Redirect, Sequence, Test, Word, sequence
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.syntax.grammar import Machine

_JOINERS = {"AND_AND": "&&", "OR_OR": "||", "SEMICOLON": ""}
_PLAIN_KINDS = frozenset({"WORD", "REDIRECT", "BAR", *_JOINERS})

_BRACKETS = {")": ("LEFT_PAREN", "RIGHT_PAREN"), "}": ("LEFT_CURLY", "RIGHT_CURLY")}


def plain_statement(tokens: list[Token]) -> Node | None:
    """Simple commands joined by `|`, `&&`, `||` and `;`, which is all that most statements are. They get the
    tree that the grammar would give them, without the cost of loading or running it.

    The last token is what ends the statement. None if it takes the grammar.
    """
    steps: list[Node] = []
    joined: list[tuple[str, Node]] = []
    stages: list[Node] = []
    elements: list[Word | Redirect] = []
    joiner = ""
    for token in tokens:
        value = token.value
        if isinstance(value, (Word, Redirect)):
            if not elements and isinstance(value, Word) and value.bare in RESERVED:
                return None
            elements.append(value)
            continue
        if not elements or (token.kind not in _PLAIN_KINDS and token is not tokens[-1]):
            return None
        stages.append(tree.command(elements))
        elements = []
        if token.kind != "BAR":
            joined.append((joiner, tree.pipeline(stages)))
            stages, joiner = [], _JOINERS.get(token.kind, "")
            if not joiner:
                steps.append(tree.and_or(joined))
                joined = []
    return tree.sequence(steps)


def _salvage(tokens: list[Token]) -> Node:
    """The commands in a statement that bash's grammar rejects, without the structure around them. It may be
    cut off, or be one of zsh's own forms, so they may yet run.
    """
    steps: list[Node] = []
    stages: list[Node] = []
    elements: list[Word | Redirect] = []
    for token in _runnable(tokens):
        value = token.value
        if isinstance(value, Redirect) or (isinstance(value, Word) and not _is_structure(value, token)):
            elements.append(value)
            continue
        if token.kind == "NEWLINE" and not elements:
            continue  # a pipe may go on in the next line
        if elements:
            stages.append(tree.command(elements))
            elements = []
        if isinstance(value, Test):
            steps.append(value)
        if token.kind in ("NEWLINE", "SEMICOLON", "AMPERSAND", "AND_AND", "OR_OR") and stages:
            steps.append(tree.pipeline(stages))
            stages = []
    if elements:
        stages.append(tree.command(elements))
    return tree.sequence([*steps, tree.pipeline(stages)] if stages else steps)


def _is_structure(word: Word, token: Token) -> bool:
    return word.bare in ("{", "}") or (token.starts_command and word.bare in COMMAND_LEADERS)


def _runnable(tokens: list[Token]) -> list[Token]:
    """No shell runs any of a line with a redirection to nowhere, as in `brew install <formula>`."""
    kept: list[Token] = []
    line: list[Token] = []
    for token in tokens:
        line.append(token)
        if token.kind == "NEWLINE" or token is tokens[-1]:
            if all(each.kind != "NO_TARGET" for each in line):
                kept += line
            line = []
    return kept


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
        return _salvage(tokens)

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
        while closer == ")" and tokens[-1].kind in _PLAIN_KINDS:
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
        return _salvage(tokens)


def _depth_change(token: Token) -> int:
    return (token.kind == "LEFT_PAREN") - (token.kind == "RIGHT_PAREN")


def _machine() -> "Machine":
    from shellguard.analysis.syntax.grammar import Machine

    return Machine()
