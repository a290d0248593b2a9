"""A change to production is a caution, and a caution there a danger. Any other target is named."""

from collections.abc import Iterator, Sequence
from itertools import islice

from shellguard.analysis.effects.vocabulary import Change, Changes, Effect, Hits, Installs, Site
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.programs.impact import Operation
from shellguard.analysis.rules import gathered, gravest_first
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.guard.machine.targets.aim import Aim, aims_of
from shellguard.guard.machine.targets.history import changes_in
from shellguard.guard.machine.targets.target import production_patterns
from shellguard.guard.machine.targets.tool_files import ToolFiles
from shellguard.guard.team.in_force import Policies
from shellguard.lazy import NamedTuple

_OUT_OF_TIME = "targets that could not be looked up in time"
_HASTE_SECONDS = 0.03
_LONGEST_TARGET = 200
# For a command that destroys something, though not so much that its text alone is stopped.
_DROPS = Change.DATA, "drops tables or data"
_REMOVES = Change.INFRASTRUCTURE, "removes resources"


class _Weighed(NamedTuple):
    """The outcome for one operation."""

    replaced: set[tuple[str, int]]  # the causes of the findings that these stand for
    findings: list[Finding]
    is_spared: bool


def weigh_targets(
    findings: tuple[Finding, ...], analysis: Analysis, policies: Policies, deadline: Deadline
) -> tuple[tuple[Finding, ...], bool]:
    """The findings in view of what they would hit, and whether production is sure to be out of reach.

    It returns by the deadline, and never takes silence for a no.
    """
    scales = _Scales(analysis, policies)
    weighed, is_complete = _until(deadline, scales.weigh(deadline, may_open=True))
    if not is_complete:
        # The rest are judged by their own words, which take no file to read.
        haste = Deadline.after(_HASTE_SECONDS)
        rest, is_all = _until(haste, scales.weigh(haste, may_open=False, start=len(weighed)))
        weighed += rest
        if not is_all and analysis.place.disk:
            unseen = Hits(Site(Span(0, len(analysis.text))), _OUT_OF_TIME, is_production=False)
            findings = (*findings, *policies.judge_strictly([unseen]))
    replaced = {cause for each in weighed for cause in each.replaced}
    kept = [each for each in findings if not each.effects or not _causes(each) <= replaced]
    # The analysis lists only so many findings of one rule, and the next may be the one in production.
    added = gathered(finding for each in weighed for finding in each.findings)
    return gravest_first([*kept, *added]), is_complete and all(each.is_spared for each in weighed)


def _until(deadline: Deadline, work: Iterator[_Weighed]) -> tuple[list[_Weighed], bool]:
    """What is ready by then, and whether that is all."""
    ready: list[_Weighed] = []

    def collect() -> Iterator[bool]:
        for each in work:
            ready.append(each)
        yield True

    is_all = bool(best_by(deadline, collect()))
    return ready.copy(), is_all  # the thread may still be at work


class _Scales:
    def __init__(self, analysis: Analysis, policies: Policies) -> None:
        self._analysis = analysis
        self._policies = policies
        self._patterns, self._has_all_patterns = production_patterns(policies)
        self._is_in_place = analysis.place.disk is not None

    def weigh(self, deadline: Deadline, *, may_open: bool, start: int = 0) -> Iterator[_Weighed]:
        for text, aims in islice(self._changes(deadline, may_open), start, None):
            parts = [self._weighed(part, aim) for part, aim in aims]
            findings = [finding for each in parts for finding in each.findings]
            yield _Weighed(
                {cause for each in parts for cause in each.replaced},
                list(self._as_pasted(findings, text)),
                all(each.is_spared for each in parts),
            )

    def _changes(
        self, deadline: Deadline, may_open: bool
    ) -> Iterator[tuple[str, Iterator[tuple[Operation, Aim]]]]:
        analysis = self._analysis
        for text, effects in analysis.versions:
            files = ToolFiles(analysis.place, may_open=may_open)
            for operation, client in changes_in(text, effects, analysis, files, deadline):
                if not deadline.left:
                    raise TimeoutError
                yield text, aims_of(operation, client, text, self._patterns)

    def _weighed(self, operation: Operation, aim: Aim) -> _Weighed:
        own = [
            finding
            for effect in operation.effects
            for finding in self._judge(effect)
            if finding.level is Level.CAUTION or (finding.level is Level.NOTE and isinstance(effect, Changes))
        ]
        replaced = {cause for each in own for cause in _causes(each)}
        stops = any(each.level is Level.CAUTION for each in own)
        what = excerpt(aim.what, _LONGEST_TARGET)
        facts = tuple(excerpt(each, 2 * _LONGEST_TARGET) for each in aim.facts)
        if aim.is_production:
            # The text alone has no caution for a plain change, and so none to wave through.
            is_spared = not (stops or self._is_in_place)
            return _Weighed(replaced, self._in_production(operation, own, what, facts), is_spared)
        found = [each._replace(facts=facts) for each in self._elsewhere(operation, own, what, aim)]
        return _Weighed(replaced, found, not stops or (aim.is_known and self._has_all_patterns))

    def _in_production(
        self, operation: Operation, own: list[Finding], what: str, facts: tuple[str, ...]
    ) -> list[Finding]:
        site = operation.runs.site
        destructive = [each for each in own if _is_destructive(each)]
        others = [each for each in own if not _is_destructive(each)]
        if not destructive and operation.row and operation.impact == "destroy":
            is_data = operation.row.invocation.spec.target == "database"
            destructive += self._judge(Changes(site, *(_DROPS if is_data else _REMOVES)))
        if not destructive:
            changes = self._judge(Hits(site, what, is_production=True))
            return [*(each._replace(facts=facts) for each in changes), *others]
        facts = (f"It would hit {what}.", *facts)
        raised = (
            each._replace(level=Level.DANGER, message=f"{each.message}, in production", facts=facts)
            for each in destructive
        )
        return [*raised, *others]

    def _elsewhere(self, operation: Operation, own: list[Finding], what: str, aim: Aim) -> list[Finding]:
        if aim.is_local or not self._is_in_place:
            return own
        if own:
            return [each._replace(message=f"{each.message}, in {what}") for each in own] if what else own
        what = what or f"whatever {operation.runs.program} points at, which could not be told"
        return list(self._judge(Hits(operation.runs.site, what, is_production=False)))

    def _judge(self, effect: Effect) -> Sequence[Finding]:
        return self._policies.judge_strictly([effect])

    def _as_pasted(self, findings: list[Finding], text: str) -> Iterator[Finding]:
        """Marked where they stand in the paste. Notes on what a damaged text would do are no use."""
        repair, length = self._analysis.repair, len(self._analysis.text)
        for finding in findings:
            marks = finding.marks
            if repair and text == repair.text:
                marks = tuple(map(repair.span_in_paste, marks))
            elif repair and finding.level < Level.CAUTION:
                continue
            yield finding._replace(marks=tuple(Span(*(min(end, length) for end in mark)) for mark in marks))


def _is_destructive(finding: Finding) -> bool:
    """A manifest from a URL is a caution for where it comes from."""
    return finding.level is Level.CAUTION and not isinstance(finding.effects[0], Installs)


def _causes(finding: Finding) -> set[tuple[str, int]]:
    return {(finding.rule, id(effect)) for effect in finding.effects}
