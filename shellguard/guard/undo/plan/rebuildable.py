"""A look at the files that leaves out less than a verdict's does: an undo must bring a folder back whole."""

import os
from collections.abc import Iterator
from functools import cached_property

from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.disk import is_folder, name_in
from shellguard.guard.machine.losses.look import Look
from shellguard.locations import is_within

# Ignored folders of these names are no loss to a verdict, but no tool fills them again.
_NOT_REBUILT = frozenset("tmp temp .tmp log logs out output .trash .ipynb_checkpoints".split())
_CACHES = ("/var/cache", "/var/lib/apt/lists", "/proc", "/sys", "/run", "~/.cache", "~/Library/Caches")


class ThoroughLook(Look):
    compares_histories = True

    @cached_property
    def closed(self) -> list[str]:
        """Folders that a search could not enter."""
        return []

    def passes_over(self, folder: str) -> bool:
        if not os.access(folder, os.R_OK | os.X_OK) and is_folder(folder):
            self.closed.append(folder)
            return True
        return self.is_rebuildable(folder)

    def is_rebuildable(self, folder: str) -> bool:
        """Whether a tool can fill it again, and git tracks nothing in it."""
        above, name = os.path.split(folder)
        is_generated = worth.is_generated_folder(name)
        if not (is_generated or worth.is_output_folder(folder)) or name.lower() in _NOT_REBUILT:
            return False
        if "/.git/" in folder or not is_folder(folder) or os.path.lexists(f"{folder}/.git"):
            return False
        if not (top := self.survey.tree(above)):
            return is_generated or worth.is_marked_as_output(folder)
        try:
            if self.survey.index(top, [""]).has(name_in(top, folder)):
                return False
            return is_generated or worth.is_marked_as_output(folder) or self._is_ignored(top, folder)
        except NoAnswer:
            return False

    def is_a_cache(self, path: str) -> bool:
        """Of the system's or the user's, unless the paste starts in it."""
        roots = (each.replace("~", self.survey.areas.home) for each in _CACHES)
        return any(is_within(path, root) and not is_within(self.survey.here, root) for root in roots)

    def strays_in(self, folder: str) -> Iterator[str]:
        """The keys and databases in a folder that is passed over."""
        items = self.survey.under([folder])
        return (each.path for each in items if not each.is_doubtful)

    def _is_ignored(self, top: str, folder: str) -> bool:
        if is_within(self.survey.areas.home, top):  # a repository of dot files ignores everything else
            return False
        return self.survey.status(top, [""]).get(name_in(top, folder)) == "!!"
