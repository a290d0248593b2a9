"""Connections on a box's behalf: look the name up once, check what comes back, and connect to that."""

import base64
import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from ..namespaces import NetworkNamespace
from .access import (
    Access,
    Address,
    Network,
    Target,
    family,
    literal,
    loopback_addresses,
    plainest,
    why_not_public,
)
from .http import Head, Malformed, Sockets, Stream, read_head

_RTM_NEWADDR, _RTM_GETADDR, _NLMSG_DONE = 20, 22, 3
_DUMP_REQUEST = 0x301
_IFA_ADDRESS, _IFA_LOCAL = 1, 2
_MESSAGE = struct.Struct("=IHHII")  # length, type, flags, sequence, sender
_INTERFACE = struct.Struct("=BBBBI")  # family, prefix length, flags, scope, index
_ATTRIBUTE = struct.Struct("=HH")  # length, type

CONNECT_SECONDS = 20.0
ENDED_FIRST = "the run ended before it was reached"
_SECONDS_WITH_MORE_TO_TRY = 4.0
_MOST_ADDRESSES = 8


def resolve(host: str) -> list[Address]:
    """Raises `socket.gaierror`."""
    if address := literal(host):
        return [address]
    if addresses := loopback_addresses(host):
        return addresses
    # As bytes, which need no IDNA codec.
    answers = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(plainest(ip_address(answer[4][0])) for answer in answers))


def own_networks() -> list[Network]:
    """Neighbours count as well as the machine: under IPv6, a home's router has a public address too."""
    networks = []
    for body in _address_messages():
        prefix = _INTERFACE.unpack_from(body)[1]
        for kind, value in _records(body[_INTERFACE.size :], _ATTRIBUTE):
            if kind in (_IFA_ADDRESS, _IFA_LOCAL):
                networks.append(ip_network((value, prefix), strict=False))
    return networks


def _address_messages() -> Iterator[bytes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        head = _MESSAGE.pack(_MESSAGE.size + _INTERFACE.size, _RTM_GETADDR, _DUMP_REQUEST, 1, 0)
        kernel.sendto(head + bytes(_INTERFACE.size), (0, 0))
        while True:
            for kind, body in _records(kernel.recv(65536), _MESSAGE):
                if kind == _NLMSG_DONE:
                    return
                if kind != _RTM_NEWADDR:
                    raise OSError("the runner cannot list its own addresses")
                yield body


def _records(data: bytes, head: struct.Struct) -> Iterator[tuple[int, bytes]]:
    while len(data) >= head.size:
        length, kind, *_ = head.unpack_from(data)
        yield kind, data[head.size : length]
        data = data[(length + 3) & ~3 :]


class Unreachable(Exception):
    """It is allowed, and failed. The message continues "not reached, because ..."."""


class Upstream(NamedTuple):
    target: Target
    credentials: tuple[tuple[str, str], ...]  # as fields of a head
    encrypt: Callable[[socket.socket], socket.socket] | None = None

    @classmethod
    def at(cls, address: str, authorities: str | None) -> "Upstream":
        from urllib.parse import unquote_to_bytes, urlsplit  # every box would wait for it

        url = urlsplit(address)
        host = url.hostname or ""
        secret = base64.b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()
        credentials = (("Proxy-Authorization", f"Basic {secret}"),) if url.username else ()
        if url.scheme != "https":
            return cls(Target(host, url.port or 80), credentials)
        from .tls import encrypt  # slow to import, and seldom needed

        return cls(Target(host, url.port or 443), credentials, partial(encrypt, host, authorities))


class Outbound(NamedTuple):
    stream: Stream
    upstream: Upstream | None = None  # if that is what listens, and not the host itself


class Dialer:
    def __init__(
        self, access: Access, sockets: Sockets, upstream: str | None, authorities: str | None
    ) -> None:
        self._access = access
        self._sockets = sockets
        self._upstream = Upstream.at(upstream, authorities) if upstream else None
        self._unknown_here: set[str] = set()
        self.box: NetworkNamespace | None = None

    def is_in_box(self, target: Target) -> bool:
        """Loopback is the box's own, except at a port that the owner allowed."""
        addresses = loopback_addresses(target.host)
        spellings = (target, *(Target(str(address), target.port) for address in addresses))
        return bool(self.box and addresses) and not any(map(self._access.is_allowed, spellings))

    def dial_box(self, target: Target) -> Outbound:
        """Raises `Unreachable`."""
        assert self.box
        return Outbound(
            Stream(self._connect(loopback_addresses(target.host), target.port, self.box.make_socket))
        )

    def dial(self, target: Target, *, tunnel: bool) -> Outbound:
        """Raises `Refused` or `Unreachable`."""
        self._access.check_name(target)
        if self._sockets.ended:
            raise Unreachable(ENDED_FIRST)
        if found := self._resolve(target.host):
            try:
                own = own_networks()
            except OSError:
                raise Unreachable(
                    "the runner cannot list its own addresses, to keep boxes from them"
                ) from None
            usable = self._access.usable(target, found, own)
            if not self._upstream or all(why_not_public(address, own) for address in usable):
                return Outbound(Stream(self._connect(usable, target.port)))
            # The upstream proxy is given the name, and might pick any of its addresses.
            for address in found:
                self._access.usable(target, [address], own)
        elif self._upstream:
            self._access.check_unresolved(target)
        else:
            raise Unreachable("no address was found for the name")
        return self._dial_upstream(self._upstream, target, tunnel)

    def _resolve(self, host: str) -> list[Address]:
        try:
            return [] if host in self._unknown_here else resolve(host)
        except OSError:
            # Behind a proxy, often no outside name resolves, and finding that out can be slow.
            if self._upstream and len(self._unknown_here) < 1000:
                self._unknown_here.add(host)
            return []

    def _connect(
        self,
        addresses: Sequence[Address],
        port: int,
        make: Callable[[int, int], socket.socket] = socket.socket,
    ) -> socket.socket:
        addresses = _alternating(addresses)[:_MOST_ADDRESSES]
        failures = []
        for address in addresses:
            if self._sockets.ended:
                break
            connection = None
            try:
                connection = self._sockets.add(make(family(address), socket.SOCK_STREAM))
                connection.settimeout(
                    CONNECT_SECONDS if address == addresses[-1] else _SECONDS_WITH_MORE_TO_TRY
                )
                connection.connect((str(address), port))
                return connection
            except OSError as error:
                failures.append(error)
                if connection:
                    self._sockets.close(connection)
        raise Unreachable(
            ENDED_FIRST if self._sockets.ended else f"connecting failed: {in_words(failures[0])}"
        )

    def _dial_upstream(self, upstream: Upstream, target: Target, tunnel: bool) -> Outbound:
        """No message names the proxy or quotes it: they go to the box."""
        try:
            connection = self._connect(resolve(upstream.target.host), upstream.target.port)
        except (OSError, Unreachable):
            raise Unreachable("the runner's upstream proxy cannot be reached") from None
        try:
            if upstream.encrypt:
                plain, connection = connection, upstream.encrypt(connection)
                self._sockets.close(plain)
                self._sockets.add(connection)
            stream = Stream(connection)
            if not tunnel:
                return Outbound(stream, upstream)
            stream.write(
                bytes(Head(f"CONNECT {target} HTTP/1.1", (("Host", str(target)), *upstream.credentials)))
            )
            status = (read_head(stream) or Head("")).status()
            if status // 100 == 2:
                return Outbound(stream)
            why = upstream_refusal(status)
        except (OSError, Malformed) as error:
            why = f"the runner's upstream proxy failed: {in_words(error)}"
        self._sockets.close(connection)
        raise Unreachable(why)


def upstream_refusal(status: int) -> str:
    if status == 407:
        return "the runner's upstream proxy wants a user and password other than those set"
    return f"the runner's upstream proxy answered with status {status}"


def in_words(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def _alternating(addresses: Sequence[Address]) -> list[Address]:
    """So that a kind of address that does not work here delays the other by one try only."""
    kinds = [address.version for address in addresses]
    return [addresses[at] for at in sorted(range(len(kinds)), key=lambda at: kinds[:at].count(kinds[at]))]
