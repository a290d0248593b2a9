"""The paths that a paste may change, before any look at what is in them."""

import os

from shellguard.guard.undo.plan import Gap, Why
from shellguard.lazy import Literal, NamedTuple
from shellguard.locations import state_path

How = Literal["delete", "change", "move", "mode", "owner"]
UNNAMED = "files that only the run will name"


class Stake(NamedTuple):
    path: str  # the real one, apart from its last name
    how: How
    is_deep: bool = True  # with all that is below it


class Guess(NamedTuple):
    """The files that a step takes are somewhere in these paths."""

    paths: tuple[str, ...]
    otherwise: Why  # if that is too much to keep just in case
    spares_git: bool = True


class Stakes:
    def __init__(self) -> None:
        self.known: dict[Stake, None] = {}
        self.guesses: dict[Guess, None] = {}
        self.created: set[str] = set()  # where the paste may put something new
        self.moved_to: set[str] = set()  # likewise, for what would spoil an undo if it stayed
        self.makes_others = False  # new files, under names that were not worked out
        self.read: set[str] = set()  # at or below these is all that it may copy from
        self.shredded: set[str] = set()
        self.gaps: set[Gap] = set()


def shelf_folder() -> str:
    """The real path of where the copies go."""
    return os.path.realpath(state_path("undo"))


def is_among(path: str, roots: set[str]) -> bool:
    """Or below one."""
    while path not in roots and path != "/":
        path = os.path.dirname(path)
    return path in roots
