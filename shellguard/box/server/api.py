"""What a server and its clients agree on, beyond the supervisor's protocol."""

from typing import NamedTuple

from shellguard.supervisor.protocol import MIB, RUNS_ROUTE, ProtocolError, build, from_line, to_line

INPUT_ROUTE = RUNS_ROUTE + "/{run}/input"
PROJECT_ROUTE = RUNS_ROUTE + "/{run}/project"
HEALTH_ROUTE = "/v1/health"
OPENAPI_ROUTE = "/v1/openapi.json"
RUN_HEADER = "ShellGuard-Run"
MAX_INPUT_REQUEST_BYTES = MIB // 4
MAX_INPUT_BYTES = 8 * MIB  # of all the requests for one run
MAX_PIECE_BYTES = 2 * MIB  # of a project's archive
PIECE_MEDIA_TYPE = "application/octet-stream"


class Queued(NamedTuple):
    """The job waits for a box. Sent each second, and only to a client that offered to wait."""

    message: str


class Refused(NamedTuple):
    """The last event of a job that left the queue without running. It may be sent again."""

    message: str
    retry_after: int


QueueEvent = Queued | Refused
_QUEUE_EVENTS: dict[str, type[QueueEvent]] = {"queued": Queued, "refused": Refused}


def encode_queue_event(event: QueueEvent) -> bytes:
    return to_line({"event": type(event).__name__.lower(), **event._asdict()})


def decode_queue_event(line: bytes) -> QueueEvent | None:
    """None for any other line."""
    try:
        fields = from_line(line)
        kind = _QUEUE_EVENTS.get(str(fields.get("event")))
        return build(kind, fields) if kind else None
    except ProtocolError:
        return None
