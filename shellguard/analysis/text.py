"""How a text is to be read, places in it, and edits to it."""

from collections.abc import Iterable, Iterator

from shellguard.lazy import Literal, NamedTuple

Shell = Literal["bash", "zsh", "fish"]
SHELLS: tuple[Shell, ...] = ("bash", "zsh", "fish")


class Dialect(NamedTuple):
    shell: Shell = "bash"
    comments: bool = True  # otherwise `#` is an ordinary character


class Span(NamedTuple):
    """A stretch of the text as pasted, in characters."""

    start: int
    end: int

    def touches(self, other: "Span") -> bool:
        return self.start <= other.end and other.start <= self.end


class Edit(NamedTuple):
    span: Span
    replacement: str


class Repair(NamedTuple):
    """The paste as it was likely written, before a chat or a document changed it."""

    text: str
    damage: tuple[str, ...]  # what is put right, as things that the paste has: "curly quotes"
    edits: tuple[Edit, ...]  # that turn the paste into `text`, in order and apart
    only_fixes: bool = False  # what findings already tell of, such as a misspelt name: nothing is mangled

    def span_in_paste(self, span: Span) -> Span:
        """Where a stretch of the repaired text stood before."""
        return moved(span, ((new, old) for old, new in before_and_after(self.edits)))


def before_and_after(edits: Iterable[Edit]) -> Iterator[tuple[Span, Span]]:
    """What each edit replaces in the old text, and where its replacement stands in the new."""
    growth = 0
    for old, replacement in edits:
        new = Span(old.start + growth, old.start + growth + len(replacement))
        yield old, new
        growth = new.end - old.end


def moved(span: Span, changes: Iterable[tuple[Span, Span]]) -> Span:
    """Where `span` stands once each stretch has become its partner. A part becomes all of it."""
    start, end = span
    for old, new in changes:
        growth = new.end - old.end
        if span.start >= old.start:
            start = span.start + growth if span.start >= old.end else new.start
        if span.end > old.start:
            end = max(span.end + growth, new.end)
    return Span(start, max(start, end))
