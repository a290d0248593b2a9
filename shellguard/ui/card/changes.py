"""The review of a trial's changes: read the diff, then apply all, pick files, or discard."""

from collections.abc import Iterable, Iterator, Sequence

from shellguard.box.project import trials
from shellguard.box.project.apply import Item, Proposal
from shellguard.guard.settings import load_settings
from shellguard.guard.undo.records import CannotKeep, Record
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.layout import Prompt
from shellguard.ui.card.pager import Pager
from shellguard.ui.card.question import Offer, Question
from shellguard.ui.card.topics import Topic
from shellguard.ui.listings.changes import diff, summary, tally, title
from shellguard.ui.terminal.keyboard import Keyboard
from shellguard.ui.terminal.prose import Line, some_of
from shellguard.wording import count

_NAMED_IN_THE_SUMMARY = 12
_LATER = Offer("back", "q", "keep for `shellguard apply`", "")
_BACK = Offer("back", "b", "back", "")
_TAKE, _LEAVE = Offer("take", "y", "take", ""), Offer("leave", "n", "leave", "")
_TAKE_REST = Offer("take-rest", "a", "take all the other files", "")
_LEAVE_REST = Offer("leave-rest", "l", "leave the rest", "")


def review_changes(proposal: Proposal, keyboard: Keyboard) -> bool:
    """Whether anything was applied. Raises `ShellGuardError`, and then nothing was."""
    view = changes_view(proposal)
    while True:
        choice = ask(view, what_of_changes(proposal), keyboard).choice
        if choice == "back":
            return False
        if choice == "discard":
            trials.discard(proposal.trial)
            tell("the changes are discarded, and the project is as it was")
            return False
        picked = proposal.having("ordinary") if choice == "apply" else _pick(proposal, keyboard)
        if picked and _apply(proposal, picked, keyboard):
            return True


def changes_view(proposal: Proposal) -> Pager:
    def sections(columns: int) -> Iterator[Iterable[Line]]:
        yield summary(proposal, columns, _NAMED_IN_THE_SUMMARY)
        yield from (
            diff(proposal, each, columns) for each in (*_pickable(proposal), *proposal.having("never"))
        )

    return Pager("changes", title(proposal), sections)


def what_of_changes(proposal: Proposal) -> Question:
    offers = []
    if not proposal.trial.problem:
        if (ordinary := proposal.having("ordinary")) and not proposal.outdated(ordinary):
            label = "apply all" if len(ordinary) == len(proposal.items) else "apply the rest"
            offers.append(Offer("apply", "a", label, f"write into your project: {tally(ordinary)}"))
        offers += [Offer("pick", "p", "pick files", "")] * bool(_pickable(proposal))
    return Question((*offers, Offer("discard", "d", "discard", ""), _LATER), _LATER)


def applied_in_words(proposal: Proposal, picked: Sequence[Item], record: Record | None) -> str:
    paths = {each.path for each in picked}
    held = [each.path for each in proposal.items if each.path not in paths]
    words = [f"applied: {tally(picked)}", *[f"Not applied: {some_of(held)}"] * bool(held)]
    return ". ".join([*words, "`shellguard undo` takes it back" if record else "No copy was kept"]) + "."


def _pickable(proposal: Proposal) -> list[Item]:
    return [*proposal.having("by name"), *proposal.having("ordinary"), *proposal.having("rebuildable")]


def _pick(proposal: Proposal, keyboard: Keyboard) -> list[Item]:
    """One by one, each under its own diff. Only ordinary ones can be taken in bulk."""
    outdated, picked = set(proposal.outdated(_pickable(proposal))), []
    items = [item for item in _pickable(proposal) if outdated.isdisjoint(each.path for each in item.changes)]
    for index, item in enumerate(items):
        offers = (_TAKE, _LEAVE, *[_TAKE_REST] * (item.standing == "ordinary"), _LEAVE_REST, _BACK)
        choice = ask(
            _view_of(proposal, item, f"{index + 1} of {len(items)}"), Question(offers, _LEAVE), keyboard
        ).choice
        if choice == "back":
            return []
        if choice == "take":
            picked.append(item)
        elif choice == "take-rest":
            picked += [each for each in items[index:] if each.standing == "ordinary"]
        if choice in ("take-rest", "leave-rest"):
            break
    if not picked:
        return []
    topic = Topic("picked", count(len(picked), "change"), "", some_of([each.path for each in picked]))
    apply = Offer("apply", "w", "write them", f"into your project: {tally(picked)}")
    return picked if ask(Prompt(topic), Question((apply, _BACK), _BACK), keyboard).choice == "apply" else []


def _view_of(proposal: Proposal, item: Item, place: str) -> Pager:
    return Pager(place, item.path, lambda columns: [diff(proposal, item, columns)])


def _apply(proposal: Proposal, picked: Sequence[Item], keyboard: Keyboard) -> bool:
    try:
        record = proposal.apply(picked, load_settings().undo)
    except CannotKeep as cause:
        topic = Topic("undo", "no copy could be kept of what this replaces", "", f"{cause}.")
        anyway = Offer("apply", "y", "apply anyway", "it cannot be undone")
        if ask(Prompt(topic), Question((anyway, _BACK), _BACK), keyboard).choice != "apply":
            return False
        record = proposal.apply(picked, None)
    tell(applied_in_words(proposal, picked, record))
    return True
