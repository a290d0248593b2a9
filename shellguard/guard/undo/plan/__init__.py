"""What to keep before a paste runs here, and what of it cannot be undone.

`steps` finds the paths at stake, `inventory` what is at them, and `make` puts the plan together. Every card
loads this module and `beyond`, and only a paste that touches files loads the rest.
"""

from enum import IntEnum

from shellguard.lazy import TYPE_CHECKING, NamedTuple
from shellguard.wording import count, listed

if TYPE_CHECKING:
    from shellguard.guard.undo.git.scope import Scope

_MOST_NAMED = 3


class Why(IntEnum):
    """The first are told first."""

    SHREDDED = 0
    TOO_LARGE = 1
    NO_ACCESS = 2  # to the files, or to the copies afterwards
    UNNAMED = 3  # files are lost that only the run will tell
    NO_FILE = 4  # a database, a cluster, a remote, a disk
    UNREAD = 5  # it may lose nothing, so this is said only against a promise


class Gap(NamedTuple):
    why: Why
    what: str  # completes "cannot be undone: ..."


class Plan(NamedTuple):
    """Paths are real and absolute."""

    files: tuple[str, ...] = ()  # and links
    folders: tuple[str, ...] = ()  # themselves, without what is in them
    absent: tuple[str, ...] = ()  # where the paste will put something
    repositories: "tuple[Scope, ...]" = ()
    of_git: tuple[str, ...] = ()  # in words: "2 stashes"
    left_out: tuple[str, ...] = ()  # folders that a tool can fill again, and caches
    gaps: tuple[Gap, ...] = ()  # in order
    # Of the files and folders, those that a wildcard takes only under options such as `dotglob`.
    in_case: tuple[str, ...] = ()
    files_in_case: int = 0
    leaves_new_files: bool = False  # an undo will not remove all that the paste creates

    @property
    def keeps_something(self) -> bool:
        return bool(self.files or self.folders or self.repositories)

    @property
    def in_words(self) -> str:
        """What is kept."""
        files = len(self.files) - self.files_in_case or len(self.files)
        amount, noun = (files, "file") if files else (len(self.folders), "folder")
        parts = [*[count(amount, noun)] * bool(amount), *self.of_git]
        return listed(parts, most=_MOST_NAMED) or "git's state"
