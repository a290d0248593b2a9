"""How a text is to be read, places in it, and edits to it."""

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


class Edit(NamedTuple):
    span: Span
    replacement: str


class Repair(NamedTuple):
    """The paste as it was likely written, before a chat or a document changed it."""

    text: str
    damage: tuple[str, ...]  # what is put right, as things that the paste has: "curly quotes"
    edits: tuple[Edit, ...]  # that turn the paste into `text`, in order and apart

    def span_in_paste(self, span: Span) -> Span:
        """Where a stretch of the repaired text stood before."""
        start, end, growth = span.start, span.end, 0
        for (old_start, old_end), replacement in self.edits:
            new_start = old_start + growth
            new_end = new_start + len(replacement)
            growth = new_end - old_end
            if span.start >= new_start:
                start = span.start - growth if span.start >= new_end else old_start
            if span.end > new_start:
                end = max(span.end - growth, old_end)
        return Span(start, max(start, end))
