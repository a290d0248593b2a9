"""The kinds of place inside a word, each with its own way of reading characters."""

from shellguard.lazy import Literal, NamedTuple


class Context(NamedTuple):
    closers: str
    opener: str = ""  # nests, and so cancels one closer
    quoted: bool = False
    escapable: str | None = None  # None: a backslash escapes anything
    # Inert quotes hide a closer, but what is between them is still expanded.
    single_quotes: Literal["active", "inert", "plain"] = "active"


BARE = Context(" \t\n;&|<>()")
DOUBLE_QUOTES = Context('"', quoted=True, escapable='$`"\\', single_quotes="plain")
DOCUMENT = Context("", quoted=True, escapable="$`\\", single_quotes="plain")
OPERAND = Context("}")
QUOTED_OPERAND = Context("}", quoted=True, escapable='$`"\\}', single_quotes="inert")
ARITHMETIC = Context(")", "(", quoted=True, single_quotes="inert")
SUBSCRIPT = Context("]", "[", quoted=True, single_quotes="inert")
PATTERN_GROUP = Context(")", "(")
