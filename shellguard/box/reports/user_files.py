"""What became of the made-up documents in a box's home, which stand for the user's own."""

import posixpath
import stat
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import Literal

from shellguard.analysis.effects.vocabulary import Harms, Site
from shellguard.analysis.rules.stakes import Stake, stake_in
from shellguard.box.reports.evidence import Evidence, diff_lines
from shellguard.locations import folders_above
from shellguard.supervisor.fake_home import FILES, top_folder
from shellguard.supervisor.protocol import FileChange, Job

How = Literal["deletes", "overwrites", "encrypts", "locks", "moves", "edits"]

_FEWEST_ENCRYPTED = 2  # one file that turns unreadable is an overwrite
_LEAST_KEPT_BY_AN_EDIT = 0.5
_LEAST_LOST_IN_A_WIPE = 0.75
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


class UserFiles:
    def __init__(self, evidence: Evidence, job: Job) -> None:
        self._files = evidence.files
        sent = {top_folder(file.path) for file in job.files}
        self._sizes = {f"~/{path}": len(FILES[path]) for path in FILES if top_folder(path) not in sent}
        self._fates = {path: fate for path in self._sizes if (fate := self._fate(path))}

    def harms(
        self, site: Site, is_named: Callable[[str], bool], is_told: Callable[[str], bool]
    ) -> Iterator[Harms]:
        """One for each kind. `is_named`: by the paste's text. `is_told`: a finding has its deletion."""
        paths: dict[How, list[str]] = {}
        for path, how in self._fates.items():
            if how != "deletes" or not is_told(path):
                paths.setdefault(how, []).append(path)
        if 0 < len(paths.get("encrypts", ())) < _FEWEST_ENCRYPTED:
            paths.setdefault("overwrites", []).extend(paths.pop("encrypts"))
        for how, harmed in paths.items():
            yield Harms(site, how, tuple(harmed), all(map(is_named, harmed)))

    def wiped(self) -> list[str]:
        """The deleted files, if they are most of them."""
        deleted = [path for path, how in self._fates.items() if how == "deletes"]
        return deleted if len(deleted) >= _LEAST_LOST_IN_A_WIPE * len(FILES) else []

    def holds(self, folder: str) -> bool:
        return any(path.startswith(f"{folder}/") for path in self._sizes)

    def only_moved(self, folder: str) -> bool:
        return {how for path, how in self._fates.items() if path.startswith(f"{folder}/")} == {"moves"}

    def _fate(self, path: str) -> How | None:
        change = self._files.get(path)
        if any(map(self._is_locked, (path, *folders_above(path)))):
            return "locks"
        if change is None or change.change == "created" or change.kept_at == path:
            return None
        if change.change == "modified" and self._is_mostly_kept(change):
            return "edits"
        if change.kept_at and not _is_thrown_away(change.kept_at):
            return "moves"
        if change.change == "deleted":
            return self._by_what_replaced(path)
        return "encrypts" if self._looks_encrypted(change, path) else "overwrites"

    def _is_locked(self, path: str) -> bool:
        change = self._files.get(path)
        return bool(change and change.mode is not None and not change.mode & stat.S_IRUSR)

    def _by_what_replaced(self, path: str) -> How:
        """Ransomware leaves an unreadable file beside each that it removes, under any name."""
        folder = posixpath.dirname(path)
        beside = [
            each
            for each in self._files.values()
            if each.change == "created" and each.path.rpartition("/")[0] == folder
        ]
        if any(each.size and each.path.removeprefix(path) in _COMPRESSED for each in beside):
            return "moves"
        return "encrypts" if any(self._looks_encrypted(each, path) for each in beside) else "deletes"

    def _looks_encrypted(self, change: FileChange, original: str) -> bool:
        """Of a size to hold the original, even in hexadecimal, and with no words in it."""
        size = self._sizes[original]
        lines = (line for line in diff_lines(change, "+") if not line.startswith("-----"))  # armour's frame
        has_words = any(" " in line.strip() and line.isprintable() and "\\x" not in line for line in lines)
        return size <= (change.size or 0) <= 2 * size + 1024 and not has_words

    def _is_mostly_kept(self, change: FileChange) -> bool:
        if not change.diff:  # an empty one: only the last line's end has changed
            return change.diff == ""
        size = self._sizes[change.path]
        old, new = ("\n".join(diff_lines(change, sign))[: 4 * size] for sign in "-+")
        alike = SequenceMatcher(None, old.lower(), new.lower(), autojunk=False).get_matching_blocks()
        lost = len(old) - sum(block.size for block in alike if block.size > 1)
        return size - lost >= size * _LEAST_KEPT_BY_AN_EDIT


def _is_thrown_away(path: str) -> bool:
    return stake_in(posixpath.dirname(path), recursive=True) is Stake.NOTHING
