"""Evidence in words."""

import os
from collections.abc import Sequence

from shellguard.analysis.effects.vocabulary import Deletes, Loses
from shellguard.analysis.place import Place
from shellguard.analysis.rules.wipes import describe_delete
from shellguard.guard.machine.losses.evidence import Evidence, Item, Standing
from shellguard.locations import is_within
from shellguard.wording import count, listed, quoted

_MOST_IN_A_MESSAGE = 3
_MOST_IN_A_FACT = 8
_STANDINGS: dict[Standing, str] = {
    "changed": "Uncommitted changes",
    "untracked": "Never committed",
    "ignored": "Ignored by git",
    "outside": "In no repository",
}


class Phrases:
    """Each method takes the evidence on one command."""

    def __init__(self, place: Place, real_folder: str | None) -> None:
        self._folder = real_folder or place.folder
        self._home = place.home

    def loss(self, found: Sequence[Evidence]) -> Loses:
        first, files, history = found[0], _files(found), _history(found)
        verb = "delete" if any(each.verb != "overwrite" for each in found) else "overwrite"
        is_minor = (
            not history and all(each.is_minor for each in files) and (len(files) == 1 or verb == "overwrite")
        )
        doing = f"{verb}s" if all(each.is_certain for each in found) else f"may {verb}"
        if len(files) == 1 and not history and not _is_partial(found):
            name, has_changes = self._name(files[0]), files[0].standing == "changed"
            what = (
                f"{name}, whose uncommitted changes have no copy"
                if has_changes
                else f"{name}, which has no copy"
            )
        elif files:
            amount = count(len(files), "file", exact=not _is_partial(found))
            what = f"{listed([*history[:2], amount])} with no copy: {self._names(files)}"
        else:
            what = listed(history, most=_MOST_IN_A_MESSAGE)
        if first.condition:
            doing = f"{first.condition}, {doing}"
        return Loses(first.effects[0].site, f"{doing} {what}", is_minor, self.facts(found))

    def message(self, found: Sequence[Evidence], texts_own: str) -> str:
        """In place of that of the text's finding."""
        if found[0].verb != "discard":
            return self.loss(found).what
        files, history = _files(found), _history(found)
        if not files:
            return f"drops {listed(history, most=_MOST_IN_A_MESSAGE)}"
        return f"{texts_own}: {self._names(files)}"

    def advice(self, found: Sequence[Evidence], texts_own: str) -> str:
        """`git stash -u`, which the text's finding on a git command suggests, keeps only some things."""
        if _history(found):
            return "Push or copy what you want to keep first."
        if any(each.standing == "ignored" for each in _files(found)):
            return "Copy what you want to keep first. A commit or `git stash -u` leaves ignored files out."
        return texts_own

    def facts(self, found: Sequence[Evidence]) -> tuple[str, ...]:
        files, facts = _files(found), []
        for standing, label in _STANDINGS.items():
            if names := [quoted(self._name(each)) for each in files if each.standing == standing]:
                facts.append(f"{label}: {listed(names, most=_MOST_IN_A_FACT)}.")
        if history := _history(found):
            facts.append(f"It would drop {listed(history, most=_MOST_IN_A_FACT)}.")
        if facts and _is_partial(found):
            facts.append("There may be more: the look was cut short.")
        elif failure := next((each.failure for each in found if each.failure), None):
            facts.append(f"{failure[0].upper()}{failure[1:]}.".replace("Git", "git", 1))
        return tuple(dict.fromkeys([*facts, *(remark for each in found for remark in each.remarks)]))

    def unknown_loss(self, effect: Deletes, evidence: Evidence) -> Loses:
        return Loses(effect.site, f"{describe_delete(effect)}, and {evidence.failure}")

    def _names(self, files: Sequence[Item]) -> str:
        names = [self._name(each) for each in files[: _MOST_IN_A_MESSAGE + 1]]
        return ", ".join(names[:_MOST_IN_A_MESSAGE]) + ", \u2026" * (len(names) > _MOST_IN_A_MESSAGE)

    def _name(self, item: Item) -> str:
        for folder, start in ((self._folder, ""), (self._home, "~/")):
            if folder and folder != "/" and is_within(item.path, folder):
                return start + item.path[len(folder) :].lstrip("/")
        if (
            self._folder
            and os.path.dirname(self._folder) != "/"
            and is_within(item.path, os.path.dirname(self._folder))
        ):
            return os.path.relpath(item.path, self._folder)
        return item.path


def _files(found: Sequence[Evidence]) -> list[Item]:
    """The gravest first."""
    files = {item.path: item for each in found for item in each.files[:]}.values()
    return sorted(files, key=lambda item: (item.is_minor, not item.is_precious, item.path))


def _history(found: Sequence[Evidence]) -> list[str]:
    return list(dict.fromkeys(phrase for each in found for phrase in each.history[:]))


def _is_partial(found: Sequence[Evidence]) -> bool:
    return any(each.is_cut_short or each.failure for each in found)
