"""Which hosts of a reach `local` would refuse for their address, as it would a company's own registry."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address

from shellguard.supervisor.network.access import why_not_public
from shellguard.supervisor.reach import host_pattern, listed_hosts

# Never a cloud's metadata, or a link-local address.
_MAY_BE_ALLOWED = ("a loopback address", "a private address", "a carrier's or a VPN's shared address")
_WEB_PORTS = (443, 80)


def private_hosts(reach: str, allowed: Sequence[str]) -> list[str]:
    """As `allow_hosts` takes them, but for those that are `allowed` already. It looks their names up."""
    patterns, found = [*map(host_pattern, allowed)], list[str]()
    for host, port in listed_hosts(reach):
        if not any(each.matches(host, port) for each in patterns) and _is_private(host):
            name = f"[{host}]" if ":" in host else host
            found += [f"{name}:{each}" for each in ([port] if port else _WEB_PORTS)]
    return found


def _is_private(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return all(why_not_public(ip_address(address[0])) in _MAY_BE_ALLOWED for *_, address in found)
