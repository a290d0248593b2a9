"""The rows of a report's sections. All text in them is made printable here, and none is wider than asked."""

from collections.abc import Iterator

from shellguard.paste.secrets import redact
from shellguard.reports import Report
from shellguard.reports.evidence import Host
from shellguard.reports.folding import Fold, fold, without_ancestors
from shellguard.reports.identity import command_line
from shellguard.reports.tree import Branch, Tree
from shellguard.supervisor.protocol import FileChange
from shellguard.ui.printable import printable
from shellguard.ui.prose import Line, cut, hanging
from shellguard.ui.width import width_of
from shellguard.wording import count

_PROGRAM_ROWS, _FILE_ROWS, _DIFF_ROWS, _HOST_ROWS, _DECOY_ROWS = 5, 4, 4, 3, 4
_MOST_DIFFS = 4
_MOST_DECOYS = 15  # more than a box has
_SIGNS = {"created": ("added", "+ "), "modified": ("strong", "* "), "deleted": ("removed", "- ")}
_COUNT_WORDS = {"created": "new", "modified": "changed", "deleted": "deleted"}


class Rows:
    def __init__(self, report: Report, columns: int, *, expanded: bool) -> None:
        self._report, self._evidence = report, report.evidence
        self._columns, self._expanded = columns, expanded
        self.is_folded = False  # whether the rows so far leave anything out

    def programs(self) -> Iterator[Line]:
        tree, suspects = Tree(self._evidence.programs.values()), self._report.judgement.suspects
        branches, rest = (tree.whole(), None) if self._expanded else tree.pruned(suspects, _PROGRAM_ROWS)
        for branch in branches:
            line = redact(self._evidence.with_tildes(command_line(branch.program)))
            style = "strong" if branch.program in suspects else ""
            yield from self._row([("faint", _twigs(branch))], line, style, _fate(branch))
        if rest:
            self.is_folded = True
            yield from self._row([], f"and {rest.total():,} more: {', '.join(rest)}", "faint")

    def files(self) -> Iterator[Line]:
        changes = without_ancestors(self._evidence.files.values())
        notable = self._report.judgement.notable_files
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
            names = [f"{host}{'' if host.reached else ' (not reached)'}" for host in hosts[:20]]
            rest = [f"and {len(hosts) - len(names):,} more"] * (len(hosts) > len(names))
            yield from hanging([], ", ".join(names + rest), self._columns)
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

    def _some(self, items: list[str], most: int) -> list[str]:
        if self._expanded or len(items) <= most:
            return items
        self.is_folded = True
        return [*items[: most - 1], f"and {len(items) - most + 1:,} more"]

    def _file(self, change: FileChange, style: str = "") -> Iterator[Line]:
        name = (
            change.path
            + "/" * (change.kind == "folder")
            + (f" -> {self._evidence.with_tildes(change.target)}" if change.target else "")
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
        tail = ", ".join(told + [_size(group.size)] * bool(group.size))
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
        _size(change.size) if change.kind == "file" and change.size and change.size >= 10_000 else "",
    ]
    return ", ".join(filter(None, details))


def _setback(host: Host) -> str:
    return ", ".join(filter(None, ("failed" if host.allowed else "refused", host.reason)))


def _size(size: int) -> str:
    units = ((10**9, "GB"), (10**6, "MB"), (10**3, "kB"))
    scale, unit = next((each for each in units if size >= each[0]), (1, "bytes"))
    return f"{size / scale:,.{int(scale > 1 and size < 10 * scale)}f} {unit}"
