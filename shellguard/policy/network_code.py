"""What the paranoid threat model keeps off this machine."""

from collections.abc import Sequence

from shellguard.effects.addresses import is_url
from shellguard.effects.vocabulary import Effect, Installs
from shellguard.rules import judge

# What was not read, or is put together as it runs, may be anything.
_MAY_RUN_NETWORK_CODE = frozenset(
    "download-and-run runs-cloned-code runs-package package-from-url remote-control"
    " not-fully-read hidden-execution runs-computed-code runs-clipboard".split()
)


def may_run_network_code(effects: Sequence[Effect]) -> bool:
    """By the built-in rules, so that no level in a policy has a say. A package that is installed by
    name from a registry does not count, or nothing could ever be installed.
    """
    return any(finding.rule in _MAY_RUN_NETWORK_CODE for finding in judge(effects)) or any(
        isinstance(effect, Installs) and is_url(effect.package.text) for effect in effects
    )
