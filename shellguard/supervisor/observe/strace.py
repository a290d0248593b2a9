"""How strace is started, and its lines as calls.

Every string in a line is in hexadecimal, so nothing that a paste chooses can look like part of one.
"""

import os
import re
import signal
from collections.abc import Iterator
from typing import NamedTuple

from ..host import find_program

EXECS = ("execve", "execveat")
FORKS = ("clone", "clone3", "fork", "vfork")
OPENS = ("open", "openat", "openat2", "creat")
RENAMES = ("rename", "renameat", "renameat2")
LOST = "lost"
# strace stops a new thread at every call until it makes one that is traced, and this is a thread's first.
_TRACED = (*EXECS, *FORKS, *OPENS, "chdir", "fchdir", "connect", "seccomp", "set_robust_list")
_LONGEST_ARGUMENT = 128 * 1024  # the kernel's own limit

_LINE = re.compile(r"(\d+) +(?:(\w+)\(|<\.\.\. (\w+) resumed>|\+\+\+ )(.*)")
_ENDING = re.compile(r"exited with (\d+)|killed by (SIG\w+)")
_UNFINISHED = " <unfinished ...>"
_STRING = re.compile(r'"([\\x0-9a-f]*)"')
_DESCRIPTOR = re.compile(r"\w+<([\\x0-9a-f]+)")
# When a thread execs, strace 6.1 takes the next call for the end of the exec, and prints its number, negated,
# as an error. That call is nearly always the loader's openat or set_robust_list.
_HARMLESS_CALLS = {"x86_64": (257, 273), "aarch64": (56, 99)}.get(os.uname().machine, ())
_HARMLESS_LOSS = re.compile("|".join(["= [0?]$", *(rf"errno {2**64 - call}\)" for call in _HARMLESS_CALLS)]))
_FIRST_REAL_TIME_SIGNAL = 32


class Call(NamedTuple):
    pid: int
    name: str
    arguments: str
    result: str | None  # None while it is under way, and "?" if it never returned


class Exit(NamedTuple):
    pid: int
    code: int


def tracer_command(*, renames: bool = False) -> list[str] | None:
    traced = (*_TRACED, *RENAMES) if renames else _TRACED
    path = find_program("strace")
    if path is None:
        return None
    return [
        *(path, "-f", "--seccomp-bpf", "--pidns-translation"),
        *("-q", "-xx", "-y", "-a0", "-o", "/proc/self/fd/2"),
        *("-s", str(_LONGEST_ARGUMENT), "-e", "signal=!SIGCHLD,SIGURG"),
        *("-e", "abbrev=!" + ",".join(f"?{name}" for name in EXECS)),  # for the environment
        *("-e", "trace=" + ",".join(f"?{name}" for name in traced)),
    ]


class Parser:
    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._under_way: dict[int, Call] = {}

    def feed(self, data: bytes) -> Iterator[Call | Exit]:
        self._partial.append(data)
        if b"\n" not in data:
            return
        *lines, rest = b"".join(self._partial).decode("latin-1").split("\n")
        self._partial = [rest.encode("latin-1")]
        for line in lines:
            if (found := _LINE.match(line)) and (entry := self._read(int(found[1]), *found.group(2, 3, 4))):
                yield entry

    def finish(self) -> Iterator[Call | Exit]:
        """The calls that were under way when the trace ended."""
        yield from self.feed(f"{_UNFINISHED}\n".encode())
        for call in self._under_way.values():
            yield call._replace(result="?")

    def _read(self, pid: int, begun: str | None, resumed: str | None, text: str) -> Call | Exit | None:
        if resumed:
            if pid not in self._under_way:
                return None if _HARMLESS_LOSS.search(text) else Call(pid, LOST, "", "?")
            _, name, arguments, _ = self._under_way.pop(pid)
            text = arguments + text
        elif begun:
            name = begun
        else:
            return self._ending(pid, text)
        if text.endswith(_UNFINISHED):
            self._under_way[pid] = Call(pid, name, text.removesuffix(_UNFINISHED), None)
            return self._under_way[pid]
        if text.endswith(" ...>") and " <pid changed to " in text:  # a thread's exec takes over its process
            return Call(pid, name, text, "0")
        arguments, _, result = text.rpartition(" = ")
        return Call(pid, name, arguments, result)

    def _ending(self, pid: int, text: str) -> Call | Exit | None:
        self._under_way.pop(pid, None)
        if text.startswith("superseded"):  # the same as "pid changed", when another line came between
            call = self._under_way.pop(int(text.split()[-2]), None)
            return call._replace(result="0") if call else None
        found = _ENDING.match(text)
        return Exit(pid, int(found[1]) if found[1] else 128 + _signal_number(found[2])) if found else None


def _signal_number(name: str) -> int:
    if name.startswith("SIGRT"):
        return _FIRST_REAL_TIME_SIGNAL + int(name.partition("_")[2] or 0)
    return int(getattr(signal, name, 0))


def exec_parts(arguments: str) -> tuple[str, str | None, str]:
    """What names the program, its arguments unless they are unreadable, and its environment."""
    named, *lists = (part.partition("]")[0] for part in arguments.split(", ["))
    if re.search(r'"(?:\.\.\.)?, NULL', named):
        lists.insert(0, "")
    return named, lists[0] if lists else None, "".join(lists[1:])


def strings(text: str) -> list[str]:
    return [_decode(spelled) for spelled in _STRING.findall(text)]


def descriptor_path(text: str) -> str | None:
    """The path of the descriptor that `text` starts with, if strace could see it."""
    found = _DESCRIPTOR.match(text)
    return _decode(found[1]) if found else None


def spell(text: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(text))


def _decode(spelled: str) -> str:
    return bytes.fromhex(spelled.replace("\\x", "")).decode(errors="surrogateescape")
