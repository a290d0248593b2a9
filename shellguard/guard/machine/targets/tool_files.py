"""Other tools' settings files, which are read and never run."""

import os
import re
import stat
from collections.abc import Callable

from shellguard.analysis.effects.values import hole, without_markers
from shellguard.analysis.effects.vocabulary import Writes
from shellguard.analysis.place import Place
from shellguard.files import decode_saved
from shellguard.guard.machine.commands import Unknown
from shellguard.lazy import Any, regex

_MAX_BYTES = 4 << 20
_LONGEST_VALUE = 2000
_VALUE = r"""(?:"([^"\n]*)"|'([^'\n]*)'|(\S*))"""
_ASSIGNMENT = regex(rf"(?m)^[ \t]*+(?:export[ \t]++)?(\w++)[ \t]*+=[ \t]*+{_VALUE}")
_REFERENCE = regex(r"\$\{(\w+)(?::?-([^}$]*))?\}|\$(\w+)")


class ToolFiles:
    """For one verdict, so each is read once. Without `may_open`, every file is unknown."""

    def __init__(self, place: Place, *, may_open: bool = True) -> None:
        self._place = place
        self._may_open = may_open
        self._writes: dict[str, list[Writes]] = {}
        self._parsed: dict[str, dict[Callable[[str], Any], Any]] = {}

    def note(self, writes: Writes) -> None:
        """From here on the file holds what the paste puts there, as after `cp .env.production .env`."""
        if path := self._place.absolute(writes.path):
            self._writes.setdefault(path, []).append(writes)
            self._parsed.pop(path, None)

    def exists(self, path: str) -> bool:
        if not self._may_open:
            raise Unknown
        return os.path.lexists(path)

    def text(self, path: str) -> str:
        """'' if there is no such file."""
        return str(self.parsed(path, str))

    def parsed(self, path: str, parse: Callable[[str], Any]) -> Any:
        known = self._parsed.setdefault(path, {})
        if parse not in known:
            known[parse] = None  # which stays if it fails
            known[parse] = parse(self._by_now(path))
        if known[parse] is None:
            raise Unknown
        return known[parse]

    def _by_now(self, path: str) -> str:
        pieces = []
        for writes in reversed(self._writes.get(path, ())):
            source = writes.content.file and self._place.absolute(writes.content.file)
            if (piece := self._read(source) if source else writes.content.known) is None:
                raise Unknown
            pieces.append(piece)
            if writes.replaces:
                break
        else:
            pieces.append(self._read(path))
        return "".join(reversed(pieces))

    def _read(self, path: str) -> str:
        """The paste can name any path, so a FIFO or a device is not so much as opened."""
        if not self._may_open:
            raise Unknown
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):  # as `.env` is for some Python projects
                return ""
            if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
                raise Unknown
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
                text = decode_saved(file.read(status.st_size), "replace")
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except (OSError, ValueError):
            raise Unknown from None
        return without_markers(text.replace("\r\n", "\n"))


def env_file(text: str) -> dict[str, str]:
    """The variables of a `.env` file. One that it takes from elsewhere is a hole."""
    variables: dict[str, str] = {}

    def fill(reference: re.Match[str]) -> str:
        name = reference[1] or reference[3]
        return variables.get(name) or reference[2] or hole(name)

    for name, double, single, bare in _ASSIGNMENT.findall(text):
        value = single or _REFERENCE.sub(fill, (double or bare)[:_LONGEST_VALUE])
        variables[name] = value[:_LONGEST_VALUE]
    return variables


def setting(text: str, key: str, section: str = "") -> str:
    """The first value of a key, as INI, TOML, YAML and JSON files all write a plain one."""
    if section:
        text = text.partition(f"[{section}]")[2].partition("\n[")[0]
    found = re.search(rf"""(?m)(?:^|[{{,])[ \t]*+"?{re.escape(key)}"?[ \t]*+[=:][ \t]*+{_VALUE}""", text)
    return "".join(found.groups(""))[:_LONGEST_VALUE] if found else ""
