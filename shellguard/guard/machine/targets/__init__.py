"""The cluster, account or workspace that a command would hit, read from its tool's own files."""

from collections.abc import Callable, Sequence

from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.files import SettingsError
from shellguard.guard.machine.commands import Command, Step, Unknown
from shellguard.guard.machine.targets import clouds, kubernetes
from shellguard.guard.machine.targets.target import Target, is_production
from shellguard.guard.settings import DEFAULT_PRODUCTION, load_settings
from shellguard.guard.team.in_force import Policies
from shellguard.wording import quoted

# By the `target` key of a program's spec.
_READERS: dict[str, Callable[[Command], Target | None]] = {
    "kubernetes": kubernetes.context,
    "aws": clouds.aws_profile,
    "google": clouds.google_project,
    "azure": clouds.azure_subscription,
    "terraform": clouds.terraform_workspace,
}
_LOADERS = ("source", ".", "eval")


def has_target(step: Step) -> bool:
    return step.command.invocation.spec.target is not None and not isinstance(step.effect, Deletes)


def describe(steps: list[Step], patterns: Sequence[str]) -> tuple[str, ...]:
    production: dict[str, None] = {}
    others: dict[str, None] = {}
    for step in filter(has_target, steps):
        found = list(dict.fromkeys(filter(None, map(_known_target, step.command.readings))))
        if not found:
            continue
        for target in found:
            hit = (
                f"It would hit {target.what}."
                if len(found) == 1
                else f"Depending on a condition, it hits {target.what}."
            )
            if name := next((name for name in target.names if is_production(name, patterns)), None):
                production[hit] = None
                production[f"{quoted(name)} matches your production patterns."] = None
            else:
                others[hit] = None
        if _follows_loaded_code(step):
            others["Code that the paste loads first could choose another target."] = None
    return (*production, *others)


def _target(command: Command) -> Target | None:
    return _READERS[str(command.invocation.spec.target)](command)


def _known_target(command: Command) -> Target | None:
    try:
        return _target(command)
    except Unknown:
        return None


def hits_production(step: Step, patterns: Sequence[str]) -> bool | None:
    """None if only running the paste would tell."""
    try:
        found = [_target(command) for command in step.command.readings]
    except Unknown:
        return None
    if any(is_production(name, patterns) for target in found if target for name in target.names):
        return True
    return None if _follows_loaded_code(step) else False


def are_all_patterns_known(policies: Policies) -> bool:
    """A file that has changed or is broken may be the one that marks a target as production."""
    try:
        load_settings()
    except SettingsError:
        return False
    return all(each.why == "unapproved" for each in policies.not_in_force)


def production_patterns(policies: Policies) -> Sequence[str]:
    """A policy adds to the user's, so none can take a name off the list."""
    try:
        users = load_settings().production
    except SettingsError:
        users = DEFAULT_PRODUCTION
    kept = DEFAULT_PRODUCTION if "production" in policies.locked else ()
    return (*users, *kept, *(pattern for policy in policies.files for pattern in policy.production))


def _follows_loaded_code(step: Step) -> bool:
    return any(each.program in _LOADERS for each in step.command.earlier)
