"""What the card asks: the choices, what each one means, and how they are laid out."""

from collections.abc import Sequence
from typing import Literal

from shellguard.analysis.verdict import Level, Verdict
from shellguard.lazy import NamedTuple
from shellguard.ui.terminal.prose import Line, hanging, paragraph
from shellguard.ui.terminal.text import printable, width_of

Choice = Literal[
    "fix", "run", "edit", "reject",  # these end the card
    "remember", "try-project", "review-changes",  # and so can these
    "inspect", "explain", "send", "other-runner", "refused",  # after these it returns
    "probe", "look-up",  # likewise
    "show-output", "expand-report", "save-report",  # and after these, which follow a run in a box
    "send-with-terminal",  # which can end it, as "try-project" can
    "send-secrets", "send-with-network", "pick", "more", "changes", "back",  # on the screens behind it
    "send-to-registries", "apply", "discard", "take", "leave", "take-rest", "leave-rest",
]  # fmt: skip

Pinning = Literal["none", "pinned", "tried unpinned"]

CONFIRMATION_WORD = "run"

_NARROWEST_COLUMN = 30
_WHAT_RUNS = {
    "pinned": "from the saved copy, ",
    "tried unpinned": "a new download, which may not be what was tried, ",
}


class Offer(NamedTuple):
    choice: Choice
    key: str
    label: str
    meaning: str  # for a choice that runs the text: what it protects and what it exposes
    takes_word: bool = False
    subject: str = ""  # tells offers of the same choice apart
    note: str = ""  # on rows of its own, below the meaning

    @property
    def is_minor(self) -> bool:
        """Its label says all, so it shares a row at the bottom."""
        return not self.meaning


class Question(NamedTuple):
    offers: tuple[Offer, ...]
    highlighted: Offer  # at first; never one that runs, sends or fetches anything

    @property
    def way_out(self) -> Offer:
        """What Esc and Ctrl-C take."""
        return next(offer for offer in self.offers if offer.choice in ("reject", "back"))


class Answer(NamedTuple):
    choice: Choice
    by_enter: bool = False
    subject: str = ""


SHOW_OUTPUT = Offer("show-output", "v", "all output", "")
EXPAND_REPORT = Offer("expand-report", "x", "expand the report", "")
SAVE_REPORT = Offer("save-report", "w", "save the report", "")
REVIEW_CHANGES = Offer("review-changes", "c", "the changes", "")
WITH_A_TERMINAL = Offer("send-with-terminal", "t", "try again with a terminal", "")
REMEMBER = Offer("remember", "a", "run and remember…", "")
BACK_TO_CARD = Offer("back", "q", "back to the card", "")
ONLY_BACK = Question((BACK_TO_CARD,), BACK_TO_CARD)
_EXPLAIN = Offer("explain", "?", "explain", "")
_REFUSED = Offer(
    "refused",
    "r",
    "run here",
    "not possible: under paranoid, what may run code from the network goes only to another machine",
)
_FIX = Offer("fix", "f", "fix", "put the repaired text in the line; nothing runs yet")
_FIX_UNPINNED = _FIX._replace(meaning="back to the line as pasted but repaired, which downloads anew")
_EDIT = Offer("edit", "e", "edit", "back to the line")
_EDIT_UNPINNED = _EDIT._replace(meaning="back to the line as pasted, which downloads anew")
_REJECT = Offer("reject", "n", "reject", "clear the line")
_SEND_NOTHING = Offer("back", "b", "back", "send nothing")


def what_to_do(
    verdict: Verdict,
    send: Offer,
    *,
    can_fix: bool,
    inspect: Offer | None = None,
    further: Sequence[Offer] = (),
    on_project: Offer | None = None,
    minor: Sequence[Offer] = (),
    pinning: Pinning = "none",
    undo: str = "",
) -> Question:
    """`on_project` comes before `send`, unless it is a minor offer. `undo` is what `r` promises.

    `further` are more ways to look or to try, for a paste that has several.
    """
    minor = [*(each for each in further if each.is_minor), *minor]
    further = [each for each in further if not each.is_minor]
    if on_project and on_project.is_minor:
        minor, on_project = [on_project, *minor], None
    what = _WHAT_RUNS.get(pinning, "as pasted, " if verdict.repair else "")
    exposed = f"{what}with your files, keys and network"
    run = Offer("run", "r", "run here", exposed, takes_word=verdict.level >= Level.DANGER, note=undo)
    if verdict.remote_only:
        run = _REFUSED
    elif can_fix and verdict.level < Level.CAUTION:
        trials = [*filter(None, [on_project]), send] * verdict.held
        minor = [each for each in minor if verdict.held or each.choice not in ("try-project", "send")]
        return Question((_FIX, *trials, run, _EDIT, _REJECT, *minor, _EXPLAIN), _FIX)
    fix, edit = (_FIX_UNPINNED, _EDIT_UNPINNED) if pinning == "pinned" else (_FIX, _EDIT)
    # Under a report every row counts.
    ways_out = [edit, _REJECT._replace(meaning="") if EXPAND_REPORT in minor else _REJECT]
    if is_merely_held(verdict):
        edit = edit._replace(meaning="")
        ways_out = [_REJECT._replace(meaning=""), edit]
    first = [*[fix] * can_fix, *filter(None, [inspect, on_project])]
    return Question((*first, send, *further, run, *ways_out, *minor, _EXPLAIN), edit)


def is_merely_held(verdict: Verdict) -> bool:
    """Nothing but the threat model stops it. There are many such cards, so they are kept light."""
    return verdict.held and verdict.level < Level.CAUTION and not (verdict.repair or verdict.remote_only)


def what_of_secrets(*, can_redact: bool = True) -> Question:
    redacted = Offer("send", "s", "send redacted", "the marked text stays here; the run may go differently")
    whole = Offer("send-secrets", "w", "send whole", "the runner's owner can read and use the marked text")
    return Question((*[redacted] * can_redact, whole, _SEND_NOTHING), _SEND_NOTHING)


def what_without_a_copy() -> Question:
    run = Offer("run", "y", "run anyway", "what has no copy will be lost for good")
    back = Offer("back", "b", "back", "run nothing")
    return Question((run, back), back)


def what_of_the_project(exposed: str) -> Question:
    return Question((Offer("send", "y", "send the copy", exposed), _SEND_NOTHING), _SEND_NOTHING)


def what_of_a_private_host() -> Question:
    allow = Offer(
        "send", "y", "allow it this once", "the package's code can talk to it too, without your login"
    )
    return Question((allow, _SEND_NOTHING), _SEND_NOTHING)


def what_of_network(exposed: str, registries: str = "") -> Question:
    without = Offer("send", "s", "send without network", "each host is refused, and listed")
    with_it = Offer("send-with-network", "y", "send with network", exposed)
    narrow = Offer("send-to-registries", "g", "registries only", registries)
    return Question((without, *[narrow] * bool(registries), with_it, _SEND_NOTHING), _SEND_NOTHING)


def menu(
    offers: Sequence[Offer], leads: Sequence[str], highlighted: Offer | None, columns: int
) -> list[Line]:
    """Each offer after its lead, which says what to press."""
    label_width = max((width_of(printable(each.label)) for each in offers if not each.is_minor), default=0)
    side_by_side = columns - len(leads[0]) - label_width - 2 >= _NARROWEST_COLUMN
    lines: list[Line] = []
    minor: list[Line] = []
    for offer, lead in zip(offers, leads, strict=True):
        style = "class:strong" if offer == highlighted else ""
        if offer.is_minor:
            pieces = [("class:strong", lead), (style, offer.label)]
            joined = [*minor[-1], ("", "  "), *pieces] if minor else []
            if joined and sum(width_of(text) for _, text in joined) <= columns:
                minor[-1] = joined
            else:
                minor.append(pieces)
        elif side_by_side:
            label = printable(offer.label)
            padded = label + " " * (label_width + 2 - width_of(label))
            lines += hanging([("class:strong", lead), (style, padded)], offer.meaning, columns)
        else:
            lines += hanging([("class:strong", lead)], f"{offer.label}: {offer.meaning}", columns, style)
        indent = " " * (len(lead) + (label_width + 2) * side_by_side)
        for row in filter(None, offer.note.split("\n")):
            lines += hanging([("", indent)], row, columns)
    return lines + minor


def key_menu(offers: Sequence[Offer], highlighted: Offer | None, columns: int) -> list[Line]:
    leads = [f" {'>' if offer == highlighted else ' '} {offer.key}  " for offer in offers]
    return menu(offers, leads, highlighted, columns)


def request_for_word(offer: Offer, way_back: str, columns: int) -> list[Line]:
    meaning = f"{offer.meaning} ({offer.note})".replace("\n", " ") if offer.note else offer.meaning
    deed = offer.label.replace(" ", " it ", 1)  # "run it here", "send it to db-1"
    request = f'Type "{CONFIRMATION_WORD}" and press Enter to {deed}, {meaning}. {way_back}'
    return paragraph(request, columns)
