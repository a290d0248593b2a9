"""The command that installs a package, with its folder, its variables and the files around it.

The files may be a stranger's, or on a mount that never answers, so all of them are read through a `Disk`.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from shellguard.analysis.effects.paths import as_text
from shellguard.analysis.effects.values import HOME, has_hole, shown
from shellguard.analysis.effects.vocabulary import Installs, Runs
from shellguard.analysis.place import Disk, Place, Unreadable
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.disk import LocalDisk
from shellguard.guard.packages.lending import TOOLS_VARIABLE, origins_in, without_loans
from shellguard.guard.packages.registry import Registry, parse_url
from shellguard.lazy import Any

LARGEST_LOCK_FILE = 32 << 20
_LARGEST_SETTINGS = 256 << 10
_MOST_LEVELS = 16
_MOST_MATCHES = 50
_DISK_SECONDS = 2.0
_FOLDER_OPTIONS = "--prefix --dir --cwd --directory --project"
_MASK = "withheld"

# A paste may name many packages, and a lock file is decoded once for all of them.
_texts: "WeakKeyDictionary[Disk, dict[str, str]]" = WeakKeyDictionary()


class Installer:
    """Whatever depends on something that only running the paste would tell raises `Unknown`."""

    def __init__(
        self, install: Installs, place: Place, disk: Disk | None = None, *, is_masked: bool = False
    ) -> None:
        """If it `is_masked`, the paste and the files get none of the user's variables."""
        self._is_masked = is_masked
        runs = install.command or Runs(install.site, "", ())
        self.install = install
        self.name = install.name or ""
        self.options = Invocation(runs.program, runs.arguments)
        self.tool = self.options.program
        self.place = place
        self.disk = disk or LocalDisk(lambda: _DISK_SECONDS)
        self._command = Command(runs, place, is_doubtful=False)

    def told(
        self, find: "Callable[[Installer], Registry]", own_files: "Callable[[Installer], Iterable[str]]"
    ) -> Registry:
        """What `find` gives, unless it may be the wrong registry, which must not learn the name, or would
        get what is the user's. Every address that is asked, or given to a box, passes through here.
        """
        if self.options.has("--offline"):
            return Registry("", doubt="the command works offline")
        try:
            registry = find(self)
            if not registry.doubt:
                is_written = self.install.is_as_written and not has_hole(self.install.version or "")
                masked = Installer(self.install, self.place, self.disk, is_masked=True)
                own = origins_in(self._own_settings(own_files))
                registry = without_loans(registry, find(masked) if is_written else None, own)
        except Unknown:
            return Registry("", doubt="only running the paste would tell its registry")
        if isinstance(self.disk, LocalDisk) and self.disk.has_timed_out:
            return Registry("", doubt="its settings could not be read in time")
        return registry

    def _own_settings(self, own_files: "Callable[[Installer], Iterable[str]]") -> Iterator[str]:
        """The texts of the user's variables and files, wherever the paste says that those are."""
        variables = self.place.variables
        yield from (f"{name}={variables[name]}" for name in variables if TOOLS_VARIABLE.match(name))
        bare = Installer(self.install._replace(command=None), self.place, self.disk)
        for path in own_files(bare):
            yield re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], ""), self.text(path))

    def option(self, names: str) -> str | None:
        value = self.options.value(names)
        return value and self.filled(value.text)

    def filled(self, text: str) -> str:
        filled = self._command.filled(text)
        if self._is_masked and (has_hole(text) or HOME in text[1:]):
            return shown(text).replace("$", _MASK)
        return filled

    def variable(self, *names: str) -> str:
        """The first of them that is set."""
        return next(filter(None, (self.filled(self._command.exported(name)) for name in names)), "")

    def lent_variable(self, name: str) -> str:
        """One of a tool's own that the paste spells out is not the user's."""
        value = self.variable(name)
        is_spelt_out = TOOLS_VARIABLE.match(name) and value != self.place.variables.get(name)
        return value if is_spelt_out else self.lent(value)

    def lent(self, value: str) -> str:
        """A variable's value or a saved login, where a project's file or the paste may choose its host."""
        return _MASK if self._is_masked and value else value

    def is_pasted(self, *names: str) -> bool:
        """Whether the paste has set one of these variables."""
        return any(each.name in names for each in self._command.runs.variables)

    @cached_property
    def home(self) -> str:
        if self._command.runs.site.root and not self.place.is_root and sys.platform != "darwin":
            return os.path.expanduser("~root")  # macOS's sudo keeps the user's
        return (self.variable("HOME") if self.is_pasted("HOME") else self.place.home) or "/"

    def xdg(self, kind: str, default: str) -> str:
        return self.variable(f"XDG_{kind}_HOME") or f"{self.home}/{default}"

    def path(self, text: str) -> str:
        """From a setting, which may start with `~`."""
        return self.home + text[1:] if text.startswith("~/") else self._command.path(text)

    @cached_property
    def folder(self) -> str:
        is_pips = self.tool == "pip" or self.options.subcommand[:1] == ["pip"]  # whose --prefix is a target
        chosen = self.options.value("--directory" if is_pips else _FOLDER_OPTIONS)
        return self._command.path(chosen.text if chosen else ".")

    @property
    def program(self) -> str | None:
        """Its path, if the paste names it by one."""
        path = self._command.runs.path
        return path and self.from_the_start(as_text(path))

    def from_the_start(self, text: str) -> str:
        return self._command.from_the_start(text)

    @cached_property
    def folders(self) -> list[str]:
        """Its own, and each above it."""
        found = [self.folder]
        while len(found) < _MOST_LEVELS and found[-1] != (parent := os.path.dirname(found[-1])):
            found.append(parent)
        return found

    def project_folders(self) -> Iterator[str]:
        """As far up as a workspace can reach: to the top of the repository, and never above the home."""
        try:
            folders = self.folders
        except Unknown:
            return
        for folder in folders:
            yield folder
            if folder == self.home or self.exists(f"{folder}/.git"):
                return

    def nearest(self, *names: str) -> str | None:
        """The first folder, going up, that holds one of these."""
        return next((each for each in self.folders if any(self.exists(f"{each}/{n}") for n in names)), None)

    def exists(self, path: str) -> bool:
        return self.disk.kind(path) in ("file", "folder")

    def inside(self, folder: str, start: str = "") -> list[str]:
        """The paths of its entries whose names start so."""
        names = sorted(name for name in self.disk.entries(folder) or () if name.startswith(start))
        return [f"{folder}/{name}" for name in names[:_MOST_MATCHES]]

    def text(self, path: str, most_bytes: int = _LARGEST_SETTINGS) -> str:
        """Empty if it cannot be read."""
        texts = _texts.setdefault(self.disk, {})
        if path not in texts:
            try:
                texts[path] = self.disk.read(path, most_bytes)
            except Unreadable:
                texts[path] = ""
        return texts[path]

    def toml(self, path: str) -> dict[str, Any]:
        if not (text := self.text(path)):
            return {}
        import tomllib

        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError):
            return {}

    def which(self, program: str) -> str | None:
        folders = filter(os.path.isabs, self.place.variables.get("PATH", "").split(":"))
        paths = (f"{folder.rstrip('/')}/{program}" for folder in dict.fromkeys(folders))
        return next((path for path in paths if self.disk.kind(path) == "file"), None)

    def on_path(self) -> str:
        """Where the program that is to run really lies, if one of its name is on PATH."""
        path = self.which(self.name.rpartition("/")[2]) if self.install.runs_now else None
        return (path and self.disk.real(path)) or ""

    def proxy(self, address: str, chosen: str | None = None, exceptions: str | None = None) -> str | None:
        """The one that the tool's own settings have `chosen`, or else the usual variables'."""
        if not (url := parse_url(address)):
            return None
        for each in (exceptions or self.variable("no_proxy", "NO_PROXY")).lower().replace(",", " ").split():
            domain = each.lstrip("*.")
            if each == "*" or any(f".{host}".endswith(f".{domain}") for host in (url.host, url.authority)):
                return None
        names = (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
        return chosen or self.variable(*names) or None
