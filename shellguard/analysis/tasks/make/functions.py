"""make's functions on text. Each gives the words of its result, so that the caller can bound their length.

A word with a hole may match any pattern, or none.
"""

import posixpath
from collections.abc import Callable, Iterator
from itertools import zip_longest

from shellguard.analysis.effects.values import HOLE, has_hole, without_holes

Words = Iterator[str]

_MOST_COMPARISONS = 50_000


def stem_of(word: str, pattern: str) -> str | None:
    """What `%` stands for, if the word fits."""
    head, percent, tail = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(head) + len(tail) and word.startswith(head) and word.endswith(tail)
    return word[len(head) : len(word) - len(tail)] if fits else None


def patsubst(pattern: str, replacement: str, text: str) -> Words:
    for word in text.split():
        stem = stem_of(word, pattern.strip())
        if stem is None and (has_hole(pattern) or not without_holes(word)):
            stem = HOLE
        if stem is None:
            yield word
        elif result := replacement.replace("%", stem, "%" in pattern):
            yield result


def _subst(old: str, new: str, text: str) -> Words:
    """Its pieces are joined with nothing between them."""
    if has_hole(old):
        yield text and HOLE
        return
    if old and text.count(old) > without_holes(text).count(old):  # a hole is spelled with a dot and a name
        yield HOLE
        return
    first, *rest = text.split(old) if old else [text, ""]
    yield first
    for piece in rest:
        yield new + piece


def _filter(keeps: bool, patterns: str, text: str) -> Words:
    literal = set(patterns.split())
    wild = [each for each in literal if "%" in each]
    if len(wild) * len(words := text.split()) > _MOST_COMPARISONS:
        words = [HOLE]
    for word in words:
        fits = word in literal or any(stem_of(word, each) is not None for each in wild)
        if not fits and (has_hole(patterns) or not without_holes(word)):
            yield HOLE
        elif fits == keeps:
            yield word


def _findstring(wanted: str, text: str) -> Words:
    is_unknown = has_hole(wanted) or (has_hole(text) and wanted not in without_holes(text))
    yield HOLE if is_unknown else wanted * (wanted in text)


def _wordlist(first: str, last: str, text: str) -> Words:
    start, end, words = first.strip(), last.strip(), text.split()
    if not (start.isdecimal() and end.isdecimal()):
        return iter([HOLE] if words else [])
    chosen = words[max(int(start[:9]) - 1, 0) : int(end[:9])]
    return iter(chosen or [HOLE] * has_hole(text))  # a hole may be several words


def _each(edit: Callable[[str], str]) -> Callable[[str], Words]:
    return lambda text: filter(None, map(edit, text.split()))


def _dir(word: str) -> str:
    return word[: word.rfind("/") + 1] or (f"{HOLE}/" if has_hole(word) else "./")


def _split_suffix(word: str) -> tuple[str, str]:
    start, _, ending = word.rpartition(".")
    if has_hole(start[-1:]):  # the dot is a hole's own
        return word, HOLE
    return (word, "") if "." not in word or "/" in ending else (start, f".{ending}")


# With how many arguments each takes.
TEXT_FUNCTIONS: dict[str, tuple[int, Callable[..., Words]]] = {
    "subst": (3, _subst),
    "patsubst": (3, patsubst),
    "strip": (1, _each(str)),
    "findstring": (2, _findstring),
    "filter": (2, lambda patterns, text: _filter(True, patterns, text)),
    "filter-out": (2, lambda patterns, text: _filter(False, patterns, text)),
    "sort": (1, lambda text: iter(sorted(set(text.split())))),
    "word": (2, lambda number, text: _wordlist(number, number, text)),
    "wordlist": (3, _wordlist),
    "words": (1, lambda text: iter([HOLE if has_hole(text) else str(len(text.split()))])),
    "firstword": (1, lambda text: iter(text.split()[:1])),
    "lastword": (1, lambda text: iter(text.split()[-1:])),
    "dir": (1, _each(_dir)),
    "notdir": (1, _each(posixpath.basename)),
    "basename": (1, _each(lambda word: _split_suffix(word)[0])),
    "suffix": (1, _each(lambda word: _split_suffix(word)[1])),
    "addprefix": (2, lambda prefix, text: (prefix + word for word in text.split())),
    "addsuffix": (2, lambda suffix, text: (word + suffix for word in text.split())),
    "join": (2, lambda left, right: map("".join, zip_longest(left.split(), right.split(), fillvalue=""))),
}
