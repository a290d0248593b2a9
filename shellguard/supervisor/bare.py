"""The box of last resort: a disposable machine itself, with the paste as a new user and ourselves as root."""

import os
import re
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from . import fake_home, kernel, seccomp
from .box import Box
from .host import BoxError
from .launch import AsDescriptor, Launch, Terminal, gate_command
from .observe.changes import Area
from .observe.strace import tracer_command
from .protocol import PROJECTS_FOLDER, Notice, Policy, Unobserved
from .reach import NONE
from .resources.memory import Memory, MemoryEstimator, open_system_v
from .resources.meter import Meter, Usage
from .rootfs import Tree

# Stays root, to report how the paste ended. Its child becomes the paste's user for good.
_LAUNCHER = """
import ctypes, os, struct, sys
user, status, rules = map(int, sys.argv[1:4])
if child := os.fork():
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.write(status, b'{"exit-code": %d}\\n' % (code if code >= 0 else 128 - code))
    os._exit(0)
program = open(rules, "rb").read()
os.close(status)
os.setgroups([])
os.setresgid(user, user, user)
os.setresuid(user, user, user)
libc, memory = ctypes.CDLL(None), ctypes.create_string_buffer(program)
def prctl(*words):
    if libc.prctl(*(ctypes.c_ulong(word) for word in (*words, 0, 0, 0)[:5])):
        sys.exit("seccomp is not available")
prctl(38, 1)  # no new privileges
if program:
    header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(memory)))
    prctl(22, 2, ctypes.addressof(header))
import _signal
for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(ignored_by_python, _signal.SIG_DFL)
os.execvp(sys.argv[4], sys.argv[4:])
"""
# Containers on one kernel share its count of each user's processes, so each run draws its own.
_USERS = range(30_000, 60_000, 2)
_NOT_FILES = ("/proc", "/sys", "/dev/pts", "/dev/mqueue")
_NAME_SERVERS = "/etc/resolv.conf"  # the proxy needs the real ones
_SECONDS_OF_COUNTING = 0.02
_SECONDS_TO_DIE = 10


class BareBox(Box):
    own_network = False

    def __init__(self, policy: Policy, environment: dict[str, str], reach: str, cause: str) -> None:
        """`cause` is why there is no inner box."""
        program = seccomp.program(os.uname().machine, internet=reach != NONE)
        if program is None and reach == NONE:
            raise BoxError(
                "this machine has no user namespaces, and on its processor we cannot shut off the network"
            )
        self._limits = policy.limits
        self.base = Tree("/")
        self._user = _unused_user(self.base)
        self.tree = Tree("/", self._user)
        self._shared = list(_open_to_all("/", depth=3))
        self.home = _new_folder(fake_home.HOME, "/home/box", "/tmp/home")
        os.chown(self.home, self._user, self._user)
        self._own = [self.home]
        self._tools = _new_folder("/run/box", "/tmp/box")
        self.base.write(f"{self._tools}/sudo", fake_home.STAND_IN_SUDO, 0o755)
        environment = fake_home.environment(self._register(), self.home, self._tools) | environment
        self.remarks = [
            Notice(f"the runner has no inner box, so the paste runs without root, also under sudo: {cause}"),
            *_gaps(reach),
        ]

        def command(as_descriptor: AsDescriptor, status: str) -> list[str]:
            launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER, str(self._user), status]
            return [*launcher, as_descriptor(program or b""), *gate_command(policy.limits)]

        self._start(
            tracer_command(),
            lambda tracer: Launch(command, environment, tracer, kernel.die_with_parent, self._users_pipe),
            lambda complaint: f"the paste could not be started as a user of its own ({complaint}).",
        )

    def _users_pipe(self) -> tuple[int, int]:
        """Only a pipe's owner can open it again as /dev/stdout."""
        os.seteuid(self._user)
        try:
            return os.pipe()
        finally:
            os.seteuid(0)

    def _register(self) -> str:
        """ssh and git want a user to have a name. Returns it."""
        taken = re.search(rb"(?m)^user:", self.base.read("/etc/passwd") or b"")
        name = f"user{self._user}" if taken else "user"
        entries = {"passwd": f"{self._user}:{self._user}::{self.home}:/bin/bash", "group": f"{self._user}:"}
        for database, entry in entries.items():
            with suppress(OSError), open(f"/etc/{database}", "a") as file:
                file.write(f"{name}:x:{entry}\n")
        return name

    def install(self, files: dict[str, bytes], script: bytes) -> str:
        for path in files.keys() - {_NAME_SERVERS}:
            with suppress(OSError):  # the system may be read-only
                self.base.write(path, files[path])
        self.base.write(f"{self._tools}/paste", script)
        return f"{self._tools}/paste"

    def make_projects_folder(self) -> str:
        self._own.append(folder := _new_folder(PROJECTS_FOLDER, f"/tmp{PROJECTS_FOLDER}"))
        os.chown(folder, self._user, self._user)
        return folder

    def open_terminal(self) -> Terminal:
        return Terminal(owner=self._user)

    def seal(self) -> tuple[list[Area], Meter]:
        in_shared = tuple(f"{folder}/" for folder in self._shared)
        folders = [*(folder for folder in self._own if not folder.startswith(in_shared)), *self._shared]
        return [Area(folder, folder, {}) for folder in folders], Meter(
            _UserGauge(self._user, folders), self._limits
        )

    def destroy(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while True:
            self._kill_all()
            alive = [status for status in _statuses(self._user).values() if b"\nState:\tZ" not in status]
            if not alive or time.monotonic() > deadline:
                break
        super().destroy()

    def _kill_all(self) -> None:
        """In one call, which no fork can outrun, by a child that the paste cannot signal in turn."""
        child = os.fork()
        if child == 0:
            try:
                os.setresuid(self._user + 1, self._user, self._user + 1)
                os.kill(-1, signal.SIGKILL)
            finally:
                os._exit(0)
        os.waitpid(child, 0)


def _gaps(reach: str) -> Iterator[Unobserved]:
    yield Unobserved("files", "the paste is not root, so changes to the system fail and are not listed")
    if reach == NONE:
        yield Unobserved("network", "with no inner box, every connection fails, and the hosts are not seen")
    else:
        yield Unobserved(
            "network", "with no inner box, the paste can go around the proxy, its log and its rules"
        )


def _unused_user(system: Tree) -> int:
    """The number after it is unused too."""
    named = set(map(int, re.findall(rb":(\d+):", system.read("/etc/passwd") or b"")))
    while True:
        user = _USERS[int.from_bytes(os.urandom(4), "big") % len(_USERS)]
        if not any(number in named or _statuses(number) for number in (user, user + 1)):
            return user


def _new_folder(*choices: str) -> str:
    for path in (*choices, f"{choices[-1]}-{os.urandom(4).hex()}"):
        with suppress(OSError):
            os.mkdir(path, 0o755)
            return path
    raise BoxError(f"{choices[0]} cannot be made, and /tmp cannot be written either")


def _open_to_all(folder: str, depth: int) -> Iterator[str]:
    """The topmost folders in which any user can write."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False) and entry.path not in _NOT_FILES:
                if entry.stat().st_mode & stat.S_IWOTH:
                    yield entry.path
                elif depth > 1 and entry.path not in ("/usr/share", "/usr/lib", "/usr/bin"):
                    yield from _open_to_all(entry.path, depth - 1)


def _statuses(user: int) -> dict[str, bytes]:
    return {pid: text for pid, text in kernel.process_statuses().items() if b"\nUid:\t%d\t" % user in text}


class _UserGauge:
    """The disk is shared, so we add up the user's files, a slice of the work at each reading."""

    def __init__(self, user: int, folders: list[str]) -> None:
        self._user, self._folders = user, folders
        self._total = self._so_far = max(self._count())
        self._counting = self._count()
        self._pids: list[str] = []
        self._deleted = 0
        self._estimate = MemoryEstimator(os.open("/proc", os.O_RDONLY), "/dev/shm", open_system_v)

    def read(self) -> Usage:
        deadline = time.monotonic() + _SECONDS_OF_COUNTING
        for so_far in self._counting:
            self._so_far = so_far
            if time.monotonic() > deadline:
                break
        else:
            self._total, self._counting = self._so_far, self._count()
        self._pids = list(_statuses(self._user))
        return Usage(len(self._pids), max(self._total, self._so_far) + self._deleted, files=0)

    def memory(self, stored: int) -> Memory:
        kernel.make_files_as(self._user)  # root without CAP_SYS_PTRACE may not see another's descriptors
        try:
            memory = self._estimate.read(self._pids, stored - self._deleted)
        finally:
            kernel.make_files_as(0)
        self._deleted = self._estimate.in_deleted_files
        return memory

    def _count(self) -> Iterator[int]:
        """Yields the sum so far."""
        total, pending = 0, list(self._folders)
        yield total
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
                    total += 512 * status.st_blocks * (status.st_uid == self._user)
                    yield total
