"""How far a box's network reaches: `none`, `public`, or a list of hosts with commas between."""

import re
from typing import NamedTuple

NONE = "none"
PUBLIC = "public"

_MOST_HOSTS = 200
_ENTRY = re.compile(
    r"(?:(?P<name>(?:\*\.)?[\w-]{1,63}(?:\.[\w-]{1,63}){0,20})\.?|\[(?P<address>[0-9a-f:.]{2,45})\])"
    r"(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


class HostPattern(NamedTuple):
    host: str  # in lower case; `*.example.com` stands for every name below that one
    port: int | None = None  # None for any

    def matches(self, host: str, port: int | None) -> bool:
        """A look-up has no port, and matches whichever is listed."""
        host = host.lower().removesuffix(".")
        named = host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host
        return named and (None in (port, self.port) or port == self.port)


def host_pattern(entry: str) -> HostPattern:
    """Raises ValueError, with a message for the user who wrote `entry`."""
    found = _ENTRY.fullmatch(entry.strip().lower())
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError(f"{entry[:80]!r} is not a host, as in example.com, *.example.com or example.com:443")
    return HostPattern(found["name"] or found["address"], int(found["port"]) if found["port"] else None)


def is_host_and_port(entry: str) -> bool:
    try:
        host, port = host_pattern(entry)
    except ValueError:
        return False
    return port is not None and "*" not in host


def listed_hosts(reach: str) -> tuple[HostPattern, ...]:
    """Empty for `none` and `public`. Raises ValueError."""
    if reach in (NONE, PUBLIC):
        return ()
    entries = reach.split(",", _MOST_HOSTS)
    if len(entries) > _MOST_HOSTS:
        raise ValueError(f"more than {_MOST_HOSTS} hosts are listed")
    if {NONE, PUBLIC} & {entry.strip().lower() for entry in entries}:
        raise ValueError(f"{NONE} and {PUBLIC} stand alone, in lower case")
    return tuple(map(host_pattern, entries))
