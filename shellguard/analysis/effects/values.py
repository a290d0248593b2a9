"""What a word or a stream holds: text with holes for what cannot be known, and where it came from.

Holes are spelled with Unicode non-characters, so that they survive being joined, split and
parsed again as nested code.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto

from shellguard.analysis.limits import check_length
from shellguard.analysis.text import Span
from shellguard.lazy import NamedTuple, regex

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
HOME = "\ufdd2"
_MARKERS = dict.fromkeys(map(ord, _OPEN + _CLOSE + HOME), "\ufffd")
# A hole holds a variable's name, if it has one. A dot before it says that it is never empty.
_HOLE = regex(f"{_OPEN}(\\.?)(\\w*){_CLOSE}")
_MAX_ORIGINS_OF_A_KIND = 8


class From(Enum):
    DOWNLOAD = auto()  # detail: the address
    UNVERIFIED = auto()  # fetched with certificate checks off
    CLONE = auto()  # detail: the repository's address
    SOCKET = auto()  # detail: the other end
    CLIPBOARD = auto()
    DECODING = auto()  # detail: the encoding
    COMPUTATION = auto()  # worked out from the paste's own text, in a way that we cannot follow
    ENCODING = auto()
    SECRET = auto()  # detail: what it is, as in "your SSH keys"
    CREDENTIAL = auto()  # detail: the name of the environment variable
    QUOTED_TEXT = auto()  # a substitution that reads like prose; detail: as it was written
    SHELL = auto()  # the output of a shell whose commands come from elsewhere


class Origin(NamedTuple):
    kind: From
    detail: str
    span: Span
    revealed: str | None = None


class Value(NamedTuple):
    text: str
    origins: tuple[Origin, ...] = ()
    span: Span | None = None  # of the word that it was expanded from
    file: str | None = None  # it starts with all of this file on disk, which is read only if it is run

    @property
    def known(self) -> str | None:
        return None if _OPEN in self.text else self.text

    @property
    def shown(self) -> str:
        return shown(self.text)

    def origin(self, kind: From) -> Origin | None:
        return next((origin for origin in self.origins if origin.kind is kind), None)

    def with_text(self, text: str) -> "Value":
        return Value(text, self.origins, self.span)

    def with_origins(self, *origins: Origin) -> "Value":
        return Value(self.text, _distinct((*self.origins, *origins)), self.span, self.file)


EMPTY = Value("")
HOLE = f"{_OPEN}.{_CLOSE}"


def hole(name: str, *, may_be_empty: bool = False) -> str:
    return (
        f"{_OPEN}{'' if may_be_empty else '.'}{name if name.isalnum() or name.isidentifier() else ''}{_CLOSE}"
    )


def unknown(*sources: Value) -> Value:
    """Output that cannot be predicted, made from these."""
    return Value(HOLE + "\n", _distinct([origin for source in sources for origin in source.origins]))


def join(values: Iterable[Value], separator: str = "") -> Value:
    values = list(values)
    if len(values) == 1:
        return values[0]
    texts = [value.text for value in values]
    check_length(sum(map(len, texts)))
    origins = [origin for value in values for origin in value.origins]
    return Value(separator.join(texts), _distinct(origins) if origins else ())


def without_markers(text: str) -> str:
    """Text from outside must not be able to pose as a hole."""
    return text if text.isascii() else text.translate(_MARKERS)


def without_holes(text: str) -> str:
    return _HOLE.sub("", text) if _OPEN in text else text


def starts_with_hole(text: str) -> bool:
    return text.startswith(_OPEN)


def has_hole(text: str) -> bool:
    return _OPEN in text


def hole_names(text: str) -> list[str]:
    return [name for _, name in _HOLE.findall(text) if name]


def emptied(text: str) -> tuple[str, list[str]]:
    """The text if each variable that may be empty is, and the names of those variables."""
    if _OPEN not in text:
        return text, []
    names = [name for dot, name in _HOLE.findall(text) if not dot]
    return _HOLE.sub(lambda match: match[0] if match[1] else "", text), names


def never_empty(text: str) -> str:
    return _HOLE.sub(lambda match: hole(match[2]), text)


def unnamed(text: str) -> str:
    """So that each hole is shown as `…`."""
    return _HOLE.sub(HOLE, text)


def shown(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        following = text[match.end() : match.end() + 1]
        name = f"{{{match[2]}}}" if following.isalnum() or following == "_" else match[2]
        return f"${name}" if match[2] else "…"

    spelled = _HOLE.sub(spell, text)
    return spelled.replace(HOME, "~").replace(_OPEN, "").replace(_CLOSE, "")


def _distinct(origins: Iterable[Origin]) -> tuple[Origin, ...]:
    """Capped for each kind apart, so that many of one kind cannot crowd out another."""
    kept: dict[From, list[Origin]] = {}
    for origin in origins:
        alike = kept.setdefault(origin.kind, [])
        if len(alike) < _MAX_ORIGINS_OF_A_KIND and origin not in alike:
            alike.append(origin)
    return tuple(origin for alike in kept.values() for origin in alike)
