"""The API's description, with its schemas taken from the protocol's own records.

After a change: python -m shellguard.box.server.openapi > docs/openapi.json
"""

import inspect
import json
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from shellguard.box.server import api
from shellguard.box.server.limits import MAX_WAIT_SECONDS
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import MEDIA_TYPE, MIB

# The first number is the routes' /v1. The second rises with each release that adds to them.
VERSION = "1.3"

Schema = dict[str, Any]

_JSON = "application/json"
_PLAIN_TYPES: dict[type, Schema] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    bytes: {"type": "string", "contentEncoding": "base64"},
    NoneType: {"type": "null"},
}
_DIMENSION = {"minimum": 1, "maximum": 65535}
_DETAILS: dict[str, Schema] = {
    "Job.text": {"description": f"Up to {protocol.MAX_TEXT_BYTES // MIB} MiB, without NUL."},
    "Job.shell": {"enum": protocol.SHELLS},
    "Job.timeout": {"description": "Seconds.", "exclusiveMinimum": 0, "maximum": protocol.MAX_TIMEOUT},
    "Job.network": {"description": "none, public, or hosts with commas between. The server may narrow it."},
    "Job.files": {
        "description": f"Put in the box's home. Up to {protocol.MAX_FILE_BYTES // MIB} MiB together.",
        "maxItems": protocol.MAX_FILES,
    },
    "Job.get": {"description": "Paths to bring back, from the box's home.", "maxItems": protocol.MAX_FILES},
    "Job.terminal": {"description": "Without one, the paste's input is closed."},
    "Job.project": {"description": "Its archive is sent after the event `receiving`. Since 1.3."},
    "Project.name": {"description": "One name, without a slash."},
    "Project.start": {"description": "The paste's folder, from the project's top."},
    "Project.umask": {"minimum": 0, "maximum": 0o777},
    "Changed.kind": {"enum": protocol.KINDS},
    "Size.rows": _DIMENSION,
    "Size.columns": _DIMENSION,
    "FileChange.change": {"enum": protocol.CHANGES},
    "Ended.status": {"enum": protocol.STATUSES},
}


@cache
def description() -> str:
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "ShellGuard server",
            "version": VERSION,
            "description": "Runs a shell command in a throwaway box. Within /v1, routes, events and keys "
            "are only ever added: pass over those that you do not know.",
        },
        "security": [{"token": []}],
        "paths": {
            protocol.RUNS_ROUTE: {"post": _start_run()},
            api.INPUT_ROUTE: {"post": _send_input()},
            api.PROJECT_ROUTE: {"post": _send_project()},
            api.HEALTH_ROUTE: {"get": _health()},
            api.OPENAPI_ROUTE: {"get": _describe()},
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": _schemas(),
        },
    }
    return json.dumps(document, indent=2) + "\n"


def _start_run() -> Schema:
    wait = f"`wait=SECONDS` queues the job for that long, up to {MAX_WAIT_SECONDS}, if no box is free."
    events = "One event a line. The last is ended, failed or refused; otherwise the stream was cut short."
    return {
        "operationId": "startRun",
        "summary": "Run a job. Closing the connection destroys its box.",
        "parameters": [{"name": "Prefer", "in": "header", "description": wait, "schema": _schema(str)}],
        "requestBody": {"required": True, "content": {_JSON: {"schema": _named("Job")}}},
        "responses": {
            "200": _answer(events, _named("Event"), MEDIA_TYPE)
            | _header(api.RUN_HEADER, "The run's id, for its input and in the audit lines."),
            **_refusals(f"The request is larger than {protocol.MAX_JOB_BYTES // MIB} MiB."),
        },
    }


def _send_input() -> Schema:
    sequence = (
        "Rises with each request. One that has been seen is passed over, so a retry types nothing twice."
    )
    too_large = (
        f"Past {api.MAX_INPUT_REQUEST_BYTES // 1024} KiB, or {api.MAX_INPUT_BYTES // MIB} MiB in the run."
    )
    return {
        "operationId": "sendInput",
        "summary": "Type at a run's terminal, or resize it. One input a line.",
        "parameters": _numbered(sequence),
        "requestBody": {"required": True, "content": {MEDIA_TYPE: {"schema": _named("Input")}}},
        "responses": {
            "204": {"description": "Taken."},
            "404": _answer("This token has no such run on this server."),
            "409": _answer("The run has no terminal."),
            **_refusals(too_large),
        },
    }


def _send_project() -> Schema:
    sequence = "Counts the pieces from 1. One that has been seen is passed over, so it can be sent again."
    too_large = (
        f"Past {api.MAX_PIECE_BYTES // MIB} MiB, or {protocol.MAX_ARCHIVE_BYTES // MIB} MiB in the run."
    )
    return {
        "operationId": "sendProject",
        "summary": "The next piece of a run's project, a gzipped tar. An empty piece ends it.",
        "parameters": _numbered(sequence),
        "requestBody": {"content": {api.PIECE_MEDIA_TYPE: {}}},
        "responses": {
            "204": {"description": "Taken."},
            "404": _answer("This token has no such run on this server."),
            "409": _answer("The run does not wait for this piece."),
            **_refusals(too_large),
        },
    }


def _numbered(sequence: str) -> list[Schema]:
    number = _schema(int) | {"minimum": 1}
    return [
        {"name": "run", "in": "path", "required": True, "schema": _schema(str)},
        {"name": "sequence", "in": "query", "required": True, "description": sequence, "schema": number},
    ]


def _health() -> Schema:
    return {
        "operationId": "health",
        "summary": "Whether to send jobs here.",
        "security": [],
        "responses": {
            "200": _answer("It takes jobs.", _object(status={"const": "ok"})),
            "503": _answer(
                "It is shutting down, or cannot read its list of people.",
                _object(status={"enum": ["draining", "broken"]}),
            ),
        },
    }


def _describe() -> Schema:
    return {
        "operationId": "describe",
        "summary": "This description.",
        "security": [],
        "responses": {"200": _answer("OpenAPI 3.1.", _object(openapi=_schema(str)))},
    }


def _refusals(too_large: str) -> Schema:
    later = "Nothing was done, and it may be sent again. With WWW-Authenticate: too many wrong tokens."
    return {
        "400": _answer("The request makes no sense."),
        "401": _answer("The token is missing, wrong or revoked."),
        "408": _answer("The request came too slowly."),
        "413": _answer(too_large),
        "429": _answer(later) | _header("Retry-After", "Seconds."),
    }


def _answer(meaning: str, schema: Schema | None = None, media_type: str = _JSON) -> Schema:
    return {"description": meaning, "content": {media_type: {"schema": schema or _named("Error")}}}


def _header(name: str, meaning: str) -> Schema:
    return {"headers": {name: {"description": meaning, "required": True, "schema": _schema(str)}}}


def _schemas() -> Schema:
    schemas = {"Error": _object(error=_schema(str))}
    schemas["Job"] = _record(protocol.Job) | {"additionalProperties": False}
    for tag, union in {
        "event": protocol.Event | api.QueueEvent,
        "input": protocol.Keys | protocol.Size,
    }.items():
        kinds = {kind.__name__ + tag.title(): kind for kind in get_args(union)}
        schemas[tag.title()] = {"oneOf": list(map(_named, kinds))}
        schemas |= {name: _record(kind, tag) for name, kind in kinds.items()}
    return schemas


def _record(kind: Any, tag: str | None = None) -> Schema:
    name = kind.__name__
    fields = {tag: {"const": name.lower()}} if tag else {}
    for field, annotation in kind.__annotations__.items():
        fields[field] = _schema(annotation) | _DETAILS.get(f"{name}.{field}", {})
        if field in kind._field_defaults:
            fields[field]["default"] = kind._field_defaults[field]
    words = inspect.getdoc(kind) or f"{name}("  # which is how a record without a docstring describes itself
    return ({} if words.startswith(f"{name}(") else {"description": words}) | _object(**fields)


def _schema(annotation: Any) -> Schema:
    if get_origin(annotation) is UnionType:
        return {"anyOf": list(map(_schema, get_args(annotation)))}
    if get_origin(annotation) is tuple:
        return {"type": "array", "items": _schema(get_args(annotation)[0])}
    return _PLAIN_TYPES.get(annotation) or _record(annotation)


def _object(**fields: Schema) -> Schema:
    required = [name for name, schema in fields.items() if "default" not in schema]
    return {"type": "object", "properties": fields, "required": required}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


if __name__ == "__main__":
    print(description(), end="")
