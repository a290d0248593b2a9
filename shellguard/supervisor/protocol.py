"""What goes to a box and what comes back: one ASCII line of JSON a message, on a pipe or over HTTP."""

import json
from typing import Any, NamedTuple, TypeVar

MIB = 1024 * 1024
RUNS_ROUTE = "/v1/runs"
MEDIA_TYPE = "application/x-ndjson"
SHELLS = ("bash", "zsh", "fish")
STATUSES = ("finished", "timed-out", "incomplete")
DEFAULT_TIMEOUT = 300
MAX_TIMEOUT = 24 * 60 * 60
MAX_TEXT_BYTES = MIB
MAX_LINE_BYTES = 6 * MAX_TEXT_BYTES + 1024  # JSON spells a control character in six


class ProtocolError(Exception):
    """A message that breaks the rules of this module."""


class Job(NamedTuple):
    text: str
    shell: str = "bash"
    timeout: float = DEFAULT_TIMEOUT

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


class Limits(NamedTuple):
    """Set by whoever owns the box's machine, never by a job."""

    seconds: int = 3600
    memory_mib: int = 2048
    processes: int = 512
    disk_mib: int = 1024
    output_mib: int = 4


class Started(NamedTuple):
    """The box stands, and the paste is about to run."""

    shell: str


class Output(NamedTuple):
    """More of the paste's standard output and standard error, in the order written."""

    text: str


class Notice(NamedTuple):
    """Something that the person should know about this run."""

    message: str


class Alive(NamedTuple):
    """Sent each second, so that a quiet run can be told from a dead runner."""


class Ended(NamedTuple):
    """The last event of a run. The box is gone."""

    status: str
    exit_code: int | None
    truncated: bool


class Failed(NamedTuple):
    """The last event when the fault is the runner's, not the paste's."""

    message: str


Event = Started | Output | Notice | Alive | Ended | Failed
Message = TypeVar("Message", bound=Job | Limits | Event)

_EVENTS: dict[str, type[Event]] = {
    kind.__name__.lower(): kind for kind in (Started, Output, Notice, Alive, Ended, Failed)
}


def encode(message: Job | Limits | Event) -> bytes:
    fields = message._asdict()
    if isinstance(message, Event):
        fields = {"event": type(message).__name__.lower(), **fields}
    return json.dumps(fields).encode() + b"\n"


def decode_job(line: bytes) -> Job:
    fields = _parse(line)
    # A wish that we do not understand must not be dropped in silence.
    if unknown := fields.keys() - Job._fields:
        raise ProtocolError(f"unknown key {min(unknown)[:40]!r}")
    job = _build(Job, fields)
    job.check()
    return job


def decode_limits(line: bytes) -> Limits:
    return _build(Limits, _parse(line))


def decode_event(line: bytes) -> Event:
    """Kinds and keys from a newer runner are passed over: they show only that it is alive."""
    fields = _parse(line)
    if not isinstance(fields.get("event"), str):
        raise ProtocolError("'event' is missing")
    event = _build(_EVENTS.get(fields["event"], Alive), fields)
    if isinstance(event, Ended):
        if event.status not in STATUSES:
            raise ProtocolError("'status' is not one that we know")
        if event.exit_code not in range(256) and (event.exit_code is not None or event.status == "finished"):
            raise ProtocolError("'exit_code' is not an exit status")
    return event


def _parse(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ProtocolError("not a JSON object")
    return fields


def _build(kind: type[Message], fields: dict[str, Any]) -> Message:
    given = {name: fields[name] for name in kind._fields if name in fields}
    for name in kind._fields:
        if name not in given and name not in kind._field_defaults:
            raise ProtocolError(f"{name!r} is missing")
        if name in given and not _is_a(given[name], kind.__annotations__[name]):
            raise ProtocolError(f"{name!r} has the wrong type")
    return kind(**given)


def _is_a(value: object, expected: type) -> bool:
    if isinstance(value, bool):  # to Python, but not to JSON, a kind of integer
        return expected is bool
    return isinstance(value, int | float if expected is float else expected)
