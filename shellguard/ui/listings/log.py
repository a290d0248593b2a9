"""The log as a list, and one entry of it in full."""

from collections.abc import Iterator

from shellguard.guard.log.store import Entry, LoggedFinding, LoggedReport, local_time
from shellguard.ui.listings.verdict import with_tildes
from shellguard.ui.terminal.prose import Line, hanging, quoted
from shellguard.ui.terminal.text import printable, shortened
from shellguard.wording import count

# In a word for the list, and in full.
_DECISIONS = {
    "run": ("ran", "ran here"),
    "apply": ("applied", "was tried on the project, and its changes were applied"),
    "run-and-remember": ("ran", "ran here, and was remembered"),
    "run-approved": ("ran", "ran here without a question, as its script had the sha256 in a policy"),
    "run-remembered": ("ran", "ran here without a question, as it was remembered"),
    "fix": ("repaired", "replaced by its repair"),
    "edit": ("edited", "sent back to the prompt for editing"),
    "reject": ("rejected", "rejected"),
    "interrupted": ("no answer", "none: the card was interrupted"),
    "agent-ask": ("asked", "proposed by a coding agent, which was told to ask you"),
    "agent-deny": ("denied", "proposed by a coding agent, and denied"),
    "box": ("in a box", "tried in a box, with `shellguard run`"),
}
_REPORT_IN_BRIEF = "observed"  # the finding by which a card repeats a headline
_LABEL = 10
_LEAST_TEXT = 20  # columns, below which the text takes a row of its own


def summary(entry: Entry) -> str:
    return printable(" ".join(entry["text"].split()))


def entry_rows(entry: Entry, columns: int) -> list[Line]:
    decision = _decision(entry)[0] + ("*" if entry["reports"] and entry["source"] == "card" else "")
    level = _level(entry)
    lead = [
        ("faint", f"{printable(entry['id'])}  "),
        ("", f"{local_time(entry):%Y-%m-%d %H:%M}  "),
        (level, f"{level:<9}"),
        ("", f"{decision:<11}"),
    ]
    room = columns - sum(len(text) for _, text in lead)
    if room < _LEAST_TEXT:
        return [lead, [("", "  " + shortened(summary(entry), columns - 2))]]
    return [[*lead, ("", shortened(summary(entry), room))]]


def entry_lines(entry: Entry, columns: int) -> Iterator[Line]:
    when = f"{local_time(entry):%Y-%m-%d %H:%M:%S %Z}"
    yield from _headline(_level(entry), f"{entry['id']}, {when}", columns)
    yield from _labelled(
        "Where", f"{with_tildes(entry['folder']) or 'a deleted folder'} ({entry['shell']})", columns
    )
    yield from _labelled("Decision", _decision(entry)[1], columns)
    yield []
    yield from quoted(entry["text"], columns)
    if entry["repaired"] is not None:
        yield [("", "It was likely meant as:")]
        yield from quoted(entry["repaired"], columns)
    findings = [each for each in entry["findings"] if each["rule"] != _REPORT_IN_BRIEF]
    yield from _findings(findings, entry["findings_not_kept"], columns)
    for report in entry["reports"]:
        yield []
        yield from _report(report, columns)


def _report(report: LoggedReport, columns: int) -> Iterator[Line]:
    yield from _headline(report["level"] or "unobserved", f"in a box: {report['headline']}", columns)
    yield from _findings(report["findings"], report["findings_not_kept"], columns)
    yield []
    yield from _items("Programs", report["programs"], columns)
    yield from _items("Files", report["files"], columns)
    yield from _items("Hosts", report["hosts"], columns)
    yield from _items("Decoys", report["decoys"], columns)
    yield from _items("Output", [report["output"]] if report["output"] else [], columns)
    ending = f"exit status {report['exit_code']}" if report["status"] == "finished" else report["status"]
    yield from _labelled("Box", f"{ending}; network: {report['reach'] or 'none'}", columns)
    for sentence in (f'"{report["runner"]}" is {report["boundary"]}', *report["caveats"]):
        yield from _labelled("", sentence, columns)


def _findings(findings: list[LoggedFinding], not_kept: int, columns: int) -> Iterator[Line]:
    if findings:
        yield []
    for finding in findings:
        origin = f", from {with_tildes(finding['policy'])}" if finding["policy"] else ""
        words = f"{finding['message']} [{finding['rule']}{origin}]"
        yield from _labelled(finding["level"], words, columns, finding["level"])
        if finding["revealed"]:
            yield from _labelled("", f"hidden: {finding['revealed']}", columns)
        if finding["consequence"]:
            yield from hanging([("", " " * _LABEL)], finding["consequence"], columns, "faint")
    if not_kept:
        yield from _labelled("", f"[{count(not_kept, 'more finding')} not kept, none graver]", columns)


def _items(label: str, items: list[str] | None, columns: int) -> Iterator[Line]:
    if items:
        yield from quoted("\n".join(items), columns, label.ljust(_LABEL))
    else:
        yield from _labelled(label, "not observed" if items is None else "none", columns, "")


def _headline(level: str, words: str, columns: int) -> list[Line]:
    return hanging([(f"{level} badge", f" {printable(level)} "), ("", " ")], words, columns, "strong")


def _labelled(label: str, words: str, columns: int, style: str = "") -> list[Line]:
    return hanging([(style, printable(label)[:_LABEL].ljust(_LABEL))], words, columns)


def _level(entry: Entry) -> str:
    is_damage_alone = entry["repaired"] is not None and entry["level"] in ("clear", "note")
    return "repair" if is_damage_alone else printable(entry["level"])


def _decision(entry: Entry) -> tuple[str, str]:
    words = printable(entry["decision"])
    return _DECISIONS.get(words, (words, words))
