"""The changes of runs on a project, kept until they are applied. docs/project.md gives the format."""

from collections.abc import Mapping

from shellguard.errors import ShellGuardError
from shellguard.guard.machine.git import working_tree
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.records import changes_from
from shellguard.guard.undo.shelf import Draft, Shelf
from shellguard.guard.undo.states import Change
from shellguard.lazy import NamedTuple
from shellguard.locations import from_home, is_within, state_path

DAYS, MOST_BYTES, MOST_TRIALS = 7, 1024**3, 20


class Trial(NamedTuple):
    """Paths are from the project's top. Every string but `top` can come from the runner."""

    id: str
    top: str
    text: str  # the paste, with its secrets redacted
    time: float
    outcome: str = ""  # how the run ended, and any alarm that it raised
    problem: str | None = None  # why none of it can be applied
    changes: tuple[Change, ...] = ()
    stale: tuple[str, ...] = ()  # these changed here while the box ran
    secrets: tuple[str, ...] = ()  # the box had stand-ins for these
    by_name: Mapping[str, str] = {}  # these land only if they are picked, each for its reason
    never: Mapping[str, str] = {}
    left_out: tuple[str, ...] = ()  # rebuildable folders with too many changes to keep
    in_git: tuple[str, ...] = ()  # "deletes the branch old"

    @property
    def contents(self) -> Contents:
        return Contents(shelf().path(self.id))


def shelf() -> Shelf:
    return Shelf(state_path("trials", "v1"))


def publish(draft: Draft, trial: Trial) -> None:
    """Raises OSError."""
    draft.publish({name: value for name, value in trial._asdict().items() if name != "id"})
    prune()


def prune() -> None:
    shelf().prune(DAYS, MOST_BYTES, MOST_TRIALS)


def load(trial_id: str) -> Trial:
    if trial_id not in shelf().ids():
        raise ShellGuardError(f'there is no trial "{trial_id}". `shellguard apply --list` shows them.')
    try:
        fields = shelf().read(trial_id)
        fields = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
        fields["changes"] = changes_from(fields["changes"])
        return Trial(trial_id, **fields)
    except (OSError, ValueError, KeyError, TypeError):
        raise ShellGuardError(
            f"the trial in {shelf().path(trial_id)} is damaged. Delete it, or name another by its ID."
        ) from None


def last_for(folder: str) -> Trial:
    """Of the project that `folder` is in. Outside a repository, that can be any folder above it."""
    elsewhere, own = None, working_tree(folder)
    for trial in map(load, shelf().ids()):
        if is_within(folder, trial.top) and (own is None or is_within(trial.top, own)):
            return trial
        elsewhere = elsewhere or trial
    if elsewhere:
        raise ShellGuardError(
            f"nothing has been tried on this project. The last trial was on {from_home(elsewhere.top)}: "
            f"`shellguard apply {elsewhere.id}`."
        )
    raise ShellGuardError("there is no trial to apply. `shellguard run --project COMMAND` makes one.")


def discard(trial: Trial) -> None:
    """A marker stays in its place, so that `apply` does not go on to an older trial."""
    is_last = trial.id == last_for(trial.top).id
    shelf().remove(trial.id)
    if is_last:
        try:
            with shelf().draft() as draft:
                publish(draft, Trial(draft.id, trial.top, trial.text, trial.time, problem="it was discarded"))
        except OSError as error:
            raise ShellGuardError(f"cannot write in {shelf().folder}: {error.strerror}") from None
