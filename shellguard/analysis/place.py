"""Where a paste lands. An entry point makes one and hands it down, so nothing below asks the process."""

import os
from collections.abc import Mapping

from shellguard.lazy import Literal, NamedTuple
from shellguard.locations import current_folder

Kind = Literal["file", "folder", "other", "missing"]


class Unreadable(Exception):
    """Its text completes the sentence "the file was not read: ..."."""


class Disk:
    """What the analyser may ask about files, by their absolute paths. Links are followed."""

    def kind(self, path: str) -> Kind | None:
        """None if it cannot be told."""
        raise NotImplementedError

    def real(self, path: str) -> str | None:
        raise NotImplementedError

    def read(self, path: str, most_bytes: int) -> str:
        """The start of a regular file, with Unix line ends. Raises `Unreadable`."""
        raise NotImplementedError

    def entries(self, path: str) -> Mapping[str, bool] | None:
        """The names in a folder, with whether each is a folder too. None if they are unknown, or too many."""
        raise NotImplementedError

    def modified(self, path: str) -> float | None:
        raise NotImplementedError

    def seconds_allowed(self) -> float:
        """For all its answers together. If that is more than usual, its code gets more time too."""
        raise NotImplementedError

    def size(self, path: str) -> int:
        """Of a path whose kind is `file`."""
        raise NotImplementedError


class Names(NamedTuple):
    """What names stand for in the user's shell. A hook tells of those that the paste leads to."""

    aliases: Mapping[str, str] = {}
    global_aliases: Mapping[str, str] = {}  # zsh's, which hold anywhere in a line
    functions: Mapping[str, str] = {}  # each whole definition, as the shell prints it
    variables: Mapping[str, tuple[str, ...] | None] = {}  # the items of each, or None if it is not set


class Machine(NamedTuple):
    """As `uname` and `id -u` tell it."""

    system: str
    release: str
    processor: str
    user_id: int | None = None


class Place(NamedTuple):
    folder: str | None  # absolute; None if it is unknown, or has been deleted
    home: str | None
    variables: Mapping[str, str]  # the environment. Ask it by name: the resident fetches each on demand
    is_root: bool = False
    names: Names = Names()
    disk: Disk | None = None  # without one, the analyser asks nothing and reads the text alone
    machine: Machine | None = None

    @classmethod
    def here(cls) -> "Place":
        """This process's, which a child of the user's shell shares with it."""
        system, user_id = os.uname(), os.geteuid()
        machine = Machine(system.sysname, system.release, system.machine, user_id)
        return cls(current_folder(), os.path.expanduser("~"), os.environ, user_id == 0, machine=machine)

    def absolute(self, path: str) -> str | None:
        """Where the path of an effect leads, if that is known."""
        if path == "~" or path.startswith("~/"):
            return self.home and os.path.normpath(self.home + path[1:])
        if os.path.isabs(path):
            return os.path.normpath(path)
        return self.folder and os.path.normpath(os.path.join(self.folder, path))


# For a text that is to run on another machine, or at another time.
NOWHERE = Place(None, None, {})
