"""Changed files as effects. What a line would do in an rc file is worked out as it is for a paste."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import CRON_TABLES, SERVICE_FILES, STARTUP_FILES
from shellguard.analysis.effects.values import Value, unknown
from shellguard.analysis.effects.vocabulary import ChangesAccess, Deletes, Effect, Site, Unseen
from shellguard.analysis.effects.walker import Walker
from shellguard.box.reports.evidence import Evidence
from shellguard.box.reports.walking import Walk
from shellguard.supervisor.protocol import FileChange

_USUAL_MODES = (0o600, 0o644, 0o700, 0o755, 0o1777)


def file_effects(evidence: Evidence, site: Site) -> Iterator[tuple[FileChange, list[Effect]]]:
    """What runs later is walked last, to follow a line into a file that it sources, and is given first.

    Raises `OutOfTime`.
    """
    walk = Walk(site)

    def effects_of(change: FileChange, runs_later: bool) -> tuple[FileChange, list[Effect]]:
        action = partial(_walk, change, runs_later, change.path not in evidence.files)
        return change, walk.step(f"what it wrote to {change.path}", action)[0]

    later, others = [], []
    refused = (FileChange(path, "created") for path in evidence.failed_writes if path not in evidence.files)
    for change in chain(evidence.files.values(), refused):
        if not _runs_later(change.path):
            others.append(effects_of(change, runs_later=False))
        elif not _is_inert(change.path):
            later.append(change)
    for found in chain((effects_of(change, runs_later=True) for change in later), others):
        walk.check_clock()  # judging takes time too
        yield found


def diff_lines(change: FileChange, sign: str) -> list[str]:
    """Those that were added, for `+`, or taken out, for `-`."""
    return [line[1:] for line in (change.diff or "").split("\n") if line.startswith(sign)]


def _walk(change: FileChange, runs_later: bool, is_refused: bool, walker: Walker, frame: Frame) -> None:
    path, site = change.path, frame.site
    if change.change == "deleted":
        walker.emit(Deletes(site, path, recursive=change.kind == "folder"))
        return
    is_usual = change.change == "created" and change.mode in _USUAL_MODES
    if change.mode is not None and change.kind != "link" and not is_usual:
        walker.emit(ChangesAccess(site, path, False, f"{change.mode:03o}"))
    if change.kind == "folder":
        if change.inside and runs_later:
            walker.emit(Unseen(site, f"what it put in {path} was not listed"))
        return
    if change.diff is not None:
        content = Value("".join(f"{line}\n" for line in diff_lines(change, "+")))
        walker.files.write(path, content, frame, append=not _replaces(change))
    elif change.change == "created" or change.mode is None or change.kind == "link":
        walker.files.write(path, unknown(), frame, append=change.change == "created" or change.kind != "link")
        if change.size and change.kind == "file" and runs_later:
            walker.emit(Unseen(site, f"what it wrote to {path} is too long, or not text"))
        elif runs_later and is_refused:
            walker.emit(Unseen(site, f"it tried to write {path}, which the box did not allow"))


def _replaces(change: FileChange) -> bool:
    """Whether no line of the old file is left beside the changes."""
    marks = {line[:1] for line in (change.diff or "").split("\n")}
    return "-" in marks and " " not in marks


def _runs_later(path: str) -> bool:
    return bool(STARTUP_FILES.find(path) or CRON_TABLES.find(path) or SERVICE_FILES.find(path))


def _is_inert(path: str) -> bool:
    """Named like a file that matters, in a place where nothing obeys it."""
    return "/.git/hooks/" in path and path.endswith(".sample")
