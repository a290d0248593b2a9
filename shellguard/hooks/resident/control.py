"""Starting, asking and ending a resident. No signal is sent, so no process id is trusted."""

import os
import resource
import select
import signal
import sys
import time
from contextlib import ExitStack, suppress
from io import FileIO

from shellguard.errors import ShellGuardError
from shellguard.hooks.resident import folder
from shellguard.hooks.resident.folder import ANSWER, ASK, COLD, OFFER, READY, TAKEN, VARIABLE
from shellguard.locations import settings_file

STARTED = "SHELLGUARD_STARTED"  # tells the resident since when it has been loading its code
_LOCK_DESCRIPTOR = 3
_TO_FIND_OUR_FILES = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


def follow_settings(path: str) -> None:
    """Have a resident in `path` if one is wanted, and none if not. Pastes are checked either way."""
    if not os.path.isabs(path) or os.path.basename(path) != folder.name():
        return  # the hook was made for another user or installation
    with suppress(OSError, folder.NotPrivate):
        if is_wanted():
            start(path)
        else:
            dismiss(path)


def is_wanted() -> bool:
    """Not while the settings are broken, since they may say no."""
    if not os.path.lexists(settings_file()):
        return True
    from shellguard.guard.settings import load_settings

    try:
        return load_settings().resident
    except ShellGuardError:
        return False


def start(path: str) -> None:
    """The lock is taken here and handed down, so twenty shells at once start one process."""
    folder.verify_base(path)
    with suppress(FileExistsError):
        os.mkdir(path, folder.PRIVATE)
        os.chmod(path, folder.PRIVATE)  # whatever the umask, and without an inherited set-group-id bit
    lock = folder.opened(path)
    try:
        if folder.take_lock(lock):
            _spawn(path, lock)
    finally:
        os.close(lock)


def dismiss(path: str) -> None:
    """A resident leaves once its folder has gone."""
    folder.verify(path)
    folder.discard(path)


def is_running(path: str) -> bool:
    try:
        lock = folder.opened(path)
    except FileNotFoundError:
        return False
    try:
        return not folder.take_lock(lock)
    finally:
        os.close(lock)


def stop(path: str, seconds: float) -> bool:
    """Dismiss it, and say whether it left in time. A suspended one leaves when it is continued."""
    lock = folder.opened(path)
    try:
        dismiss(path)
        return folder.take_lock(lock, seconds)
    finally:
        os.close(lock)


def _spawn(path: str, lock: int) -> None:
    """By hand, since subprocess is slow to import and some builds of Python lack posix_spawn's setsid."""
    if os.fork():
        return
    try:
        _detach(lock)
        variables = {name: os.environ[name] for name in _TO_FIND_OUR_FILES if name in os.environ}
        argv = [sys.executable, "-EP", "-Xutf8", "-m", "shellguard.hooks.resident.server", path]
        os.execve(sys.executable, argv, variables | {STARTED: str(time.time())})
    finally:
        os._exit(1)


def _detach(lock: int) -> None:
    """Into a session of our own and the locked folder, with nothing of the shell's."""
    os.setsid()
    os.dup2(lock, _LOCK_DESCRIPTOR)
    os.set_inheritable(_LOCK_DESCRIPTOR, True)  # in case it had that number already
    os.fchdir(_LOCK_DESCRIPTOR)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    close_all_but(_LOCK_DESCRIPTOR)
    os.umask(0o077)
    # What the shell had blocked or ignored is inherited.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A core dump would put a paste on disk. Linux ignores the limit where dumps go to a program.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError), open("/proc/self/coredump_filter", "w") as kinds_of_memory:
        kinds_of_memory.write("0")


def close_all_but(*kept: int) -> None:
    """The three standard streams stay open too."""
    first, last = 3, max(map(int, os.listdir("/dev/fd")))
    for descriptor in (*sorted(kept), last + 1):
        os.closerange(first, descriptor)
        first = descriptor + 1


class Client(ExitStack):
    """The hooks' side of one slot, for the doctor.

    Raises OSError if none is free, and TimeoutError if a line takes `timeout` seconds.
    """

    def __init__(self, path: str, timeout: float) -> None:
        super().__init__()
        folder.verify(path)
        with open(f"{path}/{OFFER}", encoding="ascii") as offer:
            room, variables, slots = offer.read().splitlines()
        self.room, self._variables, self._timeout = int(room), variables.split(), timeout
        self._slot = _take(path, slots.split())
        with ExitStack() as opening:
            self._ask = opening.enter_context(_opened(f"{path}/{self._slot}/{ASK}", os.O_RDWR))
            with _opened(answer := f"{path}/{self._slot}/{ANSWER}", os.O_RDWR):
                self._answer = opening.enter_context(_opened(answer, os.O_RDONLY))
            self.push(opening.pop_all())

    def ask(self, words: str, text: str, columns: int) -> str:
        return self.finish(text) if self.begin(words, columns) else COLD

    def begin(self, words: str, columns: int) -> bool:
        exported = [f"{name}={os.environ[name]}" for name in self._variables if name in os.environ]
        return self.exchange(words, str(os.getpid()), os.getcwd(), str(columns), *exported, "") == READY

    def finish(self, text: str) -> str:
        line = self.exchange(text, self._slot)
        while line.startswith(f"{VARIABLE} "):
            name = line.removeprefix(f"{VARIABLE} ")
            line = self.exchange(f"{name}={os.environ[name]}" if name in os.environ else "")
        return line

    def send(self, *fields: str) -> None:
        self._ask.write("".join(f"{field}\0" for field in fields).encode(errors="surrogateescape"))

    def exchange(self, *fields: str) -> str:
        self.send(*fields)
        if not select.select([self._answer], [], [], self._timeout)[0]:
            raise TimeoutError
        line = self._answer.readline().decode(errors="surrogateescape")
        return line.removesuffix("\n") if line.endswith("\n") else COLD


def _take(path: str, slots: list[str]) -> str:
    for slot in slots:
        with suppress(OSError), open(f"{path}/{slot}/{TAKEN}", "xb"):
            return slot
    raise FileNotFoundError("no slot is free")


def _opened(path: str, flags: int) -> FileIO:
    return FileIO(os.open(path, flags), "r+" if flags == os.O_RDWR else "r")
