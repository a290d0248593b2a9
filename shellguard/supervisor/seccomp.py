"""A filter for the system calls that reach past a box, slip out of its trace, or need a real root."""

import errno
import struct
from typing import NamedTuple

from .resources.memory import PIPE_BYTES


class _Numbers(NamedTuple):
    x86_64: int
    aarch64: int | None


_AUDIT_ARCH = _Numbers(0xC000003E, 0xC00000B7)
_SOCKET, _CLONE, _UNSHARE = _Numbers(41, 198), _Numbers(56, 220), _Numbers(272, 97)
_SECCOMP, _PRCTL = _Numbers(317, 277), _Numbers(157, 167)
_FCNTL, _SETSOCKOPT, _CLOSE_RANGE = _Numbers(72, 25), _Numbers(54, 208), _Numbers(436, 436)
_REFUSED = {
    # The user's kernel keyrings, where Kerberos tickets and disk keys live, follow a process anywhere.
    "add_key": _Numbers(248, 217),
    "request_key": _Numbers(249, 218),
    "keyctl": _Numbers(250, 219),
    # The kernel's log names the host's programs, devices and networks.
    "syslog": _Numbers(103, 116),
    # A file system of the paste's own would escape the disk limit.
    "mount": _Numbers(165, 40),
    "fsopen": _Numbers(430, 430),
    # Its pages show in none of the figures that the memory limit is kept by.
    "memfd_secret": _Numbers(447, 447),
    # Common first steps of kernel exploits, which no installer needs.
    "bpf": _Numbers(321, 280),
    "perf_event_open": _Numbers(298, 241),
    "userfaultfd": _Numbers(323, 282),
    "io_uring_setup": _Numbers(425, 425),
    # A filter cannot see its flags. Programs fall back on clone.
    "clone3": _Numbers(435, 435),
    # With these, one process could act in the name of another.
    "ptrace": _Numbers(101, 117),
    "process_vm_writev": _Numbers(311, 271),
    "pidfd_getfd": _Numbers(438, 438),
}
# A box has one user. These do nothing and succeed, as installers expect of root.
_PRETENDED = {
    "chown": _Numbers(92, None),
    "lchown": _Numbers(94, None),
    "fchown": _Numbers(93, 55),
    "fchownat": _Numbers(260, 54),
    "setuid": _Numbers(105, 146),
    "setgid": _Numbers(106, 144),
    "setreuid": _Numbers(113, 145),
    "setregid": _Numbers(114, 143),
    "setresuid": _Numbers(117, 147),
    "setresgid": _Numbers(119, 149),
    "setgroups": _Numbers(116, 159),
}
# getuid, geteuid, getgid and getegid. getresuid answers through pointers, which a filter cannot fill.
_ASK_FOR_IDS = (_Numbers(102, 174), _Numbers(107, 175), _Numbers(104, 176), _Numbers(108, 177))
_AF_INET, _AF_INET6 = 2, 10
_AF_VSOCK = 40  # leads to a virtual machine's host, even from an empty network namespace
_CLONE_UNTRACED, _CLONE_NEWUSER = 0x00800000, 0x10000000
_CLONE_FILES, _CLONE_THREAD, _CLOSE_RANGE_UNSHARE = 0x400, 0x10000, 2
_SET_PIPE_SIZE, _SOL_SOCKET, _SO_SNDBUF = 1031, 1, 7
_NEW_LISTENER = 8  # a filter with a listener outranks strace's
_SET_DUMPABLE = 4  # strace cannot read the arguments of a process that is not
_FIRST_X32_CALL = 0x40000000

# Classic BPF, over the fields of the kernel's `struct seccomp_data`.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CALL, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT, _THIRD_ARGUMENT = 0, 4, 16, 24, 32
_ALLOW, _PRETEND = 0x7FFF0000, 0x00050000
_MISSING, _FORBIDDEN = _PRETEND | errno.ENOSYS, _PRETEND | errno.EPERM


class _Test(NamedTuple):
    argument: int
    operation: int
    value: int
    holds: bool = True

    def steps(self, skip: int) -> bytes:
        """They skip that many more if it fails."""
        skips = (0, skip) if self.holds else (skip, 0)
        return _step(_LOAD, self.argument) + _step(self.operation, self.value, *skips)


def program(machine: str, *, internet: bool = True) -> bytes | None:
    """The compiled filter, or None for a processor whose numbers we do not have."""
    if machine not in _Numbers._fields:
        return None

    def always(call: _Numbers, answer: int) -> bytes:
        number = getattr(call, machine)
        return b"" if number is None else _step(_IF_EQUAL, number, else_skip=1) + _step(_RETURN, answer)

    def when_all(call: _Numbers, tests: list[_Test], answer: int) -> bytes:
        steps = [test.steps(skip=2 * (len(tests) - done) - 1) for done, test in enumerate(tests)]
        opening = _step(_IF_EQUAL, getattr(call, machine), else_skip=2 * len(tests) + 2)
        return b"".join([opening, *steps, _step(_RETURN, answer), _step(_LOAD, _CALL)])

    def when(call: _Numbers, argument: int, test: int, value: int, answer: int) -> bytes:
        return when_all(call, [_Test(argument, test, value)], answer)

    closed_families = () if internet else (_AF_INET, _AF_INET6)
    return b"".join(
        [
            # A 32-bit program would make the same calls under other numbers.
            _step(_LOAD, _ARCH),
            _step(_IF_EQUAL, getattr(_AUDIT_ARCH, machine), then_skip=1) + _step(_RETURN, _MISSING),
            _step(_LOAD, _CALL),
            _step(_IF_AT_LEAST, _FIRST_X32_CALL, else_skip=1) + _step(_RETURN, _MISSING),
            *(always(call, _MISSING) for call in _REFUSED.values()),
            *(always(call, _PRETEND) for call in _PRETENDED.values()),
            when(_SOCKET, _FIRST_ARGUMENT, _IF_EQUAL, _AF_VSOCK, _MISSING),
            *(when(_SOCKET, _FIRST_ARGUMENT, _IF_EQUAL, family, _FORBIDDEN) for family in closed_families),
            when(_CLONE, _FIRST_ARGUMENT, _IF_ANY_BIT, _CLONE_UNTRACED | _CLONE_NEWUSER, _FORBIDDEN),
            when(_UNSHARE, _FIRST_ARGUMENT, _IF_ANY_BIT, _CLONE_NEWUSER, _FORBIDDEN),
            when(_SECCOMP, _SECOND_ARGUMENT, _IF_ANY_BIT, _NEW_LISTENER, _FORBIDDEN),
            when(_PRCTL, _FIRST_ARGUMENT, _IF_EQUAL, _SET_DUMPABLE, _PRETEND),
            # The memory limit counts pipes and sockets at their usual size, so they may not grow.
            when_all(
                _FCNTL,
                [
                    _Test(_SECOND_ARGUMENT, _IF_EQUAL, _SET_PIPE_SIZE),
                    _Test(_THIRD_ARGUMENT, _IF_AT_LEAST, PIPE_BYTES + 1),
                ],
                _FORBIDDEN,
            ),
            when_all(
                _SETSOCKOPT,
                [
                    _Test(_SECOND_ARGUMENT, _IF_EQUAL, _SOL_SOCKET),
                    _Test(_THIRD_ARGUMENT, _IF_EQUAL, _SO_SNDBUF),
                ],
                _PRETEND,
            ),
            # It reads one list of descriptors for each process, so no thread may have its own.
            when_all(
                _CLONE,
                [
                    _Test(_FIRST_ARGUMENT, _IF_ANY_BIT, _CLONE_THREAD),
                    _Test(_FIRST_ARGUMENT, _IF_ANY_BIT, _CLONE_FILES, holds=False),
                ],
                _FORBIDDEN,
            ),
            when(_UNSHARE, _FIRST_ARGUMENT, _IF_ANY_BIT, _CLONE_FILES, _FORBIDDEN),
            when(_CLOSE_RANGE, _THIRD_ARGUMENT, _IF_ANY_BIT, _CLOSE_RANGE_UNSHARE, _MISSING),
            _step(_RETURN, _ALLOW),
        ]
    )


def root_filter(machine: str) -> tuple[int, bytes]:
    """The number of the call that adds a filter, and one that answers 0 when a program asks who it is.

    It goes on top of `program`, which has refused other processors' calls, and can loosen nothing in that.
    """
    answers = (
        _step(_IF_EQUAL, getattr(call, machine), else_skip=1) + _step(_RETURN, _PRETEND)
        for call in _ASK_FOR_IDS
    )
    return getattr(_SECCOMP, machine), b"".join([_step(_LOAD, _CALL), *answers, _step(_RETURN, _ALLOW)])


def _step(operation: int, value: int, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, then_skip, else_skip, value)
