"""What the team and the place know of a paste's packages. It is all offline."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.vocabulary import Effect, Installs, Runs
from shellguard.analysis.rules import Tag, gathered, gravest_first, has_tag
from shellguard.analysis.rules.packages import (
    is_unfamiliar,
    other_registry,
    provider,
    slip_in,
    without_repeats,
)
from shellguard.analysis.verdict import Analysis, Finding, Level, Verdict
from shellguard.guard.machine.deadline import Deadline, best_by
from shellguard.guard.team.in_force import Policies

_MOST_ASKED = 200  # of the place. Any more stay unfamiliar


def weigh_packages(
    verdict: Verdict, policies: Policies, seconds: float = 0, *, may_lower: bool = True
) -> Verdict:
    """Judges its packages again, with what is known of each. Without a reading in place, only the team is
    asked. The place has these `seconds`, and vouches for nothing that it has not answered by then.
    """
    alone, here = verdict.analysis, verdict.in_place
    readings = [alone] if here is None or here is alone else [here, alone]
    doubted = [each for reading in readings for each in reading.all_effects if _is_doubted(each)]
    if not doubted and (here is None or here is alone):
        return verdict
    known: dict[int, bool | None] = {id(each): True for each in doubted if _is_the_teams(each, policies)}
    if here:
        asked = [
            each
            for each in _installs(here.all_effects)
            if _is_doubted(each) and id(each) not in known and not each.site.remote
        ]
        answers = _asked_in_time(asked[:_MOST_ASKED], here, seconds) if asked else {}
        known |= {
            id(each): answers[id(each)]
            for each in asked
            if id(each) in answers and (may_lower or not (answers[id(each)] and _would_stop(each)))
        }
        verdict = verdict._replace(
            is_perishable=verdict.is_perishable or bool(asked),
            is_cut_short=verdict.is_cut_short or len(answers) < len(asked[:_MOST_ASKED]),
        )
    findings = _judged(here or alone, known, policies)
    if here and here is not alone:
        findings += _judged(alone, known | _local(alone, here, may_lower=may_lower), policies, besides=here)
        findings = [_as_told(each, alone) for each in findings]
    others = [each for each in verdict.findings if not has_tag(each, Tag.ABOUT_A_PACKAGE)]
    return verdict._replace(
        findings=gravest_first([*others, *gathered(findings)]),
        to_look_up=_to_look_up(here, known, policies) if here else (),
    )


def _installs(effects: Sequence[Effect]) -> list[Installs]:
    return [each for each in effects if isinstance(each, Installs)]


def _is_doubted(effect: Effect) -> bool:
    if not isinstance(effect, Installs) or effect.source != "registry":
        return False
    return is_unfamiliar(effect) or bool(provider(effect) or slip_in(effect))


def _is_the_teams(effect: Effect, policies: Policies) -> bool:
    return isinstance(effect, Installs) and policies.owns_package(effect.ecosystem, effect.name)


def _would_stop(install: Installs) -> bool:
    return is_unfamiliar(install) and (install.runs_now or slip_in(install) is not None)


def _asked_in_time(installs: list[Installs], here: Analysis, seconds: float) -> dict[int, bool | None]:
    from shellguard.guard.packages.ecosystems import ecosystem

    # Loading their code is not counted.
    ecosystems = {name: ecosystem(name) for name in {each.ecosystem for each in installs}}

    def is_here(install: Installs) -> bool:
        asked = ecosystems[install.ecosystem]
        return bool(asked and asked.known_here(install, here.place))

    def answer(install: Installs) -> bool | None:
        if not (package := provider(install)):
            return is_here(install)
        if is_here(install) or is_here(install._replace(name=package)):
            return True
        return None if _may_be_installed_by_then(install, here) else False

    def drafts() -> Iterator[dict[int, bool | None]]:
        answers: dict[int, bool | None] = {}
        for install in installs:
            answers = {**answers, id(install): answer(install)}
            yield answers

    return best_by(Deadline.after(seconds), drafts()) or {}


def _may_be_installed_by_then(command: Installs, here: Analysis) -> bool:
    """A line for later runs in some other project. An install in the paste may bring the command along."""

    def may_bring_it(effect: Effect) -> bool:
        if isinstance(effect, Runs):  # these have no `Installs`
            words = [effect.program, *(each.text for each in effect.arguments if each.text[:1] != "-")]
            return words in (["npm", "ci"], ["yarn"])
        if not isinstance(effect, Installs) or effect.ecosystem != command.ecosystem or effect.runs_now:
            return False
        return effect.source != "registry" or effect.name == provider(command)

    return bool(command.site.later) or any(map(may_bring_it, here.all_effects))


def _local(alone: Analysis, here: Analysis, *, may_lower: bool) -> dict[int, bool | None]:
    """Those that the text alone would fetch, where the place shows the project's own program to run."""
    run = {(each.site.span, each.program) for each in here.all_effects if isinstance(each, Runs)}
    return {
        id(each): True
        for each in _installs(alone.all_effects)
        if may_lower and each.runs_now and (each.site.span, each.name) in run
    }


def _judged(
    reading: Analysis, known: dict[int, bool | None], policies: Policies, besides: Analysis | None = None
) -> list[Finding]:
    """With marks in the paste. What the reading `besides` has too is left to that one."""
    told = {(each.site.span, each.package.text) for each in _installs(besides.all_effects if besides else ())}

    def judge(effects: Sequence[Effect]) -> list[Finding]:
        installs = [
            each._replace(is_known=known.get(id(each)))
            for each in _installs(effects)
            if (each.site.span, each.package.text) not in told
        ]
        found = [each for each in policies.judge_strictly(installs) if has_tag(each, Tag.ABOUT_A_PACKAGE)]
        return [each for each in without_repeats(found) if not _is_needless(each)]

    as_pasted = judge(reading.effects)
    if not (repair := reading.repair):
        return as_pasted
    as_meant = [
        each._replace(marks=tuple(map(repair.span_in_paste, each.marks)))
        for each in judge(reading.repaired_effects)
    ]
    return as_meant + [each for each in as_pasted if each.level >= Level.CAUTION]


def _as_told(finding: Finding, alone: Analysis) -> Finding:
    """With `alias pip=pip3`, the name is still the text's own."""
    is_in_the_text = any(
        each.gist == finding.gist and each.span.touches(finding.span) for each in alone.findings
    )
    return finding._replace(through=()) if is_in_the_text else finding


def _is_needless(finding: Finding) -> bool:
    """A note on running what is the project's own, or the team's."""
    return finding.level < Level.CAUTION and all(
        each.is_known and not other_registry(each) for each in _installs(finding.effects)
    )


def _is_another_version(install: Installs, here: Analysis, policies: Policies) -> bool:
    """Of a package that the place vouches for, as in `npm i x@latest`."""
    from shellguard.guard.packages.ecosystems import ecosystem

    if _is_the_teams(install, policies) or not is_unfamiliar(install):
        return False
    asked = ecosystem(install.ecosystem)
    return bool(asked and asked.asks_for_another(install, here.place))


def _to_look_up(here: Analysis, known: dict[int, bool | None], policies: Policies) -> tuple[Installs, ...]:
    """Of the likelier text. A line for later, or for another machine, contacts no registry from here."""
    distinct: dict[object, Installs] = {}
    for each in _installs(here.versions[0][1]):
        is_now = not (each.site.remote or each.site.later or each.site.on_request)
        is_known = known.get(id(each))
        if is_now and (
            is_unfamiliar(each._replace(is_known=is_known))
            or (is_known and _is_another_version(each, here, policies))
        ):
            distinct.setdefault((each.ecosystem, each.name, each.version, each.location), each)
    return tuple(distinct.values())
