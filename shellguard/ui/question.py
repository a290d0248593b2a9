"""What the card asks: the choices, what each one means, and how they are laid out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from prompt_toolkit.utils import get_cwidth

from shellguard.ui.printable import printable
from shellguard.ui.prose import Line, hanging, paragraph
from shellguard.verdict import Level, Verdict

Choice = Literal["fix", "send", "send-secrets", "run", "edit", "reject", "back"]

CONFIRMATION_WORD = "run"

_NARROWEST_COLUMN = 30


class Offer(NamedTuple):
    choice: Choice
    key: str
    label: str
    meaning: str  # for a choice that runs the text: what it protects and what it exposes
    takes_word: bool = False


class Question(NamedTuple):
    offers: tuple[Offer, ...]  # Esc and Ctrl-C take the last
    highlighted: Offer  # at first; never one that runs anything anywhere


class Answer(NamedTuple):
    choice: Choice
    by_enter: bool = False


_FIX = Offer("fix", "f", "fix", "put the repaired text in the line; nothing runs yet")
_EDIT = Offer("edit", "e", "edit", "back to the line")
_REJECT = Offer("reject", "n", "reject", "clear the line")


def what_to_do(verdict: Verdict, send: Offer, *, can_fix: bool) -> Question:
    as_pasted = "as pasted, " if verdict.repair else ""
    exposed = f"{as_pasted}with your files, keys and network"
    run = Offer("run", "r", "run here", exposed, takes_word=verdict.level >= Level.DANGER)
    if can_fix and verdict.level < Level.CAUTION:
        return Question((_FIX, run, _EDIT, _REJECT), _FIX)
    return Question((*[_FIX] * can_fix, send, run, _EDIT, _REJECT), _EDIT)


def what_of_secrets() -> Question:
    back = Offer("back", "b", "back", "send nothing")
    redacted = Offer("send", "s", "send redacted", "the marked text stays here; the run may go differently")
    whole = Offer("send-secrets", "w", "send whole", "the runner's owner can read and use the marked text")
    return Question((redacted, whole, back), back)


def menu(
    offers: Sequence[Offer], leads: Sequence[str], highlighted: Offer | None, columns: int
) -> list[Line]:
    """Each offer after its lead, which says what to press."""
    label_width = max(get_cwidth(printable(offer.label)) for offer in offers)
    side_by_side = columns - len(leads[0]) - label_width - 2 >= _NARROWEST_COLUMN
    lines = []
    for offer, lead in zip(offers, leads, strict=True):
        style = "class:strong" if offer == highlighted else ""
        if side_by_side:
            label = printable(offer.label)
            padded = label + " " * (label_width + 2 - get_cwidth(label))
            lines += hanging([("class:strong", lead), (style, padded)], offer.meaning, columns)
        else:
            lines += hanging([("class:strong", lead)], f"{offer.label}: {offer.meaning}", columns, style)
    return lines


def key_menu(offers: Sequence[Offer], highlighted: Offer, columns: int) -> list[Line]:
    leads = [f" {'>' if offer == highlighted else ' '} {offer.key}  " for offer in offers]
    return menu(offers, leads, highlighted, columns)


def request_for_word(offer: Offer, way_back: str, columns: int) -> list[Line]:
    request = f'Type "{CONFIRMATION_WORD}" and press Enter to run it here, {offer.meaning}. {way_back}'
    return paragraph(request, columns)
