"""The card's `a`: run it, and do not ask again for a time."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from shellguard.analysis.verdict import Verdict
from shellguard.guard.subject import Subject
from shellguard.guard.trust.repeatable import local_code
from shellguard.ui.card.layout import Prompt
from shellguard.ui.card.question import Offer, Question
from shellguard.ui.card.topics import Topic
from shellguard.ui.terminal.prose import some_of

if TYPE_CHECKING:
    from shellguard.guard.scripts.pinned import Pinned

_HOUR, _DAY = 60 * 60, 24 * 60 * 60
PERIODS = {"1 hour": _HOUR, "1 day": _DAY, "7 days": 7 * _DAY, "30 days": 30 * _DAY}

_REVOKE = "`shellguard trust` lists and revokes."
_COMMAND = Topic(
    "remember",
    "this exact command, in this folder. For how long?",
    "",
    f"Until then, Enter runs it with no card, and keeps no copy for undo. {_REVOKE}",
)


def how_long(subject: Subject) -> tuple[Prompt, Question]:
    """The subject of its answer is one of `PERIODS`."""
    topic = _of_scripts(subject.pinned, subject.in_scripts) if subject.pinned else _COMMAND
    if not subject.pinned and local_code(subject.as_pasted):
        topic = topic._replace(
            facts=("It asks again if a script, alias or function that it runs has changed.",)
        )
    offers = [
        Offer(
            "remember", str(number), period, "run here now, with your files, keys and network", subject=period
        )
        for number, period in enumerate(PERIODS, 1)
    ]
    back = Offer("back", "b", "back", "run nothing, and remember nothing")
    return Prompt(topic), Question((*offers, back), back)


def remember(subject: Subject, period: str) -> str:
    """Returns a line that says so. Raises `ShellGuardError`."""
    entry = subject.remember(PERIODS[period])
    what = "the script, by its hash" if subject.pinned else "this command in this folder"
    return f"remembered  {what}, until {entry.until_in_words}"


def _of_scripts(pinned: "Pinned", verdict: Verdict) -> Topic:
    hosts = some_of(list(dict.fromkeys(urlsplit(each.request.url).hostname or "" for each in pinned.scripts)))
    further = list(dict.fromkeys(name for script in pinned.scripts for name in pinned.further(script)))
    what = "this script, by its" if len(pinned.scripts) == 1 else "these scripts, each by its"
    stops = list(dict.fromkeys(each.message for each in verdict.stopping_findings))
    return Topic(
        "remember",
        f"{what} address and hash. For how long?",
        "",
        "The same bytes then run with no card, in any folder. A changed script asks again, and so does "
        f"another argument, interpreter or sudo, or anything else in the paste. {_REVOKE}",
        facts=(
            *[f"It {some_of(stops)}."] * bool(stops),
            *["It has changed since you last ran it."] * any(each.has_changed for each in pinned.scripts),
            f"Until then, Enter on this paste fetches from {hosts} without asking.",
            *[f"What it fetches in its turn can change unnoticed: {some_of(further)}."] * bool(further),
        ),
    )
