"""What a registry says of a package. Every string in it is a stranger's."""

import time

from shellguard.analysis.rules.releases import NEW_PACKAGE_DAYS, NEW_VERSION_DAYS
from shellguard.errors import ShellGuardError
from shellguard.lazy import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from datetime import datetime

_LONGEST_TEXT = 300


class NotFound(ShellGuardError):
    """The registry has no such package or version. Its text is a clause, such as "HOST has no NAME"."""


class NoAnswer(ShellGuardError):
    """Its text is a clause that says why, and holds no credentials."""


class Release(NamedTuple):
    """The version that would be installed. None is unknown, and never fine."""

    name: str
    version: str | None = None
    created: "datetime | None" = None  # the package, in UTC
    published: "datetime | None" = None  # this version
    withdrawn: str | None = None  # how, as in "yanked: it corrupts data"; "" if it has not been
    install_scripts: dict[str, str] | None = None  # each one's shell command, by its name
    publisher: str | None = None
    repository: str | None = None
    registry: str = ""  # the URL of the one that answered, without credentials
    builds_from_source: bool = False  # PyPI's install script: its one entry is a description, not a command
    unheard: str = ""  # why another index, which may have a higher version, gave no answer

    @property
    def is_new_package(self) -> bool:
        return self.created is not None and days_since(self.created) < NEW_PACKAGE_DAYS

    @property
    def is_new_version(self) -> bool:
        return self.published is not None and days_since(self.published) < NEW_VERSION_DAYS


def days_since(moment: "datetime") -> float:
    return (time.time() - moment.timestamp()) / 86_400


def moment_in(value: object) -> "datetime | None":
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
        moment = moment and moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    # Some mirrors fill in the year 1 or 1970 for a time that they do not have.
    return moment if moment and moment.year > 2000 else None


def table_at(value: object, *keys: str) -> dict[str, Any]:
    """Empty where the document has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables_in(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text_in(value: object, key: str = "") -> str | None:
    """A string, or the one under `key` if it is a table."""
    text = value.get(key) if isinstance(value, dict) else value
    return (text.strip()[:_LONGEST_TEXT] or None) if isinstance(text, str) else None
