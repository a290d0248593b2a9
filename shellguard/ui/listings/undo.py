"""The copies as a list, and what undoing one would do."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from shellguard.guard.undo import records
from shellguard.guard.undo.git.repository import BRANCHES, HEAD, SYMBOLIC, TAGS, commit_of, lines_of
from shellguard.guard.undo.git.steps import Step
from shellguard.guard.undo.records import Record
from shellguard.guard.undo.restore import Plan
from shellguard.guard.undo.shelf import DAY
from shellguard.guard.undo.states import Change, is_a, same
from shellguard.locations import folders_above, from_home, is_within
from shellguard.ui.terminal.prose import Line, quoted
from shellguard.ui.terminal.text import cut, printable, shortened, shown_path
from shellguard.wording import count, size

_DEEDS = {"run": "the run", "apply": "the apply", "undo": "the undo"}
_VERBS = {"bring back": "added", "replace": "", "remove": "removed", "set the mode": ""}
_LABEL = 16
_MOST_ROWS = 20  # for one verb
_MOST_LINES = 8  # of the paste
_LONGEST_PASTE = 600
_SHORT_COMMIT = 10
_UNITS = (("day", DAY), ("hour", 60 * 60), ("minute", 60))

_Name = tuple[str, bool]  # a path, and whether it is a folder


def record_rows(record: Record, days: int | None, columns: int) -> list[Line]:
    age = time.time() - record.time
    files = sum(not is_a("folder", each.before) for each in record.changes if each.before)
    kept = count(files, "file") + " and git's state" * bool(record.repositories)
    expiry = f", expires in {_duration(days * DAY - age)}" if days else ""
    deed = "asked" if records.is_only_proposed(record.id) else printable(record.deed)
    lead = f"{record.id}  {deed:<5}  "
    facts = f"{_duration(age)} ago in {shown_path(record.folder)}: "
    facts += f"{kept}, {size(records.shelf().size(record.id))}{expiry}"
    text = shortened(printable(" ".join(record.text.split())), columns - len(lead))
    return [[("strong", lead), ("", text)], *_labelled(" " * len(lead), "", [facts], columns, "faint")]


def heading(record: Record, columns: int) -> Iterator[Line]:
    deed, age = _DEEDS.get(record.deed, "the change"), _duration(time.time() - record.time)
    yield [("strong", f"Copy {record.id}: before {deed} {age} ago, in {shown_path(record.folder)}")]
    lines = shortened(record.text, _LONGEST_PASTE).removesuffix("\n").split("\n")
    yield from quoted("\n".join(lines[:_MOST_LINES]), columns)
    if len(lines) > _MOST_LINES:
        yield [("faint", f"  and {count(len(lines) - _MOST_LINES, 'more line')}")]


def plan_lines(plan: Plan, folder: str, columns: int) -> Iterator[Line]:
    """Paths are given from `folder`."""
    for verb, style in _VERBS.items():
        names = [_name_of(each) for each in plan.changes if _verb(each) == verb]
        yield from _labelled(f"  {verb}", style, _folded(names, folder), columns)
    for top, steps in plan.steps.items():
        rows = [*_git_rows(steps, top, folder)]
        if rows and not is_within(folder, top):
            rows.insert(0, f"({_from(folder, top)})")
        yield from _labelled("  in git", "", rows, columns)


def remaining_lines(plan: Plan, folder: str, columns: int) -> Iterator[Line]:
    """What stays as it is, whatever the user chooses."""
    staying = {*plan.staying}
    topmost = [path for path in plan.staying if staying.isdisjoint(folders_above(path))]
    rows = [f"{_from(folder, path)}/, which has gained other files" for path in topmost]
    yield from _labelled("  keep", "", _at_most(rows), columns)
    rows = [f"{_from(folder, name)}: {reason}" for name, reason in sorted(plan.obstacles.items())]
    yield from _labelled("  cannot undo", "removed", _at_most(rows), columns)


def summary(plan: Plan) -> str:
    """As in "3 files and git's state"."""
    files = sum(not _name_of(each)[1] for each in plan.changes)
    paths = count(files, "file") if files else count(len(plan.changes), "folder")
    return " and ".join([paths] * bool(plan.changes) + ["git's state"] * any(plan.steps.values()))


def _verb(change: Change) -> str:
    _, now, wanted = change
    if now is None or wanted is None:
        return "bring back" if wanted else "remove"
    return "set the mode" if same(now._replace(mode=wanted.mode), wanted) else "replace"


def _name_of(change: Change) -> _Name:
    return change.path, is_a("folder", change.after or change.before)


def _folded(names: Sequence[_Name], folder: str) -> list[str]:
    """The fullest folders give way to a count, the deepest first, until the rows are few enough."""
    above = {each for path, _ in names for each in folders_above(path)}
    shown = {path: is_folder for path, is_folder in names if path not in above}
    rows = Counter({path: int(not is_folder) for path, is_folder in shown.items()})  # each with its files
    for depth in range(max((path.count("/") for path in rows), default=0), 1, -1):
        groups: dict[str, list[str]] = {}
        for path in (each for each in rows if each.count("/") >= depth):
            groups.setdefault("/".join(path.split("/")[:depth]), []).append(path)
        for parent, paths in sorted(groups.items(), key=lambda group: -len(group[1])):
            if len(rows) > _MOST_ROWS and len(paths) > 1 and not is_within(folder, parent):
                rows[parent] = sum(rows.pop(each) for each in paths)
    return _at_most([_from(folder, path) + _ending(shown.get(path), rows[path]) for path in sorted(rows)])


def _ending(is_folder: bool | None, files: int) -> str:
    if is_folder is None:
        return f"/ ({count(files, 'file')})"
    return "/" * is_folder


def _git_rows(steps: Sequence[Step], top: str, folder: str) -> Iterator[str]:
    yield from _at_most([_ref_row(each) for each in steps if each.kind == "ref"])
    sections = (each.name.replace(".", " ", 1) for each in steps if each.kind == "section")
    yield from _at_most([f"put back the settings of the {each}" for each in sections])
    for step in (each for each in steps if each.kind == "stashes"):
        yield from _at_most([*_stash_rows(step)])
    entries = [(f"{top}/{each.name}", False) for each in steps if each.kind == "entry"]
    if entries:
        yield "put the index back for:"
        yield from (f"  {each}" for each in _folded(entries, folder))


def _ref_row(step: Step) -> str:
    _, name, now, wanted, _ = step
    if name == HEAD:
        return f"move HEAD from {_place(now)} back to {_place(wanted)}"
    if now and wanted:
        return f"move {_place(name)} from {_place(now)} back to {_place(wanted)}"
    return f"bring back {_place(name)}, at {_place(wanted)}" if wanted else f"remove {_place(name)}"


def _place(value: str | None) -> str:
    name = (value or "").removeprefix(SYMBOLIC)
    for prefix, noun in ((BRANCHES, "branch"), (TAGS, "tag")):
        if name.startswith(prefix):
            return f"the {noun} {name.removeprefix(prefix)}"
    return name if "/" in name else name[:_SHORT_COMMIT]


def _stash_rows(step: Step) -> Iterator[str]:
    for verb, one, other in (("bring back", step.wanted, step.now), ("drop", step.now, step.wanted)):
        others = {*map(commit_of, lines_of(other))}
        messages = (each.split("\t", 4)[-1] for each in lines_of(one) if commit_of(each) not in others)
        yield from (f'{verb} the stash "{each}"' for each in messages)


def _from(folder: str, path: str) -> str:
    is_below = path.startswith("/") and is_within(path, folder) and folder != "/"
    return os.path.relpath(path, folder) if is_below else from_home(path)


def _at_most(rows: list[str]) -> list[str]:
    return (
        rows if len(rows) <= _MOST_ROWS + 1 else [*rows[:_MOST_ROWS], f"and {len(rows) - _MOST_ROWS:,} more"]
    )


def _labelled(
    label: str, style: str, rows: Sequence[str], columns: int, row_style: str = ""
) -> Iterator[Line]:
    """Rows are cut and never reflowed: the spaces in a name are part of it."""
    width = _LABEL if label.strip() else len(label)
    for row in rows:
        for piece in cut(printable(row), max(columns - width, _LABEL)):
            yield [(style, label.ljust(width)), (row_style, piece)]
            label = ""


def _duration(seconds: float) -> str:
    for noun, length in _UNITS:
        if seconds >= length:
            return count(round(seconds / length), noun)
    return count(max(round(seconds), 0), "second")
