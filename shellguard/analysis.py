"""Text in, verdict out. Nothing here runs the text or opens a connection."""

from shellguard.effects import predict
from shellguard.effects.vocabulary import Site, Unread
from shellguard.limits import MAX_BYTES, Budget
from shellguard.rules import judge
from shellguard.syntax.source import Dialect
from shellguard.verdict import Shell, Span, Verdict

# Of a paste past the size limit, this much is still read, so that the answer comes at once.
_START_OF_OVERSIZED = 16 << 10


def check(text: str, shell: Shell = "bash", *, comments: bool = True) -> Verdict:
    """Judge `text` as `shell` would read it. Without `comments`, `#` is an ordinary character."""
    dialect = Dialect(shell, comments)
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        start = text[:_START_OF_OVERSIZED].rpartition("\n")[0]
        too_long = Unread(Site(Span(len(start), len(text))), f"it is larger than {MAX_BYTES >> 20} MiB")
        return Verdict(judge([*predict(start, dialect, Budget()), too_long]))
    return Verdict(judge(predict(text, dialect, Budget())))


def unread(reason: str) -> Verdict:
    """The verdict on input that could not be checked at all."""
    return Verdict(judge([Unread(Site(Span(0, 0)), reason)]))
