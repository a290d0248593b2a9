"""Whether a host is the machine that we run on, as far as can be told without a look-up.

`socket` is imported late, since the card and a local run load this module and may never ask.
"""

import os
from ipaddress import IPv4Address, IPv6Address, ip_address


def is_this_machine(host: str) -> bool:
    host = host.lower().removesuffix(".")
    if address := _address(host):
        return address.is_loopback or address.is_unspecified or _is_ours(address)
    ours = os.uname().nodename.lower()
    short = ours.partition(".")[0]
    names = (ours, short, f"{short}.local", "localhost", "localhost.localdomain", "ip6-localhost")
    return host in names or host.endswith(".localhost")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(host: str) -> IPv4Address | IPv6Address | None:
    import socket

    try:
        address = ip_address(host if ":" in host else socket.inet_aton(host))  # which also reads 127.1
    except (OSError, ValueError):
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_ours(address: IPv4Address | IPv6Address) -> bool:
    """Only an address of one's own can be bound. Nothing is sent."""
    import socket

    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True
