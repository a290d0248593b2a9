"""Linux namespaces: the one that the supervisor enters, and descriptors from those of a box.

In a user namespace the supervisor may mount, and read all that a box makes.
"""

import array
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from . import kernel
from .host import NOBODY

DNS_PORT = 53

# Root and nobody change places, and everyone else stays.
_EVERYONE = f"0 {NOBODY} 1\n1 1 {NOBODY - 1}\n{NOBODY} 0 1\n"

_NS_GET_USERNS = 0xB701
_MOST_DESCRIPTORS = 8

_IP_FREEBIND = 15
_SET_ADDRESS = 0x8916
# Told to look a name up "if this machine has IPv4", the C library asks no name server unless there is an
# address other than 127.0.0.1. So a box gets one along with its name server.
_SECOND_ADDRESS = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))


def become_box_root() -> bool:
    """Outside we stay the same user, or become nobody if we were root. False if the machine forbids it."""
    user, group = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    if not _enter(f"0 {user} 1", f"0 {group} 1"):
        return False
    os.setresgid(0, 0, 0)
    os.setresuid(0, 0, 0)
    return True


def stand_above_box_root() -> bool:
    """For the root of a disposable machine. Outside we stay root, and the box's root is nobody."""
    if not _enter(_EVERYONE, _EVERYONE):
        return False
    kernel.make_files_as(0)
    return True


def below_box_root(user: int, group: int) -> int | None:
    """After `stand_above_box_root`: a namespace in which the box's root has these ids, and root is 0."""

    def everyone(own: int) -> str:
        others = f"1 1 {own - 1}\n{own + 1} {own + 1} {NOBODY - own - 1}\n"
        return f"{own} 0 1\n0 {NOBODY} 1\n{NOBODY} {own} 1\n{others}"

    return _new_namespace(everyone(user), everyone(group))


def view_as_nobodys(folder: str) -> int | None:
    """For root: a mount of `folder` in which its owner's files are nobody's, if the kernel can make one."""
    status = os.stat(folder)
    namespace = _new_namespace(f"{status.st_uid} {NOBODY} 1", f"{status.st_gid} {NOBODY} 1")
    if namespace is None:
        return None
    try:
        return kernel.mapped_view(folder, namespace)
    except OSError:
        return None
    finally:
        os.close(namespace)


def _enter(users: str, groups: str) -> bool:
    namespace = _new_namespace(users, groups)
    if namespace is None:
        return False
    try:
        if os.geteuid() == 0:
            os.setgroups([])
        kernel.join(namespace)
    except OSError:
        return False
    finally:
        os.close(namespace)
    kernel.unshare(kernel.NEW_MOUNTS)
    return True


def _new_namespace(users: str, groups: str) -> int | None:
    """Made and tried by a child: there is no way back out of one in which nothing is allowed."""
    (answer, says), (waits, done) = os.pipe(), os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(done)
            kernel.unshare(kernel.NEW_USERS | kernel.NEW_MOUNTS)
            kernel.mount("tmpfs", "/dev/shm", "tmpfs")
            kernel.become_dumpable()
            os.write(says, b"!")
            os.read(waits, 1)
        finally:
            os._exit(0)
    os.close(says)
    try:
        with suppress(OSError):
            if os.read(answer, 1):
                for name, text in {"setgroups": "deny", "uid_map": users, "gid_map": groups}.items():
                    if name != "setgroups" or os.geteuid() != 0:
                        with open(f"/proc/{child}/{name}", "w") as file:
                            file.write(text)
                return os.open(f"/proc/{child}/ns/user", os.O_RDONLY)
        return None
    finally:
        for descriptor in (answer, waits, done):
            os.close(descriptor)
        os.waitpid(child, 0)


class BoxNamespace:
    """Makes descriptors inside one of a box's namespaces, to be held from outside it."""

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


class NetworkNamespace(BoxNamespace):
    """A socket stays in the namespace that it was made in, whoever holds it."""

    def __init__(self, pid: int) -> None:
        super().__init__(pid, "net")

    def make_socket(self, family: int, kind: int, at: tuple[str, int] | None = None) -> socket.socket:
        """Bound `at` an address and port, if they are given."""
        return socket.socket(fileno=self.fetch(lambda: [_new_socket(family, kind, at)])[0])


def _new_socket(family: int, kind: int, at: tuple[str, int] | None) -> int:
    made = socket.socket(family, kind)
    if at and at[1] == DNS_PORT:
        with suppress(OSError):
            fcntl.ioctl(made, _SET_ADDRESS, _SECOND_ADDRESS)
    if at:
        with suppress(OSError):  # the box's loopback may not be up yet
            made.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)
        made.bind(at)
    return made.detach()
