"""Where a paste lands. An entry point makes one and hands it down, so nothing below asks the process."""

import os
from collections.abc import Mapping

from shellguard.lazy import NamedTuple
from shellguard.locations import current_folder


class Place(NamedTuple):
    folder: str | None  # absolute; None if it is unknown, or has been deleted
    home: str | None
    variables: Mapping[str, str]
    has_all_variables: bool = True  # otherwise one that is missing may still be set in the shell
    is_root: bool = False

    @classmethod
    def here(cls) -> "Place":
        """This process's, which a child of the user's shell shares with it."""
        return cls(current_folder(), os.path.expanduser("~"), os.environ, is_root=os.geteuid() == 0)

    def absolute(self, path: str) -> str | None:
        """Where the path of an effect leads, if that is known."""
        if path == "~" or path.startswith("~/"):
            return self.home and os.path.normpath(self.home + path[1:])
        if os.path.isabs(path):
            return os.path.normpath(path)
        return self.folder and os.path.normpath(os.path.join(self.folder, path))


# For a text that is to run on another machine, or at another time.
NOWHERE = Place(None, None, {}, has_all_variables=False)
