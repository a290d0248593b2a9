"""What can be undone: one record for each run here, apply and undo. docs/undo.md gives the format."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.shelf import Draft, Shelf
from shellguard.guard.undo.states import Change, State
from shellguard.lazy import Any, Literal, NamedTuple
from shellguard.locations import state_path

Deed = Literal["run", "apply", "undo"]
MOST_RECORDS = 200
END_MARK = "ended"  # an empty file, which the shell's hook makes at the prompt after a run
PROPOSED_MARK = "proposed"  # likewise, if the copy was made before anyone had said yes to the run


class CannotKeep(ShellGuardError):
    """No copy was made, and nothing was changed. The message is the cause alone."""


class Record(NamedTuple):
    id: str
    deed: Deed
    text: str  # the paste, with its secrets redacted
    folder: str
    time: float
    changes: tuple[Change, ...]  # by real, absolute paths. After a run, only `before` is known
    repositories: tuple[dict[str, Any], ...] = ()  # their refs, stashes and index
    in_case: tuple[str, ...] = ()  # paths that a wildcard takes only under some options of the shell

    @property
    def contents(self) -> Contents:
        return Contents(shelf().path(self.id))

    @property
    def end_mark(self) -> str:
        return shelf().path(self.id, END_MARK)

    @property
    def ended_ns(self) -> int | None:
        """Whatever changed after this is not the run's doing. None if the shell has not said."""
        with suppress(OSError):
            return os.stat(self.end_mark).st_ctime_ns
        return None


def shelf() -> Shelf:
    return Shelf(state_path("undo", "v1"))


def publish(
    draft: Draft,
    deed: Deed,
    text: str,
    folder: str,
    changes: Iterable[Change],
    repositories: Sequence[dict[str, Any]] = (),
    in_case: Sequence[str] = (),
) -> Record:
    """Raises OSError."""
    record = Record(
        draft.id, deed, text, folder, time.time(), tuple(changes), tuple(repositories), tuple(in_case)
    )
    draft.publish({name: value for name, value in record._asdict().items() if name != "id"})
    return record


def load(record_id: str) -> Record:
    if record_id not in shelf().ids():
        raise ShellGuardError(f'there is no copy "{record_id}". `shellguard undo --list` shows them.')
    try:
        fields = shelf().read(record_id)
        changes, repositories = changes_from(fields["changes"]), tuple(fields["repositories"])
        return Record(
            record_id,
            fields["deed"],
            fields["text"],
            fields["folder"],
            fields["time"],
            changes,
            repositories,
            tuple(fields.get("in_case", ())),
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise ShellGuardError(f"the copy in {shelf().path(record_id)} is damaged") from None


def is_only_proposed(record_id: str) -> bool:
    """Whether it is for an agent's command that is not known to have run."""
    has_mark = {name: os.path.exists(shelf().path(record_id, name)) for name in (PROPOSED_MARK, END_MARK)}
    return has_mark[PROPOSED_MARK] and not has_mark[END_MARK]


def changes_from(rows: Iterable[Any]) -> tuple[Change, ...]:
    """As JSON has them: each a path and two states, and a state the list of its fields."""
    return tuple(Change(path, *(each and State(*each) for each in states)) for path, *states in rows)


def prune(settings: UndoSettings) -> None:
    shelf().prune(settings.days, settings.most_bytes, MOST_RECORDS)
