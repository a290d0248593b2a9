"""Makes the copy that a plan calls for."""

from shellguard.guard.redact import Redactor
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.plan import Plan
from shellguard.guard.undo.records import CannotKeep, Record
from shellguard.guard.undo.shelf import Draft
from shellguard.guard.undo.states import Change
from shellguard.locations import from_home
from shellguard.wording import size

_LONGEST_TEXT = 2000


def keep(plan: Plan, text: str, folder: str, settings: UndoSettings) -> Record:
    """Raises `CannotKeep`, and then nothing is left of the copy."""
    try:
        with records.shelf().draft() as draft:
            changes, used = _keep_files(plan, draft, settings.most_bytes)
            repositories = []
            if plan.repositories:
                from shellguard.guard.undo.git import keep_repositories

                repositories = keep_repositories(plan.repositories, draft, settings.most_bytes - used)
            shown = Redactor([text]).start_of(text, _LONGEST_TEXT)
            record = records.publish(draft, "run", shown, folder, changes, repositories, plan.in_case)
    except OSError as error:
        cause = error.strerror or str(error)
        raise CannotKeep(
            f"{from_home(error.filename)}: {cause}" if isinstance(error.filename, str) else cause
        ) from None
    records.prune(settings)
    return record


def _keep_files(plan: Plan, draft: Draft, most_bytes: int) -> tuple[list[Change], int]:
    """Also returns their size. A file may have grown since the plan was made."""
    changes, used = [], 0
    for path in sorted({*plan.folders, *plan.files, *plan.absent}):
        before = draft.contents.keep(path)
        changes.append(Change(path, before, None))
        if (used := used + (before.size if before else 0)) > most_bytes:
            raise CannotKeep(f"it is too large: the limit is {size(most_bytes)}")
    return changes, used
