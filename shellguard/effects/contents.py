"""What the paste has put into files, kept so that no step takes longer as the files add up."""

from collections import Counter

from shellguard.effects.paths import is_pattern, matches
from shellguard.effects.values import From, Origin, Value, join, unknown
from shellguard.verdict import Span

_INDEXED_DEPTH = 8
_MOST_COPIES = 8
# Marks a file whose text is no longer known exactly, which is reported if it is ever run.
_GIVEN_UP = Origin(From.COMPUTATION, "copying", Span(0, 0))


class Contents:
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
