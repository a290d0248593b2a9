"""A name server that asks nobody, for programs that ignore the proxy.

A name within the box's reach gets a stand-in address on its loopback, where the proxy listens for that host.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address

from ..protocol import Connection
from ..reach import NONE
from .access import Access, Target, canonical
from .log import Log

MOST_LISTENERS = 128
_FIRST_STAND_IN = IPv4Address("127.64.0.1")
_HEADER_BYTES = 12
_LONGEST_LABEL = 63
_TYPE_AND_CLASS_BYTES = 4
_FOR_IPV4, _FOR_IPV6 = b"\0\1\0\1", b"\0\x1c\0\1"
# The flags, and the numbers of questions and of records.
_NO_SUCH_NAME = b"\x85\x83\0\1" + bytes(6)
_NO_RECORD = b"\x85\x80\0\1" + bytes(6)
_ONE_RECORD = b"\x85\x80\0\1\0\1" + bytes(4)
_RECORD = b"\xc0\x0c" + _FOR_IPV4 + bytes(4) + b"\0\4"  # of the name asked for, and not to be cached


class NameServer:
    def __init__(self, access: Access, log: Log, listen: Callable[[IPv4Address, Target], None]) -> None:
        """`listen` has connections to an address, at the target's port, carried to the target."""
        self._access, self._log, self._listen = access, log, listen
        self._stand_ins: dict[str, IPv4Address | None] = {}
        self._room = MOST_LISTENERS

    def answer_one(self, server: socket.socket) -> None:
        query, asker = server.recvfrom(4096)
        if not (question := _question(query)):
            return
        name, end = question
        host, kind = name.decode("ascii", "backslashreplace").lower() or ".", query[:end][-4:]
        head, record = _NO_SUCH_NAME, b""
        if kind in (_FOR_IPV4, _FOR_IPV6) and (address := self._stand_in(host)):
            head, record = (_ONE_RECORD, _RECORD + address.packed) if kind == _FOR_IPV4 else (_NO_RECORD, b"")
            # Withdrawn when a connection follows. One to any other port fails without our seeing it.
            reason = "the program does not use the proxy, and asked for no port that is open without it"
            self._log.hold(Connection(host, None, False, reason))
        else:
            self._log.record(Connection(host, None, False, self._why_unknown(host)))
        self._log.tap(host)(name + b"\n" + query[end:])
        with suppress(OSError):
            server.sendto(query[:2] + head + query[_HEADER_BYTES:end] + record, asker)

    def _stand_in(self, host: str) -> IPv4Address | None:
        if host not in self._stand_ins and canonical(host) == host:
            ports = self._access.likely_ports(host)
            if 0 < len(ports) <= self._room:
                self._room -= len(ports)
                address = _FIRST_STAND_IN + len(self._stand_ins)
                self._stand_ins[host] = None
                with suppress(OSError):  # a server of the paste's has the port, and would get the connection
                    for port in ports:
                        self._listen(address, Target(host, port))
                    self._stand_ins[host] = address
        return self._stand_ins.get(host)

    def _why_unknown(self, host: str) -> str:
        if self._access.reach == NONE:
            return "the box has no network"
        if not self._access.likely_ports(host):
            return "it is not on the list of hosts for this run"
        return "the program does not use the proxy"


def _question(query: bytes) -> tuple[bytes, int] | None:
    """The name asked for, and where the question ends."""
    labels, at = [], _HEADER_BYTES
    while at < len(query) and 0 < query[at] <= _LONGEST_LABEL:
        labels.append(query[at + 1 : at + 1 + query[at]])
        at += 1 + query[at]
    end = at + 1 + _TYPE_AND_CLASS_BYTES
    return (b".".join(labels), end) if end <= len(query) and query[at] == 0 else None
