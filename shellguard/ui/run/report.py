"""A run's report: the verdict, then the surprises, then all the rest, then what the run cannot show."""

import sys
from collections.abc import Iterable, Iterator

from shellguard.analysis.paste.secrets import redact
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.verdict import Level
from shellguard.box.reports import Report
from shellguard.box.reports.evidence import Host
from shellguard.box.reports.judgement import Judged
from shellguard.box.reports.observations import Fold, fold, listed_files
from shellguard.box.reports.programs import Branch, Tree, command_line, name_of
from shellguard.box.reports.routine import hosts_that_matter
from shellguard.supervisor.protocol import FileChange
from shellguard.supervisor.reach import NONE, PUBLIC
from shellguard.ui.terminal.paint import columns_of, paint
from shellguard.ui.terminal.prose import Line, hanging
from shellguard.ui.terminal.text import cut, printable, width_of
from shellguard.wording import count, listed, size

_PROGRAM_ROWS, _FILE_ROWS, _DIFF_ROWS, _HOST_ROWS, _DECOY_ROWS = 5, 4, 4, 3, 4
_MOST_DIFFS = 4
_MOST_DECOYS = 15  # more than a box has
_SIGNS = {"created": ("added", "+ "), "modified": ("strong", "* "), "deleted": ("removed", "- ")}
_COUNT_WORDS = {"created": "new", "modified": "changed", "deleted": "deleted"}
_LABEL = 10
_NARROW = 60  # columns, below which a label takes a row of its own
_MOST_FINDINGS = 6
_MOST_HOSTS, _MOST_FOLDED_HOSTS = 4, 20
_NO_PROOF = "A quiet run is not proof: code can notice a box and behave."


def print_report(report: Report, *, expanded: bool, how_to_expand: str | None = None) -> None:
    """To standard error, as are all our words."""
    paint(report_lines(report, columns_of(sys.stderr), expanded=expanded, hint=how_to_expand), sys.stderr)


def report_lines(report: Report, columns: int, *, expanded: bool, hint: str | None = None) -> list[Line]:
    is_narrow = columns < _NARROW
    rows = _Sections(report, columns - (2 if is_narrow else _LABEL), expanded=expanded)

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
            *(line for label, lines in rows.of_the_probe().items() for line in section(label, lines)),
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
    doubts = [each for each in findings if has_tag(each.finding, Tag.INCONCLUSIVE)]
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
    every = dict.fromkeys(host.host for host in hosts_that_matter(report.evidence))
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


class _Sections:
    """All text in their rows is made printable here, and no row is wider than asked."""

    def __init__(self, report: Report, columns: int, *, expanded: bool) -> None:
        self._report, self._evidence = report, report.evidence
        self._columns, self._expanded = columns, expanded
        self.is_folded = False  # whether the rows so far leave anything out

    def of_the_probe(self) -> dict[str, list[Line]]:
        probe = self._report.probe
        sections: dict[str, list[Line]] = {}
        for label, words in probe.rows(self._report) if probe else ():
            sections.setdefault(label, []).extend(hanging([], redact(words), self._columns))
        return sections

    def programs(self) -> Iterator[Line]:
        programs = self._evidence.programs.values()
        tree, suspects = Tree(programs), self._report.judgement.suspects
        branches, rest = (tree.whole(), None) if self._expanded else tree.pruned(suspects, _PROGRAM_ROWS)
        for branch in branches:
            line = redact(self._evidence.shortened(command_line(branch.program)))
            style = "strong" if branch.program in suspects else ""
            yield from self._row([("faint", _twigs(branch))], line, style, _fate(branch))
        if rest:
            self.is_folded = True
            yield from self._row([], f"and {rest.total():,} more: {', '.join(rest)}", "faint")
        if as_root := dict.fromkeys(name_of(each) for each in programs if each.as_root):
            yield from self._row([], f"as root: {', '.join(as_root)}")

    def files(self) -> Iterator[Line]:
        yield from self._project()
        notable = self._report.judgement.notable_files
        changes = listed_files(self._evidence, notable)
        important = sorted(
            (each for each in changes if each.path in notable), key=lambda each: -notable[each.path]
        )
        for index, change in enumerate(important):
            yield from self._file(change, "strong")
            if self._expanded or index < _MOST_DIFFS:
                yield from self._diff(change)
            else:
                self.is_folded |= bool(change.diff)
        others = [each for each in changes if each.path not in notable]
        if self._expanded:
            for change in sorted(others):
                yield from self._file(change)
                yield from self._diff(change) if change.change == "modified" else ()
            return
        folds = fold(others, _FILE_ROWS)
        shown = folds if len(folds) <= _FILE_ROWS else folds[: _FILE_ROWS - 1]
        for each in shown:
            yield from self._file(each.single) if each.single else self._fold(each)
        if rest := folds[len(shown) :]:
            self.is_folded = True
            total = sum(each.counts.total() for each in rest)
            yield from self._row([], f"and {total:,} more: {', '.join(each.path for each in rest)}", "faint")

    def hosts(self) -> Iterator[Line]:
        """A name that was looked up and then asked for is one host."""
        every = self._evidence.hosts.values()
        asked = {host.host for host in every if host.port is not None}
        hosts = [host for host in every if host.port is not None or host.host not in asked]
        if not self._expanded and len(hosts) > _HOST_ROWS:
            self.is_folded = True
            names = [f"{host}{'' if host.reached else ' (not reached)'}" for host in hosts]
            yield from hanging([], listed(names, most=_MOST_FOLDED_HOSTS), self._columns)
            return
        for host in hosts:
            if not host.reached:
                yield from hanging([], f"{host}: {_setback(host)}", self._columns)
            elif self._expanded:
                yield from self._row([], str(host))
                for request in host.requests:
                    yield from self._row([("", "  ")], redact(request), "faint")
            else:
                requests = sorted(host.requests, key=lambda request: request.startswith("GET "))
                yield from self._row([], str(host), tail=redact(", ".join(requests)), keeps="text")

    def decoys(self) -> Iterator[Line]:
        fates: dict[str, dict[str, None]] = {}
        readings = self._report.judgement.readings
        for each in (each for each in readings if not (each.by_owner or each.likely_reason)):
            fates.setdefault(each.path, {})[f"read by {each.reader}" if each.reader else "read"] = None
        for path, host in self._evidence.leaks:
            fates.setdefault(path, {})[f"sent to {host}" if host else "printed"] = None
        alike: dict[str, list[str]] = {}
        for path, told in fates.items():
            alike.setdefault("; ".join(self._some([*told], _DECOY_ROWS)), []).append(path)
        told_of = [f"{', '.join(self._some(paths, _MOST_DECOYS))}: {fate}" for fate, paths in alike.items()]
        for words in self._some(told_of, _MOST_DECOYS):
            yield from hanging([], redact(words), self._columns, "strong")
        harmless = dict.fromkeys(
            f"{each.path}: read by {each.reader}{', whose own file it is' * each.by_owner}"
            for each in readings
            if each.by_owner or each.likely_reason
        )
        for words in self._some([*harmless], _DECOY_ROWS):
            yield from hanging([], redact(words), self._columns, "faint")

    def _project(self) -> Iterator[Line]:
        """One row, since the review that follows lists every change."""
        if not (project := self._evidence.project):
            return
        counts = project.counts
        told = [f"{counts[kind]:,} {word}" for kind, word in _COUNT_WORDS.items() if counts[kind]]
        told += [f"{project.changed_in_git} changed"] if project.changed_in_git else []
        if told:
            yield from hanging([_SIGNS["modified"]], f"the project: {', '.join(told)}", self._columns)

    def _some(self, items: list[str], most: int) -> list[str]:
        if self._expanded or len(items) <= most:
            return items
        self.is_folded = True
        return [*items[: most - 1], f"and {len(items) - most + 1:,} more"]

    def _file(self, change: FileChange, style: str = "") -> Iterator[Line]:
        name = (
            change.path
            + "/" * (change.kind == "folder")
            + (f" -> {self._evidence.shortened(change.target)}" if change.target else "")
        )
        yield from self._row([_SIGNS[change.change]], name, style, _details(change), keeps="end")

    def _fold(self, group: Fold) -> Iterator[Line]:
        self.is_folded = True
        counts = group.counts
        if len(counts) == 1:
            sign, told = _SIGNS[next(iter(counts))], [count(counts.total(), "file")]
        else:
            sign, told = (
                _SIGNS["modified"],
                [f"{counts[kind]:,} {_COUNT_WORDS[kind]}" for kind in sorted(counts)],
            )
        tail = ", ".join(told + [size(group.size)] * bool(group.size))
        yield from self._row([sign], f"{group.path.rstrip('/')}/", "", tail, keeps="end")

    def _diff(self, change: FileChange) -> Iterator[Line]:
        """A line is wrapped and never cut: its end is where something would be hidden."""
        lines = [
            line for line in (change.diff or "").split("\n") if line[:1] in ("+", "-") and line[1:].strip()
        ]
        if not self._expanded and len(lines) > _DIFF_ROWS:  # comments go first
            lines.sort(key=lambda line: line[1:].lstrip().startswith("#"))
        rows: list[Line] = []
        for line in lines:
            style = "added" if line[0] == "+" else "removed"
            pieces = cut(printable(redact(" ".join(line[1:].split()))), self._columns - 4)
            rows += [
                [(style, "    " if index else f"  {line[0]} "), ("", row)] for index, row in enumerate(pieces)
            ]
        if not self._expanded and len(rows) > _DIFF_ROWS + 1:
            self.is_folded = True
            rows[_DIFF_ROWS:] = [[("faint", f"  and {count(len(rows) - _DIFF_ROWS, 'more row')}")]]
        yield from rows

    def _row(
        self, lead: Line, text: str, style: str = "", tail: str = "", keeps: str = "start"
    ) -> list[Line]:
        """One row, or in an expanded report as many as it takes. `keeps` says what a cut spares."""
        indent = sum(width_of(piece) for _, piece in lead)
        room = self._columns - indent
        text, tail = printable(text), printable(tail and f"  {tail}")
        if self._expanded or (
            keeps != "text" and width_of(tail) > room // 2 and width_of(text + tail) > room
        ):
            pieces = list(cut(text, room)) if self._expanded else [self._shortened(text, room, keeps)]
            rows = [[*([("", " " * indent)] if n else lead), (style, row)] for n, row in enumerate(pieces)]
            if width_of(pieces[-1] + tail) > room:
                return rows + hanging([("", " " * indent)], tail, self._columns, "faint")
            return [*rows[:-1], [*rows[-1], ("faint", tail)]]
        if keeps == "text":
            text = self._shortened(text, room, "end")
            tail = self._shortened(tail, left, "start") if (left := room - width_of(text)) > 8 else ""
        return [[*lead, (style, self._shortened(text, room - width_of(tail), keeps)), ("faint", tail)]]

    def _shortened(self, text: str, width: int, keeps: str) -> str:
        if len(text) <= 4 * width and width_of(text) <= width:
            return text
        self.is_folded = True
        if keeps == "end":
            return "…" + next(cut(text[: -4 * width : -1], width - 1))[::-1]
        return next(cut(text[: 4 * width], width - 1)) + "…"


def _twigs(branch: Branch) -> str:
    if not branch.is_last:
        return ""
    *above, is_last = branch.is_last
    return "".join("  " if each else "│ " for each in above) + ("└ " if is_last else "├ ")


def _fate(branch: Branch) -> str:
    program = branch.program
    ending = (
        "left running" if program.exit_code is None else program.exit_code and f"exit {program.exit_code}"
    )
    return ", ".join(filter(None, (f"{branch.repeats} times" * (branch.repeats > 1), ending or "")))


def _details(change: FileChange) -> str:
    mode = change.mode if change.kind == "file" else None
    details = [
        f"{change.inside:,} changes inside" if change.inside else "",
        "executable" if mode and mode & 0o111 and change.change == "created" else "",
        f"mode {mode:o}" if mode is not None and (change.change == "modified" or mode & 0o6002) else "",
        size(change.size) if change.kind == "file" and change.size and change.size >= 10_000 else "",
    ]
    return ", ".join(filter(None, details))


def _setback(host: Host) -> str:
    return ", ".join(filter(None, ("failed" if host.allowed else "refused", host.reason)))
