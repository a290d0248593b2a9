"""A filter for the few system calls that reach past a box's namespaces."""

import errno
import struct
from typing import NamedTuple


class _Numbers(NamedTuple):
    x86_64: int
    aarch64: int


_AUDIT_ARCH = _Numbers(0xC000003E, 0xC00000B7)
_SOCKET = _Numbers(41, 198)
_REFUSED = {
    # The user's kernel keyrings, where Kerberos tickets and disk keys live, follow a process anywhere.
    "add_key": _Numbers(248, 217),
    "request_key": _Numbers(249, 218),
    "keyctl": _Numbers(250, 219),
    # A file system of the paste's own would escape the disk limit.
    "mount": _Numbers(165, 40),
    "fsopen": _Numbers(430, 430),
    # Common first steps of kernel exploits, which no installer needs.
    "bpf": _Numbers(321, 280),
    "perf_event_open": _Numbers(298, 241),
    "userfaultfd": _Numbers(323, 282),
    "io_uring_setup": _Numbers(425, 425),
}
_AF_VSOCK = 40  # leads to a virtual machine's host, even from an empty network namespace
_FIRST_X32_CALL = 0x40000000

# Classic BPF, over the fields of the kernel's `struct seccomp_data`.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS


def program(machine: str) -> bytes | None:
    """The compiled filter, or None for a processor whose numbers we do not have."""
    if machine not in _Numbers._fields:
        return None
    column = _Numbers._fields.index(machine)
    refuse = _step(_RETURN, _REFUSE)
    return b"".join(
        [
            # A 32-bit program would make the same calls under other numbers.
            _step(_LOAD, _ARCH),
            _step(_IF_EQUAL, _AUDIT_ARCH[column], then_skip=1) + refuse,
            _step(_LOAD, _CALL),
            _step(_IF_AT_LEAST, _FIRST_X32_CALL, else_skip=1) + refuse,
            *(_step(_IF_EQUAL, call[column], else_skip=1) + refuse for call in _REFUSED.values()),
            _step(_IF_EQUAL, _SOCKET[column], else_skip=3),
            _step(_LOAD, _FIRST_ARGUMENT),
            _step(_IF_EQUAL, _AF_VSOCK, else_skip=1) + refuse,
            _step(_RETURN, _ALLOW),
        ]
    )


def _step(operation: int, value: int, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, then_skip, else_skip, value)
