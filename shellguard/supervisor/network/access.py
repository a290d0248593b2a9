"""Which addresses are public, and what a job may reach under its policy. Nothing here uses the network."""

import re
import socket
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from ..protocol import NetworkPolicy
from ..reach import NONE, PUBLIC, HostPattern, host_pattern, listed_hosts

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# After IANA's special-purpose registries; the first match names the kind. Not `is_global`, which passes
# multicast and NAT64, and differs between versions of Python.
_KINDS = {
    "a cloud's metadata address": "169.254.169.254 168.63.129.16 100.100.100.200 192.0.0.192 fd00:ec2::254",
    "a loopback address": "127.0.0.0/8 0.0.0.0 ::1 ::",
    "a private address": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10",
    "a link-local address": "169.254.0.0/16 fe80::/10",
    "a carrier's or a VPN's shared address": "100.64.0.0/10",
    "a multicast address": "224.0.0.0/4 ff00::/8",
    "a 6to4 or Teredo address": "2002::/16 2001::/32 192.88.99.0/24",
    "a reserved address": (
        "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 "
        "2001::/23 2001:db8::/32 3fff::/20 ::/3 4000::/2 8000::/1"
    ),
}
_RANGES = [(ip_network(text), kind) for kind, ranges in _KINDS.items() for text in ranges.split()]
_NAT64 = IPv6Network("64:ff9b::/96")
_NAME = re.compile(r"(?=.{1,253}\Z)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*", re.ASCII)

# Used from someone's server, these get its address onto block lists.
_CLOSED_PORTS = {
    **dict.fromkeys((25, 465, 587, 2525), "sending mail"),
    **dict.fromkeys((135, 137, 138, 139, 445), "Windows networking"),
}
_WEB_PORTS = (80, 443)
_INTERNAL_ENDINGS = (".internal", ".local", ".localdomain", ".lan", ".corp", ".home", ".home.arpa", ".svc")


def why_not_public(address: Address, own_networks: Iterable[Network] = ()) -> str | None:
    """As in "a private address". `own_networks` are those that the runner's machine is attached to."""
    address = plainest(address)
    if address in _NAT64:  # stands for the IPv4 address at its end, and is all that some networks offer
        address = IPv4Address(address.packed[-4:])
    if kind := next((kind for network, kind in _RANGES if address in network), None):
        return kind
    if any(address in network for network in own_networks):
        return "an address of the runner's machine or its own network"
    return None


def family(address: Address) -> int:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


def plainest(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def canonical(host: str) -> str | None:
    """The one spelling of a name or an address, or None if it is neither: 0x7f.1 is 127.0.0.1."""
    if not host.isascii():
        return None
    host = host.lower()
    if ":" in host:
        address = None if "%" in host else literal(host)
        return str(plainest(address)) if address else None
    host = host.removesuffix(".")
    if not _NAME.fullmatch(host):
        return None
    if not _NUMBER.fullmatch(host.rpartition(".")[2]):
        return host
    try:
        return socket.inet_ntoa(socket.inet_aton(host))
    except OSError:
        return None


def literal(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def loopback_addresses(host: str) -> list[Address]:
    """Those that a canonical `host` stands for on any machine, with no look-up. Mostly none."""
    if host == "localhost" or host.endswith(".localhost"):
        return [IPv4Address("127.0.0.1"), IPv6Address("::1")]
    address = literal(host)
    return [address] if address and (address.is_loopback or address.is_unspecified) else []


class Target(NamedTuple):
    host: str  # canonical
    port: int

    def __str__(self) -> str:
        return _spelled(self.host, self.port)


class Refused(Exception):
    """The policy forbids it. The message continues "refused, because ..."."""


class Access:
    def __init__(self, policy: NetworkPolicy, wanted: str) -> None:
        self._allowed = _canonical(map(host_pattern, policy.allow_hosts))
        self.allowed = [Target(host, port) for host, port in self._allowed if port]
        asked = _canonical(listed_hosts(wanted))
        most = _canonical((*listed_hosts(policy.reach), *self._allowed))
        if NONE in (wanted, policy.reach):
            self._listed: tuple[HostPattern, ...] = ()
        elif policy.reach == PUBLIC:
            self._listed = asked
        elif wanted == PUBLIC:
            self._listed = most
        else:
            self._listed = _in_both(asked, most)
        listing = ",".join(_spelled(*pattern) for pattern in self._listed)
        self.reach = PUBLIC if wanted == policy.reach == PUBLIC else listing or NONE
        self.narrowed = self.reach != wanted and (wanted == PUBLIC or not {*asked} <= {*self._listed})

    def check_name(self, target: Target) -> None:
        """Comes before any look-up, which would itself carry the name off the machine."""
        if self.reach == NONE:
            raise Refused("the box has no network")
        if self.reach != PUBLIC and not _matched(self._listed, target):
            raise Refused("it is not on the list of hosts for this run")
        if target.port in _CLOSED_PORTS and not self.is_allowed(target):
            raise Refused(f"port {target.port} is for {_CLOSED_PORTS[target.port]}, and closed to boxes")

    def likely_ports(self, host: str) -> list[int]:
        """Of the web's and those listed with `host`, the ones within reach."""
        listed = (each.port for each in (*self._listed, *self._allowed) if each.matches(host, None))
        ports = dict.fromkeys((*_WEB_PORTS, *filter(None, listed)))
        return [port for port in ports if self.reach == PUBLIC or _matched(self._listed, Target(host, port))]

    def usable(self, target: Target, found: Sequence[Address], own: Sequence[Network]) -> list[Address]:
        """Those of the addresses found for `target` that may be connected to. At least one."""
        usable = [
            address
            for address in found
            if not why_not_public(address, own)
            or self.is_allowed(target)
            or self.is_allowed(Target(str(plainest(address)), target.port))
        ]
        if not usable:
            # Without the address: a box is not to learn what the runner's own names stand for.
            raise Refused(f"it leads to {why_not_public(found[0], own)}, which the runner does not allow")
        return usable

    def check_unresolved(self, target: Target) -> None:
        """For a name that only an upstream proxy can look up, so that its form is all there is to judge."""
        if looks_internal(target.host) and not self.is_allowed(target):
            raise Refused("it is a name on a private network, which the runner does not allow")

    def is_allowed(self, target: Target) -> bool:
        """Whether the owner listed it."""
        return _matched(self._allowed, target)


def looks_internal(name: str) -> bool:
    return "." not in name or name.endswith(_INTERNAL_ENDINGS)


def _matched(patterns: Iterable[HostPattern], target: Target) -> bool:
    return any(pattern.matches(*target) for pattern in patterns)


def _canonical(patterns: Iterable[HostPattern]) -> tuple[HostPattern, ...]:
    return tuple(dict.fromkeys(HostPattern(canonical(host) or host, port) for host, port in patterns))


def _in_both(ones: Sequence[HostPattern], others: Sequence[HostPattern]) -> tuple[HostPattern, ...]:
    shared = (
        HostPattern(narrow.host, narrow.port or wide.port)
        for one in ones
        for other in others
        for wide, narrow in ((one, other), (other, one))
        if wide.matches(*narrow)
    )
    return tuple(dict.fromkeys(shared))


def _spelled(host: str, port: int | None) -> str:
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
