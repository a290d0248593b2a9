"""The observations as lists: whole for JSON, and with thousands of changed files folded into a few rows."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from shellguard.box.reports.decoys import Reading
from shellguard.box.reports.evidence import Evidence, Host, Program, any_starts_with
from shellguard.box.reports.expectation import Expectation
from shellguard.box.reports.project import is_gits
from shellguard.locations import folders_above
from shellguard.supervisor.protocol import FileChange

# Each tool has a place of its own in these, so they are opened before anything is folded.
_SHARED = frozenset(
    "~ ~/bin ~/.cache ~/.config ~/.local ~/.local/bin ~/.local/lib ~/.local/share ~/.local/state /etc /home"
    " /opt /usr /usr/bin /usr/local /usr/local/bin /usr/local/lib /usr/local/share /var /var/lib"
    " /root".split()
)
_SCRATCH = ("/tmp", "/var/", "~/.cache", "~/.npm", "/root/.cache", "/root/.npm")
_DEEPEST_SHARED = 4


def observed_lists(evidence: Evidence, readings: list[Reading], expected: Expectation) -> dict[str, object]:
    """A list that the runner cannot observe is null, never empty."""

    def if_observed(what: str, entries: list[object]) -> list[object] | None:
        return entries if entries or evidence.sees(what) else None

    taken = [*(each.path for each in readings if not each.by_owner), *(each.path for each in evidence.leaks)]
    files = (
        each
        for each in evidence.files.values()
        if not (is_gits(each.path) and evidence.is_for_the_review(each))
    )
    return {
        "processes": if_observed("processes", [*map(_program, evidence.programs.values())]),
        "files": if_observed("files", [*map(_file, files)]),
        "network": if_observed("network", [_host(each, expected) for each in evidence.hosts.values()]),
        "decoys": if_observed("decoys", [*dict.fromkeys(taken)]),
        "decoy_reads": if_observed("decoys", [*map(_reading, readings)]),
    }


def _program(program: Program) -> object:
    return {
        "argv": list(program.argv),
        "id": program.id,
        "parent": program.parent.id if program.parent else 0,
        "path": program.path,
        "exit_code": program.exit_code,
        "as_root": program.as_root,
    }


def _file(change: FileChange) -> object:
    mode = None if change.mode is None else f"{change.mode:04o}"
    return {key: value for key, value in change._asdict().items() if key != "kept_at"} | {"mode": mode}


def _host(host: Host, expected: Expectation) -> object:
    return {
        "host": host.host,
        "port": host.port,
        "allowed": host.allowed,
        "reason": host.reason,
        "requests": list(host.requests),
        "predicted": expected.names(host.host),
    }


def _reading(reading: Reading) -> object:
    process = reading.program.id if reading.program else 0 if reading.reader else None
    return {"path": reading.path, "process": process, "by_its_own_tool": reading.by_owner}


class Fold(NamedTuple):
    """One change, or all those under a folder."""

    path: str
    changes: tuple[FileChange, ...]

    @property
    def single(self) -> FileChange | None:
        return self.changes[0] if len(self.changes) == 1 and not self.changes[0].inside else None

    @property
    def counts(self) -> Counter[str]:
        """Of files, by the kind of change. A folder counts only where nothing in it does."""
        counts: Counter[str] = Counter()
        for change in self.changes:
            counts[change.change] += change.inside or 1
        return counts

    @property
    def size(self) -> int:
        return sum(
            each.size or 0 for each in self.changes if each.kind == "file" and each.change != "deleted"
        )


def listed_files(evidence: Evidence, notable: Collection[str]) -> list[FileChange]:
    """Of the project's, only those that a rule speaks of: its review lists them all."""
    files = evidence.files.items()
    return without_ancestors(
        [each for path, each in files if path in notable or not evidence.is_in_the_project(path)]
    )


def without_ancestors(changes: Collection[FileChange]) -> list[FileChange]:
    """That a folder was made goes without saying once a file in it is named."""
    paths = sorted(change.path for change in changes)
    return [
        each
        for each in changes
        if each.kind != "folder" or each.inside or not any_starts_with(f"{each.path}/", paths)
    ]


def fold(changes: Iterable[FileChange], rows: int) -> list[Fold]:
    """As near to `rows` as shared folders allow. What stays in the user's home comes first."""
    groups: defaultdict[str, list[FileChange]] = defaultdict(list)
    for change in changes:
        groups[_own_place(change.path)].append(change)
    while len(groups) > rows and (crowded := _most_crowded(groups)):
        members = [place for place in groups if place.startswith(f"{crowded}/")]
        groups[crowded] += [change for place in members for change in groups.pop(place)]
    folds = [Fold(_common_folder(group), tuple(group)) for group in groups.values()]
    return sorted(folds, key=lambda each: (is_scratch(each.path), each.path[:1] != "~", -each.counts.total()))


def is_scratch(path: str) -> bool:
    return path.startswith(_SCRATCH)


def _own_place(path: str) -> str:
    names = path.split("/", _DEEPEST_SHARED + 1)
    starts = ("/".join(names[:depth]) for depth in range(2, len(names) + 1))
    return next((start for start in starts if start not in _SHARED), path)


def _most_crowded(groups: Collection[str]) -> str | None:
    """The folder whose closing saves most rows. Home is closed last, and only for a crowd."""
    parents = Counter(next(folders_above(place), "") for place in groups)
    worth = {folder: count for folder, count in parents.items() if count > (8 if folder == "~" else 1)}
    worth.pop("", None)
    return max(worth, key=lambda folder: worth[folder], default=None)


def _common_folder(group: list[FileChange]) -> str:
    paths = [change.path for change in group]
    return posixpath.commonpath([min(paths), max(paths)]) if len(group) > 1 else paths[0]
