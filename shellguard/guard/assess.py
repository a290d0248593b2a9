"""The verdict for this user in this folder: the analysis, under their settings, policies and trust.

Every paste comes through here, so whatever only a file calls for is imported once there is that file.
"""

import os
from collections.abc import Callable

from shellguard.analysis.analyser import analyse, with_fixes
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.rules import Tag, any_tagged, gravest_first
from shellguard.analysis.text import Dialect, Shell
from shellguard.analysis.verdict import Level, Verdict
from shellguard.errors import ShellGuardError
from shellguard.guard import PARANOID, RELAXED, STANDARD, THREAT_MODELS
from shellguard.guard.machine import LOOK_SECONDS, has_a_package, judge_here, with_targets
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.packages import LOOK_UP_SECONDS
from shellguard.guard.team.in_force import (
    Folder,
    NotInForce,
    Policies,
    load_policies,
    load_system_policy,
)
from shellguard.lazy import NamedTuple
from shellguard.locations import POLICY_VARIABLE, has_trust, settings_file

# What settings, policies and trust take from the process's own environment, and not from a place.
VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", POLICY_VARIABLE)


class Guard(NamedTuple):
    """Settings and policies, read once for any number of texts."""

    policies: Policies
    threat_model: str
    not_in_force: tuple[NotInForce, ...]
    place: Place
    looks: bool = True  # at the place's files, aliases and targets; otherwise the text alone is judged
    may_lower: bool = True  # not if the verdict will still be relied on after the files may have changed
    look_seconds: float = LOOK_SECONDS
    repairs: bool = True  # not for a text that was never copied, and so cannot be mangled
    looks_up: bool = True  # whether Enter asks a registry about unfamiliar packages
    look_up_seconds: float = LOOK_UP_SECONDS
    reader: "Callable[[Guard, str, Dialect], Verdict] | None" = None  # in place of `read`, for `wrap`

    @classmethod
    def load(cls, place: Place | None = None, *, looks: bool = True, may_lower: bool = True) -> "Guard":
        """For `place`, or this process's. A file that cannot be used is a notice, never an error."""
        place = place or Place.here()
        policies, chosen = load_policies(place.folder or "."), None
        not_in_force, looks_up, seconds = policies.not_in_force, True, LOOK_UP_SECONDS
        if os.path.lexists(path := settings_file()):
            from shellguard.guard.settings import load_settings

            try:
                settings = load_settings()
                chosen, (looks_up, seconds) = settings.threat_model, settings.packages
            except ShellGuardError as error:
                not_in_force = (NotInForce("broken", path, str(error)), *not_in_force)
                # They may have been what overruled a relaxed default.
                chosen = max(STANDARD, policies.threat_model(None), key=THREAT_MODELS.index)
        guard = cls(policies, policies.threat_model(chosen), not_in_force, place, looks, may_lower)
        return guard._replace(looks_up=looks_up, look_up_seconds=seconds)

    @classmethod
    def for_documents(cls, folder: Folder = ".", policy: Folder | None = None) -> "Guard":
        """The policies alone, so that a guide is judged alike for everyone. To name a `policy` is to
        approve it for this once, in place of the folder's; if it cannot be used, that is an error.
        """
        if policy is None:
            policies = load_policies(folder)
        else:
            from shellguard.guard.team.policy_file import parse_policy, read_policy

            path = os.path.abspath(policy)
            named = parse_policy(read_policy(path, follow_link=True), path)
            policies = load_system_policy().with_repository(named)
        return cls(policies, STANDARD, policies.not_in_force, NOWHERE, looks=False)

    @property
    def is_personal(self) -> bool:
        """Whether the user's remembered commands and cloud contexts count."""
        return self.place is not NOWHERE

    def assess(self, text: str, shell: Shell, *, comments: bool = True, typed: bool = False) -> Verdict:
        """A line that was `typed` has no pasted text in it."""
        verdict = with_fixes(self._judged(text, Dialect(shell, comments)))
        if self.threat_model == PARANOID:
            from shellguard.guard.paranoid import may_run_network_code

            is_unread = any_tagged(verdict.findings, Tag.UNREAD)
            readings = filter(None, (verdict.analysis, verdict.in_place))
            remote_only = is_unread or any(may_run_network_code(each.all_effects) for each in readings)
            is_pasted = not typed and bool(text.strip(" \t\n"))
            verdict = verdict._replace(held=is_pasted or remote_only, remote_only=remote_only)
        return verdict._replace(notices=(*self._notices_for(verdict, typed=typed), *verdict.notices))

    def will_look_up(self, verdict: Verdict) -> bool:
        """At Enter. Not if the card opens anyway, nor if the paste is approved or remembered as it is."""
        return self.looks_up and bool(verdict.to_look_up) and not (verdict.stop or verdict.excuse)

    def looked_up(self, verdict: Verdict) -> Verdict:
        """With what registries say of its unfamiliar packages. What they did not say is in `remarks`."""
        deadline = Deadline.after(self.look_up_seconds)  # loading the code counts
        from shellguard.guard.packages.vetting import vet

        findings, remarks = vet(verdict, self.policies, self.place, deadline)
        if findings:
            strict = verdict._replace(findings=gravest_first([*findings, *verdict.findings]), excuse=None)
            verdict = self._settled(strict)
        return verdict._replace(remarks=remarks, notices=(*verdict.notices, *remarks))

    def may_remember(self, verdict: Verdict) -> bool:
        return (
            verdict.level is Level.CAUTION
            and self.threat_model != PARANOID
            and not (verdict.held or verdict.may_hit_production)
            and "remember" not in self.policies.locked
            and all(map(self.policies.may_excuse, verdict.findings))
        )

    def read(self, text: str, dialect: Dialect) -> Verdict:
        """With no level lowered yet, and nothing excused."""
        if self.looks:
            strict = judge_here(
                text,
                dialect,
                self.policies,
                self.place,
                self.look_seconds,
                may_lower=self.may_lower,
                repairs=self.repairs,
            )
        else:
            strict = analyse(text, dialect, self.policies.judge_strictly, repairs=self.repairs).verdict
            if self.policies.files and has_a_package(strict):
                from shellguard.guard.packages.weigh import weigh_packages

                strict = weigh_packages(strict, self.policies)
        return strict

    def _judged(self, text: str, dialect: Dialect) -> Verdict:
        strict = self.reader(self, text, dialect) if self.reader else self.read(text, dialect)
        return self._settled(strict)

    def _settled(self, strict: Verdict) -> Verdict:
        """Nothing lets a caution through that may hit production."""
        eased = self._eased(strict)
        if not _waves_a_caution_through(eased, strict):
            return eased
        if self.is_personal and not self.looks:
            strict = with_targets(strict, self.policies, self.place)
        if not strict.may_hit_production:
            return eased
        return self._releveled(strict) if strict.level is Level.DANGER else strict

    def _eased(self, strict: Verdict) -> Verdict:
        """With the levels that are lowered, and any reason not to stop."""
        verdict = self._releveled(strict)
        if not verdict.stop or self.threat_model == PARANOID:
            return verdict
        if self.policies.files:
            from shellguard.guard.team.approved import as_approved

            verdict = as_approved(verdict, self.policies, self.place)
            if verdict.excuse:
                return verdict
        if (
            self.threat_model == RELAXED
            and not verdict.approved_script
            and all(map(self.policies.may_excuse, verdict.findings))
        ):
            return verdict._replace(excuse="your threat model is relaxed", notices=())
        if self.is_personal and self.may_remember(verdict) and has_trust():
            return self._as_remembered(verdict)
        return verdict

    def _releveled(self, verdict: Verdict) -> Verdict:
        if not self.policies.files:
            return verdict
        return verdict._replace(findings=self.policies.relevel(verdict.findings))

    def _as_remembered(self, verdict: Verdict) -> Verdict:
        from shellguard.guard import trust
        from shellguard.guard.trust.repeatable import local_code

        text, shell = verdict.analysis.text, verdict.analysis.dialect.shell
        entry = trust.remembered_command(text, shell, self.place, local_code(verdict))
        if entry and entry.has_seen(verdict.team_rules):
            return verdict._replace(excuse=f"remembered until {entry.until_in_words}", notices=())
        if any_tagged(verdict.findings, Tag.RUNS_DOWNLOAD) and trust.remembered_scripts():
            from shellguard.guard.scripts.remembered import remembered_until

            return verdict._replace(remembered_script=remembered_until(verdict, self.place))
        return verdict

    def _notices_for(self, verdict: Verdict, *, typed: bool) -> tuple[str, ...]:
        """A protection that has lapsed is worth a word on every paste. A clone's file that was never
        approved is worth one only where there is something to say anyway, and once in a hint.
        """
        is_routine = not (verdict.findings or verdict.stop)
        notices = [
            each.notice
            for each in self.not_in_force
            if not (is_routine and (typed or each.why == "unapproved"))
        ]
        if self.is_personal and verdict.stop and has_trust():
            from shellguard.guard import trust

            if (fault := trust.fault()) and not any(fault in notice for notice in notices):
                notices.append(fault)
        return tuple(dict.fromkeys(notices))


def assess(text: str, shell: Shell, *, comments: bool = True, typed: bool = False) -> Verdict:
    """In this process's place, under the files as they are now."""
    return Guard.load().assess(text, shell, comments=comments, typed=typed)


def _waves_a_caution_through(eased: Verdict, strict: Verdict) -> bool:
    is_excused = eased.excuse or eased.remembered_script or eased.approved_script
    return any(
        finding.level is Level.CAUTION and (is_excused or finding not in eased.findings)
        for finding in strict.findings
    )
