"""Which commands change a cluster, an account or a database. Which one that is, only a place can tell."""

from collections.abc import Iterable, Iterator

from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Deletes,
    Effect,
    Hits,
    Installs,
    Runs,
    Writes,
)
from shellguard.analysis.programs.invocation import Invocation, Option
from shellguard.analysis.programs.matching import Match, matching
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.lazy import NamedTuple


class Operation(NamedTuple):
    """One run of a program that has a target."""

    runs: Runs
    row: Match | None  # the one that gives its impact
    effects: list[Effect]  # all that it does, here and there
    inner: "list[Operation]"  # those that it starts there, as `kubectl exec` does

    @property
    def impact(self) -> str | None:
        return self.row.usage.impact if self.row else None

    @property
    def is_change(self) -> bool:
        return (
            self.impact in ("change", "destroy")
            or any(map(_is_change, self.effects))
            or any(each.is_change for each in self.inner)
        )


def operations_in(effects: Iterable[Effect]) -> Iterator[Operation]:
    """Those that start here and now. A command's effects follow its `Runs`, so each is given once whole."""
    outer = inner = None
    for effect in effects:
        site = effect.site
        if site.later:
            continue
        if isinstance(effect, Runs) and not site.remote:
            if outer:
                yield outer
            outer, inner = _operation(effect), None
        if not outer:
            continue
        if isinstance(effect, Runs) and site.remote and (inner := _operation(effect)):
            outer.inner.append(inner)
        if inner and site == inner.runs.site:
            inner.effects.append(effect)
        elif site.remote or (
            site == outer.runs.site and isinstance(effect, Runs | Changes | Hits | Installs)
        ):
            outer.effects.append(effect)
    if outer:
        yield outer


def impact_row(invocation: Invocation) -> Match | None:
    """The first that fits. Of those that look for a verb anywhere, the earliest verb counts, since the
    words after it are names: `gcloud run deploy search`.
    """
    ends_in_h = (
        invocation.given[-1:] == [Option(("-h",), None, None)] and invocation.arguments[-1].text == "-h"
    )
    if invocation.only_looks or ends_in_h or invocation.words[:1] == ["help"]:
        return None
    rows = matching(invocation, "impact")
    first = next(rows, None)
    if first and _floats(first):
        return min([first, *filter(_floats, rows)], key=lambda each: each.end)
    return first


def _floats(found: Match) -> bool:
    return ["..."] in found.usage.operands


def _operation(runs: Runs) -> Operation | None:
    if not spec_of(resolve(runs.program)[0]).target:
        return None
    return Operation(runs, impact_row(Invocation(runs.program, runs.arguments)), [], [])


def _is_change(effect: Effect) -> bool:
    if isinstance(effect, Changes):
        return effect.kind is not Change.ROUTINE
    if isinstance(effect, Writes | Deletes):  # on the other side
        return not effect.path.startswith(("/tmp/", "/dev/"))
    return isinstance(effect, Hits)
