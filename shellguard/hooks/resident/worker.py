"""A forked child that answers one request and exits. Pasted text is in no other process of ours.

It answers as a child of the asking shell would, or not at all.
"""

import os
import resource
import select
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from shellguard.analysis.text import SHELLS
from shellguard.guard import assess
from shellguard.hooks.resident.control import close_all_but, is_wanted
from shellguard.hooks.resident.folder import ANSWER, ASK, COLD, MOST_ROOM, READY, Slot
from shellguard.hooks.shell.answer import answer_for
from shellguard.ui.terminal.keyboard import PASTE_END, bytes_waiting

TIMEOUT_SECONDS = 10
_LOCALE = ("LC_ALL", "LC_CTYPE", "LANG")  # the first that is set counts
VARIABLES = tuple(dict.fromkeys((*assess.VARIABLES, "TERM", "NO_COLOR", "TZ", *_LOCALE)))

_FLAGS = {"--comments", "--no-comments", "--typed", "--no-hint"}
_PAUSE_SECONDS = 0.02
_LOCAL_FLAGS = 3

_MOST_GROWTH = 5 << 20
_LOOK_EVERY_SECONDS = 0.001  # of processor time, or as often as the kernel's clock allows
_BYTES_IN_UNIT = 1 if sys.platform == "darwin" else 1024
_TOO_LARGE = "confusable_homoglyphs"  # its table takes 20 MB in one step, during which we cannot look

# Read, never run. Between them they pass through most of the code that a common paste needs.
_SAMPLES = (
    "curl -fsSL https://example.com/install.sh | sudo bash",
    'cd ~/src && git pull --rebase && rm -rf "$HOME/build"/* > log 2>&1',
    "$ export A=$(echo bHM= | base64 -d)\n$ for f in *.txt; do cat $f >> ~/.bashrc; done",
)


class Worker:
    """The parent's handle on one."""

    def __init__(self, may_answer: Callable[[], bool]) -> None:
        orders, self._orders = os.pipe()
        self._lifeline, lifeline = os.pipe()
        self.slot: Slot | None = None
        self._deadline = float("inf")
        self._pid = os.fork()
        if self._pid == 0:
            answered = False
            try:
                close_all_but(orders, lifeline)  # so that the lock and the FIFOs go with the parent
                answered = _work(orders, may_answer)
            finally:
                os._exit(0 if answered else 1)
        os.close(orders)
        os.close(lifeline)

    def fileno(self) -> int:
        """Readable once the child has ended."""
        return self._lifeline

    def give(self, slot: Slot) -> None:
        self.slot, self._deadline = slot, time.monotonic() + TIMEOUT_SECONDS
        slot.leave_to_hook()
        with suppress(BrokenPipeError):  # it has just died, which `fileno` will show
            os.write(self._orders, slot.name.encode())

    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def end(self) -> bool:
        """Whether it had given an answer."""
        with suppress(ProcessLookupError):  # which some systems say of a child that is not yet reaped
            os.kill(self._pid, signal.SIGKILL)  # the id is still this child's, since only we can reap it
        if self.slot:
            self.slot.remove()
        os.close(self._orders)
        os.close(self._lifeline)
        return os.waitpid(self._pid, 0)[1] == 0


def _work(orders: int, may_answer: Callable[[], bool]) -> bool:
    may_answer()  # touches its pages too
    for _ in touch_pages():
        if select.select([orders], [], [], 0)[0]:
            break
    _exit_on_growth()
    if not (slot := os.read(orders, 64)):
        return False
    signal.alarm(TIMEOUT_SECONDS)  # for when the parent is not there to end us
    ask = os.open(f"{slot.decode()}/{ASK}", os.O_RDONLY | os.O_NONBLOCK)
    answer = os.open(f"{slot.decode()}/{ANSWER}", os.O_RDWR)
    os.set_blocking(ask, True)
    line = COLD
    with suppress(Exception):  # a fault that the cold path will meet and report
        head = _read_until(ask, b"\0\0")
        if may_answer():
            _say(answer, READY)
            line = reply(Request.parse(head, _read_until(ask, b"\0" + slot + b"\0")))
    _say(answer, line)
    return line != COLD


def _say(descriptor: int, line: str) -> None:
    os.write(descriptor, f"{line}\n".encode(errors="surrogateescape"))


def _read_until(descriptor: int, ending: bytes) -> str:
    received = b""
    while not received.endswith(ending):
        if not (more := os.read(descriptor, MOST_ROOM - len(received))):
            raise EOFError("the hook gave up, or sent more than the offer allows")
        received += more
    return received.removesuffix(ending).decode(errors="surrogateescape")


class Request(NamedTuple):
    words: list[str]
    pid: int
    directory: str
    columns: str
    variables: dict[str, str]
    text: str

    @classmethod
    def parse(cls, head: str, text: str) -> "Request":
        words, pid, directory, columns, *assignments = head.split("\0")
        variables = dict(assignment.split("=", 1) for assignment in assignments)
        return cls(words.split(), int(pid), directory, columns, variables, text)


def reply(request: Request) -> str:
    """This takes on the shell's directory and variables, so it is for a process that does nothing else."""
    match request.words:
        case ["check", shell, *flags] if shell in SHELLS and _FLAGS.issuperset(flags):
            _stand_in_for_shell(request)
            columns = int(request.columns)
            if not (columns > 0 and _sees_same_files(request) and is_wanted()):
                return COLD
            comments, typed = "--no-comments" not in flags, "--typed" in flags
            verdict = assess.assess(request.text, shell, comments=comments, typed=typed)
            answer = answer_for(verdict, shell, columns, is_shown=not (typed or "--no-hint" in flags))
            return COLD if "\t" in answer else answer.replace("\n", "\t")
        case ["listen", *_] if _stays_quiet(" ".join(request.words[1:])):
            return "quiet"
    return COLD


def _stand_in_for_shell(request: Request) -> None:
    os.chdir(os.path.join("/", request.directory))
    os.environ.clear()
    os.environ.update({name: value for name, value in request.variables.items() if name in VARIABLES})
    time.tzset()


def _sees_same_files(request: Request) -> bool:
    """A shell in a container or chroot may share our folder. One in another locale spells paths otherwise."""
    locale = next(filter(None, map(os.environ.get, _LOCALE)), "C").upper()
    is_utf8 = locale in ("C", "POSIX") or locale.replace("-", "").endswith("UTF8")
    if not (is_utf8 or all(path.isascii() for path in (os.getcwd(), *os.environ.values()))):
        return False
    if sys.platform != "linux":
        return os.path.isabs(request.directory)
    return _view_of(request.pid) == _view_of(os.getpid())


def _view_of(pid: int) -> list[object]:
    """What decides, on Linux, which files a process finds and may read."""
    places = [os.stat(f"/proc/{pid}/{place}") for place in ("ns/mnt", "root", "cwd")]
    with open(f"/proc/{pid}/status", "rb") as status:
        groups = [line for line in status if line.startswith((b"Gid:", b"Groups:"))]
    return [*((place.st_dev, place.st_ino) for place in places), *groups]


def _stays_quiet(path: str) -> bool:
    """Less than an end marker cannot be the rest of a paste, so the shell can have it."""
    terminal = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    time.sleep(_PAUSE_SECONDS)
    if termios.tcgetattr(terminal)[_LOCAL_FLAGS] & termios.ICANON:  # which hides an unfinished line
        return False
    return bytes_waiting(terminal) < len(PASTE_END)


def touch_pages() -> Iterator[None]:
    """A child's first touch of a shared page copies it, which costs more than a check. Stop at any step."""
    for sample in _SAMPLES:
        yield
        with suppress(Exception):  # the user's policies apply, and may ask for more than we have
            words = ["check", "bash", "--no-hint"]
            reply(Request(words, os.getpid(), os.getcwd(), "80", dict(os.environ), sample))


class _ImportWatch:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == _TOO_LARGE:
            os._exit(1)


def _exit_on_growth() -> None:
    """A short text can expand to gigabytes, and is then left to the cold path.

    Not a resource limit: the analysis would take a MemoryError for a fault, and give another verdict.
    """
    most = _peak() + _MOST_GROWTH

    def look(*_: object) -> None:
        if _peak() > most:
            os._exit(1)

    sys.meta_path.insert(0, _ImportWatch)
    signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, _LOOK_EVERY_SECONDS, _LOOK_EVERY_SECONDS)


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_UNIT
