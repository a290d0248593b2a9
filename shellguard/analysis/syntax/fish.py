"""fish, read into the same tree. Like the bash parser, it takes what it can from invalid text."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile

from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.escapes import unescape
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Node, Parameter, Part, Redirect, Substitution, Text, Word
from shellguard.lazy import regex

_BLANKS = regex(r"(?:[ \t\r]|\\\n(?:[ \t]*#[^\n]*\n)*|#[^\n]*)*+")
_BLANK_LINES = regex(r"(?:[ \t\r\n]|\\\n|#[^\n]*)*+")
_SEPARATORS = regex(r"(?:[ \t\r\n;]|\\\n|#[^\n]*)*+")
_KEYWORD = regex(r"(?:[a-z]+|[!{}])(?=[\s;)|&]|\Z)")
_JOINER = regex(r"&&|\|\|")
_PIPE = regex(r"(?:[0-9]*>|&)?\|&?(?!\|)")
_REDIRECT = regex(r"(?![0-9]*>\||<\()([0-9]*)(&>>?|>>|>&|<&|[<>])\??")
_ORDINARY = regex(r"""(?:[^ \t\r\n;&|<>()\\'"$]|&(?=[^\s&|>;)]))+""")
_DOUBLE_QUOTED = regex(r'(?:[^"\\$]|\\[^"$\\\n])+')
_SINGLE_QUOTED = regex(r"(?:[^'\\]|\\.)*+", re.DOTALL)
_ESCAPE = regex(r"\\(?:[xX][0-9a-fA-F]{1,2}|[0-7]{1,3}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[abefnrtv])")
_VARIABLE = regex(r"\$+(\w+)(?:\[([\d. -]*)\])?")
# `then` and `do` come from bash. fish refuses them, but the same text may be tried in bash next.
_PREFIXES = frozenset({"not", "!", "time", "and", "or", "then", "do"})


class FishParser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._last_end = 0

    def statements(self) -> Iterator[Node]:
        source = self._source
        while source.scan(_SEPARATORS) and source.peek():
            if not source.take(")"):
                yield self._job()
            if (next_line := source.line_after_unclosed()) is not None:
                source.position = next_line

    def _block(self, *enders: str) -> Node:
        source = self._source
        steps = []
        with source.budget:
            while (
                source.scan(_SEPARATORS) and source.peek() not in ("", ")") and self._keyword() not in enders
            ):
                steps.append(self._job())
        return tree.sequence(steps)

    def _keyword(self) -> str:
        self._source.scan(_BLANKS)
        match = _KEYWORD.match(self._source.text, self._source.position)
        return match[0] if match else ""

    def _take_keyword(self, keyword: str) -> bool:
        return self._keyword() == keyword and self._source.take(keyword)

    def _job(self) -> Node:
        source = self._source
        conditional = {"and": "&&", "or": "||"}.get(self._keyword())
        first = self._pipeline()
        rest = []
        while joiner := source.scan(_JOINER):
            source.scan(_BLANK_LINES)
            rest.append((joiner[0], self._pipeline()))
        job = tree.AndOr(first, tuple(rest)) if rest else first
        if source.take("&"):
            job = tree.Subshell(job, background=True)
        return tree.AndOr(tree.Sequence(), ((conditional, job),)) if conditional else job

    def _pipeline(self) -> Node:
        negated = False
        while (keyword := self._keyword()) in _PREFIXES:
            self._source.budget.step()
            self._source.take(keyword)
            negated ^= keyword in ("not", "!")
        stages = [self._stage()]
        while self._source.scan(_PIPE):
            self._source.scan(_BLANK_LINES)
            stages.append(self._stage())
        return tree.Sequence((tree.pipeline(stages),), negated=True) if negated else tree.pipeline(stages)

    def _stage(self) -> Node:
        self._source.budget.step()
        while (keyword := self._keyword()) in _PREFIXES:
            self._source.take(keyword)
        block = self._compound(keyword)
        elements = self._elements()
        if block is None:
            return tree.command(elements) if elements else tree.Sequence()
        redirects = tuple(element for element in elements if isinstance(element, Redirect))
        return tree.Redirected(block, redirects) if redirects else block

    def _compound(self, keyword: str) -> Node | None:
        if keyword not in ("begin", "{", "if", "while", "for", "switch", "function"):
            return None
        self._source.take(keyword)
        ender = "}" if keyword == "{" else "end"
        with self._source.budget:
            node = self._compound_body(keyword, ender)
        self._take_keyword(ender)
        return node

    def _compound_body(self, keyword: str, ender: str) -> Node:
        if keyword == "if":
            return self._if()
        if keyword == "while":
            return tree.While(self._job(), self._block(ender))
        if keyword in ("begin", "{"):
            return self._block(ender)
        header = self._words()
        if keyword == "switch":
            return self._switch(header)
        body = self._block(ender)
        if not header:
            return body
        name = header[0].bare or ""
        return (
            tree.For(name, header[2:], body)
            if keyword == "for"
            else tree.Function(name, tree.sequence([*_named_arguments(header), body]), header[0].span)
        )

    def _if(self) -> Node:
        tests, branches = [self._condition()], [self._block("else", "end")]
        while self._take_keyword("else"):
            if self._take_keyword("if"):
                tests.append(self._condition())
            branches.append(self._block("else", "end"))
        if len(branches) == len(tests):
            branches.append(tree.Sequence())
        return tree.Choice(tuple(tests), tuple(branches))

    def _condition(self) -> Node:
        """It goes on through the jobs that start with `and` or `or`."""
        jobs = [self._job()]
        while self._source.scan(_SEPARATORS) and self._keyword() in ("and", "or"):
            jobs.append(self._job())
        return tree.sequence(jobs)

    def _switch(self, subject: tuple[Word, ...]) -> Node:
        tests, branches = [tree.Test(subject)], [self._block("case", "end")]
        while self._take_keyword("case"):
            tests.append(tree.Test(self._words()))
            branches.append(self._block("case", "end"))
        counts = (0, *(len(test.words) for test in tests[1:])) if len(subject) == 1 else ()
        return tree.Choice(tuple(tests), tuple(branches), counts)

    def _words(self) -> tuple[Word, ...]:
        return tuple(element for element in self._elements() if isinstance(element, Word))

    def _elements(self) -> list[Word | Redirect]:
        source = self._source
        elements: list[Word | Redirect] = []
        runnable = True
        while source.scan(_BLANKS) and not _PIPE.match(source.text, start := source.position):
            source.note_placeholder(start)
            if source.peek() not in ("", "\n"):
                source.note_gap(self._last_end)
            if redirect := source.scan(_REDIRECT):
                source.scan(_BLANKS)
                target = self._word()
                runnable &= bool(target.parts)
                elements.append(Redirect(redirect[2], redirect[1] or None, target, source.span(start)))
            elif source.peek() != "&" and (word := self._word()).parts:
                elements.append(word)
            else:
                break
            self._last_end = source.position
        return elements if runnable else []

    def _word(self) -> Word:
        source, start = self._source, self._source.position
        parts: list[Part] = []
        while True:
            source.budget.step()
            opened_at = source.position
            if ordinary := source.scan(_ORDINARY):
                parts.append(Text(ordinary[0]))
            elif source.take("'"):
                quoted = source.scan(_SINGLE_QUOTED)
                parts.append(Text(re.sub(r"\\(['\\])", r"\1", quoted[0] if quoted else ""), quoted=True))
                source.close("'", opened_at)
            elif source.take('"'):
                parts += self._double_quoted()
                source.close('"', opened_at)
            elif escape := source.scan(_ESCAPE):
                text, encoded = unescape(escape[0].replace("X", "x"))
                parts.append(Text(text, quoted=True, encoded=encoded))
            elif source.take("("):
                parts.append(Substitution("$", self._substituted()))
            elif source.take("<("):  # bash's form, judged as bash would run it
                parts.append(Substitution("<", self._substituted()))
            elif source.peek() in ("\\", "$"):
                parts += self._escape_or_expansion(quoted=False)
            else:
                return Word(tuple(parts), source.span(start))

    def _double_quoted(self) -> list[Part]:
        parts: list[Part] = [Text("", quoted=True)]
        while self._source.peek() not in ("", '"'):
            self._source.budget.step()
            plain = self._source.scan(_DOUBLE_QUOTED)
            parts += [Text(plain[0], quoted=True)] if plain else self._escape_or_expansion(quoted=True)
        return parts

    def _escape_or_expansion(self, quoted: bool) -> list[Part]:
        source = self._source
        if source.take("$("):
            return [Substitution("$", self._substituted(), quoted)]
        if variable := source.scan(_VARIABLE):
            name, index = variable[1], variable[2] if (variable[2] or "").isdecimal() else None
            if name == "argv":
                return [Parameter(index or "@", quoted)]
            subscript = Word((Text(index),), source.span(variable.start())) if index else None
            return [Parameter(name, quoted, subscript=subscript)]
        if source.take("\\\n"):
            return []
        source.take("\\")
        char = source.peek()
        source.position += len(char)
        return [Text(char, quoted=True)]

    def _substituted(self) -> Node:
        start = self._source.position
        body = self._block()
        self._source.close(")", start)
        return body


def _named_arguments(header: tuple[Word, ...]) -> Iterator[Node]:
    """`function f -a dir` starts with `set dir $argv[1]`."""
    after = dropwhile(lambda word: word.bare not in ("-a", "--argument-names", "--argument"), header)
    names = takewhile(lambda word: (word.bare or "").isidentifier(), islice(after, 1, None))
    for position, name in enumerate(names, 1):
        value = Word((Parameter(str(position), quoted=False),), name.span)
        yield tree.Command((Word((Text("set"),), name.span), name, value), (), name.span)
