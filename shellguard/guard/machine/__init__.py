"""The verdict on a paste where it lands. Nothing here writes, or runs any of the paste.

Every paste comes here, and few touch files or a cluster, so what looks at those is imported only then.
"""

import time
from collections.abc import Iterable
from contextlib import suppress

from shellguard.analysis.analyser import analyse
from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Changes, Deletes, Effect, Runs, Writes, verb_of
from shellguard.analysis.place import Place
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.analysis.rules import Tag, any_tagged, gravest_first, has_tag
from shellguard.analysis.text import Dialect, Span
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.disk import LocalDisk
from shellguard.guard.team.in_force import Policies
from shellguard.lazy import NamedTuple

LOOK_VARIABLE = "SHELLGUARD_LOOK_SECONDS"
# Of the 300 ms promised, the rest is for the analysis, and for a busy machine to hand back.
LOOK_SECONDS = 0.2
CARDS_LOOK_SECONDS = 0.12  # the card has had to start Python first
_MOST_LOOK_SECONDS = 8.0  # a hook gives up after ten
_UNHURRIED_SECONDS = 5.0  # where no prompt is waiting
_DISKS_SHARE = 0.8
_TARGETS_SHARE = 0.6
_LAST_SHARE = 0.15  # a look stops about this far from its deadline, to sum up


def judge_here(
    text: str,
    dialect: Dialect,
    policies: Policies,
    place: Place,
    seconds: float,
    *,
    may_lower: bool,
    repairs: bool = True,
) -> Verdict:
    """With no level lowered by a policy yet. The looks get these `seconds`, unless the user gives more."""
    disk, start = LocalDisk(lambda: seconds_allowed(seconds, place) * _DISKS_SHARE), time.monotonic()
    here = analyse(text, dialect, policies.judge_strictly, place._replace(disk=disk), repairs=repairs)
    spent = time.monotonic() - start if here.basis.code else disk.waited
    alone = analyse(text, dialect, policies.judge_strictly, repairs=repairs) if here.basis.differs else here
    look = _look(here, policies, seconds, spent, may_lower=may_lower)
    verdict = Verdict(
        look.findings
        if alone is here
        else _with_the_texts_own(look.findings, here, alone, policies, may_lower=may_lower),
        alone.repair,
        analysis=alone,
        in_place=here,
        is_perishable=look.was_needed or here.basis.asked_the_disk,
        is_cut_short=look.is_cut_short or here.basis.ran_out_of_time or disk.has_timed_out,
        may_hit_production=not look.spares_production,
        seconds_spent=spent + look.seconds,
    )
    if not has_a_package(verdict):
        return verdict
    from shellguard.guard.packages.weigh import weigh_packages

    allowed = seconds_allowed(seconds, place)
    left = max(allowed - verdict.seconds_spent, allowed * (1 - _DISKS_SHARE))
    verdict = weigh_packages(verdict, policies, left, may_lower=may_lower)
    return verdict._replace(is_cut_short=verdict.is_cut_short or disk.has_timed_out)


def has_a_package(verdict: Verdict) -> bool:
    """Whether there is one on which the team or the place may have a say. A widely used one leaves none."""
    return any_tagged(verdict.findings, Tag.ABOUT_A_PACKAGE)


class _Look(NamedTuple):
    findings: tuple[Finding, ...]
    was_needed: bool = False
    is_cut_short: bool = False
    spares_production: bool = True
    seconds: float = 0


def _look(here: Analysis, policies: Policies, seconds: float, spent: float, *, may_lower: bool) -> _Look:
    """At targets and files, in the time that scripts have left. Loading the code for it is not counted."""
    aims, touches_files = has_a_target(here.all_effects), any(map(verb_of, here.all_effects))
    if not (aims or touches_files):
        return _Look(here.findings)
    if aims:
        from shellguard.guard.machine.production import weigh_targets
    if touches_files:
        from shellguard.guard.machine.losses import weigh_losses
    seconds = seconds_allowed(seconds, here.place)
    deadline = Deadline.after(max(seconds - spent, seconds * (1 - _DISKS_SHARE)))
    findings, spares_production, is_cut_short, start = here.findings, True, False, time.monotonic()
    if aims:
        in_time = deadline.share(_TARGETS_SHARE if touches_files else 1)
        findings, spares_production = weigh_targets(findings, here, policies, in_time)
        is_cut_short = not in_time.left
    if touches_files:
        findings = weigh_losses(findings, here, policies, deadline, may_lower=may_lower)
        is_cut_short |= deadline.left < seconds * _LAST_SHARE
    return _Look(findings, True, is_cut_short, spares_production, time.monotonic() - start)


def with_targets(verdict: Verdict, policies: Policies, place: Place) -> Verdict:
    """As `judge_here`, for production alone, on a text that has been read without its place."""
    if not has_a_target(verdict.analysis.all_effects):
        return verdict
    from shellguard.guard.machine.production import weigh_targets

    analysis, deadline = verdict.analysis._replace(place=place), Deadline.after(_UNHURRIED_SECONDS)
    findings, spares_production = weigh_targets(verdict.findings, analysis, policies, deadline)
    return verdict._replace(findings=findings, may_hit_production=not spares_production)


def seconds_allowed(usual: float, place: Place) -> float:
    """Unless the user gives the looks another time."""
    with suppress(ValueError):
        if (seconds := float(place.variables.get(LOOK_VARIABLE, ""))) > 0:
            return min(seconds, _MOST_LOOK_SECONDS)
    return usual


def has_a_target(effects: Iterable[Effect]) -> bool:
    """Whether it changes a cluster, an account or a database. A read does not count."""
    effects = list(effects)
    if not any(isinstance(each, Runs) and spec_of(resolve(each.program)[0]).target for each in effects):
        return False
    from shellguard.analysis.programs.impact import operations_in

    return any(each.is_change for each in operations_in(effects))


def _with_the_texts_own(
    findings: tuple[Finding, ...], here: Analysis, alone: Analysis, policies: Policies, *, may_lower: bool
) -> tuple[Finding, ...]:
    """An alias or a variable can add to what the text shows. It takes away only a guess."""

    unknown = [
        each.site.span
        for each in here.all_effects
        if isinstance(each, Deletes | Writes) and has_hole(each.path)
    ]

    def is_outdone(own: Finding) -> bool:
        graver = [each for each in findings if each.level >= own.level and has_tag(each, Tag.LOSES_FILES)]
        return own.rule not in policies.locked and all(
            any(_overlaps(mark, each) for each in graver) for mark in own.marks
        )

    def is_refuted(own: Finding) -> bool:
        """The place shows what the step really takes, or that it does not run."""
        return (
            may_lower
            and own.rule not in policies.locked
            and not any(_overlaps(span, own) for span in unknown)
        )

    def is_explained(own: Finding) -> bool:
        """`d rm web` was judged by its words, and `d` turns out to be `docker`, whose spec knows better."""
        if own.policy or own.rule in policies.locked or not own.effects:
            return False
        known = {
            each.site.span
            for each in here.all_effects
            if isinstance(each, Runs) and each.site.inside and each.site.inside.kind != "file"
            if spec_of(resolve(each.program)[0]).has_subcommands
        }
        return all(
            isinstance(each, Changes) and each.is_guess and each.site.span in known for each in own.effects
        )

    def is_settled(own: Finding) -> bool:
        if is_explained(own):
            return True
        is_a_guess = own.level < Level.DANGER and has_tag(own, Tag.LOSES_FILES) and not own.policy
        if is_a_guess and (own.level < Level.CAUTION or is_outdone(own) or is_refuted(own)):
            return True
        twins = [each for each in findings if each.rule == own.rule and each.level >= own.level]
        return all(any(_overlaps(mark, each) for each in twins) for mark in own.marks)

    def as_told(finding: Finding) -> Finding:
        """With `alias sudo='sudo '`, a download is still the text's own, and can be pinned."""
        twins = (each for each in alone.findings if each.gist == finding.gist)
        is_in_the_text = any(_overlaps(each.span, finding) for each in twins)
        return finding._replace(through=()) if is_in_the_text else finding

    return gravest_first(
        [*map(as_told, findings), *(each for each in alone.findings if not is_settled(each))]
    )


def _overlaps(span: Span, finding: Finding) -> bool:
    return any(map(span.touches, finding.marks))
