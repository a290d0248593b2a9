"""What a command would hit, and whether that is production."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from shellguard.analysis.effects.values import has_hole, shown
from shellguard.files import SettingsError
from shellguard.guard import DEFAULT_PRODUCTION
from shellguard.guard.team.in_force import Policies
from shellguard.lazy import NamedTuple, regex
from shellguard.locations import settings_file
from shellguard.wording import quoted

_WORD = regex(r"(?:[^\W\d_]|\*)+|\d+")
_CAMEL_HUMP = regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NEGATION = regex(r"\b(non|not|pre) ")


class Target(NamedTuple):
    """A part that only running the paste would tell is a hole."""

    what: str  # 'the AWS profile "shop"'; empty if nothing of it is known
    names: tuple[str, ...]  # any of which can mark it as production
    is_local: bool = False  # on this machine, so not worth naming

    @property
    def is_known(self) -> bool:
        return not any(map(has_hole, self.names))

    def production_name(self, patterns: Sequence[str]) -> str | None:
        """A variable whose value is not known goes by its own name, as `$PROD_URL` does."""
        return next((name for name in map(shown, self.names) if name and is_production(name, patterns)), None)


def label(words: str, name: str) -> str:
    """'' if there is no name."""
    return f"{words} {quoted(shown(name))}" if name else ""


def is_production(name: str, patterns: Sequence[str]) -> bool:
    """A pattern matches whole words, in any case, whatever stands between them."""
    readings = {_words(name), _words(_CAMEL_HUMP.sub(" ", name))}
    return any(
        fnmatchcase(f" {each} ", f"* {_words(pattern)} *") for pattern in patterns for each in readings
    )


def _words(text: str) -> str:
    """`non-prod` is one word, and so is not `prod`."""
    return _NEGATION.sub(r"\1", " ".join(_WORD.findall(text.lower())))


def production_patterns(policies: Policies) -> tuple[Sequence[str], bool]:
    """A policy adds to the user's, so none can take a name off the list.

    Also whether these are all: a file that has changed or is broken may be the one that marks a target.
    """
    users: Sequence[str] = DEFAULT_PRODUCTION
    are_all = all(each.why == "unapproved" for each in policies.not_in_force)
    if os.path.lexists(settings_file()):
        from shellguard.guard.settings import load_settings  # slow to load

        try:
            users = load_settings().production
        except SettingsError:
            are_all = False
    kept = DEFAULT_PRODUCTION if "production" in policies.locked else ()
    return (*users, *kept, *(pattern for policy in policies.files for pattern in policy.production)), are_all
