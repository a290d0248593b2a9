"""Packets for addresses outside a box. Tracing each send would be slow, so the kernel's count is read."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

_TABLES = {4: "snmp", 6: "snmp6"}


class Datagrams:
    def __init__(self, pid: int) -> None:
        """Opened now, the tables stay those of that process's network, and outlast it."""
        self._tables = {}
        for version, name in _TABLES.items():
            with suppress(OSError):
                self._tables[version] = os.open(f"/proc/{pid}/net/{name}", os.O_RDONLY)

    def any_besides(self, connections: Mapping[int, int]) -> bool:
        """Whether more found no route than these connections, by the version of IP, account for."""
        # IPv6 can count one attempt several times.
        return self._unrouted(4) > connections[4] or (self._unrouted(6) > 0 and not connections[6])

    def _unrouted(self, version: int) -> int:
        if version not in self._tables:
            return 0
        text = os.pread(self._tables[version], 1 << 16, 0).decode()
        if version == 6:
            return sum(map(int, re.findall(r"Ip6OutNoRoutes\s+(\d+)", text)))
        names, values = (line.split() for line in text.splitlines()[:2])
        return int(values[names.index("OutNoRoutes")])
