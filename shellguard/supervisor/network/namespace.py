"""Sockets inside a box's network, made and held from outside it."""

import array
import fcntl
import os
import socket
import struct
from contextlib import suppress
from typing import NoReturn

from .. import kernel
from .lookups import PORT

_NS_GET_USERNS = 0xB701
_IP_FREEBIND = 15
_SET_ADDRESS = 0x8916
# Told to look a name up "if this machine has IPv4", the C library asks no name server unless there is an
# address other than 127.0.0.1. So a box gets one along with its name server.
_SECOND_ADDRESS = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))


class Namespace:
    """A socket stays in the namespace that it was made in, whoever holds it."""

    def __init__(self, pid: int) -> None:
        self._network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        try:
            # The user namespace that owns the network. The box itself can be in one below that.
            self._owner = fcntl.ioctl(self._network, _NS_GET_USERNS)
        except OSError:
            self._owner = os.open(f"/proc/{pid}/ns/user", os.O_RDONLY)

    def make_socket(self, family: int, kind: int, at: tuple[str, int] | None = None) -> socket.socket:
        """Bound `at` an address and port, if they are given."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                # Only a process with one thread can enter a user namespace, and it cannot come back.
                child = os.fork()
                if child == 0:
                    self._send_socket(theirs, family, kind, at)
            code, rights, _, _ = ours.recvmsg(1, socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
        if not rights:
            raise OSError(code[0], os.strerror(code[0])) if code else OSError("no socket came back")
        return socket.socket(fileno=array.array("i", rights[0][2])[0])

    def _send_socket(
        self, channel: socket.socket, family: int, kind: int, at: tuple[str, int] | None
    ) -> NoReturn:
        try:
            with suppress(OSError):  # it fails, and is not needed, if we are in it already
                kernel.join(self._owner)
            kernel.join(self._network)
            made = socket.socket(family, kind)
            if at and at[1] == PORT:
                with suppress(OSError):
                    fcntl.ioctl(made, _SET_ADDRESS, _SECOND_ADDRESS)
            if at:
                with suppress(OSError):  # the box's loopback may not be up yet
                    made.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)
                made.bind(at)
            socket.send_fds(channel, [b"\0"], [made.fileno()])
        except OSError as error:
            channel.send(bytes([error.errno or 0]))
        finally:
            os._exit(0)

    def close(self) -> None:
        os.close(self._network)
        os.close(self._owner)
