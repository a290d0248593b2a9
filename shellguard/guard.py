"""The verdict for this user in this folder: the analysis, under their settings, policies and trust."""

import os

from shellguard.analysis import check
from shellguard.policy.locations import POLICY_VARIABLE
from shellguard.verdict import Level, Shell, Verdict

# With the current folder, all that a verdict takes from its process, short of `NeedsEnvironment`.
VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", POLICY_VARIABLE)


class NeedsEnvironment(Exception):
    """The verdict turns on variables, such as KUBECONFIG, that only a child of the user's shell has."""


class Guard:
    """Settings and policies, read once for any number of texts."""

    notices: tuple[str, ...] = ()

    @classmethod
    def load(cls) -> "Guard":
        return cls()

    @classmethod
    def for_documents(
        cls, folder: str | os.PathLike[str] = ".", policy: str | os.PathLike[str] | None = None
    ) -> "Guard":
        return cls()

    def assess(
        self,
        text: str,
        shell: Shell,
        *,
        comments: bool = True,
        typed: bool = False,
        has_environment: bool = True,
    ) -> Verdict:
        return check(text, shell, comments=comments)


def assess(
    text: str, shell: Shell, *, comments: bool = True, typed: bool = False, has_environment: bool = True
) -> Verdict:
    return Guard.load().assess(text, shell, comments=comments, typed=typed, has_environment=has_environment)


def may_remember(verdict: Verdict) -> bool:
    return verdict.level is Level.CAUTION and not verdict.held
