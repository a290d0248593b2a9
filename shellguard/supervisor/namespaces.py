"""Descriptors that are made inside one of a box's namespaces, and held from outside it."""

import array
import fcntl
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from . import kernel

_NS_GET_USERNS = 0xB701
_MOST_DESCRIPTORS = 8


class BoxNamespace:
    def __init__(self, pid: int, kind: str) -> None:
        self._namespace = os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY)
        try:
            # The user namespace that owns it. The box itself can be in one below that.
            self._owner = fcntl.ioctl(self._namespace, _NS_GET_USERNS)
        except OSError:
            self._owner = os.open(f"/proc/{pid}/ns/user", os.O_RDONLY)

    def fetch(self, make: Callable[[], list[int]]) -> list[int]:
        """What `make` opens in there. Raises OSError."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                # Only a process with one thread can enter a user namespace, and it cannot come back.
                child = os.fork()
                if child == 0:
                    self._send(theirs, make)
            room = socket.CMSG_LEN(4 * _MOST_DESCRIPTORS)
            code, rights, _, _ = ours.recvmsg(1, room, socket.MSG_CMSG_CLOEXEC)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
        if not rights:
            raise OSError(code[0], os.strerror(code[0])) if code else OSError("no descriptor came back")
        return list(array.array("i", rights[0][2]))

    def _send(self, channel: socket.socket, make: Callable[[], list[int]]) -> NoReturn:
        try:
            with suppress(OSError):  # it fails, and is not needed, if we are in it already
                kernel.join(self._owner)
            kernel.join(self._namespace)
            socket.send_fds(channel, [b"\0"], make())
        except OSError as error:
            channel.send(bytes([error.errno or 0]))
        finally:
            os._exit(0)

    def close(self) -> None:
        os.close(self._namespace)
        os.close(self._owner)
