"""At Enter: the registries' answers on a paste's unfamiliar packages, as effects for the rules."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from shellguard.analysis.effects.vocabulary import Effect, Installs, Released
from shellguard.analysis.place import Place
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.rules.packages import is_unfamiliar
from shellguard.analysis.verdict import Finding, Verdict
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages.context import CHANGED_FIRST, in_context, is_redirected
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.lookup import look_up_all
from shellguard.guard.packages.registry import Registry
from shellguard.guard.packages.release import NoAnswer, NotFound, Release, days_since
from shellguard.guard.team.in_force import Policies
from shellguard.lazy import NamedTuple
from shellguard.wording import listed

_MOST_NAMED = 3


class Vetted(NamedTuple):
    findings: tuple[Finding, ...]
    remarks: tuple[str, ...]  # on what is missing or unknown. They can quote a registry


def vet(verdict: Verdict, policies: Policies, place: Place, deadline: Deadline) -> Vetted:
    reading = verdict.in_place or verdict.analysis
    effects = reading.versions[0][1]
    installs = verdict.to_look_up if verdict.in_place else _in_the_text(effects, policies)
    redirected = [each for each in installs if is_redirected(each, effects)]
    written = verdict.analysis.versions[0][1]
    asked = [in_context(each, effects, written) for each in installs if each not in redirected]
    answers = [*zip(asked, look_up_all(asked, place, deadline), strict=True)]
    answers += [(each, NoAnswer(CHANGED_FIRST)) for each in redirected]
    found = [
        (install, _as_run(each, install, place)) for install, each in answers if isinstance(each, Release)
    ]
    findings = policies.judge_strictly([_effect(*pair) for pair in found])
    if repair := reading.repair:
        findings = gravest_first(
            each._replace(marks=tuple(map(repair.span_in_paste, each.marks))) for each in findings
        )
    return Vetted(findings, (*_failures(answers), *_gaps([release for _, release in found])))


def _in_the_text(effects: Sequence[Effect], policies: Policies) -> list[Installs]:
    """With no place to vouch for any."""
    return [
        each
        for each in effects
        if isinstance(each, Installs) and is_unfamiliar(each)
        if not (each.site.remote or each.site.later or policies.owns_package(each.ecosystem, each.name))
    ]


def _as_run(release: Release, install: Installs, place: Place) -> Release:
    system = ecosystem(install.ecosystem)
    with suppress(Unknown):
        if release.install_scripts != {} and system and system.skips_scripts(install, place):
            return release._replace(install_scripts={})
    return release


def _effect(install: Installs, release: Release) -> Released:
    system = ecosystem(install.ecosystem)
    return Released(
        install.site,
        release.name,
        system.pinned(release.name, release.version) if system and release.version else release.name,
        days_since(release.created) if release.created else None,
        days_since(release.published) if release.published else None,
        release.withdrawn,
        tuple(release.install_scripts or ()),
        release.builds_from_source,
    )


def _failures(answers: list[tuple[Installs, Release | NotFound | NoAnswer]]) -> Iterator[str]:
    """One line for all that had no answer."""
    missing = dict.fromkeys(str(each) for _, each in answers if isinstance(each, NotFound))
    if missing:
        yield listed([*missing], most=_MOST_NAMED)
    if failed := {install.name or "": str(each) for install, each in answers if isinstance(each, NoAnswer)}:
        reasons = listed([*dict.fromkeys(failed.values())], most=2)
        yield f"{listed([*failed], most=_MOST_NAMED)} could not be looked up: {reasons}"


def _gaps(releases: list[Release]) -> Iterator[str]:
    names: dict[tuple[str, str], list[str]] = {}
    for release in releases:
        fields = {
            "age": release.created and release.published,
            "install scripts": release.install_scripts,
        }
        if not release.withdrawn and (gaps := [name for name, value in fields.items() if value is None]):
            names.setdefault((Registry(release.registry).host, listed(gaps)), []).append(release.name)
    if partly := [each for each in releases if each.unheard]:
        packages = [each.name for each in partly]
        yield f"{listed(packages, most=_MOST_NAMED)} could not be looked up everywhere: {partly[0].unheard}"
    for (host, what), packages in names.items():
        yield f"{what} unknown for {listed(packages, most=_MOST_NAMED)}: {host} does not say"
