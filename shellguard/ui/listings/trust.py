"""What is remembered, and a repository's policy that is up for approval."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from shellguard.analysis.paste.secrets import REDACTED
from shellguard.files import decode_saved
from shellguard.guard.team.last_approved import keeps_restrictions, lapse
from shellguard.guard.team.summary import Review
from shellguard.guard.trust import approved_policy, approved_text, policy_approval
from shellguard.guard.trust.store import Entry
from shellguard.ui.card.diff import changed_lines
from shellguard.ui.listings.verdict import with_tildes
from shellguard.ui.terminal.prose import Line, hanging, quoted
from shellguard.ui.terminal.text import printable

_HEADINGS = {"command": "Commands", "script": "Scripts", "policy": "Repository policies"}
_SIGNS = {"+": "added", "-": "removed", " ": ""}
_HASH_SHOWN = 12


def summary(entry: Entry) -> str:
    return printable(with_tildes(entry.what) if entry.kind == "policy" else " ".join(entry.what.split()))


def listing(entries: Sequence[Entry], columns: int) -> list[Line]:
    lines: list[Line] = []
    for kind, heading in _HEADINGS.items():
        if alike := [entry for entry in entries if entry.kind == kind]:
            lines += [[], [("strong", heading)]]
        for entry in alike:
            lead = f"  {entry.id} "
            what = with_tildes(entry.what) if kind == "policy" else entry.what
            lines += quoted(what, columns, lead)
            lines += hanging([("", " " * (len(lead) + 2))], _terms(entry), columns, "faint")
    return lines[1:]


def to_json(entry: Entry) -> dict[str, object]:
    def stamp(seconds: int | None) -> str | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()

    return {
        "id": entry.id,
        "kind": entry.kind,
        "what": entry.what,
        "folder": entry.folder,
        "shell": entry.shell,
        "sha256": entry.sha256,
        "since": stamp(entry.since),
        "until": stamp(entry.until),
        "in_force": lapse(entry) is None,
        "restrictions_kept": keeps_restrictions(entry),
    }


def policy_review(policy: Review, columns: int) -> Iterator[Line]:
    """What it would do comes last, so that it is in sight when the question is asked."""
    text = decode_saved(policy.content, errors="replace")
    yield [("strong", printable(with_tildes(policy.path)))]
    yield from _policy_text(text, columns)
    earlier = approved_policy(policy.path)
    if earlier and policy_approval(policy.path, policy.content) == "changed":
        yield from ([], [("strong", "Changed since you approved it:")])
        yield from _policy_changes(approved_text(earlier), text, columns)
    yield from _sentences("What it loosens:", policy.loosens, columns, "caution")
    yield from _sentences("What it tightens:", policy.tightens, columns)
    yield from _sentences("Without effect on this machine:", policy.ignored, columns)
    if not (policy.loosens or policy.tightens):
        yield from ([], [("", "It would change nothing.")])


def _policy_text(text: str, columns: int) -> Iterator[Line]:
    for number, line in enumerate(_with_newlines(text).removesuffix("\n").split("\n"), 1):
        yield from quoted(line, columns, f"{number:>5} ")


def _policy_changes(old: str | None, new: str, columns: int) -> list[Line]:
    if old is None:
        return hanging([("", "  ")], "The copy of what you approved is gone, so read all of it.", columns)
    old, new = _with_newlines(old), _with_newlines(new)
    lines: list[Line] = []
    for sign, span, number in changed_lines(old, new):
        if sign == " " and not number:
            lines.append([("faint", "    …")])
        else:
            line = (new if sign == "+" else old)[span.start : span.end]
            lines += quoted(line, columns, f"{sign}{'' if sign == '-' else number:>4} ", _SIGNS[sign])
    if old.count(REDACTED) > new.count(REDACTED):
        caveat = "What looked like a secret was not kept, so its line may only seem to have changed."
        lines += hanging([("", "  ")], caveat, columns, "faint")
    return lines or hanging([("", "  ")], "Only its line endings or its encoding.", columns)


def _sentences(heading: str, items: Sequence[str], columns: int, style: str = "strong") -> list[Line]:
    rows = [row for item in items for row in hanging([("", "  - ")], item, columns)]
    return [[], [(style, heading)], *rows] if rows else []


def _terms(entry: Entry) -> str:
    where = {
        "command": f"in {with_tildes(entry.folder or '')} ({entry.shell})",
        "script": f"in any folder, while its SHA-256 is {(entry.sha256 or '')[:_HASH_SHOWN]}…",
        "policy": "in its folder and below",
    }[entry.kind]
    why_not = lapse(entry)
    if keeps_restrictions(entry):
        return f"not in force: {why_not}. Its restrictions still apply."
    return f"not in force: {why_not}" if why_not else f"{where}, until {entry.until_in_words}"


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
