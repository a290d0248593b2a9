"""The files that the paste reads and writes, so that data is followed through them."""

import posixpath
import re
from collections.abc import Callable
from itertools import accumulate

from shellguard.effects.contents import Contents
from shellguard.effects.deferred import walk_deferred
from shellguard.effects.frame import Frame
from shellguard.effects.paths import resolve
from shellguard.effects.places import secret_in
from shellguard.effects.scope import Afterwards
from shellguard.effects.values import EMPTY, From, Origin, Value, has_hole, unknown
from shellguard.effects.vocabulary import Connects, Reads, Sends, Site, Writes
from shellguard.lazy import TYPE_CHECKING, regex
from shellguard.limits import LimitReached

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

STANDARD_INPUT = ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_NOWHERE = ("/dev/null", "/dev/stderr", "/dev/tty", *STANDARD_OUTPUT)
_SOCKET = regex(r"/dev/(?:tcp|udp)/([^/]+)/([^/]+)")
_INSTALLER = regex(r"(?i)install|setup|configure|bootstrap")
_WRAPPERS = ("gradlew", "mvnw")
_LONGEST_PATH = 4096
_SLACK = 16 << 10


class Files:
    def __init__(self, walker: "Walker", paste_length: int) -> None:
        self._walker = walker
        self._contents = Contents(longest=2 * paste_length + _SLACK)
        self._unpackings = 0
        self._watches: list[set[tuple[str, bool]]] = []
        # By folder, for files whose names are not known; with whether it holds other files too.
        self._unpacked: dict[str, tuple[Value, bool]] = {}
        self._written_in: dict[str, object] = {}  # the branch
        self._programs: dict[str, str] = {}  # the paths of files in a `bin` folder, by name
        self._readers: dict[str, Callable[[Value], Value]] = {}

    @property
    def folder(self) -> str:
        items = self._walker.scope.items("PWD")
        return resolve(items[0].text, ".") if items else "."

    @property
    def changes(self) -> int:
        """Grows whenever what some file holds may have changed."""
        return self._contents.changes + self._unpackings

    @property
    def programs(self) -> frozenset[str]:
        """The paths of the files that the paste has put on the search path."""
        return frozenset(self._programs.values())

    def watched(self, looked_at: set[tuple[str, bool]]) -> Afterwards:
        """Note the arguments that `written` would need to tell whether these files are still the same."""
        self._watches.append(looked_at)
        return Afterwards(self._watches.pop)

    def _note(self, path: str, recursive: bool = False) -> None:
        if self._watches:
            self._watches[-1].add((path, recursive))

    def path(self, name: Value) -> str:
        self._walker.budget.step()
        path = resolve(name.text, self.folder)
        if len(path) > _LONGEST_PATH and "/" in path:
            raise LimitReached(f"it names a path of more than {_LONGEST_PATH:,} characters")
        return path

    def pipe(self, content: Value, reader: Callable[[Value], Value] | None = None) -> str:
        """A name for a process substitution."""
        path = f"/dev/fd/{len(self._contents) + 63}"
        self._contents[path] = content
        if reader:
            self._readers[path] = reader
        return path

    def read(self, path: str, frame: Frame, *, recursive: bool = False) -> Value:
        if path in STANDARD_INPUT:
            return frame.stdin
        if path.startswith("/dev/fd/") and (opened := self._walker.scope.items(f"&{path[8:]}")):
            path = opened[0].text
        if path == "/dev/null":
            return EMPTY
        if path.startswith("/dev/") and (socket := _SOCKET.fullmatch(path)):
            self._walker.emit(Connects(frame.site, f"{socket[1]}:{socket[2]}"))
            return unknown().with_origins(Origin(From.SOCKET, socket[1], frame.site.span))
        self._walker.emit(Reads(frame.site, path))
        content = self.written(path, recursive=recursive) or unknown()
        if secret := secret_in(path, recursive=recursive):
            return content.with_origins(Origin(From.SECRET, secret, frame.site.span))
        return content

    def written(self, path: str, *, recursive: bool = False) -> Value | None:
        """What the paste itself has put there."""
        self._note(path, recursive)
        if path in self._contents:
            return self._contents[path]
        self._walker.budget.check_clock()
        found = self._contents.matching(path, recursive=recursive)
        for folder in self._unpacked_above(path):
            content, among_others = self._unpacked[folder]
            name = _name_inside(folder, path)
            if name and (not among_others or self._likely_unpacked(folder, name, content)):
                found.append(content)
        return self._contents.joined(found) if found else None

    def _unpacked_above(self, path: str) -> list[str]:
        if not self._unpacked:
            return []
        above = accumulate(path.split("/")[:-1], lambda folder, name: f"{folder}/{name}")
        return [folder for folder in dict.fromkeys([".", *above]) if folder in self._unpacked]

    def program(self, name: str) -> Value | None:
        """What the paste has put on the search path under this name."""
        return self.written(self._programs[name]) if name in self._programs else None

    def write(self, path: str, content: Value, frame: Frame, *, append: bool, by_arrow: bool = False) -> None:
        if path in _NOWHERE:
            return
        if path.startswith("/dev/") and (socket := _SOCKET.fullmatch(path)):
            self._walker.emit(Sends(frame.site, f"{socket[1]}:{socket[2]}", content))
            return
        if reader := self._readers.get(path):
            reader(content)
            return
        self._walker.emit(Writes(frame.site, path, content, not append, by_arrow))
        self._remember(path, content, append, frame.site)
        folder, name = posixpath.split(path)
        if folder.endswith("bin"):
            self._programs[name] = path
        walk_deferred(self._walker, path, content, frame)

    def _remember(self, path: str, content: Value, append: bool, site: Site) -> None:
        self._note(path)
        exists, scope = path in self._contents, self._walker.scope
        is_elsewhere = scope.branch_depth and self._written_in.get(path) is not scope.branch
        if exists and append:
            # A command is walked once for each value of its variables, and that must not multiply its lines.
            is_a_repeat = scope.branch_depth and content.text.endswith("\n")
            self._contents.append(path, content, from_place=site.span if is_a_repeat else None)
        elif exists and (is_elsewhere or site.later or site.remote):  # this write may not happen
            self._contents.add_alternative(path, content)
        else:
            self._written_in[path] = scope.branch
            self._contents[path] = content

    def unpack(self, folder: str, archive: Value, *, among_others: bool = False) -> None:
        if archive.origins:
            earlier, _ = self._unpacked.get(folder, (EMPTY, False))
            unpacked = unknown(archive, earlier), among_others
            self._unpackings += self._unpacked.get(folder) != unpacked
            self._unpacked[folder] = unpacked

    def _likely_unpacked(self, folder: str, name: str, archive: Value) -> bool:
        """After `unzip data.zip`, `train.py` is the user's own; `data/get.sh` and `install.sh` are not."""
        first_word = re.split(r"[\W_]", name.lower())[0]
        named_after_it = any(first_word in origin.detail.lower() for origin in archive.origins)
        is_a_binary = re.fullmatch(r"[a-z][\w-]*", name) is not None and name not in _WRAPPERS
        has_moved_in = _name_inside(folder, self.folder) is not None
        return named_after_it or is_a_binary or has_moved_in or bool(_INSTALLER.search(name))


def _name_inside(folder: str, path: str) -> str | None:
    if folder == ".":
        return None if path.startswith(("/", "~", "..")) or path == "." or has_hole(path[:1]) else path
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None
