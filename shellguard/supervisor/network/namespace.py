"""Sockets inside a box's network, made and held from outside it."""

import fcntl
import socket
import struct
from contextlib import suppress

from ..namespaces import BoxNamespace
from .dns import PORT

_IP_FREEBIND = 15
_SET_ADDRESS = 0x8916
# Told to look a name up "if this machine has IPv4", the C library asks no name server unless there is an
# address other than 127.0.0.1. So a box gets one along with its name server.
_SECOND_ADDRESS = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))


class Namespace(BoxNamespace):
    """A socket stays in the namespace that it was made in, whoever holds it."""

    def __init__(self, pid: int) -> None:
        super().__init__(pid, "net")

    def make_socket(self, family: int, kind: int, at: tuple[str, int] | None = None) -> socket.socket:
        """Bound `at` an address and port, if they are given."""
        return socket.socket(fileno=self.fetch(lambda: [_new_socket(family, kind, at)])[0])


def _new_socket(family: int, kind: int, at: tuple[str, int] | None) -> int:
    made = socket.socket(family, kind)
    if at and at[1] == PORT:
        with suppress(OSError):
            fcntl.ioctl(made, _SET_ADDRESS, _SECOND_ADDRESS)
    if at:
        with suppress(OSError):  # the box's loopback may not be up yet
            made.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)
        made.bind(at)
    return made.detach()
