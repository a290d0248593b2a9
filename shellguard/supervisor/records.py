"""Named tuples to JSON and back, with every field held to its annotation."""

import base64
import json
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

Record = TypeVar("Record")
_Reader = Callable[[Any], Any]  # from JSON to a field; raises ValueError
_SCALARS = frozenset((str, int, float, bool, NoneType))


class ProtocolError(Exception):
    """A message that breaks the protocol's rules."""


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
