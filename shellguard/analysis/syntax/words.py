"""The word scanner for bash and zsh: quotes, expansions and the commands inside them.

It never fails. What is still open at the end of the text is taken as closed there.
"""

import re
from collections.abc import Callable

from shellguard.analysis.syntax.escapes import unescape
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import (
    Arithmetic,
    Array,
    Node,
    Parameter,
    Part,
    Substitution,
    Text,
    Word,
    joined,
)
from shellguard.lazy import Literal, NamedTuple, regex

_LEAD_IN, _LONGEST_IN_PROSE = 24, 200


class Context(NamedTuple):
    """A kind of place inside a word, with its own way of reading characters."""

    closers: str
    opener: str = ""  # nests, and so cancels one closer
    quoted: bool = False
    escapable: str | None = None  # None: a backslash escapes anything
    # Inert quotes hide a closer, but what is between them is still expanded.
    single_quotes: Literal["active", "inert", "plain"] = "active"


BARE = Context(" \t\n;&|<>()")
_DOUBLE_QUOTES = Context('"', quoted=True, escapable='$`"\\', single_quotes="plain")
DOCUMENT = Context("", quoted=True, escapable="$`\\", single_quotes="plain")
_OPERAND = Context("}")
_QUOTED_OPERAND = Context("}", quoted=True, escapable='$`"\\}', single_quotes="inert")
_ARITHMETIC = Context(")", "(", quoted=True, single_quotes="inert")
_SUBSCRIPT = Context("]", "[", quoted=True, single_quotes="inert")
_PATTERN_GROUP = Context(")", "(")


# Reads the commands in a source up to the `)` or `}` given, or to its end.
ReadCommands = Callable[[Source, str | None], Node]


_ORDINARY = regex(r"""[^ \t\n;&|<>()\[\]}\\'"`$]+""")
_ORDINARY_IN_QUOTES = regex(r'[^\\"`$]+')
_SIMPLE_WORD = regex(r"""[^ \t\n;&|<>()\\'"`$]++(?=[ \t\n;&|)]|\Z)""")
_CONTINUATIONS = regex(r"(?:\\\n)*")
_NAME = regex(r"[A-Za-z_](?:(?:\\\n)*[A-Za-z0-9_])*+|[0-9@*#?$!-]")
_BRACED_NAME = regex(
    r"((?:\([^)\n]{0,40}\))?(?:[#!=~^+]+(?=[\w@*$]))?)([A-Za-z_](?:(?:\\\n)*\w)*+|[0-9]+|[@*#?!-]|\$(?![{(]))?"
)
_OPERATOR = regex(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|[@:]|")
_ANSI_C = regex(r"(?:[^'\\]|\\.)*+", re.DOTALL)
_BACKQUOTED = regex(r"(?:[^`\\]|\\.)*+", re.DOTALL)
_SINGLE_QUOTED = regex(r"[^']*")
_ELEMENT_NAME = regex(r"[A-Za-z_]\w*\[(?=[^\n]{0,200}?\]\+?=)")
_ARRAY_NAME = regex(r"[A-Za-z_]\w*\+?=(?=\()")
_ARRAY_SPACE = regex(r"(?:[ \t\n]|\\\n|#[^\n]*)*+")
_QUALIFIER_CODE = r"e([^\w\s])(.+)[^\w\s]"


class WordScanner:
    def __init__(self, source: Source, read_commands: ReadCommands) -> None:
        self._source = source
        self._read_commands = read_commands
        self._is_zsh = source.dialect.shell == "zsh"
        self._not_arithmetic: set[int] = set()  # these two keep a failed attempt from being repeated
        self._never_closed = False

    def word(self, *, assignable: bool = False) -> Word:
        source, start = self._source, self._source.position
        parts: list[Part] = []
        if assignable and (element := source.scan(_ELEMENT_NAME)):
            parts += [Text(element[0]), Arithmetic(self._enclosed(_SUBSCRIPT)), Text("]")]
        elif self._is_zsh and source.take("=("):
            parts.append(Substitution("<", self._read_commands(source, ")")))
        elif simple := source.scan(_SIMPLE_WORD):
            return Word((Text(simple[0]),), source.span(start))
        elif array := source.scan(_ARRAY_NAME):
            parts += [Text(array[0]), self._array()]
        while True:
            parts += self._parts(BARE)
            bracketed = self._bracketed(start)
            if bracketed is None:
                return Word(joined(parts), source.span(start))
            parts += bracketed

    def expansions(self) -> Word:
        """All that is left, as the body of a here-document is read."""
        start = self._source.position
        return Word(joined(self._parts(DOCUMENT)), self._source.span(start))

    def arithmetic(self) -> Arithmetic | None:
        """`((...))`, unless it turns out to be two opening parentheses."""
        source, start = self._source, self._source.position
        if start in self._not_arithmetic or self._never_closed or not source.take("(("):
            return None
        unclosed_before = source.unclosed_at
        expression = self._enclosed(_ARITHMETIC)
        if source.take(")"):
            return Arithmetic(expression)
        self._not_arithmetic.add(start)
        self._never_closed = not source.peek()
        source.position, source.unclosed_at = start, unclosed_before
        return None

    def _bracketed(self, word_start: int) -> list[Part] | None:
        """The word goes on through a parenthesis in a process substitution or a pattern."""
        source = self._source
        if source.take("<("):
            return [Substitution("<", self._read_commands(source, ")"))]
        if source.take(">("):
            return [Substitution(">", self._read_commands(source, ")"))]
        if source.peek() != "(" or source.peek(2) == "()":
            return None
        before = source.text[max(word_start, source.position - 2) : source.position]
        if not (self._is_zsh or before.endswith(tuple("?*+@!"))):
            return None
        source.position += 1
        group = self._enclosed(_PATTERN_GROUP)
        if self._is_zsh and before and source.peek() in ("", *BARE.closers):
            return self._glob_qualifiers(group)
        return [Text("("), *group.parts, Text(")")]

    def _glob_qualifiers(self, group: Word) -> list[Part]:
        """They only narrow what a pattern matches, apart from `e`, which runs code."""
        parts: list[Part] = [part for part in group.parts if not isinstance(part, Text)]
        text = "".join(part.text for part in group.parts if isinstance(part, Text))
        if code := re.search(_QUALIFIER_CODE, text[:4096], re.DOTALL):
            inner = self._source.excerpt(code[2], self._source.position - len(text))
            parts.append(Substitution("$", self._read_commands(inner, None), quoted=True))
        return parts

    def _array(self) -> Array:
        source, start = self._source, self._source.position
        source.position += 1
        items = []
        with source.budget:
            while source.scan(_ARRAY_SPACE) and source.peek():
                before = source.position
                item = self.word()
                if source.position == before:
                    break
                items.append(item)
        source.close(")", start)
        return Array(tuple(items))

    def _enclosed(self, context: Context) -> Word:
        source, start = self._source, self._source.position
        with source.budget:
            word = Word(joined(self._parts(context)), source.span(start))
        source.close(context.closers, start)
        return word

    def _parts(self, context: Context) -> list[Part]:
        source, depth = self._source, 0
        parts: list[Part] = []
        ordinary_text = _ORDINARY_IN_QUOTES if context.single_quotes == "plain" else _ORDINARY
        while char := source.peek():
            source.budget.step()
            if ordinary := source.scan(ordinary_text):
                parts.append(Text(ordinary[0], context.quoted))
                continue
            if char in context.closers and depth == 0:
                break
            source.position += 1
            if char == "\\":
                parts += self._escaped(context)
            elif char == "$":
                parts += self._dollar(context)
            elif char == "`":
                parts.append(self._backquoted(context))
            elif char == '"' and context is not DOCUMENT:
                parts += self._enclosed(_DOUBLE_QUOTES).parts or [Text("", quoted=True)]
            elif char == "'" and context.single_quotes != "plain":
                parts += self._single_quoted(context)
            elif char in "<>" and context is _OPERAND and source.take("("):
                parts.append(Substitution("<", self._read_commands(source, ")")))
            else:
                depth += (char == context.opener) - (char in context.closers)
                parts.append(Text(char, context.quoted))
        return parts

    def _escaped(self, context: Context) -> list[Part]:
        char = self._source.peek()
        if not char or (context.escapable and char not in context.escapable + "\n"):
            return [Text("\\", quoted=True)]
        self._source.position += 1
        return [] if char == "\n" else [Text(char, quoted=True)]

    def _until(self, content: re.Pattern[str], closer: str) -> str:
        start = self._source.position
        self._source.scan(content)
        text = self._source.text[start : self._source.position]
        self._source.close(closer, start)
        return text

    def _single_quoted(self, context: Context) -> list[Part]:
        if context.single_quotes == "active":
            return [Text(self._until(_SINGLE_QUOTED, "'"), quoted=True)]
        quote, start = Text("'", quoted=True), self._source.position
        if self._is_zsh:
            return [quote]
        inner = self._source.excerpt(self._until(_SINGLE_QUOTED, "'"), start)
        return [quote, *WordScanner(inner, self._read_commands).expansions().parts, quote]

    def _backquoted(self, context: Context) -> Substitution:
        start = self._source.position
        escaped = r'\\([$`\\"])' if context is _DOUBLE_QUOTES else r"\\([$`\\])"
        code = re.sub(escaped, r"\1", self._until(_BACKQUOTED, "`"))
        body = self._read_commands(self._source.excerpt(code, start), None)
        return Substitution("$", body, context.quoted, self._in_prose(start - 1) if context.quoted else None)

    def _in_prose(self, start: int) -> tuple[str, str] | None:
        """For a quoted substitution from `start` up to here. A `$(` counts only after a word and a space."""
        text, end = self._source.text, self._source.position
        before = text[max(start - _LEAD_IN, 0) : start]
        if text[start] != "`" and not (before[-1:] == " " and before[-2:-1].isalpha()):
            return None
        return before, text[start : min(end, start + _LONGEST_IN_PROSE)]

    def _dollar(self, context: Context) -> list[Part]:
        source = self._source
        source.scan(_CONTINUATIONS)
        if arithmetic := self.arithmetic():
            return [arithmetic]
        if source.take("("):
            start, body = source.position - 2, self._read_commands(source, ")")
            return [
                Substitution("$", body, context.quoted, self._in_prose(start) if context.quoted else None)
            ]
        if source.take("["):
            return [Arithmetic(self._enclosed(_SUBSCRIPT))]
        if source.take("{|") or source.take("{ ") or source.take("{\n"):  # bash 5.3
            return [Substitution("$", self._read_commands(source, "}"), context.quoted)]
        if source.take("{"):
            return [self._braced(context.quoted)]
        if context.single_quotes != "plain":
            if source.take("'"):
                text, encoded = unescape(self._until(_ANSI_C, "'"))
                return [Text(text.partition("\0")[0], quoted=True, encoded=encoded)]
            if source.peek() == '"':  # text to translate, which is otherwise double-quoted text
                return []
        if name := source.scan(_NAME):
            return [Parameter(name[0].replace("\\\n", ""), context.quoted)]
        return [Text("$", context.quoted)]

    def _braced(self, quoted: bool) -> Parameter:
        source = self._source
        head = source.scan(_BRACED_NAME)
        prefix, name = (head[1], (head[2] or "").replace("\\\n", "")) if head else ("", "")
        subscript = self._enclosed(_SUBSCRIPT) if source.take("[") else None
        operator = source.scan(_OPERATOR)
        operand = self._enclosed(_QUOTED_OPERAND if quoted else _OPERAND)
        return Parameter(name, quoted, prefix, subscript, operator[0] if operator else "", operand)
