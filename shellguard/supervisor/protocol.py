"""What goes to a box and what comes back: one ASCII line of JSON a message, on a pipe or over HTTP.

A supervisor reads its `Policy`, then a `Job`, then any number of inputs. It answers in events.
Each message is a named tuple, and every field is held to its annotation when it is read.
"""

import base64
import json
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from .reach import NONE, PUBLIC, listed_hosts

MIB = 1024 * 1024
RUNS_ROUTE = "/v1/runs"
MEDIA_TYPE = "application/x-ndjson"
SHELLS = ("bash", "zsh", "fish")
STATUSES = ("finished", "timed-out", "incomplete")
OBSERVABLES = ("processes", "files", "network", "decoys")
CHANGES = ("created", "modified", "deleted")
DEFAULT_TIMEOUT = 300
MAX_TIMEOUT = 24 * 60 * 60
MAX_TEXT_BYTES = MIB
MAX_LINE_BYTES = 6 * MAX_TEXT_BYTES + 1024  # of an event or an input; JSON spells a control character in six
MAX_FILES = 5000  # sent with a job, or brought back from it
MAX_FILE_BYTES = 16 * MIB  # all of them together, each way
MAX_PATH_BYTES = 1024
MAX_JOB_BYTES = 32 * MIB
MAX_PROJECT_BYTES, MAX_PROJECT_FILES = 512 * MIB, 200_000  # of a copy of a project, unpacked
MAX_CHANGED_BYTES, MAX_CHANGED_FILES = 256 * MIB, 100_000  # brought back from a project
MAX_REBUILT_BYTES, MAX_REBUILT_FILES = 64 * MIB, 10_000  # and from its rebuildable folders besides
MAX_PROJECT_PATH_BYTES = 4095  # from its top; no system call takes more
MAX_NAME_BYTES = 32 * MIB  # of all the paths and link targets in a copy, or in its changes
MAX_ARCHIVE_BYTES = MAX_PROJECT_BYTES + 128 * MIB  # as it is sent
# What a copy can take in memory: each file begins a page, and a supervisor keeps small texts for their diffs.
PROJECT_ROOM_MIB = 1536
TRANSFER_SECONDS = 3600  # for an archive to arrive, and again for the changes to leave
STALLED_SECONDS = 120  # with nothing more of an archive
PROJECTS_FOLDER = "/work"  # apart from the box's home
PROJECT_REFUSED = "the project could not be put in the box"  # starts a `Failed`
KINDS = ("file", "folder", "link", "special", "absent")
SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/", "/opt/")  # where a box's own programs are
PINNED_FOLDER = ".cache/downloads"  # in the box's home, by a name that tells a script nothing of where it is

_LONGEST_NAME, _MOST_REBUILDABLE_NAMES = 255, 1000

Record = TypeVar("Record")
_Reader = Callable[[Any], Any]  # from JSON to a field; raises ValueError
_SCALARS = frozenset((str, int, float, bool, NoneType))


class ProtocolError(Exception):
    """A message that breaks the protocol's rules."""


class File(NamedTuple):
    path: str  # from the box's home
    data: bytes
    executable: bool = False


class Size(NamedTuple):
    """Of a terminal. As an input: it has this size now."""

    rows: int
    columns: int


class Keys(NamedTuple):
    """An input: what was typed at the run's terminal."""

    data: bytes


class Upload(NamedTuple):
    """An input, after `Receiving`: more of the project's archive, a gzipped tar. An empty one ends it."""

    data: bytes


class Project(NamedTuple):
    """The paste starts in a copy of a project, and the changes to that come back."""

    name: str  # of its folder in the box
    start: str = ""  # the paste's folder, from its top
    umask: int = 0o022
    rebuildable: tuple[str, ...] = ()  # names of folders whose changes come last, and only if they are few

    def check(self) -> None:
        if len(self.rebuildable) > _MOST_REBUILDABLE_NAMES:
            raise ProtocolError(f"more than {_MOST_REBUILDABLE_NAMES} rebuildable folders are named")
        for name in (self.name, *self.rebuildable):
            if "/" in name or not stays_inside(name, _LONGEST_NAME):
                raise ProtocolError(f"{name[:80]!r} is not the name of a folder")
        if self.start and not stays_inside(self.start, MAX_PROJECT_PATH_BYTES):
            raise ProtocolError(f"{self.start[:80]!r} is not a plain path inside the project")
        if not 0 <= self.umask <= 0o777:
            raise ProtocolError("the umask must be from 0 to 0o777")


class Job(NamedTuple):
    text: str
    shell: str = "bash"
    timeout: float = DEFAULT_TIMEOUT
    network: str = NONE  # a reach; the runner's policy can only narrow it
    files: tuple[File, ...] = ()
    get: tuple[str, ...] = ()  # files and folders to bring back, from the box's home
    terminal: Size | None = None  # without one, the paste's input is closed
    project: Project | None = None

    @property
    def script(self) -> bytes:
        return self.text.encode(errors="surrogateescape")

    def check(self) -> None:
        if self.shell not in SHELLS:
            raise ProtocolError(f"the shell must be one of {', '.join(SHELLS)}")
        if not 0 < self.timeout <= MAX_TIMEOUT:
            raise ProtocolError(f"the time-out must be above 0 and at most {MAX_TIMEOUT} seconds")
        if "\0" in self.text:
            raise ProtocolError("the text holds a NUL byte, which no shell can run")
        try:
            size = len(self.script)
        except UnicodeEncodeError:
            raise ProtocolError("the text is not valid Unicode") from None
        if size > MAX_TEXT_BYTES:
            raise ProtocolError(f"the text is longer than {MAX_TEXT_BYTES // MIB} MiB")
        try:
            listed_hosts(self.network)
        except ValueError as error:
            raise ProtocolError(f"the network must be none, public or a list of hosts: {error}") from None
        if self.terminal:
            _check_size(self.terminal)
        if self.project:
            self.project.check()
        self._check_files()

    def _check_files(self) -> None:
        if max(len(self.files), len(self.get)) > MAX_FILES:
            raise ProtocolError(f"more than {MAX_FILES} files are named")
        if sum(len(file.data) for file in self.files) > MAX_FILE_BYTES:
            raise ProtocolError(f"the files are larger than {MAX_FILE_BYTES // MIB} MiB together")
        for path in (*(file.path for file in self.files), *self.get):
            if not stays_inside(path):
                raise ProtocolError(f"{path[:80]!r} is not a plain path inside the box's home")


class Limits(NamedTuple):
    seconds: int = 3600
    memory_mib: int = 2048
    processes: int = 512
    disk_mib: int = 1024
    output_mib: int = 4


class NetworkPolicy(NamedTuple):
    reach: str = PUBLIC  # the most that a job can have
    allow_hosts: tuple[str, ...] = ()  # HOST:PORT, reachable although its address is not public
    upstream_proxy: str | None = None  # a URL, which can hold a password
    authorities: str | None = None  # PEM certificates that the box trusts as well


class Policy(NamedTuple):
    """Set by whoever owns the runner, never by a job."""

    limits: Limits = Limits()
    network: NetworkPolicy = NetworkPolicy()
    root: str | None = None  # a system's tree on the box's machine; without one, that machine's programs
    # The supervisor's machine is itself a container or a VM that serves this run alone. So its root can
    # be the box's and, where no box can be built in it, the paste can run in it as an ordinary user.
    disposable: bool = False
    project: str | None = None  # a folder on the supervisor's machine, which a job's project may overlay


class Receiving(NamedTuple):
    """The project's archive is awaited, before `Started`."""

    whole: bool  # otherwise the policy's folder shows through, and the archive has only what must differ


class Started(NamedTuple):
    """The box stands, and the paste is about to run."""

    shell: str
    system: str | None = None  # "Debian GNU/Linux 12 (bookworm), x86_64"
    home: str | None = None
    network: str = NONE  # the reach that it got
    observes: tuple[str, ...] = ()  # those OBSERVABLES for which no event means that nothing happened
    project: str | None = None  # where it is in the box


class Output(NamedTuple):
    """More of the paste's standard output and standard error, in the order written."""

    text: str


class Notice(NamedTuple):
    """Something that the user should know about this run."""

    message: str


class Alive(NamedTuple):
    """Sent each second, so that a quiet run can be told from a dead runner."""


class Process(NamedTuple):
    """A program started. The shell that reads the paste is not one."""

    id: int  # counts from 1 in each run
    parent: int  # the nearest program above it, or 0 for the paste itself
    argv: tuple[str, ...]
    path: str | None = None  # of the program's file
    folder: str | None = None
    injected: tuple[str, ...] = ()  # the variables in its environment that can make it load other code
    as_root: bool | None = None  # an older runner does not say


class Exited(NamedTuple):
    id: int
    exit_code: int


class FileChange(NamedTuple):
    """How a path differs at the run's end from its start."""

    path: str
    change: str
    kind: str = "file"  # or folder, link or special
    size: int | None = None
    mode: int | None = None  # given if it is new or has changed
    target: str | None = None  # of a link
    diff: str | None = None  # unified and without its two header lines, for small text
    inside: int = 0  # for a folder: the changes below it that have no event of their own
    kept_at: str | None = None  # for a made-up document: a file that now holds what it held


class Rewritten(NamedTuple):
    """A file of the system was not the box's own all along, although it may be so again at the end."""

    path: str


class WriteFailed(NamedTuple):
    """The box had no folder for this file, or did not let it be written. The user's machine might."""

    path: str


class NoTerminal(NamedTuple):
    """A program tried to open /dev/tty, and the run has no terminal."""


class Connection(NamedTuple):
    """A host was asked for."""

    host: str
    port: int | None  # None for a look-up
    allowed: bool
    reason: str | None = None  # why it was refused, or why it failed although allowed
    request: str | None = None  # "GET /install.sh", where the traffic is plain


class DecoyRead(NamedTuple):
    path: str  # from `~`
    process: int | None = None  # the id of the reader, where that is known


class DecoyLeak(NamedTuple):
    """A decoy's value was seen."""

    path: str
    host: str | None = None  # in traffic to this host, or else in the output


class Unobserved(NamedTuple):
    """A gap in what this run's events can show."""

    what: str  # one of OBSERVABLES
    why: str
    partial: bool = False  # observing began and then broke off or overflowed, so the run cannot read as clean


class Returned(NamedTuple):
    """A piece of a file that the job asked for. Pieces of one file follow each other."""

    path: str
    data: bytes
    executable: bool = False


class Changed(NamedTuple):
    """What a path of the project is at the run's end, if not what it was. A folder comes before its entries.

    Nothing is said of what was below a path that is no longer a folder.
    """

    path: str  # from the project's top
    kind: str  # one of KINDS
    mode: int = 0
    size: int = 0  # of a file. That many bytes follow, as `Content`
    target: str | None = None  # of a link
    existed: bool = False  # as anything, at the start
    same_content: bool = False  # only a file's mode has changed, so no content follows
    withheld: bool = False  # a large file under .git, which is given as empty


class Content(NamedTuple):
    """More of the last `Changed` file."""

    data: bytes


class LeftOut(NamedTuple):
    """A rebuildable folder of the project has changes that are not brought back, and no `Changed` for any."""

    path: str


class ChangesEnd(NamedTuple):
    """Without this, or with a `problem`, the project's changes are not all there and cannot be applied."""

    changes: int  # the number of `Changed` events
    problem: str | None = None


class Ended(NamedTuple):
    """The last event of a run. The box is gone."""

    status: str
    exit_code: int | None
    truncated: bool


class Failed(NamedTuple):
    """The last event when the fault is the runner's, not the paste's."""

    message: str


Input = Keys | Size | Upload
_OfPrograms = Process | Exited | NoTerminal
Observation = (
    _OfPrograms | FileChange | Rewritten | WriteFailed | Connection | DecoyRead | DecoyLeak | Unobserved
)
ProjectEvent = Changed | Content | LeftOut | ChangesEnd
Event = Receiving | Started | Output | Notice | Alive | Observation | Returned | ProjectEvent | Ended | Failed

_EVENTS: dict[str, type[Event]] = {kind.__name__.lower(): kind for kind in get_args(Event)}
_INPUTS: dict[str, type[Input]] = {kind.__name__.lower(): kind for kind in get_args(Input)}


def stays_inside(path: str, most_bytes: int = MAX_PATH_BYTES) -> bool:
    """Whether `path` is relative, in its shortest form, and cannot lead out of the folder it starts in."""
    try:
        fits = len(path.encode(errors="surrogateescape")) <= most_bytes
    except UnicodeEncodeError:
        return False
    return fits and "\0" not in path and not {"", ".", ".."} & {*path.split("/")}


def encode(message: Job | Policy | Input | Event) -> bytes:
    fields = message._asdict()
    if isinstance(message, Job):  # a runner refuses keys that it does not know, so send none for nothing
        fields = {
            name: value for name, value in fields.items() if value != Job._field_defaults.get(name, ...)
        }
    elif not isinstance(message, Policy):
        tag = "input" if isinstance(message, Input) else "event"
        fields = {tag: type(message).__name__.lower(), **fields}
    return to_line(fields)


def decode_job(line: bytes) -> Job:
    fields = from_line(line)
    # A wish that we do not understand must not be dropped in silence.
    if unknown := fields.keys() - Job._fields:
        raise ProtocolError(f"unknown key {min(unknown)[:40]!r}")
    job = build(Job, fields)
    job.check()
    return job


def decode_policy(line: bytes) -> Policy:
    return build(Policy, from_line(line))


def decode_input(line: bytes) -> Input:
    fields = from_line(line)
    if not isinstance(fields.get("input"), str) or fields["input"] not in _INPUTS:
        raise ProtocolError(f"'input' must be one of {', '.join(_INPUTS)}")
    given = build(_INPUTS[fields["input"]], fields)
    if isinstance(given, Size):
        _check_size(given)
    return given


def decode_event(line: bytes) -> Event:
    """Kinds and keys from a newer runner are passed over: they show only that it is alive."""
    fields = from_line(line)
    if not isinstance(fields.get("event"), str):
        raise ProtocolError("'event' is missing")
    event = build(_EVENTS.get(fields["event"], Alive), fields)
    if isinstance(event, FileChange) and event.change not in CHANGES:
        raise ProtocolError("'change' is not one that we know")
    if isinstance(event, Ended):
        if event.status not in STATUSES:
            raise ProtocolError("'status' is not one that we know")
        if event.exit_code not in range(256) and (event.exit_code is not None or event.status == "finished"):
            raise ProtocolError("'exit_code' is not an exit status")
    return event


def _check_size(size: Size) -> None:
    if not all(0 < length < 65536 for length in size):
        raise ProtocolError("a terminal's rows and columns must be from 1 to 65535")


def to_line(fields: dict[str, Any]) -> bytes:
    """ASCII, since some back ends cannot carry more. Bytes travel as Base64."""
    plain = {name: value if type(value) in _SCALARS else _plain(value) for name, value in fields.items()}
    return json.dumps(plain).encode() + b"\n"


def from_line(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ProtocolError("not a JSON object")
    return fields


def build(kind: type[Record], fields: dict[str, Any]) -> Record:
    """Keys that `kind` does not have are passed over."""
    shape: Any = kind
    given = {}
    for name, read in _readers(shape):
        if name in fields:
            try:
                given[name] = read(fields[name])
            except ValueError:
                raise ProtocolError(f"{name!r} has the wrong type") from None
        elif name not in shape._field_defaults:
            raise ProtocolError(f"{name!r} is missing")
    return kind(**given)


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "_asdict"):
        return {name: _plain(field) for name, field in value._asdict().items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


@cache  # a run can send tens of thousands of one kind
def _readers(shape: Any) -> list[tuple[str, _Reader]]:
    return [(name, _reader(shape.__annotations__[name])) for name in shape._fields]


def _reader(expected: Any) -> _Reader:
    if get_origin(expected) is UnionType:
        (present,) = map(_reader, set(get_args(expected)) - {NoneType})
        return lambda value: None if value is None else present(value)
    if get_origin(expected) is tuple:
        item = _reader(get_args(expected)[0])
        return lambda value: tuple(map(item, _one_of((list,), value)))
    if hasattr(expected, "_fields"):
        return lambda value: build(expected, _one_of((dict,), value))
    if expected is bytes:
        return lambda value: base64.b64decode(_one_of((str,), value), validate=True)
    return partial(_one_of, (float, int) if expected is float else (expected,))


def _one_of(kinds: tuple[type, ...], value: object) -> Any:
    if type(value) not in kinds:  # not isinstance: to Python, but not to JSON, true is an integer
        raise ValueError
    return value
