"""What the paste has put into files, kept so that no step takes longer as the files add up."""

from shellguard.effects.paths import is_pattern, matches
from shellguard.effects.values import Value, join

_INDEXED_DEPTH = 8


class Contents:
    def __init__(self) -> None:
        self._pieces: dict[str, list[Value]] = {}  # joined only when the file is read
        self._below: dict[str, list[str]] = {}  # the paths that start with each folder

    def __len__(self) -> int:
        return len(self._pieces)

    def __contains__(self, path: str) -> bool:
        return path in self._pieces

    def __getitem__(self, path: str) -> Value:
        pieces = self._pieces[path]
        pieces[:] = [join(pieces)]
        return pieces[0]

    def __setitem__(self, path: str, content: Value) -> None:
        if path not in self._pieces:
            for folder in _folders(path):
                self._below.setdefault(folder, []).append(path)
        self._pieces[path] = [content]

    def append(self, path: str, *pieces: Value) -> None:
        self._pieces[path] += pieces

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
