"""A private folder of entries, each a folder with `entry.json` and contents, bounded by age and size."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.files import make_private_folder
from shellguard.guard.undo.contents import Contents, write_synced
from shellguard.lazy import Any

DAY = 24 * 60 * 60
_ENTRY = "entry.json"
_SPARED = "unfinished"
_ID_BYTES = 3


class Draft:
    """An entry that nobody sees until it is published."""

    def __init__(self, folder: str) -> None:
        self.folder, self.id = folder, os.path.basename(folder)
        self.contents = Contents(folder)

    def publish(self, fields: dict[str, Any]) -> None:
        self.contents.seal()
        write_synced(f"{self.folder}/{_ENTRY}", json.dumps(fields).encode())


class Shelf:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """It is removed again unless it has been published. Raises OSError."""
        make_private_folder(os.path.dirname(self.folder))
        make_private_folder(self.folder)
        # The home folder may be a repository, and copies of secrets must not be committed with it.
        with suppress(FileExistsError), open(f"{self.folder}/.gitignore", "x") as file:
            file.write("*\n")
        while os.path.lexists(folder := f"{self.folder}/{os.urandom(_ID_BYTES).hex()}"):
            pass
        os.mkdir(folder, 0o700)
        draft = Draft(folder)
        try:
            yield draft
        finally:
            draft.contents.close()
            if not os.path.exists(f"{folder}/{_ENTRY}"):
                self.remove(draft.id)

    def ids(self) -> list[str]:
        """Of those that are published, the newest first."""
        times = {each: when for each in self._folders() if (when := self._published_at(each))}
        return sorted(times, key=times.__getitem__, reverse=True)

    def path(self, entry_id: str, *names: str) -> str:
        return os.path.join(self.folder, entry_id, *names)

    def read(self, entry_id: str) -> dict[str, Any]:
        """Raises OSError or ValueError."""
        with open(self.path(entry_id, _ENTRY), "rb") as file:
            return dict(json.load(file))

    def size(self, entry_id: str) -> int:
        with suppress(OSError):
            return sum(each.stat().st_size for each in os.scandir(self.path(entry_id)))
        return 0

    def remove(self, entry_id: str) -> None:
        with suppress(OSError):  # first, so that half an entry is never taken for one
            os.unlink(self.path(entry_id, _ENTRY))
        remove_tree(self.path(entry_id))

    def spare(self, entry_id: str, *, is_spared: bool) -> None:
        """From the limit on size, since the user has more to do with it."""
        with suppress(OSError):
            if is_spared:
                os.close(os.open(self.path(entry_id, _SPARED), os.O_CREAT, 0o600))
            else:
                os.unlink(self.path(entry_id, _SPARED))

    def prune(self, days: int, most_bytes: int, most_entries: int) -> None:
        """The oldest go first. The newest goes only by its age. Spared ones have as much room again."""
        now, ids, room, spare_room = time.time(), self.ids(), most_bytes, most_bytes
        for position, each in enumerate(ids):
            room -= self.size(each)
            is_old = now - self._published_at(each) / 1e9 > days * DAY
            is_over = (position and room < 0) or position >= most_entries
            if is_over and not is_old and spare_room > 0 and os.path.exists(self.path(each, _SPARED)):
                spare_room -= self.size(each)
            elif is_old or is_over:
                self.remove(each)
        for each in {*self._folders()} - {*ids}:  # drafts of a process that was killed
            with suppress(OSError):
                if now - os.stat(self.path(each)).st_mtime > DAY:
                    self.remove(each)

    def clear(self) -> int:
        """Returns how many entries there were."""
        published = len(self.ids())
        for each in self._folders():
            self.remove(each)
        return published

    def _folders(self) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return [each for each in os.listdir(self.folder) if re.fullmatch("[0-9a-f]{6}", each)]
        return []

    def _published_at(self, entry_id: str) -> int:
        with suppress(OSError):
            return os.stat(self.path(entry_id, _ENTRY)).st_mtime_ns
        return 0


def remove_tree(path: str) -> None:
    """As much of it as can be, read-only folders too. No link is followed."""
    pending, folders = [path], []
    while pending:
        here = pending.pop()
        with suppress(OSError):
            if os.path.islink(here) or not os.path.isdir(here):
                os.unlink(here)
                continue
            folders.append(here)
            with suppress(OSError):
                os.chmod(here, 0o700)
            pending += (each.path for each in os.scandir(here))
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)
