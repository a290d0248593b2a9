"""The verdict for this user in this folder: the analysis, under their settings, policies and trust."""

from shellguard.analysis import check
from shellguard.verdict import Shell, Verdict


class NeedsEnvironment(Exception):
    """The verdict turns on variables, such as KUBECONFIG, that only a child of the user's shell has."""


def assess(
    text: str, shell: Shell, *, comments: bool = True, typed: bool = False, has_environment: bool = True
) -> Verdict:
    return check(text, shell, comments=comments)
