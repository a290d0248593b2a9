"""The verdict for this user in this folder: the analysis, under their settings, policies and trust.

Every paste comes through here, so whatever only a file calls for is imported once there is that file.
"""

import os

from shellguard.analysis.analyser import analyse
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.rules import Tag, any_tagged
from shellguard.analysis.text import Dialect, Shell
from shellguard.analysis.verdict import Level, Verdict
from shellguard.errors import ShellGuardError
from shellguard.guard import PARANOID, RELAXED, STANDARD, THREAT_MODELS
from shellguard.guard.team.in_force import (
    Folder,
    NotInForce,
    Policies,
    load_policies,
    load_system_policy,
)
from shellguard.lazy import NamedTuple
from shellguard.locations import POLICY_VARIABLE, has_trust, settings_file

# With the current folder, all that a verdict takes from its process, short of `NeedsEnvironment`.
VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", POLICY_VARIABLE)


class NeedsEnvironment(Exception):
    """The verdict turns on variables, such as KUBECONFIG, that only a child of the user's shell has."""


class Guard(NamedTuple):
    """Settings and policies, read once for any number of texts."""

    policies: Policies
    threat_model: str
    not_in_force: tuple[NotInForce, ...]
    place: Place

    @classmethod
    def load(cls, place: Place | None = None) -> "Guard":
        """For `place`, or this process's. A file that cannot be used is a notice, never an error."""
        place = place or Place.here()
        policies, chosen = load_policies(place.folder or "."), None
        not_in_force = policies.not_in_force
        if os.path.lexists(path := settings_file()):
            from shellguard.guard.settings import load_settings

            try:
                chosen = load_settings().threat_model
            except ShellGuardError as error:
                not_in_force = (NotInForce("broken", path, str(error)), *not_in_force)
                # They may have been what overruled a relaxed default.
                chosen = max(STANDARD, policies.threat_model(None), key=THREAT_MODELS.index)
        return cls(policies, policies.threat_model(chosen), not_in_force, place)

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
        return cls(policies, STANDARD, policies.not_in_force, NOWHERE)

    @property
    def is_personal(self) -> bool:
        """Whether the user's remembered commands and cloud contexts count."""
        return self.place is not NOWHERE

    def assess(self, text: str, shell: Shell, *, comments: bool = True, typed: bool = False) -> Verdict:
        """A line that was `typed` has no pasted text in it."""
        analysis = analyse(text, Dialect(shell, comments), self.policies.judge_strictly)
        strict = analysis.verdict
        verdict = self._eased(strict)
        if self.is_personal and _waves_a_caution_through(verdict, strict):
            verdict = self._in_view_of_production(strict) or verdict
        if self.threat_model == PARANOID:
            from shellguard.guard.paranoid import may_run_network_code

            is_unread = any_tagged(verdict.findings, Tag.UNREAD)
            remote_only = is_unread or may_run_network_code(analysis.all_effects)
            is_pasted = not typed and bool(text.strip(" \t\n"))
            verdict = verdict._replace(held=is_pasted or remote_only, remote_only=remote_only)
        return verdict._replace(notices=(*self._notices_for(verdict, typed=typed), *verdict.notices))

    def may_remember(self, verdict: Verdict) -> bool:
        return (
            verdict.level is Level.CAUTION
            and self.threat_model != PARANOID
            and not verdict.held
            and "remember" not in self.policies.locked
            and all(map(self.policies.may_excuse, verdict.findings))
        )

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
        if self.threat_model == RELAXED and all(map(self.policies.may_excuse, verdict.findings)):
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

        entry = trust.remembered_command(verdict.analysis.text, verdict.analysis.dialect.shell, self.place)
        if entry and entry.has_seen(verdict.team_rules):
            return verdict._replace(excuse=f"remembered until {entry.until_in_words}", notices=())
        if any_tagged(verdict.findings, Tag.RUNS_DOWNLOAD) and trust.remembered_scripts():
            from shellguard.guard.scripts.remembered import remembered_until

            return verdict._replace(remembered_script=remembered_until(verdict, self.place))
        return verdict

    def _in_view_of_production(self, strict: Verdict) -> Verdict | None:
        """None if production is out of its reach. If that cannot be told, nothing is eased."""
        from shellguard.guard.machine import has_a_target

        if not has_a_target(strict.findings, strict.analysis.all_effects):
            return None
        if not self.place.has_all_variables:
            raise NeedsEnvironment
        from shellguard.guard.machine.production import raised_in_production

        raised = raised_in_production(strict.analysis, self.policies, self.place)
        if raised is None:
            return strict
        return None if raised == strict.findings else self._releveled(strict._replace(findings=raised))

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


def assess(
    text: str, shell: Shell, *, comments: bool = True, typed: bool = False, has_environment: bool = True
) -> Verdict:
    """In this process's folder and environment, under the files as they are now."""
    place = Place.here()._replace(has_all_variables=has_environment)
    return Guard.load(place).assess(text, shell, comments=comments, typed=typed)


def _waves_a_caution_through(eased: Verdict, strict: Verdict) -> bool:
    is_excused = eased.excuse or eased.remembered_script
    return any(
        finding.level is Level.CAUTION and (is_excused or finding not in eased.findings)
        for finding in strict.findings
    )
