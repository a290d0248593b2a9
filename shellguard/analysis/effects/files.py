"""The files that the paste reads and writes, so that data is followed through them."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from shellguard.analysis.effects.paths import is_pattern, matches, resolve
from shellguard.analysis.effects.scope import Afterwards, Frame
from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, has_hole, join, unknown
from shellguard.analysis.effects.vocabulary import (
    Connects,
    Copies,
    Effect,
    Mistake,
    Reads,
    Runs,
    Sends,
    Site,
    Writes,
)
from shellguard.analysis.limits import LimitReached
from shellguard.analysis.text import Span
from shellguard.lazy import TYPE_CHECKING, NamedTuple, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_INDEXED_DEPTH = 8
_MOST_COPIES = 8
# Marks a file whose text is no longer known exactly, which is reported if it is ever run.
_GIVEN_UP = Origin(From.COMPUTATION, "copying", Span(0, 0))

_STANDARD_INPUT = ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_NOWHERE = ("/dev/null", "/dev/stderr", "/dev/tty", *STANDARD_OUTPUT)
_SOCKET = regex(r"/dev/(?:tcp|udp)/([^/]+)/([^/]+)")
_INSTALLER = regex(r"(?i)install|setup|configure|bootstrap")
_WRAPPERS = ("gradlew", "mvnw")
_LONGEST_PATH = 4096
_SLACK = 16 << 10


class Moved(NamedTuple):
    """Files that were moved, copied or archived."""

    copies: Copies
    position: int  # among the effects


class _Contents:
    """What the paste has put into files, kept so that no step takes longer as the files add up."""

    def __init__(self, longest: int) -> None:
        self.changes = 0
        self._longest = longest
        self._pieces: dict[str, list[Value]] = {}  # joined only when the file is read
        self._below: dict[str, list[str]] = {}  # the paths that start with each folder
        self._added: dict[str, Counter[tuple[Span | None, Value]]] = {}  # since each was last replaced

    def __len__(self) -> int:
        return len(self._pieces)

    def __contains__(self, path: str) -> bool:
        return path in self._pieces

    def __getitem__(self, path: str) -> Value:
        pieces = self._pieces[path]
        pieces[:] = [self.joined(pieces)]
        return pieces[0]

    def __setitem__(self, path: str, content: Value) -> None:
        # A pipe has a name of its own each time, so making one changes no file.
        self.changes += self._pieces.get(path) != [content] and not path.startswith("/dev/fd/")
        if path not in self._pieces:
            for folder in _folders(path):
                self._below.setdefault(folder, []).append(path)
        self._pieces[path] = [content]
        self._added.pop(path, None)

    def joined(self, pieces: list[Value], separator: str = "") -> Value:
        """Copying to and fro can double a file again and again. Once it has far outgrown the paste, its text
        is given up.
        """
        if len(pieces) == 1 or sum(len(piece.text) for piece in pieces) <= self._longest:
            return join(pieces, separator)
        return unknown(*pieces).with_origins(_GIVEN_UP)

    def append(self, path: str, content: Value, *, from_place: Span | None = None) -> None:
        """With `from_place`, that place in the paste adds the same content only a few times."""
        added = self._added.setdefault(path, Counter())
        if from_place:
            added[from_place, content] += 1
            if added[from_place, content] == _MOST_COPIES + 1:
                content = unknown().with_origins(_GIVEN_UP)
            elif added[from_place, content] > _MOST_COPIES:
                return
        self._pieces[path].append(content)
        self.changes += 1

    def add_alternative(self, path: str, content: Value) -> None:
        """The file holds either what it held or this, and is read as holding both."""
        added, old = self._added.setdefault(path, Counter()), self[path]
        added[None, content] += 1
        if added[None, content] > _MOST_COPIES:
            return
        if f"{content.text}\n".startswith(old.text.removesuffix("\n") + "\n"):
            self._pieces[path] = [old.with_text(content.text).with_origins(*content.origins)]
        elif not f"\n{old.text}".endswith(f"\n{content.text}") or content.origins:
            self._pieces[path] = [self.joined([old, content], "\n")]
        self.changes += self[path][:2] != old[:2]

    def matching(self, path: str, *, recursive: bool) -> list[Value]:
        """Of the files that a pattern matches and, if `recursive`, of those below the path."""
        below, wild = "" if path == "." else path + "/", is_pattern(path)
        if not (wild or recursive):
            return []
        nearest = [folder for folder in _folders(below) if not is_pattern(folder)][-1]
        return [
            self[name]
            for name in self._below.get(nearest, ())
            if (recursive and name.startswith(below)) or (wild and matches(name, path))
        ]


def _folders(path: str) -> list[str]:
    """`a/b/c` starts with nothing, `a/` and `a/b/`."""
    folders = [""]
    for name in path.split("/", _INDEXED_DEPTH)[:-1]:
        folders.append(f"{folders[-1]}{name}/")
    return folders


class Files:
    def __init__(self, walker: "Walker", paste_length: int) -> None:
        self._walker = walker
        self._contents = _Contents(longest=2 * paste_length + _SLACK)
        self._unpackings = 0
        self._watches: list[set[tuple[str, bool]]] = []
        # By folder, for files whose names are not known; with whether it holds other files too.
        self._unpacked: dict[str, tuple[Value, bool]] = {}
        self._written_in: dict[str, object] = {}  # the branch
        self._added_to: set[str] = set()
        self._programs: dict[str, str] = {}  # the paths of files in a `bin` folder, by name
        self._readers: dict[str, Callable[[Value], Value]] = {}
        self._upstream: list[slice] = []  # the effects of earlier stages, for each pipeline that we are in
        self._behind: dict[str, slice] = {}  # the effects of each process substitution
        self.made_in_databases: set[tuple[object, str]] = set()  # a server or file, and what is in it
        self.moved: list[Moved] = []
        self.found_by_mistake: dict[str, Mistake] = {}  # by the patterns that stand for what `find` prints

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

    def path(self, name: Value, frame: Frame) -> str:
        self._walker.budget.step()
        path = resolve(name.text, self.folder)
        if len(path) > _LONGEST_PATH and "/" in path:
            raise LimitReached(f"it names a path of more than {_LONGEST_PATH:,} characters")
        return self._walker.local.settled(path, frame)

    def pipe(
        self, content: Value, reader: Callable[[Value], Value] | None = None, *, started_at: int | None = None
    ) -> str:
        """A name for a process substitution, whose effects are those from `started_at` on."""
        path = f"/dev/fd/{len(self._contents) + 63}"
        self._contents[path] = content
        if started_at is not None:
            self._behind[path] = slice(started_at, len(self._walker.effects))
        if reader:
            self._readers[path] = reader
        return path

    def read(self, path: str, frame: Frame, *, recursive: bool = False) -> Value:
        if path in _STANDARD_INPUT:
            return frame.stdin
        if path.startswith("/dev/fd/") and (opened := self._walker.scope.items(f"&{path[8:]}")):
            path = opened[0].text
        if path == "/dev/null":
            return EMPTY
        if path.startswith("/dev/") and (socket := _SOCKET.fullmatch(path)):
            self._walker.emit(Connects(frame.site, f"{socket[1]}:{socket[2]}"))
            return unknown().with_origins(Origin(From.SOCKET, socket[1], frame.site.span))
        self._walker.emit(Reads(frame.site, path))
        written = self.written(path, recursive=recursive)
        content = written or unknown()
        if self._walker.local.applies(frame) and (written is None or self.only_adds_to(path)):
            content = content._replace(file=path)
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

    def provide(self, path: str, content: Value) -> None:
        """A file that is there before the paste."""
        self._contents[path] = content

    def only_adds_to(self, path: str) -> bool:
        """Whether what the file held before the paste is still at its start."""
        return path in self._added_to

    def _unpacked_above(self, path: str) -> list[str]:
        if not self._unpacked:
            return []
        above = accumulate(path.split("/")[:-1], lambda folder, name: f"{folder}/{name}")
        return [folder for folder in dict.fromkeys([".", *above]) if folder in self._unpacked]

    def program(self, name: str) -> Value | None:
        """What the paste has put on the search path under this name."""
        return self.written(self._programs[name]) if name in self._programs else None

    def downstream_of(self, start: int) -> Afterwards:
        """For a stage of a pipeline, which runs alongside the effects from `start` on."""
        self._upstream.append(slice(start, len(self._walker.effects)))
        return Afterwards(self._upstream.pop)

    def overwritten_input(self, name: Value, frame: Frame, opened_at: int) -> Mistake | None:
        """For an output that is emptied before the effects from `opened_at` on."""
        if name.text.startswith("/dev/") or not (last_name := posixpath.basename(name.text)):
            return None
        effects = self._walker.effects
        while opened_at and effects[opened_at - 1].site == frame.site:  # the command's own, such as a `<`
            if isinstance(effects[opened_at - 1], Writes):  # of the round before, in a loop
                break
            opened_at -= 1
        meanwhile = [each for part in (*self._upstream, slice(opened_at, None)) for each in effects[part]]
        if self._behind:
            pipes = [word for each in meanwhile for word in _names_in(each) if word in self._behind]
            meanwhile += [each for pipe in pipes for each in effects[self._behind[pipe]]]
        if not any(word.endswith(last_name) for each in meanwhile for word in _names_in(each)):
            return None
        from shellguard.analysis.effects.inputs import overwritten_input

        return overwritten_input(self._walker, name, frame, meanwhile)

    def write(
        self,
        path: str,
        content: Value,
        frame: Frame,
        *,
        append: bool,
        by_arrow: bool = False,
        mistake: Mistake | None = None,
    ) -> None:
        if path in _NOWHERE:
            return
        if path.startswith("/dev/") and (socket := _SOCKET.fullmatch(path)):
            self._walker.emit(Sends(frame.site, f"{socket[1]}:{socket[2]}", content))
            return
        if reader := self._readers.get(path):
            reader(content)
            return
        self._walker.emit(Writes(frame.site, path, content, not append, by_arrow, mistake))
        self._remember(path, content, append, frame.site)
        folder, name = posixpath.split(path)
        if folder.endswith("bin"):
            self._programs[name] = path
        self._walker.walk_written(path, content, frame)

    def _remember(self, path: str, content: Value, append: bool, site: Site) -> None:
        if HOLE in path and self._walker.budget.is_long and not content.origins:
            return  # in a long script, two names that are not known are seldom the same
        self._note(path)
        exists, scope = path in self._contents, self._walker.scope
        is_elsewhere = scope.branch_depth and self._written_in.get(path) is not scope.branch
        if append and not exists:
            self._added_to.add(path)
        elif not (append or is_elsewhere):
            self._added_to.discard(path)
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


def _names_in(effect: Effect) -> list[str]:
    if isinstance(effect, Runs):
        return [each.text for each in effect.arguments]
    return [effect.path] if isinstance(effect, Reads) else []


def _name_inside(folder: str, path: str) -> str | None:
    if folder == ".":
        return None if path.startswith(("/", "~", "..")) or path == "." or has_hole(path[:1]) else path
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None
