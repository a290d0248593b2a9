"""A look at the files that leaves out less than a verdict's does: an undo must bring a folder back whole."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from shellguard.analysis.effects.vocabulary import Site
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.disk import is_folder, name_in, paths_in, size_of
from shellguard.guard.machine.losses.globs import has_wildcard
from shellguard.guard.machine.losses.look import Look
from shellguard.locations import is_within

# Ignored folders of these names are no loss to a verdict, but no tool fills them again.
_NOT_REBUILT = frozenset("tmp temp .tmp log logs out output .trash .ipynb_checkpoints".split())
_CACHES = ("/var/cache", "/var/lib/apt/lists", "/proc", "/sys", "/run", "~/.cache", "~/Library/Caches")
_DRIVES = "/run/media"
SMALL = 1_000, 20 << 20  # entries and bytes, of a folder that is kept although it looks like build output
# Names that are patterns under bash's `extglob` or zsh's `extendedglob`, and that `globs` does not expand.
_EXTENDED = {"bash": r"\+\(", "zsh": r"[\^#(]|.~.|<\d*-\d*>"}


class ThoroughLook(Look):
    compares_histories = True
    depends_on_options = False  # a word may stand for more files, under options that an rc file has set
    _is_wide = False

    def widened(self) -> "ThoroughLook":
        """A fresh look, for a shell with all such options on."""
        look = ThoroughLook(self._text, self._dialect, self.place, self.survey, self.deadline)
        look.takes_hidden = look.ignores_case = look._is_wide = True
        return look

    def paths(self, path: str, site: Site) -> list[str]:
        if not (extended := _EXTENDED.get(self._dialect.shell)):
            return super().paths(path, site)
        widest = self._widest(path, extended)
        if self._is_wide:
            return super().paths(widest, site)
        found = super().paths(path, site)
        if has_wildcard(widest) and not self.depends_on_options:
            wide = self.widened()
            wide.layout = self.layout
            self.depends_on_options = not {*found}.issuperset(wide.paths(path, site))
        return found

    def _widest(self, path: str, extended: str) -> str:
        """Such a name may be any in its folder, unless it is that of a file."""
        names = path.split("/")
        for at, name in enumerate(names):
            if re.search(extended, name):
                plain = self.place.absolute("/".join(names[: at + 1])) or ""
                names[at] = name if os.path.lexists(plain) else "*"
        return "/".join(names)

    def is_wild(self, path: str, site: Site) -> bool:
        return super().is_wild(path, site) or (self._is_wide and "*" in path.split("/"))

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
            if is_generated or worth.is_marked_as_output(folder):
                return True
            return self._is_ignored(top, folder) and not self._is_small(folder)
        except NoAnswer:
            return False

    def is_a_cache(self, path: str) -> bool:
        """Of the system's or the user's, unless the paste starts in it."""
        if is_within(path, _DRIVES):
            return False
        roots = (each.replace("~", self.survey.areas.home) for each in _CACHES)
        return any(is_within(path, root) and not is_within(self.survey.here, root) for root in roots)

    def strays_in(self, folder: str) -> Iterator[str]:
        """The keys and databases in a folder that is passed over."""
        items = self.survey.under([folder])
        return (each.path for each in items if not each.is_doubtful)

    def _is_small(self, folder: str) -> bool:
        waiting, (entries, room) = [folder] if os.access(folder, os.R_OK | os.X_OK) else [], SMALL
        while waiting:
            for path in paths_in(waiting.pop()):
                self.deadline.check()
                entries, room = entries - 1, room - size_of(path)
                if entries < 0 or room < 0:
                    return False
                if is_folder(path) and os.access(path, os.R_OK | os.X_OK):
                    waiting.append(path)
        return True

    def _is_ignored(self, top: str, folder: str) -> bool:
        if is_within(self.survey.areas.home, top):  # a repository of dot files ignores everything else
            return False
        return self.survey.status(top, [""]).get(name_in(top, folder)) == "!!"
