"""The packages and scopes that a policy lists as the team's own."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from shellguard.guard.schema import Invalid, check_keys, named, texts

# A `*` may only end a name, so each pattern is a name or the start of some.
_PATTERNS = {
    "npm": r"(?a)@\w[\w.~-]*(?:/(?:[\w.~-]+\*?|\*)?)?|\w[\w.~-]*\*?",
    "pypi": r"(?a)[^\W_][\w.-]*\*?",
}
_EXAMPLES = {"npm": '"acme-cli", "acme-*" or "@acme"', "pypi": '"acme-cli" or "acme-*"'}
_PREFIX = r"@.+/.*|.{2,}[-_.]"
_LONGEST_NAME = 214  # npm's limit


def own_packages(table: dict[str, Any]) -> Mapping[str, tuple[str, ...]]:
    """The patterns of each ecosystem. Raises `Invalid`."""
    check_keys(table, dict.fromkeys(_PATTERNS, list), "packages")
    return {
        ecosystem: tuple(
            _pattern(ecosystem, *each) for each in enumerate(texts(items, "packages", ecosystem))
        )
        for ecosystem, items in table.items()
        if items
    }


def is_listed(ecosystem: str, name: str, patterns: Iterable[str]) -> bool:
    name = _normal(ecosystem, name)
    return any(name.startswith(each[:-1]) if each.endswith("*") else name == each for each in patterns)


def _pattern(ecosystem: str, index: int, text: str) -> str:
    place = ("packages", ecosystem, index)
    advice = f"Write it like {_EXAMPLES[ecosystem]}."
    start, star, _ = text.partition("*")
    if star and not re.fullmatch(_PREFIX, start):
        raise Invalid(f"{named(place)} would cover strangers' packages too. {advice}", *place)
    if len(text) > _LONGEST_NAME or not re.fullmatch(_PATTERNS[ecosystem], text):
        raise Invalid(f"{named(place)} is not a name, or the start of one. {advice}", *place)
    is_a_scope = text.startswith("@") and not text.partition("/")[2]
    return f"{text.rstrip('/')}/*" if is_a_scope else _normal(ecosystem, text)


def _normal(ecosystem: str, name: str) -> str:
    """To PyPI, `Acme_CLI` is `acme-cli`. To npm it is another package."""
    return re.sub(r"[-_.]+", "-", name).lower() if ecosystem == "pypi" else name
