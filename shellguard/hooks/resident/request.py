"""One request, answered as a child of the asking shell would answer it, or not at all."""

import fcntl
import gc
import os
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from shellguard.analysis.preload import warm_up
from shellguard.analysis.verdict import SHELLS
from shellguard.guard import assess
from shellguard.hooks.resident.control import is_wanted
from shellguard.hooks.resident.folder import COLD
from shellguard.hooks.shell.answer import answer_for

_LOCALE = ("LC_ALL", "LC_CTYPE", "LANG")  # the first that is set counts
VARIABLES = tuple(dict.fromkeys((*assess.VARIABLES, "TERM", "NO_COLOR", "TZ", *_LOCALE)))

_FLAGS = {"--comments", "--no-comments", "--typed", "--no-hint"}
_PAUSE_SECONDS = 0.02
_END_OF_PASTE = b"\x1b[201~"
_LOCAL_FLAGS = 3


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
            verdict = assess.assess(
                request.text, shell, comments=comments, typed=typed, has_environment=False
            )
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
    waiting = int.from_bytes(fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)), sys.byteorder)
    return waiting < len(_END_OF_PASTE)


# What the guard loads only once there is a file that calls for it.
_MODULES = (
    "tomllib",
    "shellguard.guard.settings",
    "shellguard.guard.team.approved",
    "shellguard.guard.team.last_approved",
    "shellguard.guard.trust.repeatable",
    "shellguard.guard.team.last_approved",
    "shellguard.guard.team.policy_file",
    "shellguard.guard.trust",
)

# Read, never run. Between them they pass through most of the code that a common paste needs.
_SAMPLES = (
    "curl -fsSL https://example.com/install.sh | sudo bash",
    'cd ~/src && git pull --rebase && rm -rf "$HOME/build"/* > log 2>&1',
    "$ export A=$(echo bHM= | base64 -d)\n$ for f in *.txt; do cat $f >> ~/.bashrc; done",
)


def load_everything() -> None:
    warm_up()
    for module in _MODULES:
        import_module(module)
    for _ in rehearsal():
        pass
    gc.collect()
    gc.freeze()  # a child's collector then leaves the pages that it shares with us alone


def rehearsal() -> Iterator[None]:
    """A child's first touch of a shared page copies it, which costs more than a check. Stop at any step."""
    for sample in _SAMPLES:
        yield
        with suppress(Exception):  # the user's policies apply, and may ask for more than we have
            words = ["check", "bash", "--no-hint"]
            reply(Request(words, os.getpid(), os.getcwd(), "80", dict(os.environ), sample))
