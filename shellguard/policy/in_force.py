"""The policies that apply in a folder, taken together."""

from collections.abc import Iterable
from typing import NamedTuple

from shellguard.effects.vocabulary import Effect
from shellguard.rules import judge
from shellguard.verdict import Finding


class Policies(NamedTuple):
    def judge(self, effects: Iterable[Effect]) -> tuple[Finding, ...]:
        return judge(effects)

    def relevel(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(findings)


def load_policies() -> Policies:
    return Policies()
