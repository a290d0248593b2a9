"""A package.json, and the workspaces that belong to it."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.values import without_markers
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.tasks.project import Project, below
from shellguard.lazy import Any, regex

_MOST_WORKSPACES = 64
_MOST_ITEMS = 500  # of a list in a settings file
_LONGEST_WITH_COMMENTS = 64 << 10
_SCRIPTS = regex(r'"scripts"\s*+:\s*+\{')
_STRING_OR_COMMENT = regex(r'(?s)("(?:\\.|[^"\\])*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[]}])')
_YAML_PACKAGES = regex(r"(?m)^packages:((?:.*+\n(?=[\s#\]-]))*+.*)")
_YAML_ITEM = regex(r"""(?m)#.*|^[ \t]*+-|["']?([^\s"',\[\]#]+)""")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")


def fields_of(text: str, *, has_comments: bool = False) -> dict[str, Any] | None:
    """None if it is not a JSON object."""
    if has_comments and len(text) <= _LONGEST_WITH_COMMENTS:
        text = _STRING_OR_COMMENT.sub(r"\1", text)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    items = value[:_MOST_ITEMS] if isinstance(value, list) else []
    return [_plain(each) for each in items if isinstance(each, str)]


def _plain(text: str) -> str:
    """JSON can spell a marker, or half a character."""
    return without_markers(text).encode(errors="replace").decode()


class Package:
    def __init__(self, project: Project, folder: str, file: Inside, fields: dict[str, Any]) -> None:
        self.folder = folder
        self.file = file
        self.fields = fields
        self.name = self.text("name")
        self.scripts = {
            name: each for name, each in table(fields.get("scripts")).items() if isinstance(each, str)
        }
        self._project = project

    @classmethod
    def at(cls, project: Project, folder: str) -> "Package | None":
        path = project.find([below(folder, "package.json")])
        return cls._read(project, path) if path else None

    @classmethod
    def _read(cls, project: Project, path: str) -> "Package | None":
        if not (file := project.read(path)):
            return None
        # Bun allows comments.
        fields = fields_of(file.text) or fields_of(file.text, has_comments=True)
        if fields is None:
            project.unresolved(f"uses {file.name}, which was not read: it is not valid JSON")
        return cls(project, posixpath.dirname(path), file, fields or {})

    @classmethod
    def nearest(cls, project: Project, folder: str) -> "Package | None":
        path = project.find(below(each, "package.json") for each in project.upwards(folder))
        return cls._read(project, path) if path else None

    def text(self, *keys: str) -> str:
        value: object = self.fields
        for key in keys:
            value = table(value).get(key)
        return _plain(str(value)) if isinstance(value, str | int) else ""

    def script(self, name: str) -> Inside:
        text, start = self.file.text, 0
        if table_start := min(_SCRIPTS.finditer(text), key=self._indentation, default=None):
            key = re.compile(re.escape(json.dumps(name, ensure_ascii=False)) + r"\s*+:")
            start = (key.search(text, table_start.end()) or table_start).start()
        line = text.count("\n", 0, start) + 1
        return Inside("file", self.file.name, _plain(self.scripts[name]), line, title=_plain(name))

    def _indentation(self, found: re.Match[str]) -> int:
        """Other tools keep a `scripts` of their own, further in."""
        return found.start() - self.file.text.rfind("\n", max(found.start() - 80, 0), found.start())

    def has_file(self, name: str) -> bool:
        return self._project.kind(below(self.folder, name)) == "file"

    @property
    def dependencies(self) -> set[str]:
        return {name for key in _DEPENDENCIES for name in table(self.fields.get(key))}

    @cached_property
    def patterns(self) -> list[str]:
        """For the folders of its workspaces."""
        listed = self.fields.get("workspaces")
        if patterns := strings(listed) or strings(table(listed).get("packages")):
            return patterns
        file = self._project.read_if_there(below(self.folder, "pnpm-workspace.yaml"))
        found = file and _YAML_PACKAGES.search(file.text)
        return strings(list(filter(None, _YAML_ITEM.findall(found[1])))) if found else []

    @cached_property
    def root(self) -> "Package":
        """The package whose workspace this is, or else itself."""
        for folder in self._project.upwards(self.folder):
            package = self if folder == self.folder else Package.at(self._project, folder)
            if package and package.patterns:
                is_listed = package is self or package.lists(self.folder)
                return package if is_listed else self
        return self

    def lists(self, folder: str) -> bool:
        path = posixpath.normpath(folder.removeprefix(self.folder).lstrip("/"))
        fitting = [each for each in self.patterns if matches(path, posixpath.normpath(each.lstrip("!")))]
        return bool(fitting) and not any(
            each.startswith("!") and _excludes(path, each) for each in self.patterns
        )

    def workspaces(self, wanted: Sequence[str] = (), *, quietly: bool = False) -> Iterator["Package"]:
        """The search is bounded, so it starts where the names or folders in `wanted` suggest."""
        packages = filter(None, (Package.at(self._project, each) for each in self._folders(wanted, quietly)))
        yield from islice(packages, _MOST_WORKSPACES)
        if not quietly and next(packages, None):
            self._project.unresolved(f"uses over {_MOST_WORKSPACES} workspaces, and the others were not read")

    def _folders(self, wanted: Sequence[str], quietly: bool) -> Iterator[str]:
        project, seen = self._project, {self.folder}
        if wanted and all(each.startswith(".") for each in wanted):
            patterns = list(map(project.absolute, wanted))
        else:
            listed = [each for each in self.patterns if not each.startswith("!")]
            names = [posixpath.basename(each) for each in wanted if each and not is_pattern(each)]
            guesses = [each.rstrip("*") + name for each in listed if each.endswith("/*") for name in names]
            in_order = (*guesses, *sorted(listed, key=lambda each: "**" in each))
            patterns = [posixpath.normpath(below(self.folder, each)) for each in in_order]
        for pattern in patterns:
            found = project.glob(pattern, for_packages=True)
            if found is None and not quietly:
                name = project.path(pattern)
                project.unresolved(f"uses the workspaces {name}, which were not read: they cannot be listed")
            for folder in found or ():
                project.step()
                if folder not in seen and self.lists(folder):
                    seen.add(folder)
                    yield folder


def _excludes(path: str, pattern: str) -> bool:
    return any(matches(each, posixpath.normpath(pattern[1:])) for each in (path, f"/{path}/"))
