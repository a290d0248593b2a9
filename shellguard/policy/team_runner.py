"""The runner that a policy names, among the user's own."""

from itertools import chain, count

from shellguard.policy.locations import repository_files, system_file
from shellguard.policy.runners import RunnerSettings, kind_of_url
from shellguard.policy.settings import Settings


def with_team_runner(settings: Settings) -> Settings:
    """It is the default unless the user has chosen one, or even then if the system's policy locks it.

    A repository must not choose who gets a token or a paste, so its runner is only proposed until the
    user has added one at the same address.
    """
    if system_file() is None and not any(repository_files()):
        return settings
    from shellguard.policy.in_force import load_policies  # which loads every rule

    policies = load_policies()
    runners, default = dict(settings.runners), None
    for policy in policies.files:
        if url := policy.runner:
            default = _name_at(url, runners) or _free_name(runners)
            entry = RunnerSettings(url, kind=kind_of_url(url))
            if policy is policies.repository:
                entry = entry._replace(
                    obstacle=f"add your team's runner first: shellguard runners add {default} {url} "
                    f"({policy.path} proposes it, and nothing is sent there until you do)"
                )
            runners.setdefault(default, entry)
    if (broken := policies.broken_system_file) and not settings.default_runner:
        default = _free_name(runners)  # `local` must not stand in for one that it may have named
        runners[default] = RunnerSettings(obstacle=f"your team's runner is not known, since {broken.fault}")
    if not (default and "runner" in policies.locked):
        default = settings.default_runner or default
    return settings._replace(runners=runners, default_runner=default)


def _name_at(url: str, runners: dict[str, RunnerSettings]) -> str | None:
    return next((name for name, entry in runners.items() if entry.url.rstrip("/") == url.rstrip("/")), None)


def _free_name(runners: dict[str, RunnerSettings]) -> str:
    names = chain(["team"], (f"team-{number}" for number in count(2)))
    return next(name for name in names if name not in runners)
