"""Whether a name is that of something in production."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_WORD = re.compile(r"(?:[^\W\d_]|\*)+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NEGATION = re.compile(r"\b(non|not|pre) ")


def is_production(name: str, patterns: Sequence[str]) -> bool:
    """A pattern matches whole words, in any case, whatever stands between them."""
    readings = {_words(name), _words(_CAMEL_HUMP.sub(" ", name))}
    return any(
        fnmatchcase(f" {each} ", f"* {_words(pattern)} *") for pattern in patterns for each in readings
    )


def _words(text: str) -> str:
    """`non-prod` is one word, and so is not `prod`."""
    return _NEGATION.sub(r"\1", " ".join(_WORD.findall(text.lower())))
