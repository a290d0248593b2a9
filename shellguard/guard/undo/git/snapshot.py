"""What a record holds of one repository. docs/undo.md gives the format."""

import json
import os
import zlib
from collections.abc import Collection, Iterable

from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.git.repository import (
    BRANCHES,
    HEAD,
    REMOTES,
    SYMBOLIC,
    Repository,
    as_input,
    blobs_in,
    commit_of,
    lines_of,
)
from shellguard.guard.undo.git.scope import Scope
from shellguard.guard.undo.records import CannotKeep
from shellguard.guard.undo.shelf import Draft
from shellguard.lazy import NamedTuple
from shellguard.wording import size

Values = dict[str, str | None]  # None where there was no such thing
_TRUNKS = ("main", "master")
_REWRITABLE_COMMITS = 50  # of a remote's trunk, a fetch is taken to drop no more than these


class Snapshot(NamedTuple):
    top: str
    common_folder: str
    head: str | None  # its commit
    branch: str | None  # that HEAD was on
    refs: Values
    moved_ns: dict[str, int]  # for each ref, a time since which it had not moved
    branches: dict[str, str]  # all of them, if HEAD was at stake
    sections: Values
    stashes: list[str] | None  # None if they were not at stake
    listing: str | None  # of the index: the hash of a content
    has_whole_index: bool  # or else only these
    names: list[str]  # those of the index that were known to be at stake
    has_all_names: bool
    rewrites_others: bool
    bystanders: list[str]
    tips: list[str]  # the objects that all this needs
    pack: str | None  # the hash of a content: what they lead to, and nothing that was to stay did
    after: dict[str, Values] | None = None  # what an undo made of each, by its kind

    def entries(self, contents: Contents) -> dict[str, str]:
        """Of the index."""
        return dict(json.loads(zlib.decompress(contents.read(self.listing)))) if self.listing else {}


def take(scope: Scope, moving: Collection[str], draft: Draft, most_bytes: int) -> Snapshot:
    """`moving` are the refs that may change, in this working tree or another. Nothing is written in it."""
    repository = Repository.at(scope.top)
    refs = {name: repository.refs.get(name) for name in scope.refs}
    stashes = lines_of(repository.stashes) if scope.has_stashes else None
    tips = {value for value in refs.values() if value and not value.startswith(SYMBOLIC)}
    tips.update(scope.objects, map(commit_of, stashes or ()))
    listing = None
    # Once HEAD has moved, any entry may have to be put back.
    is_whole = scope.has_all_names or not scope.refs.keys().isdisjoint({HEAD, repository.branch})
    if scope.has_index:
        entries = {name: each for name, each in repository.index.items() if is_whole or name in scope.names}
        listing, _ = draft.contents.add([zlib.compress(json.dumps(entries).encode(), 1)])
        tips |= blobs_in(entries, repository.staged)
    for linked in map(Repository.at, scope.worktrees):
        tips.update(blobs_in(linked.index, linked.staged), filter(None, [linked.head]))
    return Snapshot(
        scope.top,
        repository.common_folder,
        repository.head,
        repository.branch,
        refs,
        {name: repository.moved_ns(name) for name in refs},
        {name: each for name, each in repository.refs.items() if HEAD in refs and name.startswith(BRANCHES)},
        {name: repository.sections.get(name) for name in scope.sections},
        stashes,
        listing,
        is_whole,
        sorted(scope.names),
        scope.has_all_names,
        scope.rewrites_others,
        sorted(scope.bystanders),
        sorted(tips),
        _pack(repository, tips, _staying(repository, scope, moving), draft, most_bytes) if tips else None,
    )


def _staying(repository: Repository, scope: Scope, moving: Collection[str]) -> set[str]:
    """Objects that will still be there after the paste, and after git has pruned all that it may."""
    found = {each for each in scope.refs.values() if each and not each.startswith(SYMBOLIC)}
    for name, value in repository.refs.items():
        if name in moving or not value or value.startswith(SYMBOLIC):
            continue
        if scope.trusts_remotes or not name.startswith(REMOTES):
            found.add(value)
        elif name.split("/", 3)[-1] in _TRUNKS:
            found.add(repository.git.commit(f"{value}~{_REWRITABLE_COMMITS}") or "")
    return found - {""}


def _pack(
    repository: Repository, tips: Iterable[str], staying: set[str], draft: Draft, most_bytes: int
) -> str:
    path = f"{draft.folder}/objects.pack"
    revisions = as_input([*tips, *(f"^{each}" for each in staying)])
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        # A partial clone lacks some, and its remote has those.
        options = ("--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-any")
        repository.git.run("pack-objects", *options, given=revisions, output=descriptor)
        if (total := os.fstat(descriptor).st_size) > most_bytes:
            raise CannotKeep(f"its commits are {size(total)}, and the limit is {size(most_bytes)}")
        kept = draft.contents.keep(path)
        assert kept
        return kept.value
    finally:
        os.close(descriptor)
        os.unlink(path)
