"""The circumstances under which a piece of the tree runs."""

from shellguard.effects.values import EMPTY, Origin, Value
from shellguard.effects.vocabulary import Site
from shellguard.lazy import NamedTuple
from shellguard.syntax.source import Dialect
from shellguard.verdict import Span


class Frame(NamedTuple):
    site: Site
    dialect: Dialect
    stdin: Value = EMPTY
    # Where the code starts in the paste. None for code that does not stand there as it is,
    # all of which is then put down to the command that runs it.
    offset: int | None = 0
    hole_origins: tuple[Origin, ...] = ()  # of the holes in code that was itself put together
    forked: bool = False
    in_loop: bool = False
    is_tested: bool = False  # in a condition, where `set -e` does nothing

    def locate(self, span: Span) -> Span:
        if self.offset is None:
            return self.site.span
        return Span(span.start + self.offset, span.end + self.offset) if self.offset else span

    def at(self, span: Span) -> "Frame":
        return self._replace(site=self.site._replace(span=self.locate(span)))

    def later(self, when: str, *, on_request: bool = False) -> "Frame":
        return self._replace(site=self.site._replace(later=when, on_request=on_request), stdin=EMPTY)
