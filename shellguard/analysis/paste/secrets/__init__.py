"""Passwords, tokens and keys written out in a text: a paste, a file, or what a run printed.

This is the only detector. It reads raw text and not the syntax tree, since much of its input is not shell,
and a paste that does not parse must not leak. Every search takes time in proportion to the text.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from shellguard.analysis.paste.secrets import formats
from shellguard.analysis.paste.secrets.secret import REDACTED, Secret
from shellguard.analysis.programs.spec import Choices, Spec, names_given_secrets, resolve, spec_of
from shellguard.analysis.text import Span

__all__ = ["REDACTED", "Secret", "each_secret", "excerpt", "find_secrets", "line_at", "redact"]

_COLOUR = r"\x1b\[[0-9;]{0,40}[mK]"
# Whatever `names` and `fields` know holds one of these.
_CLUES = (
    *"pass pw token secret key auth cred cookie sig sess salt psk pin otp bearer jwt identified".split(),
    *("mnemonic", "seed", "pepper", "licen", "appid", "_pat", "-pat ", "pat=", "login=", " -b "),
)
_APART = str.maketrans(dict.fromkeys("/'\"`();|&=<", " "))
_SHORTEST_RANDOM, _SHORTEST_WITH_SYMBOLS = 20, 12


def find_secrets(text: str) -> list[Secret]:
    """In order and apart. Placeholders, references to variables, hashes and ids are none."""
    ranked = sorted((secret.span, rank, secret.kind) for rank, secret in enumerate(each_secret(text)))
    secrets: list[Secret] = []
    best = 0
    for each in ranked:
        span, rank, kind = each
        if secrets and span.start < secrets[-1].span.end:
            last = secrets.pop()
            span = Span(last.span.start, max(last.span.end, span.end))
            rank, kind = min((best, last.kind), (rank, kind))
        best = rank
        secrets.append(Secret(kind, span))
    return secrets


def each_secret(text: str) -> Iterator[Secret]:
    """For a caller that can stop at the first: they come as they are found, and can overlap."""
    return _candidates(_without_colour(text))


def redact(text: str) -> str:
    return _redacted(text, Span(0, len(text)), find_secrets(text))


def excerpt(text: str, longest: int) -> str:
    """Redacted before it is cut, or a token could be cut to a length at which it is not known."""
    return _cut(redact(text), longest)


def line_at(text: str, position: int, longest: int) -> str:
    """An excerpt of one line. It can take other lines to know what is secret in it, as in a private key."""
    start, end = text.rfind("\n", 0, position) + 1, text.find("\n", position)
    return _cut(
        _redacted(text, Span(start, len(text) if end < 0 else end), _secrets_of(text)).strip(" \t"), longest
    )


_secrets_of = lru_cache(maxsize=2)(find_secrets)  # a text is quoted once for each of its findings


def _redacted(text: str, part: Span, secrets: list[Secret]) -> str:
    pieces, position = [], part.start
    for index in range(bisect_right(secrets, part.start, key=lambda each: each.span.end), len(secrets)):
        if (span := secrets[index].span).start >= part.end:
            break
        pieces += [text[position : span.start], REDACTED]
        position = span.end
    return "".join(pieces) + text[position : part.end]


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _without_colour(text: str) -> str:
    """A colour code would hide where a word starts."""
    return re.sub(_COLOUR, lambda code: " " * len(code[0]), text) if "\x1b" in text else text


def _candidates(text: str) -> Iterator[Secret]:
    """The search that names a secret best comes first. Most pastes give no cause to load the others."""
    yield from formats.find(text)
    yield from _by_place(text)
    if "$" in text and ("=" in text or "set " in text) and _may_hold_one(text):
        from shellguard.analysis.paste.secrets import variables

        yield from variables.find(text, _by_place)
    if any(_may_be_random(word) for word in text.split() if len(word) >= _SHORTEST_WITH_SYMBOLS):
        from shellguard.analysis.paste.secrets import entropy

        yield from entropy.find(text, each_secret)


def _by_place(text: str) -> Iterator[Secret]:
    has_name = _has_name(text)
    if text.count(":") > (0 if "@" in text else 3):
        from shellguard.analysis.paste.secrets import addresses

        yield from addresses.find(text)
    if has_name:
        from shellguard.analysis.paste.secrets import fields

        yield from fields.find(text)
    if has_name or _may_be_given_one(text):
        from shellguard.analysis.paste.secrets import arguments

        yield from arguments.find(text)


def _has_name(text: str) -> bool:
    lowered = text.lower().replace("keys ", "")  # no name, and in the words of the commonest finding
    return any(map(lowered.__contains__, _CLUES))


def _may_hold_one(text: str) -> bool:
    return "@" in text or _has_name(text) or _may_be_given_one(text)


def _may_be_given_one(text: str) -> bool:
    """Whether it has the words of a row that says where a program takes a secret. Most pastes do not."""
    words = set(text.translate(_APART).split())
    letters = {letter for word in words if word[0] == "-" and word[1:2] != "-" for letter in word[1:12]}

    def may_hold(choices: Choices) -> bool:
        if choices[0].startswith("-"):
            return any(each[1] in letters or each.partition("=")[0] in words for each in choices)
        return any(each.strip(".*") in lowered for each in choices)

    lowered = text.lower()
    for name in words & names_given_secrets():
        spec = spec_of(resolve(name)[0])
        if spec.root.get("options_first") and f"{name} -" not in text:
            continue
        for usage in spec.usages:
            if usage.secret and all(map(may_hold, (*usage.operands, *usage.required))):
                options = [place.rstrip(":%,/=?") for place in usage.secret if place[0] == "-"]
                if len(options) < len(usage.secret) or may_hold(_spellings(options, spec)):
                    return True
    return not {"-u", "-U", "--user", "--username"}.isdisjoint(words) and not letters.isdisjoint("pP")


def _spellings(options: list[str], spec: Spec) -> list[str]:
    declared = spec.declared()
    return [*options, *(spelling for option in options for spelling in declared[option][0])]


def _may_be_random(word: str) -> bool:
    if word.startswith(("http://", "https://")) and "=" not in word:
        return False
    if not word.islower() and any(map(word.__contains__, "!#%*@^")):
        return True
    longest = max(map(len, word.replace(":", ".").split(".")))
    return longest >= _SHORTEST_RANDOM and (not word.islower() or any(map(word.__contains__, "0123456789")))
