"""The runner that a policy names, among the user's own."""

from itertools import chain, count

from shellguard.guard.settings import Settings
from shellguard.guard.settings.runners import RunnerSettings, kind_of_url
from shellguard.lazy import TYPE_CHECKING
from shellguard.locations import has_approved_policies, repository_files, system_file

if TYPE_CHECKING:
    from shellguard.guard.team.in_force import Policies


def with_team_runner(settings: Settings) -> Settings:
    """It is the default unless the user has chosen one, and the only one if the system's policy locks it.

    A repository must not choose who gets a token or a paste, so its runner is only proposed until the
    user has added one at the same address.
    """
    if system_file() is None and not any(repository_files()) and not has_approved_policies():
        return settings
    from shellguard.guard.team.in_force import load_policies  # which loads every rule

    policies = load_policies()
    runners, default = dict(settings.runners), None
    for policy in policies.files:
        if url := policy.runner:
            default = _name_at(url, runners) or _free_name(runners)
            entry = RunnerSettings(url, kind=kind_of_url(url))
            if lapse := next((each for each in policies.not_in_force if each.path == policy.path), None):
                # The team may have given that address up, so the user is not told to add it.
                entry = entry._replace(obstacle=f"your team's runner is not known. {lapse.notice}")
            elif policy is not policies.system:
                entry = entry._replace(
                    obstacle=f"add your team's runner first: shellguard runners add {default} {url} "
                    f"({policy.path} proposes it, and nothing is sent there until you do)"
                )
            runners.setdefault(default, entry)
    if default and "runner" in policies.locked:
        return settings._replace(runners=runners, default_runner=default, is_runner_locked=True)
    if not settings.default_runner and (why := _why_unknown(policies)):
        default = _free_name(runners)  # `local` must not stand in for the one that was meant
        runners[default] = RunnerSettings(obstacle=f"your team's runner is not known, since {why}")
    return settings._replace(runners=runners, default_runner=settings.default_runner or default)


def _why_unknown(policies: "Policies") -> str | None:
    if broken := policies.broken_system_file:
        return broken.fault
    for lapsed in policies.not_in_force:
        if lapsed.approval and not lapsed.is_kept:
            return f"the approved version of {lapsed.path} is lost. See `shellguard trust`."
    return None


def _name_at(url: str, runners: dict[str, RunnerSettings]) -> str | None:
    return next((name for name, entry in runners.items() if entry.url.rstrip("/") == url.rstrip("/")), None)


def _free_name(runners: dict[str, RunnerSettings]) -> str:
    names = chain(["team"], (f"team-{number}" for number in count(2)))
    return next(name for name in names if name not in runners)
