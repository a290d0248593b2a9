"""The parts of a network address, however it is written: a URL, `host:port` or `user@host:path`."""

import re

from shellguard.lazy import NamedTuple, regex

ANYONE = "*"  # the other end of a listening socket

_ADDRESS = regex(
    r"(?:([A-Za-z][A-Za-z0-9+.-]{0,20})://)?(?:([^/?#]*)@)?(\[[^\]/]*\]|[^/:?#\s]*)(?::[0-9]*)?(.*)",
    re.DOTALL,
)
_URL = regex(r"(?:[a-z]+\+)?(?:https?|ftps?|sftp|ssh|git|wss?)://")
_NUMERIC = regex(r"(?i)\[.*\]|(?:(?:0x[0-9a-f]+|[0-9]+)\.){0,3}(?:0x[0-9a-f]+|[0-9]+)")
_LOOPBACK = regex(r"(?:.*\.)?localhost|127(?:\.[0-9]+){1,3}|0\.0\.0\.0|\[::1?\]")


class Address(NamedTuple):
    scheme: str
    user: str
    host: str
    path: str

    @property
    def is_numeric(self) -> bool:
        return _NUMERIC.fullmatch(self.host) is not None

    @property
    def is_loopback(self) -> bool:
        return _LOOPBACK.fullmatch(self.host) is not None

    def is_under(self, *domains: str) -> bool:
        return any(self.host == domain or self.host.endswith(f".{domain}") for domain in domains)


def parse_address(text: str) -> Address:
    match = _ADDRESS.match(text)
    scheme, user, host, path = match.groups("") if match else ("", "", "", "")
    # A variable's name keeps its case.
    return Address(scheme.lower(), user, host.lower() if host.isascii() else host, path)


def is_url(text: str) -> bool:
    return "://" in text and _URL.match(text.lower()) is not None
