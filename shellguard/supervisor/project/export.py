"""A project's differences as events that lose nothing, so that they can be applied elsewhere."""

import stat
from collections.abc import Iterator

from ..protocol import (
    MAX_CHANGED_BYTES,
    MAX_CHANGED_FILES,
    MAX_NAME_BYTES,
    MAX_REBUILT_BYTES,
    MAX_REBUILT_FILES,
    MIB,
    Changed,
    ChangesEnd,
    Content,
    LeftOut,
    Notice,
    ProjectEvent,
)
from .baseline import PIECE_BYTES, is_file
from .compare import Comparison, Difference, is_of_git

# Changes under .git are only described to the user, so they have limits of their own that stop nothing.
_GITS_FILES, _GITS_BYTES, _LARGEST_OF_GITS = 20_000, 16 * MIB, 8 * MIB
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def export(comparison: Comparison, problem: str | None = None) -> Iterator[ProjectEvent | Notice]:
    ordinary = [_changed(each) for each in comparison.ordinary if not is_of_git(each.path)]
    of_git = [_changed(each) for each in comparison.ordinary if is_of_git(each.path)]
    if too_much := _past_limits(ordinary):
        problem, ordinary = too_much, []
    if len(of_git) > _GITS_FILES:
        yield Notice(f"only {_GITS_FILES:,} of the changes under .git are described")
    count = 0
    try:
        for event in (*ordinary, *_within_gits_limits(of_git), *_rebuilt(comparison)):
            yield event
            if isinstance(event, Changed):
                count += 1
                yield from _content(comparison, event)
    except OSError as error:
        problem = f"{event.path[:200]} could not be read: {error.strerror or 'it has become shorter'}"
    yield ChangesEnd(count, problem or comparison.problem)


def _changed(difference: Difference) -> Changed:
    path, before, after, same_content = difference
    if after is None:
        return Changed(path, "absent", existed=True)
    kind = _KINDS.get(stat.S_IFMT(after.mode), "special")
    size = after.size if is_file(after) else 0
    return Changed(path, kind, stat.S_IMODE(after.mode), size, after.target, before is not None, same_content)


def _bytes(*changes: Changed) -> int:
    return sum(change.size for change in changes if not change.same_content)


def _name_bytes(*changes: Changed) -> int:
    return sum(len(change.path) + len(change.target or "") for change in changes)


def _past_limits(changes: list[Changed]) -> str | None:
    if len(changes) > MAX_CHANGED_FILES:
        return f"more than {MAX_CHANGED_FILES:,} files changed"
    if _bytes(*changes) > MAX_CHANGED_BYTES:
        return f"the changed files are larger than {MAX_CHANGED_BYTES // MIB} MiB together"
    if _name_bytes(*changes) > MAX_NAME_BYTES:
        return f"the changed paths are longer than {MAX_NAME_BYTES // MIB} MiB together"
    return None


def _within_gits_limits(changes: list[Changed]) -> Iterator[Changed]:
    """The largest lose their content first."""
    changes, room, withheld = changes[:_GITS_FILES], _GITS_BYTES, set()
    for change in sorted(changes, key=_bytes):
        room -= _bytes(change)
        if room < 0 or _bytes(change) > _LARGEST_OF_GITS:
            withheld.add(change)
    return (each._replace(size=0, withheld=True) if each in withheld else each for each in changes)


def _rebuilt(comparison: Comparison) -> Iterator[Changed | LeftOut]:
    """The smallest first, so that the fewest are left out."""
    files, room = MAX_REBUILT_FILES, MAX_REBUILT_BYTES
    for folder in sorted(comparison.rebuilt, key=lambda folder: len(folder.differences)):
        fits = folder.is_complete and len(folder.differences) <= files
        changes = list(map(_changed, folder.differences)) if fits else []
        if fits and _bytes(*changes) <= room:
            files, room = files - len(changes), room - _bytes(*changes)
            yield from changes
        else:
            yield LeftOut(folder.path)


def _content(comparison: Comparison, change: Changed) -> Iterator[Content]:
    if not (left := _bytes(change)):
        return
    with comparison.open(change.path) as file:
        while left:
            if not (piece := file.read(min(left, PIECE_BYTES))):
                raise OSError
            left -= len(piece)
            yield Content(piece)
