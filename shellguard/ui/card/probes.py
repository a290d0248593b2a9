"""The card's `s` for a paste whose own run would show little: a probe goes to the box in its place."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from shellguard.analysis.text import Span
from shellguard.box.runner import Runner, RunnerError
from shellguard.guard.subject import Subject
from shellguard.lazy import NamedTuple
from shellguard.ui.card.question import Offer

if TYPE_CHECKING:
    from shellguard.box.reports.probe import Probe

_WHOLE_LINE = Offer("send", "l", "send the whole line", "")


class ProbeOffer(NamedTuple):
    what: str  # after "try": "the packages"
    does: str  # "installs and starts left-pad"
    hosts: Sequence[str]  # that the box can reach for it
    spans: Sequence[Span]  # the commands of the paste that it stands for
    make: Callable[[], "Probe | None"]  # once the key is pressed; None if the user stopped it


def with_probe(
    send: Offer, probe: ProbeOffer, subject: Subject, runner: Runner | RunnerError, *, is_again: bool = False
) -> list[Offer]:
    """`s`, and then the other trial. A probe never takes `s` from a paste that stops for something else.

    If the last run was the same, the card leaves the room to its report.
    """
    if isinstance(runner, RunnerError):
        return [send]
    reach = ""
    if probe.hosts:
        seen = ", which sees this machine's address" * runner.on_this_machine
        reach = f"; reaches only {' and '.join(probe.hosts)}{seen}"
    if subject.plan.downloads or _stops_elsewhere(subject, probe.spans):
        return [send, Offer("probe", "k", f"try {probe.what}", f"in the box{reach}")]
    meaning = f"try {probe.what} again" if is_again else f"{probe.does}{reach}. It is {runner.boundary}"
    return [send._replace(choice="probe", meaning=meaning), _WHOLE_LINE]


def _stops_elsewhere(subject: Subject, spans: Sequence[Span]) -> bool:
    marks = (mark for finding in subject.as_pasted.stopping_findings for mark in finding.marks)
    return any(mark.end and not any(map(mark.touches, spans)) for mark in marks)
