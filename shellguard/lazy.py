"""Stand-ins for `typing` and `re.compile` that cost next to nothing until they are used.

The analyser defines over a hundred patterns and named tuples, and one check needs few. Made the standard
way, the named tuples alone add a third to a cold check. Type checkers see the real things.
"""

import collections
import re
import sys
from operator import itemgetter

__all__ = ["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "compile_patterns", "compiled", "regex"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal
else:
    Any = object

    class Literal:
        def __class_getitem__(cls, strings):
            return str


# What the standard named tuples read a field with, since it is faster than a property.
_field_at = getattr(collections, "_tuplegetter", lambda index, _: property(itemgetter(index)))


class _Pattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> object:
        found = vars(self)[name] = getattr(compiled(*self._arguments), name)
        return found


def compiled(source: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile`, for a pattern that may repeat a group possessively.

    Before 3.11.5, as on Debian 12, such a repeat keeps what its last, failed turn has read (CPython's
    gh-106052). A last alternative that always fails puts that back.
    """
    if sys.version_info < (3, 11, 5):
        source = re.sub(r"(?<!\\)((?:\\\\)*)\)(?=(?:[*+?]|\{[\d,]+\})\+)", r"\1|(?!))", source)
    return re.compile(source, flags)


_patterns: list[re.Pattern[str]] = []


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile`, for a constant. Call the result's methods: the functions of `re` do not take it."""
    stand_in: Any = _Pattern(source, flags)
    _patterns.append(stand_in)
    return _patterns[-1]


def compile_patterns() -> None:
    for each in _patterns:
        each.match("")


class _Tuple(tuple[Any, ...]):
    """`__new__` and `_replace` each write their class's own version, which then takes their place."""

    __slots__ = ()
    _fields: tuple[str, ...]
    _field_defaults: dict[str, object]

    def __new__(cls, /, *values: object, **named: object) -> Any:
        names = "".join(f"{name}, " for name in cls._fields)
        new = _define(cls, "__new__", f"lambda _cls, {names}: _new(_cls, ({names}))")
        new.__defaults__ = tuple(cls._field_defaults.values())
        return new(cls, *values, **named)

    def _replace(self, /, **changes: object) -> Any:
        names = "".join(f"{name}=_same, " for name in self._fields)
        values = "".join(f"_old[{i}] if {name} is _same else {name}, " for i, name in enumerate(self._fields))
        replace = _define(type(self), "_replace", f"lambda _old, *, {names}: _new(_class, ({values}))")
        return replace(self, **changes)

    def _asdict(self) -> dict[str, object]:
        return dict(zip(self._fields, self, strict=True))

    def __getnewargs__(self) -> tuple[object, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({fields})"


def _define(cls: type, name: str, code: str) -> Any:
    function = eval(code, {"_new": tuple.__new__, "_class": cls, "_same": object()})
    function.__qualname__ = f"{cls.__name__}.{name}"
    setattr(cls, name, staticmethod(function) if name == "__new__" else function)
    return function


class _TupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, body)
        made: Any = type(name, (_Tuple,), {**body, "__slots__": ()})
        made._fields = fields = tuple(made.__annotations__)
        made.__match_args__ = fields  # type: ignore[misc]
        made._field_defaults = {field: body[field] for field in fields if field in body}
        for index, field in enumerate(fields):
            setattr(made, field, _field_at(index, None))
        return made


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _TupleMaker("NamedTuple", (), {})
