"""All that watches one run, and the order in which it speaks."""

import os
import re
import select
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from .. import fake_home
from ..box import Box
from ..protocol import MIB, OBSERVABLES, SYSTEM_FOLDERS, DecoyLeak, Event, Rewritten, Unobserved, WriteFailed
from .changes import Area, Changes
from .decoys import make_decoys
from .folding import describe
from .leaks import OVERLAP, LeakDetector, ReadWatcher
from .processes import Processes
from .strace import Parser

if TYPE_CHECKING:
    from ..project.workspace import Workspace

_TABLES = {4: "snmp", 6: "snmp6"}

_MOST_LEAKS = 1000
_MOST_REWRITTEN = 2000


class UnroutedPackets:
    """Packets for addresses outside a box. Tracing each send would be slow, so the kernel's count is read."""

    def __init__(self, pid: int) -> None:
        """Opened now, the tables stay those of that process's network, and outlast it."""
        self._tables = {}
        for version, name in _TABLES.items():
            with suppress(OSError):
                self._tables[version] = os.open(f"/proc/{pid}/net/{name}", os.O_RDONLY)

    def any_besides(self, connections: Mapping[int, int]) -> bool:
        """Whether more found no route than these connections, by the version of IP, account for."""
        # IPv6 can count one attempt several times.
        return self._unrouted(4) > connections[4] or (self._unrouted(6) > 0 and not connections[6])

    def _unrouted(self, version: int) -> int:
        if version not in self._tables:
            return 0
        text = os.pread(self._tables[version], 1 << 16, 0).decode()
        if version == 6:
            return sum(map(int, re.findall(r"Ip6OutNoRoutes\s+(\d+)", text)))
        names, values = (line.split() for line in text.splitlines()[:2])
        return int(values[names.index("OutNoRoutes")])


class Observer:
    def __init__(self, send: Callable[[Event], None]) -> None:
        self._send = send
        self._pending: deque[Event] = deque()
        self._leaked: set[DecoyLeak] = set()
        self._last_output = b""
        self._parser = Parser()
        self._processes: Processes | None = None

    def plant_decoys(self, box: Box) -> None:
        """A file that came with the job keeps its place, and is no decoy. Under sudo, `~` is root's home."""
        self._home = box.home
        decoys, planted = list(make_decoys()), {}
        for home in (box.home, *[fake_home.ROOT_HOME] * box.has_sudo):
            with suppress(FileExistsError):
                box.tree.make_folder(f"{home}/.ssh", 0o700)
            for decoy in decoys:
                path, mode = f"{home}/{decoy.path}", 0o600 if decoy.secrets else 0o644
                if fake_home.add(box.tree, path, decoy.content, mode) and decoy.secrets:
                    planted[path] = decoy
        self._leaks = LeakDetector({decoy.path: decoy for decoy in planted.values()}.values())
        self._reads = ReadWatcher(self._send, {path: decoy.path for path, decoy in planted.items()})

    def begin(
        self, box: Box, areas: list[Area], shell: tuple[str, ...], project: "Workspace | None"
    ) -> tuple[tuple[str, ...], list[Unobserved]]:
        """What will be observed, and why the rest will not. From here on, we keep our hands off the box."""
        self._box, self._project = box, project
        self._changes = [Changes(area, project.path if project else None) for area in areas]
        self._unrouted_packets = UnroutedPackets(box.launch.pid) if box.own_network else None
        gaps = []
        if box.untraced:
            gaps.append(Unobserved("processes", box.untraced))
        else:
            self._trace = box.launch.trace
            start = project.start if project else None
            self._processes = Processes(
                self._send, shell, box.home, self._reads, box.own_network, start, is_root=box.is_root
            )
        try:
            self._reads.watch(box.tree.locate)
        except OSError as error:
            gaps.append(Unobserved("decoys", f"inotify does not work on the runner ({error.strerror})"))
        missing = {gap.what for gap in gaps} | (set() if box.own_network else {"network"})
        if box.untraced and box.own_network:
            gaps.append(Unobserved("network", "without strace, attempts that ignore the proxy fail unseen"))
        return tuple(what for what in OBSERVABLES if what not in missing), gaps

    def enqueue(self, event: Event) -> None:
        """From any thread. It is passed on after all that the paste did before it."""
        self._pending.append(event)

    def see_traffic(self, host: str, data: bytes) -> None:
        for path in self._leaks.found_in(data):
            self._leak(DecoyLeak(path, host))

    def see_output(self, data: bytes) -> None:
        data = self._last_output + data
        self._last_output = data[-OVERLAP:]
        for path in self._leaks.found_in(data):
            self._leak(DecoyLeak(path))

    def _leak(self, leak: DecoyLeak) -> None:
        if leak not in self._leaked and len(self._leaked) < _MOST_LEAKS:
            self._leaked.add(leak)
            self.enqueue(leak)

    def look(self) -> None:
        pending = len(self._pending)
        self._reads.listen()
        if self._processes:
            self._read_trace(self._processes)
        if not self._processes or self._processes.settled:
            self._reads.settle()
        for _ in range(pending):
            self._send(self._pending.popleft())

    def _read_trace(self, processes: Processes) -> None:
        has_ended = _has_no_writer(self._trace)
        with suppress(BlockingIOError):
            for entry in self._parser.feed(os.read(self._trace, MIB)):  # all that the pipe can hold
                processes.take(entry)
        if has_ended:
            processes.trace_ended()

    def last_look(self) -> None:
        """Once every process of the box is dead."""
        if self._processes:
            self._processes.over = True
        self.look()
        if self._processes:
            for entry in self._parser.finish():
                self._processes.take(entry)
            self._processes.finish()
        self._reads.settle()

    def finish(self) -> None:
        """Once all of the output has been seen."""
        while self._pending:
            self._send(self._pending.popleft())
        for event in self._file_events():
            self._send(event)
        for path in self._rewritten():
            self._send(Rewritten(path))
        for path in self._processes.failed_writes if self._processes else ():
            self._send(WriteFailed(path))
        explained = self._processes.unrouted if self._processes else Counter()
        if self._unrouted_packets and self._unrouted_packets.any_besides(explained):
            why = "it tried to send past the proxy, to an address that is not known"
            self._send(Unobserved("network", why, partial=True))

    def _file_events(self) -> Iterator[Event]:
        found = [(changes.find(), changes.complete) for changes in self._changes]
        found += [self._project.compare()] if self._project else []
        yield from describe([top for top, _ in found], self._home)
        if not all(is_complete for _, is_complete in found):
            yield Unobserved("files", "some were too many, or could not be looked at", partial=True)
        if self._project and self._processes:
            yield from self._project.refusals(self._processes.unmoved, self._processes.unowned)

    def _rewritten(self) -> Iterator[str]:
        """Programs that were not the box's own, by the name that they ran under. Then files put back."""
        written = {path: differs for each in self._changes for path, differs in each.rewritten.items()}
        for path in sorted(self._processes.program_files) if self._processes else ():
            if path.startswith(SYSTEM_FOLDERS) and not self._box.came_with(path, written):
                yield path
        yield from [path for path, differs in written.items() if not differs][:_MOST_REWRITTEN]


def _has_no_writer(pipe: int) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLHUP)
    return any(what & select.POLLHUP for _, what in poll.poll(0))
