"""Where a working tree's git files are, and what its index lists.

The files are read directly. That is quicker than starting git, and works where git would refuse an owner.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property

from shellguard.box.project.disk import names_in, read_start, read_text
from shellguard.box.project.git_config import Config
from shellguard.locations import xdg_home
from shellguard.supervisor.protocol import MIB

_MOST_INDEX_BYTES = 256 * MIB
_MOST_SEARCHES = 16  # of an index's bytes, before it is cheaper to parse it
_LONGEST_NAME = 4096
_HEADER, _STAT_DATA = 12, 40  # their sizes. See gitformat-index(5)
_ASSUME_UNCHANGED, _EXTENDED = 0x80, 0x40  # in the first byte of an entry's flags


class Repository:
    def __init__(self, own: str) -> None:
        self.own = own  # the real folder with its HEAD and index
        common = _path_in(f"{own}/commondir")
        self.common = os.path.realpath(os.path.join(own, common)) if common else own

    @classmethod
    def at(cls, tree: str) -> "Repository | None":
        """The one whose working tree has this top."""
        own = f"{tree}/.git"
        if (pointer := _path_in(own)).startswith("gitdir: "):
            own = os.path.join(tree, pointer.removeprefix("gitdir: "))
        if not os.path.lexists(f"{own}/HEAD"):
            return None
        found = cls(os.path.realpath(own))
        return found if os.path.isdir(f"{found.common}/objects") else None

    @cached_property
    def config(self) -> Config:
        return Config([f"{self.common}/config", f"{self.own}/config.worktree"], self.own)

    @cached_property
    def tree(self) -> str | None:
        """The working tree that it names itself, as a submodule's and a linked worktree's do."""
        if self.own != self.common:
            named = os.path.dirname(_path_in(f"{self.own}/gitdir"))
        else:
            named = (self.config.get("core", "worktree") or "").replace("\0", "")
        return os.path.realpath(os.path.join(self.own, named)) if named else None

    @cached_property
    def users_excludes(self) -> str:
        """The file with what the user ignores in every repository. Empty if this one names its own."""
        if self.config.get("core", "excludesfile"):  # that can be any file on this machine
            return ""
        folder = f"{xdg_home('CONFIG')}/git"
        files = [f"{folder}/config", os.path.expanduser("~/.gitconfig")]
        if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
            files = [chosen]
        named = Config(files, self.own).get("core", "excludesfile")
        return os.path.expanduser(named) if named else f"{folder}/ignore"

    @cached_property
    def index(self) -> "Index":
        algorithm = "sha256" if self.config.get("extensions", "objectformat") == "sha256" else "sha1"
        return Index(self.own, algorithm)


def _path_in(file: str) -> str:
    return read_text(file).rstrip("\r\n").replace("\0", "")


class Index:
    def __init__(self, folder: str, algorithm: str) -> None:
        self._algorithm = algorithm
        self._hash_size = 32 if algorithm == "sha256" else 20
        self._data = read_start(f"{folder}/index", _MOST_INDEX_BYTES) or b""
        # A split index has most of its entries in the file whose hash it holds.
        self._shared = [
            read_start(f"{folder}/{name}", _MOST_INDEX_BYTES) or b""
            for name in names_in(folder)
            if name.startswith("sharedindex.") and self._names_hash(name.partition(".")[2])
        ]
        self._searches = 0

    def has(self, path: str) -> bool:
        return os.fsencode(path) in self._entries

    def has_below(self, folder: str) -> bool:
        return self.has(folder) or os.fsencode(folder) in self._folders

    def has_content(self, path: str, content: bytes) -> bool:
        """Whether git has this very content for the path, so that it goes with the history in any case."""
        if (entry := self._find(os.fsencode(path))) is None:
            return False
        data, flags_at = entry
        versions = {content, content.replace(b"\r\n", b"\n")}
        hashes = (self._hash(b"blob %d\0%b" % (len(each), each)) for each in versions)
        return data[flags_at - self._hash_size : flags_at] in hashes

    def assuming_unchanged(self, paths: Iterable[str]) -> bytes | None:
        """The index after `git update-index --assume-unchanged`. None if that changes nothing."""
        entries = filter(None, (self._find(os.fsencode(path)) for path in paths))
        if not (places := [flags_at for data, flags_at in entries if data is self._data]):
            return None
        body = bytearray(self._data[: -self._hash_size])
        for flags_at in places:
            body[flags_at] |= _ASSUME_UNCHANGED
        return bytes(body) + self._hash(bytes(body))

    def _names_hash(self, digits: str) -> bool:
        try:
            return bytes.fromhex(digits) in self._data
        except ValueError:
            return False

    def _hash(self, data: bytes) -> bytes:
        import hashlib  # slow to load, and most projects give no cause

        return hashlib.new(self._algorithm, data, usedforsecurity=False).digest()

    def _find(self, name: bytes) -> tuple[bytes, int] | None:
        """The index file with its entry, and where the entry's flags are."""
        if self._shared or self._data[7:8] == b"\4":
            return self._entries.get(name)
        at = 0
        while self._searches < _MOST_SEARCHES:
            self._searches += 1
            if (at := self._data.find(name, at + 1)) < 0:
                return None
            if self._data.startswith(
                len(name).to_bytes(2) + name + b"\0", at - 2
            ):  # its flags are its length
                return self._data, at - 2
            if self._data.startswith(b"\0", at + len(name)) and self._data[at - 1] != ord("/"):
                break  # it may have other flags
        return self._entries.get(name)

    @cached_property
    def _entries(self) -> dict[bytes, tuple[bytes, int]]:
        files = (*self._shared, self._data)
        return {name: (data, flags_at) for data in files for name, flags_at in self._parsed(data)}

    @cached_property
    def _folders(self) -> set[bytes]:
        folders: set[bytes] = set()
        for name in self._entries:
            folder = name
            while (folder := folder.rpartition(b"/")[0]) and folder not in folders:
                folders.add(folder)
        return folders

    def _parsed(self, data: bytes) -> Iterator[tuple[bytes, int]]:
        """As far as it makes sense."""
        if not data.startswith(b"DIRC") or len(data) < _HEADER:
            return
        version, count = struct.unpack_from(">II", data, 4)
        start, name, limit = _HEADER, b"", len(data) - self._hash_size
        for _ in range(count):
            if (flags_at := start + _STAT_DATA + self._hash_size) >= limit:
                return
            at, kept = flags_at + (4 if data[flags_at] & _EXTENDED else 2), b""
            if version == 4:  # a name is the one before, less some bytes, and a new ending
                dropped, at = _varint(data, at)
                kept = name[: len(name) - dropped]
            if (end := data.find(0, at, limit)) < 0 or len(kept) > _LONGEST_NAME:
                return
            name = kept + data[at:end]
            yield name, flags_at
            start = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = -1
    for byte in data[at : at + 4]:
        number, at = (number + 1) << 7 | byte & 0x7F, at + 1
        if byte < 0x80:
            break
    return number, at


class Repositories:
    """The project's, its submodules' and any others in it. Paths are from the project's top."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._owners: dict[str, tuple[str, Repository | None]] = {"": ("", Repository.at(top))}

    def owner(self, folder: str) -> tuple[str, Repository | None]:
        """The top of the innermost working tree that `folder` is or is in, and its repository."""
        unknown = []
        while folder not in self._owners:
            unknown.append(folder)
            folder = folder.rpartition("/")[0]
        owner = self._owners[folder]
        for each in reversed(unknown):
            tree = f"{self._top}/{each}"
            if os.path.lexists(f"{tree}/.git") and (repository := Repository.at(tree)):
                owner = each, repository
            self._owners[each] = owner
        return owner

    def tracks(self, path: str) -> bool:
        """This file, or any below this folder."""
        repository, inner = self._split(path)
        return repository is not None and repository.index.has_below(inner)

    def has_content(self, path: str, content: bytes) -> bool:
        repository, inner = self._split(path)
        return repository is not None and repository.index.has_content(inner, content)

    def _split(self, path: str) -> tuple[Repository | None, str]:
        tree, repository = self.owner(path.rpartition("/")[0])
        return repository, path[len(tree) :].lstrip("/")
