"""The cluster, account or workspace that a command would hit, read from its tool's own files."""

from collections.abc import Callable, Iterator, Sequence

from shellguard.effects.vocabulary import Deletes
from shellguard.facts.commands import Command, Unknown
from shellguard.facts.inquiries import Answer
from shellguard.facts.steps import Step
from shellguard.facts.targets import clouds, kubernetes, terraform
from shellguard.facts.targets.production import is_production
from shellguard.facts.targets.target import Target
from shellguard.facts.wording import quoted
from shellguard.policy.files import SettingsError
from shellguard.policy.settings import DEFAULT_PRODUCTION, load_settings

_TOOLS: dict[str, Callable[[Command], Target | None]] = {
    "kubectl oc k helm helmfile flux istioctl": kubernetes.context,
    "aws eksctl cdk sam": clouds.aws_profile,
    "gcloud gsutil bq": clouds.google_project,
    "az": clouds.azure_subscription,
    "terraform tofu tf": terraform.workspace,
}
_TARGET_OF = {program: find for programs, find in _TOOLS.items() for program in programs.split()}
_LOADERS = ("source", ".", "eval")


def has_target(step: Step) -> bool:
    return step.command.program in _TARGET_OF and not isinstance(step.effect, Deletes)


def describe(steps: list[Step]) -> Iterator[Answer]:
    patterns = _production_patterns()
    production: dict[str, None] = {}
    others: dict[str, None] = {}
    for step in filter(has_target, steps):
        try:
            target = _TARGET_OF[step.command.program](step.command)
        except Unknown:
            target = None
        if target is None:
            continue
        if name := next((name for name in target.names if is_production(name, patterns)), None):
            production[f"It would hit {target.what}."] = None
            production[f"{quoted(name)} matches your production patterns."] = None
        else:
            others[f"It would hit {target.what}."] = None
        if any(each.program in _LOADERS for each in step.command.earlier):
            others["Code that the paste loads first could choose another target."] = None
        yield Answer((*production, *others), production=bool(production))


def _production_patterns() -> Sequence[str]:
    try:
        return load_settings().production
    except SettingsError:
        return DEFAULT_PRODUCTION
