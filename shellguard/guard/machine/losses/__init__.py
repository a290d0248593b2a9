"""What a paste would take that exists nowhere else. docs/files.md says what counts."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Loses, Site, Writes
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.rules import MOST_OF_ONE_RULE, Tag, gathered, gravest_first, has_tag
from shellguard.analysis.rules.stakes import Stake, stake_in
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.areas import area_by_name
from shellguard.guard.machine.losses.evidence import Evidence
from shellguard.guard.machine.losses.look import Look
from shellguard.guard.machine.losses.phrases import Phrases
from shellguard.guard.machine.losses.steps import Steps
from shellguard.guard.machine.losses.survey import Survey
from shellguard.guard.machine.processes import Processes
from shellguard.guard.team.in_force import Policies

NOTHING_LOST = "As the files are now, it takes nothing that exists only here."
_LONGEST_MESSAGE = 200
_WORKING_SHARE = 0.9  # the rest is for git to end, and for the verdict


def weigh_losses(
    findings: tuple[Finding, ...],
    analysis: Analysis,
    policies: Policies,
    deadline: Deadline,
    *,
    may_lower: bool,
) -> tuple[Finding, ...]:
    """The findings in view of the files, with their facts. It returns by the deadline."""
    if analysis.place.folder is None:
        return findings
    versions, real_folder = gather(analysis, deadline)
    evidence = {id(effect): each for found in versions for each in found for effect in each.effects}
    # Only so many findings of one rule are listed, and one that was left out may be the one that counts.
    is_capped = any(number >= MOST_OF_ONE_RULE for number in Counter(each.rule for each in findings).values())
    may_lower = may_lower and (not is_capped or all(each.is_complete for each in evidence.values()))
    weigher = _Weigher(
        evidence, Phrases(analysis.place, real_folder), analysis.place.folder, policies, may_lower
    )
    kept = [weighed for each in findings if (weighed := weigher.weighed(each))]
    added: list[Finding] = []
    for found, (text, _) in zip(versions, analysis.versions, strict=True):
        own = policies.judge_strictly(list(weigher.untold(found)))
        if repair := analysis.repair:
            if text == analysis.text:  # of a damaged text, only what stops counts
                own = tuple(each for each in own if each.level >= Level.CAUTION)
            else:
                own = tuple(each._replace(marks=tuple(map(repair.span_in_paste, each.marks))) for each in own)
        added += own
    # Two steps that the text tells apart can come to the same files.
    on_files = gathered([*(each for each in kept if has_tag(each, Tag.LOSES_FILES)), *added])
    return gravest_first([*(each for each in kept if not has_tag(each, Tag.LOSES_FILES)), *on_files])


def gather(analysis: Analysis, deadline: Deadline) -> tuple[list[list[Evidence]], str | None]:
    """For each version of the text. Also the real path of the folder, if it came to that."""
    working = deadline.share(_WORKING_SHARE)
    processes = Processes()
    survey = Survey(analysis.place, processes, working)
    versions = [
        Steps(effects, Look(text, analysis.dialect, analysis.place, survey, working))
        for text, effects in analysis.versions
    ]

    def follow() -> Iterator[str]:
        yield survey.here
        try:
            for steps in versions:
                steps.follow()
        finally:
            processes.close()

    real_folder = best_by(deadline, follow())
    processes.end_all()
    return [list(steps.evidence.values()) for steps in versions], real_folder


class _Weigher:
    def __init__(
        self,
        evidence: dict[int, Evidence],
        phrases: Phrases,
        folder: str,
        policies: Policies,
        may_lower: bool,
    ) -> None:
        self._evidence = evidence  # by the identity of each effect
        self._phrases = phrases
        self._folder = folder
        self._policies = policies
        self._may_lower = may_lower
        self._told: set[Evidence] = set()

    def weighed(self, finding: Finding) -> Finding | None:
        """None if what the look has found takes its place. A stop keeps its rule, which a team may lock."""
        found = [self._evidence[id(each)] for each in finding.effects if id(each) in self._evidence]
        if not (found and (has_tag(finding, Tag.LOSES_FILES) or _is_a_wipe(finding))):
            return finding
        lost = [each for each in found if each.has_loss]
        is_complete = len(found) == len(finding.effects) and all(each.is_complete for each in found)
        if finding.level < Level.CAUTION:
            if lost or any(map(self._is_of_unknown_worth, found)):
                return None
            if is_complete and all(map(_is_in_a_script, finding.effects)):
                return None  # a script that tidies up after itself
            return finding._replace(consequence=NOTHING_LOST, advice="") if is_complete else finding
        may_lower = is_complete and self._may_be_lowered(finding)
        if may_lower and not lost:
            return finding._replace(
                level=Level.NOTE,
                message=f"nothing would be lost, though it {finding.message}",  # a hint may cut its end
                consequence=NOTHING_LOST,
                advice="The files are looked at again when you press Enter.",
            )
        if may_lower and self._phrases.loss(lost).is_minor and not _is_a_mistake(finding):
            return None
        self._told.update(found)
        finding = finding._replace(facts=(*finding.facts, *self._phrases.facts(found)))
        if lost and lost[0].verb == "discard":
            finding = finding._replace(advice=self._phrases.advice(lost, finding.advice))
        # A yes to a script is remembered along with its messages, which must not change with the files.
        if not lost or finding.level is Level.DANGER or finding.through or _is_an_arrow(finding):
            return finding
        if _is_a_mistake(finding):
            return finding
        return finding._replace(
            message=excerpt(self._phrases.message(lost, finding.message), _LONGEST_MESSAGE)
        )

    def untold(self, found: Sequence[Evidence]) -> Iterator[Loses]:
        """What no finding of the text's stands for, a command at a time."""
        by_command: dict[tuple[Site, bool], list[Evidence]] = {}
        for each in found:
            effect = each.effects[0]
            if each in self._told:
                continue
            if each.has_loss:
                by_command.setdefault((effect.site, each.verb == "overwrite"), []).append(each)
            elif isinstance(effect, Deletes) and self._is_of_unknown_worth(each):
                yield self._phrases.unknown_loss(effect, each)
        yield from map(self._phrases.loss, by_command.values())

    def _is_of_unknown_worth(self, evidence: Evidence) -> bool:
        """A recursive delete that the look did not get through."""
        effect = evidence.effects[0]
        if not (evidence.failure and isinstance(effect, Deletes) and effect.recursive):
            return False
        return not has_hole(effect.path) and not _is_routine_by_name(effect.path, self._folder)

    def _may_be_lowered(self, finding: Finding) -> bool:
        setter = self._policies.level_setter(finding.rule)
        is_insisted_on = finding.rule in self._policies.locked or (
            setter and setter.levels[finding.rule] >= Level.CAUTION
        )
        is_plain = finding.level is Level.CAUTION and not (finding.policy or _is_an_arrow(finding))
        # A link such as /bin/sh holds nothing, and the system still needs it.
        is_installed = any(
            isinstance(each, Deletes | Writes) and area_by_name(each.path) == "installed"
            for each in finding.effects
        )
        takes_a_device = any(
            isinstance(each, Deletes) and each.mistake and each.mistake.kind == "device"
            for each in finding.effects
        )
        return self._may_lower and is_plain and not (is_insisted_on or is_installed or takes_a_device)


def _is_a_wipe(finding: Finding) -> bool:
    return finding.level is Level.DANGER and isinstance(finding.effects[0], Deletes)


def _is_in_a_script(effect: Effect) -> bool:
    return effect.site.inside is not None and effect.site.inside.kind == "file"


def _is_a_mistake(finding: Finding) -> bool:
    """Then no loss is minor, and the message says how it comes about."""
    return any(isinstance(each, Writes | Deletes) and each.mistake for each in finding.effects)


def _is_an_arrow(finding: Finding) -> bool:
    """The paste is then no command at all, whatever is in the file."""
    return any(isinstance(each, Writes) and each.by_arrow for each in finding.effects)


def _is_routine_by_name(path: str, here: str) -> bool:
    if area_by_name(path) != "own":
        return True
    if path.startswith("/") and os.path.commonpath([path, here]).count("/") > 1:
        path = os.path.relpath(path, here)  # a project in /tmp is no temporary file
    folder = path.removesuffix("/*")
    name = os.path.basename(folder)
    is_output = worth.is_generated_folder(name) or worth.is_output_folder(folder) or worth.is_rebuilt(name)
    return is_output or stake_in(path, recursive=True) is Stake.NOTHING
