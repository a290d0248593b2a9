"""Spares a function or a child shell another walk when nothing that it looked at has changed.

Loops and branches multiply the calls in a long script, and most are the same call again. Its effects are
already known, so only what it printed and set is repeated.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from shellguard.effects.frame import Frame
from shellguard.effects.scope import Branch, Layer, gist
from shellguard.effects.values import Value
from shellguard.lazy import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

# So many walks are always made, so that a short paste has every effect at every place.
_ALWAYS_WALKED = 8
_MOST_COMPARED = 6


class _Walk(NamedTuple):
    variables: dict[str, object]  # what it looked at, and what that held
    files: dict[tuple[str, bool], Value | None]
    sets: Layer
    output: Value


class Repeats:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._counts: Counter[Hashable] = Counter()
        self._walks: dict[Hashable, list[_Walk]] = {}

    def run(self, code: Hashable, arguments: Sequence[Value], frame: Frame, walk: Branch) -> Value:
        self._counts[code] += 1
        if self._counts[code] <= _ALWAYS_WALKED:
            return walk()
        site = frame.site
        conditions = site.root, site.remote, bool(site.later), site.on_request, frame.dialect
        position = frame.in_loop, frame.is_tested
        given = gist((frame.stdin, *arguments)), self._walker.files.programs
        earlier = self._walks.setdefault((code, given, conditions, position), [])
        done = next(filter(self._still_holds, reversed(earlier)), None)
        if not done:
            changes = self._walker.files.changes
            done = self._watched(walk)
            if self._walker.files.changes == changes:
                earlier[:] = [*earlier[1 - _MOST_COMPARED :], done]
        self._walker.scope.adopt(done.sets)
        return done.output

    def _still_holds(self, walk: _Walk) -> bool:
        written = self._walker.files.written
        return all(self._held_by(name) == held for name, held in walk.variables.items()) and all(
            written(path, recursive=recursive) == content for (path, recursive), content in walk.files.items()
        )

    def _watched(self, walk: Branch) -> _Walk:
        scope, files = self._walker.scope, self._walker.files
        names: set[str] = set()
        paths: set[tuple[str, bool]] = set()
        sets: Layer = {}
        with files.watched(paths), scope.watched(names, sets):
            output = walk()
        # Looking them up again also tells a call around this one that it depends on them.
        return _Walk(
            {name: self._held_by(name) for name in names},
            {(path, recursive): files.written(path, recursive=recursive) for path, recursive in paths},
            sets,
            output,
        )

    def _held_by(self, name: str) -> object:
        return [gist(binding) for binding in self._walker.scope.bindings(name)]
