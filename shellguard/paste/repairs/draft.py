"""A text under repair, which remembers where each of its characters stood in the paste."""

import re
from collections.abc import Iterator
from functools import cached_property

from shellguard.lazy import regex
from shellguard.limits import Budget
from shellguard.paste.repairs.layout import CODE, COMMENT, regions
from shellguard.verdict import Edit, Span

_INSERTED = -1
_COMMAND_REACH = 300
_BEFORE_A_COMMAND = regex(r"(?:[\s({!]|\w+=\S*\s|(?:sudo|time|then|do|else|if|xargs|env)\s)*+")


class Draft:
    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self._budget = budget
        self._original = text
        self._sources: list[int] | None = None

    @cached_property
    def layout(self) -> str:
        """For each character, the kind of region that it is in."""
        return "".join(kind * (end - start) for kind, start, end in regions(self.text))

    def find(self, pattern: str, within: str = CODE) -> Iterator[re.Match[str]]:
        """The matches that start in one of these kinds of region."""
        return (match for match in re.finditer(pattern, self.text) if self.layout[match.start()] in within)

    def code_between(self, start: int, end: int) -> str:
        """That stretch, with `#` for each character of a comment and `_` for each that is quoted."""
        self._budget.check_clock()
        pairs = zip(self.text[start:end], self.layout[start:end], strict=True)
        return "".join(char if kind == CODE else "#" if kind == COMMENT else "_" for char, kind in pairs)

    def command_at(self, position: int) -> list[str]:
        """The words so far of the command that `position` is in."""
        code = self.code_between(max(position - _COMMAND_REACH, 0), position)
        command = re.split(r"[\n;|&(`]", code.replace("\\\n", " "))[-1]
        return _BEFORE_A_COMMAND.sub("", command, count=1).split() or [""]

    def apply(self, edits: list[Edit]) -> bool:
        self._budget.check_clock()
        edits = [edit for edit in edits if self.text[slice(*edit.span)] != edit.replacement]
        if not edits:
            return False
        old_sources = self._sources or list(range(len(self.text)))
        pieces, sources, position = [], [], 0
        for (start, end), replacement in sorted(edits):
            pieces += [self.text[position:start], replacement]
            sources += old_sources[position:start] + [_INSERTED] * len(replacement)
            position = max(position, end)
        self.text = "".join(pieces) + self.text[position:]
        self._sources = sources + old_sources[position:]
        vars(self).pop("layout", None)
        return True

    def edits(self) -> tuple[Edit, ...]:
        """All that has been applied, as edits to the paste."""
        edits, expected, inserted = [], 0, ""
        for char, source in zip([*self.text, ""], [*(self._sources or ()), len(self._original)], strict=True):
            if source == _INSERTED:
                inserted += char
                continue
            if inserted or source != expected:
                edits.append(Edit(Span(expected, source), inserted))
            expected, inserted = source + 1, ""
        return tuple(edits)


def replace(match: re.Match[str], replacement: str, group: int = 0) -> Edit:
    return Edit(Span(*match.span(group)), replacement)


def remove(start: int, end: int) -> Edit:
    return Edit(Span(start, end), "")
