"""A trial's changes as rows: a summary, and a diff for each."""

import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from shellguard.box.project.apply import Item, Proposal
from shellguard.guard.undo.states import Change, State, is_a, open_file, read_state, same
from shellguard.locations import from_home
from shellguard.ui.card.diff import changed_lines
from shellguard.ui.terminal.paint import columns_of, paint
from shellguard.ui.terminal.prose import BAR, MARGIN, Line, hanging, paragraph, some_of
from shellguard.ui.terminal.text import cut, printable
from shellguard.wording import count, listed, size

_LARGEST_SHOWN = 2 * 1024 * 1024
_STYLES = {"+": "class:added", "-": "class:removed", "~": "class:strong", " ": ""}
_DEEDS = {"~": "changed", "+": "created", "-": "deleted"}


def sign_of(change: Change) -> str:
    return "+" if change.before is None else "-" if change.after is None else "~"


def tally(items: Sequence[Item]) -> str:
    """As in "2 changed and 1 created"."""
    signs = Counter(sign_of(each.changes[0]) for each in items)
    return listed([f"{signs[sign]:,} {deed}" for sign, deed in _DEEDS.items() if signs[sign]])


def title(proposal: Proposal) -> str:
    trial = proposal.trial
    files = [each for each in proposal.items if each.standing != "rebuildable"]
    if not files:
        is_unknown = trial.problem and not trial.changes
        nothing = (
            "not known" if is_unknown else "already applied" if proposal.is_applied else "no files changed"
        )
        return f"{nothing} in {from_home(trial.top)}"
    return f"{tally(files)} in {from_home(trial.top)}"


def summary(proposal: Proposal, columns: int, most: int | None = None) -> Iterator[Line]:
    """What needs attention comes first. Of each kind, `most` paths are named."""
    trial = proposal.trial
    for words in _remarks(proposal):
        yield from hanging([("class:strong", f"{MARGIN}• ")], words, columns, "class:strong")
    headings = {"by name": "only if picked by name", "never": "never applied", "ordinary": ""}
    for standing in ("by name", "never", "ordinary"):
        items = sorted(proposal.having(standing), key=lambda each: each.path not in trial.secrets)
        for item in items[:most]:
            why = f"{headings[standing]}: {item.reason}" if item.reason else ""
            yield from _row(item, why or "holds secrets" * (item.path in trial.secrets), columns)
        if most is not None and len(items) > most:
            yield from paragraph(f"… and {len(items) - most:,} more {headings[standing]}", columns)
    if folders := [each.path for each in proposal.having("rebuildable")]:
        yield from paragraph(
            f"Left out unless picked, since they can be rebuilt: {some_of(folders)}", columns
        )
    if trial.left_out:
        yield from paragraph(
            f"Left out, since they are large and can be rebuilt: {some_of(trial.left_out)}", columns
        )


def _remarks(proposal: Proposal) -> Iterator[str]:
    trial = proposal.trial
    if trial.problem:
        yield f"The changes cannot be applied: {trial.problem}."
    elif outdated := proposal.outdated(proposal.having("ordinary")):
        yield f"Changed here since the trial: {some_of(outdated)}."
    if trial.outcome:
        yield trial.outcome
    if trial.in_git:
        yield f"In git it {listed(trial.in_git, most=6)}. That is never applied: run the command to do it."


def _row(item: Item, why: str, columns: int) -> list[Line]:
    change = item.changes[0]
    sign, state = sign_of(change), change.after or change.before
    name = item.path + "/" * is_a("folder", state)
    if state and state.kind == "link" and change.after:
        name += f" -> {state.value}"
    lead = [(_STYLES[sign], f"{MARGIN}{sign} ")]
    return hanging(lead, f"{name}  ({why})" if why else name, columns, "class:strong" if why else "")


def diff(proposal: Proposal, item: Item, columns: int) -> Iterator[Line]:
    """Rows of a file stand behind a bar, so that none can pass for our words."""
    if item.standing == "rebuildable" or len(item.changes) > 1:
        total = sum(each.after.size for each in item.changes if each.after)
        heading = f"{item.path}/  {count(len(item.changes), 'change')}, {size(total)}, not shown"
        yield from hanging([("class:strong", "~ ")], heading, columns, "class:strong")
        return
    (change,) = item.changes
    sign = sign_of(change)
    heading = f"{item.path}  {_described(change)}"
    yield from hanging([(_STYLES[sign], f"{sign} ")], heading, columns, "class:strong")
    if item.reason:
        yield from paragraph(
            f"{'Never applied' if item.standing == 'never' else 'Take care'}: {item.reason}.", columns
        )
    before, after = (each if each and each.kind == "file" else None for each in change[1:])
    if item.standing == "never" or after is None or (before and before.value == after.value):
        return
    try:
        yield from _of_content(proposal, change.path, before, after, columns)
    except OSError as error:
        yield from paragraph(f"It cannot be shown: {error.strerror}.", columns)


def _described(change: Change) -> str:
    _, before, after = change
    if after is None or before is None:
        return f"{'created' if after else 'deleted'}, {_in_words(after or before)}"
    if before.kind != after.kind or after.kind == "link":
        return f"was {_in_words(before)}, and is {_in_words(after)}"
    mode = f"mode {before.mode:o} to {after.mode:o}" * (before.mode != after.mode)
    return ", ".join(filter(None, ("changed" * (before.value != after.value), mode)))


def _in_words(state: State | None) -> str:
    assert state
    if state.kind == "file":
        kind = "an executable file" if state.mode & stat.S_IXUSR else "a file"
        return f"{kind} of {size(state.size)}, mode {state.mode:o}"
    return {"link": f"a link to {state.value}", "folder": "a folder"}.get(state.kind, "a special file")


def _of_content(
    proposal: Proposal, path: str, before: State | None, after: State, columns: int
) -> Iterator[Line]:
    sizes = f"{size(before.size)} to {size(after.size)}" if before else size(after.size)
    if max(after.size, before.size if before else 0) > _LARGEST_SHOWN:
        yield from paragraph(f"Too large to show: {sizes}.", columns)
        return
    old, new, whole = b"", proposal.contents.read(after.value), f"{proposal.trial.top}/{path}"
    if before:
        if not same(before, read_state(whole)):
            yield from paragraph("It has changed here since the trial, so there is no diff.", columns)
            return
        with open_file(whole) as file:
            old = file.read()
    if b"\0" in old + new:
        yield from paragraph(f"Binary: {sizes}.", columns)
        return
    if all(each.count(b"\n") == each.count(b"\r\n") for each in (old, new)):  # otherwise they are a change
        old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    yield from _of_text(old.decode(errors="surrogateescape"), new.decode(errors="surrogateescape"), columns)


def _of_text(old: str, new: str, columns: int) -> Iterator[Line]:
    digits = len(str(new.count("\n") + 1))
    lines = list(changed_lines(old, new))
    removed, added = (
        {_as_seen(text[slice(*each.span)]) for each in lines if each.sign == sign}
        for text, sign in ((old, "-"), (new, "+"))
    )
    for sign, (start, end), number in lines:
        if not (new if sign == "+" else old):  # an empty file has no line
            continue
        text = (new if sign == "+" else old)[start:end]
        if (
            sign != " " and _as_seen(text) in removed and _as_seen(text) in added
        ):  # or the two would look alike
            text = text.replace("\t", "→").replace(" ", "·")
        text = printable(text.expandtabs(4))
        lead = f"  {'' if sign == '-' else number or '…':>{digits}} {sign} "
        for row in cut(text, columns - len(lead) - len(BAR)):
            yield [(_STYLES[sign], lead), ("", BAR), (_STYLES[sign], row)]
            lead = " " * len(lead)
    if old and new and old.endswith("\n") != new.endswith("\n"):
        yield from paragraph(
            f"The last line {'gains' if new.endswith(chr(10)) else 'loses'} its line end.", columns
        )


def _as_seen(line: str) -> str:
    return line.expandtabs(4).rstrip(" ")


def print_summary(proposal: Proposal, stream: TextIO, most: int | None = None) -> None:
    columns = columns_of(stream)
    heading = hanging([("note badge", " changes "), ("", " ")], title(proposal), columns, "strong")
    paint([*heading, *summary(proposal, columns, most), []], stream)


def print_diffs(proposal: Proposal, stream: TextIO) -> None:
    for item in proposal.items:
        paint([*diff(proposal, item, columns_of(stream)), []], stream)


def to_json(proposal: Proposal) -> dict[str, object]:
    def state(each: State | None) -> dict[str, object] | None:
        if each is None:
            return None
        value: dict[str, dict[str, object]]
        value = {"file": {"sha256": each.value, "size": each.size}, "link": {"target": each.value}}
        return {
            "kind": each.kind,
            "mode": None if each.kind == "link" else each.mode,
            **value.get(each.kind, {}),
        }

    trial = proposal.trial
    files = [
        {
            "path": change.path,
            "change": {"~": "modified", "+": "created", "-": "deleted"}[sign_of(change)],
            "before": state(change.before),
            "after": state(change.after),
            "standing": item.standing,
            "reason": item.reason or None,
        }
        for item in proposal.items
        for change in item.changes
    ]
    return {
        "id": trial.id,
        "problem": trial.problem,
        "files": files,
        "left_out": trial.left_out,
        "git": trial.in_git,
    }
