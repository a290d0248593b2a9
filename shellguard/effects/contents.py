"""What the paste has put into files, kept so that no step takes longer as the files add up."""

from shellguard.effects.paths import is_pattern, matches
from shellguard.effects.values import From, Origin, Value, join, unknown
from shellguard.verdict import Span

_INDEXED_DEPTH = 8


class Contents:
    def __init__(self, longest: int) -> None:
        self.changes = 0
        self._longest = longest
        self._pieces: dict[str, list[Value]] = {}  # joined only when the file is read
        self._below: dict[str, list[str]] = {}  # the paths that start with each folder
        self._added: dict[str, set[tuple[Span | None, Value]]] = {}  # since each was last replaced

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
        is given up, in a way that is reported if it is ever run.
        """
        if len(pieces) == 1 or sum(len(piece.text) for piece in pieces) <= self._longest:
            return join(pieces, separator)
        return unknown(*pieces).with_origins(Origin(From.COMPUTATION, "copying", Span(0, 0)))

    def append(self, path: str, content: Value, *, once_from: Span | None = None) -> None:
        """With `once_from`, that place in the paste adds the same content only once."""
        added = self._added.setdefault(path, set())
        if once_from is None or (once_from, content) not in added:
            self._pieces[path].append(content)
            self.changes += 1
        if once_from:
            added.add((once_from, content))

    def add_alternative(self, path: str, content: Value) -> None:
        """The file holds either what it held or this, and is read as holding both."""
        added, old = self._added.setdefault(path, set()), self[path]
        if (None, content) in added:
            return
        added.add((None, content))
        shorter, longer = sorted([old, content], key=lambda each: len(each.text))
        if f"{longer.text}\n".startswith(shorter.text.removesuffix("\n") + "\n"):
            self._pieces[path] = [old.with_text(longer.text).with_origins(*content.origins)]
        else:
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
