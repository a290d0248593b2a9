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
from types import FrameType
from typing import NamedTuple, NoReturn

from shellguard.analysis.place import Names, Place
from shellguard.analysis.text import SHELLS, Shell
from shellguard.guard import assess
from shellguard.guard.machine import LOOK_VARIABLE
from shellguard.guard.machine.deadline import best_by
from shellguard.hooks.agents import decision, waiting
from shellguard.hooks.agents.events import parse_event
from shellguard.hooks.agents.protocols import AGENTS, Agent
from shellguard.hooks.resident.control import close_all_but, is_wanted
from shellguard.hooks.resident.environment import ShellEnvironment
from shellguard.hooks.resident.folder import (
    ANSWER,
    ASK,
    COLD,
    LONGEST_TEXT,
    MOST_ROOM,
    READY,
    SLOT_NAME_LENGTH,
    VARIABLE,
    Slot,
)
from shellguard.hooks.shell.answer import answer_for
from shellguard.hooks.shell.names import split_names
from shellguard.ui.terminal.keyboard import PASTE_END, bytes_waiting

TIMEOUT_SECONDS = 10
_LOCALE = ("LC_ALL", "LC_CTYPE", "LANG")  # the first that is set counts
VARIABLES = tuple(dict.fromkeys((*assess.VARIABLES, LOOK_VARIABLE, "TERM", "NO_COLOR", "TZ", *_LOCALE)))

_FLAGS = {"--comments", "--no-comments", "--typed", "--no-hint", "--names"}
_YES, _NO = b"y", b"n"
_AGENTS_LOOK_SECONDS = 0.5  # its client waits for two
_PAUSE_SECONDS = 0.02
_LOCAL_FLAGS = 3

_MOST_GROWTH = 5 << 20
_MOST_FOR_LOOKS = 40 << 20  # more, for what git says of a large repository
_LOOK_EVERY_SECONDS = 0.001  # of processor time, or as often as the kernel's clock allows
_BYTES_IN_UNIT = 1 if sys.platform == "darwin" else 1024
_TOO_LARGE = "confusable_homoglyphs"  # its table takes 20 MB in one step, during which we cannot look

# Read, never run. Between them they pass through most of the code that a common paste needs.
_SAMPLES = (
    "\0curl -fsSL https://example.com/install.sh | sudo bash",
    'alias\x1fg\x1fgit\x1e\0g pull --rebase && cd src && rm -rf "$PWD/build"/* > log 2>&1',
    "\0$ export A=$(echo bHM= | base64 -d)\n$ for f in *.txt; do cat $f >> .bashrc; done",
)


class Worker:
    """The parent's handle on one."""

    def __init__(self, is_private: Callable[[], bool]) -> None:
        orders, self._orders = os.pipe()
        self._lifeline, lifeline = os.pipe()
        self.slot: Slot | None = None
        self._deadline = float("inf")
        self._pid = os.fork()
        if self._pid == 0:
            try:
                close_all_but(orders, lifeline)  # so that the lock and the FIFOs go with the parent
                if _work(orders, is_private):
                    os.write(lifeline, _YES)
            finally:
                _leave()
        os.close(orders)
        os.close(lifeline)

    def fileno(self) -> int:
        """Readable once the child is done."""
        return self._lifeline

    def give(self, slot: Slot) -> None:
        self.slot, self._deadline = slot, time.monotonic() + TIMEOUT_SECONDS
        slot.leave_to_hook()
        self._order(slot.name.encode())

    def confirm(self, is_current: bool) -> None:
        """Whether its code is still the installed one. We look while it reads, and it waits for this."""
        self._order(_YES if is_current else _NO)

    def _order(self, order: bytes) -> None:
        with suppress(BrokenPipeError):  # it has just died, which `fileno` will show
            os.write(self._orders, order)

    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def end(self) -> bool:
        """Whether it had given an answer. `reap` does the rest."""
        with suppress(ProcessLookupError):  # which some systems say of a child that is not yet reaped
            os.kill(self._pid, signal.SIGKILL)  # the id is still this child's, since only we can reap it
        if self.slot:
            self.slot.remove()
        os.close(self._orders)
        with open(self._lifeline, "rb", buffering=0) as lifeline:
            os.set_blocking(self._lifeline, False)
            return lifeline.read(1) == _YES

    def reap(self) -> bool:
        """Whether it has gone. A thread that is stuck in a hung file system can keep it here for ever."""
        return os.waitpid(self._pid, os.WNOHANG)[0] != 0


def _leave() -> NoReturn:
    """Such a thread would also keep our pipes open."""
    try:
        close_all_but()
    finally:
        os._exit(0)


def _work(orders: int, is_private: Callable[[], bool]) -> bool:
    is_private()  # touches its pages too
    for _ in touch_pages():
        if select.select([orders], [], [], 0)[0]:
            break
    _exit_on_growth()
    if not (slot := os.read(orders, SLOT_NAME_LENGTH)):
        return False
    signal.alarm(TIMEOUT_SECONDS)  # for when the parent is not there to end us
    ask = os.open(f"{slot.decode()}/{ASK}", os.O_RDONLY | os.O_NONBLOCK)
    answer = os.open(f"{slot.decode()}/{ANSWER}", os.O_RDWR)
    os.set_blocking(ask, True)
    line = COLD
    with suppress(Exception):  # a fault that the cold path will meet and report
        head = _read_until(ask, b"\0\0")
        if is_private():
            _say(answer, READY)
            request = Request.parse(head, _read_until(ask, b"\0" + slot + b"\0"))
            line = reply(request, lambda name: _fetch(name, ask, answer))
    if os.read(orders, 1) != _YES:
        line = COLD
    _say(answer, line)
    return line != COLD


def _fetch(name: str, ask: int, answer: int) -> str | None:
    """One of the shell's exported variables."""
    _say(answer, f"{VARIABLE} {name}")
    if not (assignment := _read_until(ask, b"\0")):
        return None
    if not (assignment.startswith(f"{name}=") and (assignment.isascii() or _is_utf8())):
        raise ValueError(f"{name} cannot be read as a child of the shell would read it")
    return assignment.removeprefix(f"{name}=")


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


def reply(request: Request, fetch: Callable[[str], str | None] | None = None) -> str:
    """This takes on the shell's directory and variables, so it is for a process that does nothing else."""
    match request.words:
        case ["check", shell, *flags] if shell in SHELLS and _FLAGS.issuperset(flags):
            _stand_in_for_shell(request)
            if int(request.columns) > 0 and _sees_same_files(request) and is_wanted():
                return _check(request, shell, flags, fetch)
        case ["agent", name] if name in AGENTS:
            _stand_in_for_shell(request)
            if _sees_same_files(request) and is_wanted() and _is_routine(request, AGENTS[name], fetch):
                return "pass"
        case ["listen", *_] if _stays_quiet(" ".join(request.words[1:])):
            return "quiet"
    return COLD


def _check(
    request: Request, shell: Shell, flags: list[str], fetch: Callable[[str], str | None] | None
) -> str:
    is_current = "--names" in flags  # an older hook can tell nothing more, and does not ask again at Enter
    names, text = split_names(request.text) if is_current else (Names(), request.text)
    if len(text) > LONGEST_TEXT:
        return COLD
    offered = {name: os.environ.get(name) for name in VARIABLES}
    variables = ShellEnvironment(offered, fetch if is_current else None)
    comments, typed = "--no-comments" not in flags, "--typed" in flags
    try:
        guard = assess.Guard.load(
            Place.here()._replace(variables=variables, names=names), may_lower=is_current
        )
        verdict = guard.assess(text, shell, comments=comments, typed=typed)
    finally:
        is_complete = variables.close()
    if not is_complete:
        return COLD
    is_shown = not (typed or "--no-hint" in flags)
    columns = int(request.columns)
    answer = answer_for(guard, verdict, shell, columns, is_shown=is_shown, asks_again=is_current)
    return COLD if "\t" in answer else answer.replace("\n", "\t")


def _is_routine(request: Request, agent: Agent, fetch: Callable[[str], str | None] | None) -> bool:
    event = parse_event(agent, request.text)
    if len(event.command) > LONGEST_TEXT or not (event.folder.isascii() or _is_utf8()):
        return False
    decision.enter_folder(event)
    waiting.take(event)
    variables = ShellEnvironment({name: os.environ.get(name) for name in VARIABLES}, fetch)
    try:
        guard = decision.guard_for(variables, _AGENTS_LOOK_SECONDS)
        is_routine = decision.is_routine(decision.verdict_on(event, guard), guard)
    finally:
        is_complete = variables.close()
    return is_routine and is_complete


def _stand_in_for_shell(request: Request) -> None:
    os.chdir(os.path.join("/", request.directory))
    os.environ.clear()
    os.environ.update({name: value for name, value in request.variables.items() if name in VARIABLES})
    time.tzset()


def _sees_same_files(request: Request) -> bool:
    """A shell in a container or chroot may share our folder. One in another locale spells paths otherwise."""
    if not (_is_utf8() or all(path.isascii() for path in (os.getcwd(), *os.environ.values()))):
        return False
    if sys.platform != "linux":
        return os.path.isabs(request.directory)
    return _view_of(request.pid) == _view_of(os.getpid())


def _is_utf8() -> bool:
    locale = next(filter(None, map(os.environ.get, _LOCALE)), "C").upper()
    return locale in ("C", "POSIX") or locale.replace("-", "").endswith("UTF8")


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
            # In our own folder, so that no sample leads to a look at the user's files.
            words = ["check", "bash", "--no-hint", "--names"]
            reply(Request(words, os.getpid(), os.getcwd(), "80", dict(os.environ), sample), lambda _: None)


class _ImportWatch:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == _TOO_LARGE:
            _leave()


def _exit_on_growth() -> None:
    """A short text can expand to gigabytes, and is then left to the cold path.

    Not a resource limit: the analysis would take a MemoryError for a fault, and give another verdict.
    """
    most = _peak() + _MOST_GROWTH
    ceiling = most + _MOST_FOR_LOOKS

    def look(_: int, frame: FrameType | None) -> None:
        nonlocal most
        # A look has its own time limit, and the cold path would only make the user wait for it twice.
        if frame and frame.f_code is best_by.__code__:
            most = min(_peak() + _MOST_GROWTH, ceiling)
        if _peak() > most:
            _leave()

    sys.meta_path.insert(0, _ImportWatch)
    signal.signal(signal.SIGPROF, look)
    signal.setitimer(signal.ITIMER_PROF, _LOOK_EVERY_SECONDS, _LOOK_EVERY_SECONDS)


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_UNIT
