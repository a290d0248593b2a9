"""Here-documents: from the operator to the body, some lines on."""

import re

from shellguard.lazy import regex
from shellguard.syntax.source import Source
from shellguard.syntax.tree import HereDocument, Text, Word
from shellguard.syntax.words import ReadCommands, WordScanner

_LINE = regex(r"([^\n]*)\n?")
_CONTINUED_LINE = regex(r"((?:[^\n\\]|\\.?)*+)\n?", re.DOTALL)


class PendingDocument:
    def __init__(self, spelling: str, delimiter: Word, strips_tabs: bool) -> None:
        self.document = HereDocument(delimiter.span)
        spelling = spelling.replace("\\\n", "")
        self._is_literal = any(quote in spelling for quote in "'\"\\")
        self._strips_tabs = strips_tabs
        texts = [part.text for part in delimiter.parts if isinstance(part, Text)]
        # A delimiter is never expanded: `<<$END` ends at a line that says `$END`.
        has_expansions = len(texts) < len(delimiter.parts)
        self._delimiter = re.sub(r"""['"\\]""", "", spelling) if has_expansions else "".join(texts)

    def read(self, source: Source, read_commands: ReadCommands, in_substitution: bool) -> None:
        start = source.position
        lines = []
        while source.peek() and (match := source.scan(_LINE if self._is_literal else _CONTINUED_LINE)):
            source.budget.step()
            line = match[1].lstrip("\t") if self._strips_tabs else match[1]
            if line.replace("\\\n", "") == self._delimiter:
                break
            if in_substitution and line.startswith(self._delimiter + ")"):
                source.position = match.end(1) - len(line) + len(self._delimiter)
                break
            lines.append(line + "\n")
        body = "".join(lines)
        if self._is_literal:
            self.document.body = Word((Text(body, quoted=True),), source.span(start, start + len(body)))
        else:
            self.document.body = WordScanner(source.excerpt(body, start), read_commands).expansions()
