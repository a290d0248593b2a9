"""What a paste would mean on this machine. Nothing here writes, or evaluates the paste."""

from collections.abc import Mapping
from typing import NamedTuple

from shellguard.verdict import Finding, Shell, Verdict


class LocalVerdict(NamedTuple):
    verdict: Verdict  # with the findings that would hit production raised to danger
    # Sentences on those of its findings that have any. Make them printable before showing them.
    facts: Mapping[Finding, tuple[str, ...]]


def localise(text: str, verdict: Verdict, shell: Shell, *, comments: bool = True) -> LocalVerdict:
    """Add what this machine knows to the verdict on `text`. No kind of fact is gathered yet."""
    return LocalVerdict(verdict, {})
