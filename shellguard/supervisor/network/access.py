"""What one job may reach under its runner's policy. Nothing here touches the network."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..protocol import NetworkPolicy
from ..reach import NONE, PUBLIC, HostPattern, host_pattern, listed_hosts
from .addresses import Address, Network, canonical, plainest, why_not_public

# Used from someone's server, these get its address onto block lists.
_CLOSED_PORTS = {
    **dict.fromkeys((25, 465, 587, 2525), "sending mail"),
    **dict.fromkeys((135, 137, 138, 139, 445), "Windows networking"),
}
_WEB_PORTS = (80, 443)
_INTERNAL_ENDINGS = (".internal", ".local", ".localdomain", ".lan", ".corp", ".home", ".home.arpa", ".svc")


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
