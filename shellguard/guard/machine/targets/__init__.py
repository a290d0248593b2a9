"""The cluster, account, workspace or database that a command would hit, read from its tool's own files."""

from collections.abc import Callable

from shellguard.analysis.effects.values import HOLE
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.targets import clouds, kubernetes, services
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.named import names_of
from shellguard.guard.machine.targets.target import Target

# By the `target` key of a program's spec.
_READERS: dict[str, Callable[[Client], Target | None]] = {
    "kubernetes": kubernetes.context,
    "aws": clouds.aws_profile,
    "google": clouds.google_project,
    "azure": clouds.azure_subscription,
    "terraform": clouds.terraform_workspace,
    "pulumi": services.pulumi_stack,
    "heroku": services.heroku_app,
    "database": services.database,
    "named": services.named,
}


def targets_of(client: Client) -> list[Target]:
    """One for each way that the paste's branches may have set its variables."""
    found = (_target(client._replace(command=each)) for each in client.command.readings)
    return list(dict.fromkeys(filter(None, found)))


def _target(client: Client) -> Target | None:
    kind = str(client.invocation.spec.target)
    try:
        target = _READERS[kind](client)
    except Unknown:
        target = Target("", (HOLE,))
    # These can mark it as production too, as `helmfile -e prod` and `railway run -e production` do.
    others = [] if kind in ("database", "named", "pulumi") else [*names_of(client).values()]
    for wrapper in client.wrappers:
        others += [*names_of(wrapper).values(), HOLE] if wrapper.invocation.spec.target else []
    if not others:
        return target
    target = target or Target("", ())
    return target._replace(names=(*target.names, *others))
