"""Reads the refs, stashes, settings and index of a repository, each as text that can be compared and kept."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import cached_property

from shellguard.analysis.place import Place
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git
from shellguard.guard.undo.states import status_of

HEAD = "HEAD"
BRANCHES = "refs/heads/"
TAGS = "refs/tags/"
REMOTES = "refs/remotes/"
STASH = "refs/stash"
SYMBOLIC = "ref: "
SUBMODULE_MODE = "160000"
INTENDED = "I"  # our own tag, beside those of `ls-files -v`, for what `git add -N` has put there
_PATIENT_SECONDS = 600
_STAGED = ("diff-index", "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=none")


class Repository:
    """One working tree of it, or a bare one. All methods raise `NoAnswer` or `TimeoutError`."""

    def __init__(self, top: str, git: Git) -> None:
        self.top = top
        self.git = git

    @classmethod
    def at(cls, top: str) -> "Repository":
        """For when the user has agreed, and waits."""
        return cls(top, Git(top, Deadline.after(_PATIENT_SECONDS), Place.here()))

    @cached_property
    def own_folder(self) -> str:
        """Where its HEAD and index are."""
        return self._folder("--git-dir")

    @cached_property
    def common_folder(self) -> str:
        """Where its refs and objects are, which linked worktrees share."""
        is_linked = os.path.lexists(f"{self.own_folder}/commondir")
        return self._folder("--git-common-dir") if is_linked else self.own_folder

    @cached_property
    def refs(self) -> dict[str, str]:
        """With HEAD, and without the stash."""
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        rows = (line.split(" ") for line in listing.split("\n") if line)
        found = {name: value for name, value, target in rows if not target and name != STASH}
        return found | {HEAD: SYMBOLIC + self.branch if self.branch else self.git.commit(HEAD) or ""}

    @property
    def branch(self) -> str | None:
        return self.git.branch and BRANCHES + self.git.branch

    @property
    def head(self) -> str | None:
        """Its commit. None before the first."""
        return self.refs.get(self.branch or HEAD) or None

    @cached_property
    def stashes(self) -> str | None:
        """A line each, the newest first: commit, author, address, time and message, with tabs between."""
        if not self.git.commit(STASH):
            return None
        plain = ("--no-show-signature", "--no-notes", "--no-decorate", "--date=raw")
        form = "--format=%H%x09%gn%x09%ge%x09%gd%x09%gs"
        return self.text("log", "--walk-reflogs", *plain, form, STASH, "--") or None

    @cached_property
    def sections(self) -> dict[str, str]:
        """Of its own config, those about a branch or a submodule: each a JSON list of keys and values."""
        arguments = ("config", "--local", "-z", "--get-regexp", r"^(branch|submodule)\..*\.")
        found: dict[str, list[tuple[str, str]]] = {}
        for record in self.git.records(*arguments, may_find_nothing=True):
            key, has_value, value = record.partition("\n")
            section, _, name = key.rpartition(".")
            found.setdefault(section, []).append((name, value if has_value else "true"))
        return {section: json.dumps(pairs) for section, pairs in found.items()}

    @cached_property
    def index(self) -> dict[str, str]:
        """For each name a tag, a mode, an object and a stage. A conflict has several, with commas between."""
        found: dict[str, str] = {}
        for record in self.git.records("ls-files", "-z", "-v", "--stage"):
            entry, _, name = record.partition("\t")
            found[name] = f"{found[name]},{entry}" if name in found else entry
        if self.staged:
            committable = self._differences(self.head, "--ita-invisible-in-index")
            for name, mode in self.staged.items():
                if committable.get(name) != mode and name in found:
                    found[name] = INTENDED + found[name][1:]
        return found

    @cached_property
    def staged(self) -> dict[str, str]:
        return self._differences(self.head, "--ita-visible-in-index")

    def differing_from(self, commit: str | None, pathspecs: Iterable[str], folder: str) -> set[str]:
        """The names that the index has otherwise than the commit."""
        return {*self._differences(commit, "--ita-visible-in-index", pathspecs, folder)}

    def ref_file(self, name: str) -> str:
        return f"{self.own_folder if name == HEAD else self.common_folder}/{name}"

    def is_loose(self, name: str) -> bool:
        return os.path.isfile(self.ref_file(name)) and not os.path.lexists(f"{self.common_folder}/reftable")

    def moved_ns(self, name: str) -> int:
        """A ref has not moved since then. Only for a loose one is that when it did move."""
        if self.is_loose(name):
            return changed_ns(self.ref_file(name))
        folders = (self.own_folder, self.common_folder)
        tables = ("packed-refs", "reftable/tables.list")
        return max(changed_ns(f"{folder}/{table}") for folder in folders for table in tables)

    def text(self, *arguments: str) -> str:
        return os.fsdecode(bytes(self.git.ask(*arguments))).removesuffix("\n")

    def _differences(
        self, commit: str | None, option: str, pathspecs: Iterable[str] = (), folder: str | None = None
    ) -> dict[str, str]:
        """For each name, its mode in the index."""
        tree = commit or self.text("hash-object", "--no-filters", "-t", "tree", "--stdin")
        records = self.git.records(*_STAGED, option, tree, "--", *pathspecs, folder=folder)
        return {name: row.split()[1] for row, name in zip(records[::2], records[1::2], strict=True)}

    def _folder(self, option: str) -> str:
        return os.path.realpath(os.path.join(self.top, self.text("rev-parse", option)))


def is_bare(folder: str) -> bool:
    has_parts = all(os.path.lexists(f"{folder}/{name}") for name in (HEAD, "objects", "refs"))
    return has_parts and os.path.basename(folder) != ".git"


def changed_ns(path: str) -> int:
    return status.st_ctime_ns if (status := status_of(path)) else 0


def blobs_in(index: Mapping[str, str | None], names: Iterable[str]) -> set[str]:
    entries = (entry.split() for name in names for entry in (index.get(name) or "").split(",") if entry)
    return {blob for tag, mode, blob, _ in entries if mode != SUBMODULE_MODE and tag != INTENDED}


def lines_of(stashes: str | None) -> list[str]:
    return stashes.split("\n") if stashes else []


def commit_of(stash: str) -> str:
    return stash.partition("\t")[0]


def as_input(lines: Iterable[str], end: str = "\n") -> bytes:
    return os.fsencode("".join(line + end for line in lines))
