"""All that can be learned of a package without running it: its release, its scripts and its advisories."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shellguard.analysis.analyser import analyse
from shellguard.analysis.packages.names import is_widely_used
from shellguard.analysis.text import Dialect, Span
from shellguard.analysis.verdict import Finding, Level
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages import osv
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.osv import Advisories, Advisory
from shellguard.guard.packages.parallel import results_of
from shellguard.guard.packages.resolved import Resolved
from shellguard.guard.subject import MALWARE
from shellguard.guard.team.in_force import Policies

Privacy = Literal["public", "private", "doubtful"]

_LATE = Advisories((), "OSV did not answer in time")
_NOT_SENT = {
    "public": "OSV was not asked",
    "private": "it is a private package, so its name was not sent to OSV",
    "doubtful": "it may be a private package, so its name was not sent to OSV",
}


class InstallScript(NamedTuple):
    name: str
    text: str
    findings: tuple[Finding, ...]


class Profile(NamedTuple):
    resolved: Resolved
    privacy: Privacy
    scripts: list[InstallScript] | None  # None if the registry does not say
    advisories: Advisories

    @property
    def malware(self) -> list[Advisory]:
        return [each for each in self.advisories.known if each.is_malware]

    @property
    def finding(self) -> Finding | None:
        if not self.malware:
            return None
        which = "which" if self.resolved.version else "of which some version"
        return Finding(
            MALWARE,
            Level.DANGER,
            f"installs {self.resolved}, {which} is known malware ({self.malware[0].id})",
            "OSV lists it as malicious. It can take your keys as soon as it is installed or imported.",
            "If you have installed it before, change the keys and passwords that are on this machine.",
            (Span(0, 0),),
        )


def profile_of(resolved: Resolved, policies: Policies) -> Profile:
    """Before OSV is asked."""
    privacy = privacy_of(resolved, policies)
    return Profile(resolved, privacy, _scripts(resolved, policies), Advisories((), _NOT_SENT[privacy]))


def with_advisories(profiles: Sequence[Profile], privacy: Privacy = "public") -> list[Profile]:
    """Asks OSV about those of this `privacy`. For doubtful ones, that takes the user's word."""
    assert privacy != "private"

    def asked(profile: Profile) -> Advisories:
        package, system = profile.resolved.package, ecosystem(profile.resolved.package.ecosystem)
        # A danger is kept, so that a later silence cannot take it back.
        if profile.privacy != privacy or profile.malware or system is None:
            return profile.advisories
        return osv.advisories_for(system.osv_name, package.key[1], profile.resolved.version)

    answers = results_of(asked, profiles, Deadline.after(2 * osv.SECONDS))
    return [
        each._replace(privacy="public", advisories=answer if isinstance(answer, Advisories) else _LATE)
        if each.privacy == privacy
        else each
        for each, answer in zip(profiles, answers, strict=True)
    ]


def privacy_of(resolved: Resolved, policies: Policies) -> Privacy:
    """A name that the public registry does not have may be one that a company keeps to itself."""
    package = resolved.package
    if resolved.registry.is_private or policies.owns_package(package.ecosystem, package.name):
        return "private"
    is_public = resolved.is_from_the_public_registry or is_widely_used(package.ecosystem, package.name)
    return "public" if is_public else "doubtful"


def _scripts(resolved: Resolved, policies: Policies) -> list[InstallScript] | None:
    release = resolved.release
    if release is None or release.install_scripts is None:
        return None
    return [
        InstallScript(name, text, () if release.builds_from_source else _findings(text, policies))
        for name, text in release.install_scripts.items()
    ]


def _findings(script: str, policies: Policies) -> tuple[Finding, ...]:
    return analyse(script, Dialect("bash"), policies.judge).findings
