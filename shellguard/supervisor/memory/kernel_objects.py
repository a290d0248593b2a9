"""Memory that belongs to no process: what waits in sockets, and System V's segments and queues."""

import os
import re
from collections.abc import Iterator

from . import proc

_MIB_OF_PAGES = 256
_DATAGRAM, _DATAGRAMS_IN_A_QUEUE = b"0002", 11
_USUAL_SEND_BUFFER = 212_992
_OVERHEAD = 64  # of a message or a semaphore


def in_sockets(processes: int) -> int:
    """In the network of the first process in that /proc. Its tables have sockets that nobody holds, too."""

    def rows(table: str) -> Iterator[list[bytes]]:
        return (line.split() for line in proc.read(processes, f"1/net/{table}").splitlines()[1:])

    # No table tells how full a Unix socket is, so each counts as full. The filter keeps them from growing.
    buffer = int(proc.read(processes, "sys/net/core/wmem_default") or _USUAL_SEND_BUFFER)
    total = sum(buffer * (_DATAGRAMS_IN_A_QUEUE if row[4] == _DATAGRAM else 1) for row in rows("unix"))
    total += sum(int(row[4]) + int(row[5]) for row in rows("netlink"))
    # These tables are slow to read, and the whole machine's total mostly shows that there is no need.
    for name, pages in re.findall(rb"(?m)^(TCP|UDP):.* mem (\d+)", proc.read(processes, "1/net/sockstat")):
        for table in (
            (name.decode().lower(), f"{name.decode().lower()}6") if int(pages) > _MIB_OF_PAGES else ()
        ):
            total += sum(int(queue, 16) for row in rows(table) for queue in row[4].split(b":"))
    return total


def open_system_v() -> list[int]:
    """The tables stay those of the namespace that they were opened in. Raises OSError."""
    return [os.open(f"/proc/sysvipc/{name}", os.O_RDONLY) for name in ("shm", "msg", "sem")]


def in_system_v(tables: list[int]) -> tuple[int, int]:
    """In shared segments, and in the rest."""
    shared = rest = 0
    for table in tables:
        os.lseek(table, 0, os.SEEK_SET)
        with open(table, closefd=False) as file:
            columns = file.readline().split()
            for line in file:
                row = dict(zip(columns, map(int, line.split()), strict=False))
                shared += row.get("rss", 0) + row.get("swap", 0)
                rest += row.get("cbytes", 0) + _OVERHEAD * (row.get("qnum", 0) + row.get("nsems", 0))
    return shared, rest
