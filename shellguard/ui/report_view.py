"""A run's report: the verdict, then the surprises, then all the rest, then what the run cannot show."""

import sys
from collections.abc import Iterable, Iterator

from shellguard.reports import Report
from shellguard.reports.judgement import INCONCLUSIVE, Judged
from shellguard.supervisor.reach import NONE, PUBLIC
from shellguard.ui.prose import Line, hanging
from shellguard.ui.report_paint import columns_of, paint
from shellguard.ui.report_rows import Rows
from shellguard.verdict import Level
from shellguard.wording import listed

_LABEL = 10
_NARROW = 60  # columns, below which a label takes a row of its own
_MOST_FINDINGS = 6
_MOST_HOSTS = 4
_NO_PROOF = "A quiet run is not proof: code can notice a box and behave."


def print_report(report: Report, *, expanded: bool, how_to_expand: str | None = None) -> None:
    """To standard error, as are all our words."""
    paint(report_lines(report, columns_of(sys.stderr), expanded=expanded, hint=how_to_expand), sys.stderr)


def report_lines(report: Report, columns: int, *, expanded: bool, hint: str | None = None) -> list[Line]:
    is_narrow = columns < _NARROW
    rows = Rows(report, columns - (2 if is_narrow else _LABEL), expanded=expanded)

    def section(label: str, content: Iterable[Line]) -> Iterator[Line]:
        for index, line in enumerate(content):
            if is_narrow and not index:
                yield [("strong", label)]
            yield [("", "  ") if is_narrow else ("strong", ("" if index else label).ljust(_LABEL)), *line]

    badge: Line = [(f"{report.level} badge", f" {report.level} "), ("", " ")]
    blocks = [
        hanging(badge, report.headline, columns, "strong"),
        [*_findings(report, columns, expanded)],
        [
            *section("Programs", rows.programs()),
            *section("Files", rows.files()),
            *section("Hosts", rows.hosts()),
            *section("Decoys", rows.decoys()),
        ],
    ]
    footer = [*section("Box", _box(report, columns - (2 if is_narrow else _LABEL)))]
    footer += hanging([], f"{_NO_PROOF} {hint if hint and rows.is_folded else ''}", columns, "faint")
    blocks[-1] += footer
    return [line for block in blocks if block for line in [[], *block]][1:]


def _findings(report: Report, columns: int, expanded: bool) -> Iterator[Line]:
    findings = report.judgement.findings
    doubts = [each for each in findings if each.finding.rule == INCONCLUSIVE]
    seen = [each for each in findings if each.observed and each not in doubts]
    groups = {
        "Not predicted from the text": [each for each in seen if not each.predicted],
        "Why this run does not show everything": doubts,
        "In the text, and not seen in this run": [each for each in findings if not each.observed],
        # A note that the card has given already is no news.
        "As the text said": [e for e in seen if e.predicted and (expanded or e.finding.level > Level.NOTE)],
    }
    for number, (title, group) in enumerate(groups.items()):
        if group == [*findings[:1]] and number and not expanded:  # the headline has said it
            continue
        shown = group if expanded or len(group) <= _MOST_FINDINGS else group[: _MOST_FINDINGS - 1]
        lines = [line for each in shown for line in _finding(each, columns, expanded)]
        if rest := group[len(shown) :]:
            lines += _item(rest[0].finding.level, f"and {len(rest)} more, none graver", columns)
        if not number and (hosts := _unnamed_hosts(report)):
            lines += _item(Level.NOTE, f"asks for {hosts}", columns)
        yield from [*hanging([], title, columns, "strong"), *lines] if lines else ()


def _finding(judged: Judged, columns: int, expanded: bool) -> Iterator[Line]:
    finding = judged.finding
    yield from _item(finding.level, finding.message.removeprefix("is inconclusive: "), columns)
    indent: Line = [("", " " * (_LABEL if columns >= _NARROW else 4))]
    if finding.revealed:
        yield from hanging(indent, f"hidden: {finding.revealed[: None if expanded else 120]}", columns)
    if expanded:
        yield from hanging(
            indent, f"{finding.consequence} {finding.advice} [{finding.rule}]", columns, "faint"
        )


def _item(level: Level, words: str, columns: int) -> list[Line]:
    return hanging([("", "  "), (str(level), f"{level!s:<8}")], words, columns)


def _unnamed_hosts(report: Report) -> str:
    every = dict.fromkeys(host.host for host in report.evidence.hosts.values())
    names = [name for name in every if not report.expected.names(name)]
    if len(names) > _MOST_HOSTS:
        names[_MOST_HOSTS - 1 :] = [f"{len(names) - _MOST_HOSTS + 1:,} more hosts"]
    return listed(names)


def _box(report: Report, columns: int) -> Iterator[Line]:
    reaches = {NONE: "no network", PUBLIC: "network: the public internet", None: "it never started"}
    network = reaches.get(report.reach, f"network: only {report.reach}")
    yield from hanging([], "; ".join(filter(None, (report.system, network))), columns)
    yield from hanging([], f'"{report.runner}" is {report.boundary}', columns, "faint")
    for caveat in report.caveats:
        yield from hanging([], caveat, columns)
