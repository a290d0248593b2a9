"""What a runner said that it observed, within bounds that hold whatever it sends."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from shellguard.analysis.effects.values import without_markers
from shellguard.box.reports.project import BoxProject, is_for_the_rules
from shellguard.locations import folders_above, is_within
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import Connection, DecoyLeak, DecoyRead, FileChange, Process, Unobserved

MOST_EVENTS = {"processes": 30_000, "files": 30_000, "network": 2_000, "decoys": 2_000}
_MOST_OF_A_PROJECT = 30_000  # past these, its ordinary changes are only counted
_MOST_CHARACTERS = 16 * protocol.MIB  # of one kind of event
_LONGEST_NAME = 1024
_LONGEST_SENTENCE = 300
_LONGEST_TEXT = 64 * 1024  # a diff, or a command line
_MOST_ARGUMENTS = 1000
_LONGEST_VARIABLE, _MOST_VARIABLES = 30, 20
_MOST_REQUESTS = 20  # to one host
_LARGEST_NUMBER = 2**63


# Not dataclasses, whose import would delay every run by a tenth.
class Program:
    def __init__(self, event: Process, parent: "Program | None", moment: int) -> None:
        self.id, self.argv, self.path, self.folder = event.id, event.argv, event.path, event.folder
        self.parent, self.as_root = parent, event.as_root
        self.injected = [name[:_LONGEST_VARIABLE] for name in event.injected[:_MOST_VARIABLES]]
        self.started = moment  # the number of the event
        self.ended: int | None = None
        self.exit_code: int | None = None


class Host:
    def __init__(self, host: str, port: int | None, allowed: bool, reason: str | None) -> None:
        self.host, self.port, self.allowed = host, port, allowed
        self.reason = reason  # None if it was ever reached
        self.requests: list[str] = []
        self.last_asked = 0

    def __str__(self) -> str:
        name = f"[{self.host}]" if ":" in self.host else self.host
        return self.host if self.port in (None, 80, 443) else f"{name}:{self.port}"

    @property
    def reached(self) -> bool:
        return self.allowed and self.reason is None


class Evidence:
    """Paths are in the analyser's normal form, with `~` for the box's home. A project's are relative."""

    def __init__(self) -> None:
        self.home = "/home/user"
        self.project: BoxProject | None = None
        self.observes: tuple[str, ...] = ()
        self.programs: dict[int, Program] = {}
        self.files: dict[str, FileChange] = {}
        self.hosts: dict[tuple[str, int | None], Host] = {}
        self.rewritten: set[str] = set()
        self.failed_writes: dict[str, None] = {}
        self.reads: dict[DecoyRead, list[int]] = {}  # with the moment of each time
        self.leaks: dict[DecoyLeak, None] = {}
        self.gaps: dict[tuple[str, bool], Unobserved] = {}
        self.missed_a_terminal = self.has_ended = False
        self._moment = 0
        self._events: Counter[str] = Counter()
        self._characters: Counter[str] = Counter()

    def begin(self, started: protocol.Started, job: protocol.Job) -> None:
        if job.project:
            top = _name(started.project or f"{protocol.PROJECTS_FOLDER}/{job.project.name}")
            self.project = BoxProject(posixpath.normpath("/" + top.lstrip("/")), job.project.start)
        self.home = _name(started.home or "").rstrip("/") or self.home
        self.observes = tuple(each for each in protocol.OBSERVABLES if each in started.observes)

    def add(self, event: protocol.Observation) -> None:
        self._moment += 1
        match event:
            case Process():
                self._add_program(event)
            case protocol.Exited(id, exit_code) if id in self.programs:
                self.programs[id].ended, self.programs[id].exit_code = self._moment, exit_code % 256
            case protocol.NoTerminal():
                self.missed_a_terminal = True
            case FileChange():
                self._add_file(event)
            case protocol.Rewritten(path) if self._has_room("files", path):
                self.rewritten.add(self.normal(path))
            case protocol.WriteFailed(path) if self._has_room("files", path):
                self.failed_writes[self.normal(path)] = None
            case Connection():
                self._add_host(event)
            case DecoyRead(path, process) if self._has_room("decoys"):
                reader = process if process == 0 or process in self.programs else None
                self.reads.setdefault(DecoyRead(self.normal(path), reader), []).append(self._moment)
            case DecoyLeak(path, host) if self._has_room("decoys"):
                self.leaks[DecoyLeak(self.normal(path), host and _name(host))] = None
            case Unobserved(what, why, partial) if what in protocol.OBSERVABLES:
                self.gaps.setdefault((what, partial), Unobserved(what, why[:_LONGEST_SENTENCE], partial))

    def sees(self, what: str) -> bool:
        """Whether no event of this kind means that nothing happened. Files are compared only at the end."""
        return what in self.observes and (self.has_ended or what != "files")

    def normal(self, path: str) -> str:
        path = posixpath.normpath(_name(path))
        path = self.relative(path)
        return "~" + path.removeprefix(self.home) if is_within(path, self.home) else path

    def relative(self, path: str) -> str:
        """A path of the box's as the paste would name it, if it is in the project or beside it."""
        return self.project.relative(path, self.home) if self.project else path

    def absolute(self, path: str) -> str:
        """The reverse of `relative`."""
        return self.project.absolute(path) if self.project else path

    def is_in_the_project(self, path: str) -> bool:
        return self.project is not None and self.project.holds(path)

    def is_for_the_review(self, change: FileChange) -> bool:
        """An ordinary change to the project, which a report counts and neither judges nor shows."""
        return self.is_in_the_project(change.path) and not is_for_the_rules(change)

    def shortened(self, text: str) -> str:
        """With the box's paths as the user knows them."""
        return self.with_tildes(self.project.shortened(text) if self.project else text)

    def with_tildes(self, text: str, tilde: str = "~") -> str:
        return re.sub(re.escape(self.home) + r"(?![\w.-])", tilde, text)

    def is_changed(self, path: str) -> bool:
        """True also where changes went without an event of their own, or a link leads elsewhere."""
        above = (self.files[folder] for folder in folders_above(path) if folder in self.files)
        return path in self.files or any(each.inside or each.kind != "folder" for each in above)

    def _add_program(self, event: Process) -> None:
        argv = _arguments(event.argv)
        fits = 0 < event.id < _LARGEST_NUMBER and event.id not in self.programs
        if fits and self._has_room("processes", *argv):
            path, folder = (each and self.normal(each) for each in (event.path, event.folder))
            bounded = event._replace(argv=argv, path=path, folder=folder)
            self.programs[event.id] = Program(bounded, self.programs.get(event.parent), self._moment)

    def _add_file(self, event: FileChange) -> None:
        path, diff = self.normal(event.path), event.diff
        diff = without_markers(diff) if diff is not None and len(diff) <= _LONGEST_TEXT else None
        change = FileChange(
            path,
            event.change,
            event.kind if event.kind in ("file", "folder", "link") else "special",
            event.size and _number(event.size),
            event.mode and event.mode & 0o7777,
            event.target and _name(event.target),
            diff,
            _number(event.inside),
            event.kept_at and self.normal(event.kept_at),
        )
        if self.project and self.project.holds(path):
            self.project.count(change)
            # A report is logged, saved and passed on, so it keeps no line that was the user's.
            added = "".join(f"+{line}\n" for line in diff_lines(change, "+"))
            change = change._replace(diff=None if diff is None else added)
        if self.is_for_the_review(change):
            self._events["project"] += 1
            if self._events["project"] <= _MOST_OF_A_PROJECT:
                self.files[path] = change._replace(diff=None)
        elif self._has_room("files", path, diff or ""):
            self.files[path] = change

    def _add_host(self, event: Connection) -> None:
        name, port = _name(event.host), event.port and event.port % 65536
        reason = event.reason and event.reason[:_LONGEST_SENTENCE]
        if (name, port) not in self.hosts:
            if not self._has_room("network"):
                return
            self.hosts[name, port] = Host(name, port, event.allowed, reason)
        host = self.hosts[name, port]
        host.last_asked = self._moment
        if event.allowed and not host.reached:
            host.allowed, host.reason = True, reason
        request = event.request and event.request[:_LONGEST_SENTENCE]
        if request and request not in host.requests and len(host.requests) < _MOST_REQUESTS:
            host.requests.append(request)

    def _has_room(self, what: str, *texts: str) -> bool:
        self._events[what] += 1
        self._characters[what] += sum(len(text) + 50 for text in texts)  # each string costs, however short
        if self._events[what] <= MOST_EVENTS[what] and self._characters[what] <= _MOST_CHARACTERS:
            return True
        self.gaps.setdefault((what, True), Unobserved(what, "there were more than a report holds", True))
        return False


def diff_lines(change: FileChange, sign: str) -> list[str]:
    """Those that were added, for `+`, or taken out, for `-`."""
    return [line[1:] for line in (change.diff or "").split("\n") if line.startswith(sign)]


def any_starts_with(start: str, in_order: Sequence[str]) -> bool:
    place = bisect_left(in_order, start)
    return place < len(in_order) and in_order[place].startswith(start)


def _name(text: str) -> str:
    return without_markers(text[:_LONGEST_NAME])


def _number(number: int) -> int:
    return min(max(number, 0), _LARGEST_NUMBER)


def _arguments(argv: tuple[str, ...]) -> tuple[str, ...]:
    kept, room = [], _LONGEST_TEXT
    for word in argv[:_MOST_ARGUMENTS]:
        kept.append(without_markers(word[:room]))
        room -= len(kept[-1])
    return tuple(kept) or ("",)
