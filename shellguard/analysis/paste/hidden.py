"""Characters that make text look other than it is."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from shellguard.analysis.text import Span
from shellguard.lazy import Literal, NamedTuple

Trick = Literal["control", "direction", "smuggled", "invisible"]

# A carriage return that ends a line hides nothing.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]+|\r(?=[^\r\n])"
# Moves the cursor back, clears the screen, conceals text, or starts or ends a paste.
_HIDING_SEQUENCE = r"\x1b(?:\[[0-9;]*[ADFGHJf~]|\[(?:[0-9]+;)?0?8m|[Mc8])"
_LONGEST_SEQUENCE, _LONGEST_LINE = 24, 400
_DIRECTION = "[\u202a-\u202e\u2066-\u2069]"
# An embedding or isolate that is closed before any character that means something to a shell.
_CLOSED_DIRECTION = (
    "[\u202a\u202b\u2066-\u2068]([^\u202a-\u202e\u2066-\u2069\n'\"`$;|&<>#\\\\]*)[\u202c\u2069]"
)
_TAGS = "[\U000e0000-\U000e007f]+"
_FLAG_OF_A_REGION = "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f"
_SELECTOR_RUN = "[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
_INVISIBLE = (
    "[\u00ad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2060-\u2064\u3164\ufe00-\ufe0f\ufeff\uffa0]+"
)


_MOST_OF_A_KIND = 100
_TYPOGRAPHY = ("Zs", "Pd", "Pi", "Pf")  # odd spaces, dashes and curly quotes


class Hidden(NamedTuple):
    trick: Trick
    span: Span
    revealed: str | None = None


def find_hidden(text: str, *, is_a_file: bool = False) -> Iterator[Hidden]:
    """A file does not pass through a terminal on its way to the shell. `#!` starts one too."""
    is_a_file = is_a_file or text.startswith("#!")
    controls = (each for each in re.finditer(_CONTROL, text) if not (is_a_file and _is_data(each)))
    searches: list[Iterator[Hidden]] = [(Hidden("control", Span(*each.span())) for each in controls)]
    if not text.isascii():
        invisibles = (Hidden("invisible", span) for span in stray_invisibles(text))
        searches += [_direction_changes(text), _smuggled(text), invisibles]
    for search in searches:
        yield from islice(search, _MOST_OF_A_KIND)


def _is_data(control: re.Match[str]) -> bool:
    """A bell, a page break or a colour; between quotes, anything that hides no line from a reader."""
    text, start, end = control.string, *control.span()
    sequence = text[start : end + _LONGEST_SEQUENCE]
    if re.search("[\0\b\r\x7f-\x9f]", control[0]) or re.match(
        _HIDING_SEQUENCE, text[end - 1 : end + _LONGEST_SEQUENCE]
    ):
        return False
    before = text[max(start - _LONGEST_LINE, 0) : start].rpartition("\n")[2]
    is_quoted = not before.lstrip().startswith("#") and (before.count("'") % 2 or before.count('"') % 2)
    return bool(is_quoted or control[0] in ("\a", "\f") or re.match(r"\x1b\[[0-9;]*m", sequence))


def _direction_changes(text: str) -> Iterator[Hidden]:
    for match in re.finditer(f"{_CLOSED_DIRECTION}|{_DIRECTION}", text):
        if match[1] is None or not _reads_as_marked(match[0][0], match[1]):
            yield Hidden("direction", Span(*match.span()))


def _reads_as_marked(opener: str, enclosed: str) -> bool:
    right_to_left = opener in "\u202b\u2067"
    return not right_to_left or any(unicodedata.bidirectional(char) in ("R", "AL") for char in enclosed)


def _smuggled(text: str) -> Iterator[Hidden]:
    for match in re.finditer(f"{_FLAG_OF_A_REGION}|({_TAGS})|({_SELECTOR_RUN})", text):
        if match[1]:  # tag characters mirror ASCII
            yield Hidden("smuggled", Span(*match.span()), "".join(chr(ord(tag) & 0x7F) for tag in match[1]))
        elif match[2]:
            yield Hidden("smuggled", Span(*match.span()))


def stray_invisibles(text: str) -> Iterator[Span]:
    """Joiners and marks belong to Persian, Thai, emoji and more; beside ASCII alone they have no job."""
    for match in re.finditer(_INVISIBLE, text):
        start, end = match.span()
        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
        if all(char.isascii() or unicodedata.category(char) in _TYPOGRAPHY for char in neighbours):
            yield Span(start, end)
