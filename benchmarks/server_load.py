"""Many clients on one server, which is killed midway. All of it stays on loopback.

    python benchmarks/server_load.py [--clients 50] [--runs 1000]

Exits with 1 on mixed-up output, a paste that ran twice, a request with no clear answer or a leaked box.
Needs Linux and curl: each paste reports to a tally here, so that runs are counted apart from the server.
"""

import argparse
import ctypes
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from shellguard.box.runner import RunnerError
from shellguard.box.runners.remote import RemoteRunner
from shellguard.box.server.users import UserStore
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Ended, Job, Output

MOST_SECONDS = 1500
LINES = 200
PR_SET_CHILD_SUBREAPER = 36


class Tally(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        self.calls: list[int] = []
        super().__init__(("127.0.0.1", 0), TallyHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class TallyHandler(BaseHTTPRequestHandler):
    server: Tally

    def do_GET(self) -> None:
        self.server.calls.append(int(self.path[1:]))
        with suppress(OSError):
            self.send_response_only(204)
            self.end_headers()


class Server:
    def __init__(self, folder: Path, flags: list[str]) -> None:
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.log = folder / "log"
        self.url = "http://127.0.0.1:0"
        self._flags = flags
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(self.temporary)}
        self._starts = 0

    def start(self) -> None:
        address = self.url.removeprefix("http://")
        command = [sys.executable, "-m", "shellguard", "serve", "--listen", address, *self._flags]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log)
        self._starts += 1
        wait_until(lambda: len(self._urls()) == self._starts or self.process.poll() is not None, 120)
        if len(self._urls()) < self._starts:
            self.process.kill()
            sys.exit(f"the server did not start:\n{self.log.read_text()[-2000:]}")
        self.url = self._urls()[-1]

    def peak_mib(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024

    def _urls(self) -> list[str]:
        return re.findall(r"listening on (\S+)\n", self.log.read_text())


@dataclass
class Paste:
    number: int
    output: str = ""
    ended: Ended | None = None
    error: str = ""
    refusals: int = 0  # answers of "Nothing was run", after each of which it is submitted again
    began: float = 0
    answered: float = 0

    def job(self, tally: str) -> Job:
        # The sleep would outlast the benchmark in a box that leaked.
        text = (
            f"sleep {MOST_SECONDS + 300} & curl -fsS http://{tally}/{self.number}; "
            f"for n in {{1..{LINES}}}; do echo {self.number}:$n; done; exit {self.number % 100}"
        )
        return Job(text, timeout=120, network=tally)

    def submit(self, runner: RemoteRunner, tally: str, deadline: float) -> None:
        self.began = time.monotonic()
        while time.monotonic() < deadline:
            try:
                for event in runner.run(self.job(tally)):
                    if isinstance(event, Output):
                        self.output += event.text
                    elif isinstance(event, Ended):
                        self.ended = event
            except RunnerError as error:
                self.error = str(error)
            if not self.error.endswith("Nothing was run."):
                break
            self.error = ""
            self.refusals += 1
            time.sleep(0.5)
        self.answered = time.monotonic()

    def fault(self, times_run: int, killed_at: float) -> str | None:
        expected = "".join(f"{self.number}:{n}\n" for n in range(1, LINES + 1))
        if times_run > 1:
            return f"ran {times_run} times"
        if not expected.startswith(self.output):
            return f"got output that is not its own: {self.output[:80]!r}"
        if self.ended:
            whole = (self.ended, self.output, times_run) == (
                ("finished", self.number % 100, False),
                expected,
                1,
            )
            return None if whole else f"ended wrongly: {self.ended}, counted {times_run} times"
        if (
            self.error.endswith("How the run ended is not known.")
            and self.began <= killed_at + 1 <= self.answered + 1
        ):
            return None
        return f"has no answer that the kill explains: {self.error or 'none in time'}"


def wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def descendants() -> dict[int, str]:
    """Those that live, with their names. Orphans are among them, since we are their subreaper."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            name, state, parent = re.findall(r"(?s)\((.*)\) (\S) (\d+)", path.read_text(errors="replace"))[0]
            found[int(path.parent.name)] = (name, state, int(parent))
    ours = {os.getpid()}
    while more := {pid for pid, (_, _, parent) in found.items() if parent in ours} - ours:
        ours |= more
    return {pid: found[pid][0] for pid in ours - {os.getpid()} if found[pid][1] != "Z"}


def load(server: Server, tokens: list[Path], pastes: list[Paste], tally: Tally) -> float:
    """Submit every paste. Return when the server was killed."""
    deadline = time.monotonic() + MOST_SECONDS

    def client(index: int) -> None:
        runner = RemoteRunner(RunnerSettings(server.url, tokens[index]))
        for paste in pastes[index :: len(tokens)]:
            paste.submit(runner, tally.host, deadline)

    with ThreadPoolExecutor(len(tokens)) as pool:
        clients = [pool.submit(client, index) for index in range(len(tokens))]
        try:
            wait_until(
                lambda: len(tally.calls) >= len(pastes) // 2 or all(one.done() for one in clients),
                MOST_SECONDS,
            )
            killed_at = time.monotonic()
            server.process.kill()
            server.process.wait()
            server.start()
            for one in clients:
                one.result()
        finally:
            deadline = 0  # on Ctrl-C or a fault, the clients stop too
    return killed_at


def awaits_a_job(pid: int, server: Server) -> bool:
    """A server keeps one supervisor ready. With a job, it would have a second thread, which sends events."""
    with suppress(OSError):
        status, command = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "cmdline"))
        is_idle = f"\nPPid:\t{server.process.pid}\n" in status and "\nThreads:\t1\n" in status
        return is_idle and "supervisor.session" in command
    return False


def leaks(server: Server) -> list[str]:
    def strays() -> dict[int, str]:
        others = {pid: name for pid, name in descendants().items() if pid != server.process.pid}
        return {} if len(others) == 1 and awaits_a_job(min(others), server) else others

    wait_until(lambda: not strays(), 30)
    return [
        *(f"process {pid} ({name}) was left" for pid, name in strays().items()),
        *(f"{path} was left" for path in server.temporary.iterdir()),
    ]


def print_figures(pastes: list[Paste], tally: Tally, server: Server) -> None:
    times = [paste.answered - paste.began for paste in pastes if paste.ended]
    seconds = max(paste.answered for paste in pastes) - min(paste.began for paste in pastes)
    cut = [paste for paste in pastes if paste.error]
    print(f"{len(times)} of {len(pastes)} finished in {seconds:.0f} s, {len(times) / seconds:.1f} a second")
    print(f"{len(cut)} were cut short; {sum(paste.number in tally.calls for paste in cut)} of them had run")
    print(f"{sum(paste.refusals for paste in pastes)} answers of 'Nothing was run', each submitted again")
    if len(times) > 1:
        middle, *_, high = statistics.quantiles(times, n=20, method="inclusive")[9:]
        print(
            f"submission to end: median {middle:.1f} s, 95% within {high:.1f} s, longest {max(times):.1f} s"
        )
    print(f"the second server's peak memory: {server.peak_mib()} MiB; load average {os.getloadavg()[1]:.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clients", type=int, default=50, choices=range(1, 201), metavar="1..200")
    parser.add_argument("--runs", type=int, default=1000, choices=range(2, 5001), metavar="2..5000")
    args = parser.parse_args()
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot adopt orphans here, so a leaked box would go unseen")
    pastes = [Paste(number) for number in range(args.runs)]
    with tempfile.TemporaryDirectory(prefix="shellguard-load-") as scratch, Tally() as tally:
        people = UserStore(Path(scratch, "people.json"))
        tokens = [Path(scratch, f"client{number}") for number in range(args.clients)]
        for token in tokens:
            token.write_text(people.add(token.name))
        flags = ["--people", str(people.path), "--network", tally.host, "--allow-host", tally.host]
        server = Server(Path(scratch), flags)
        try:
            server.start()
            killed_at = load(server, tokens, pastes, tally)
            faults = leaks(server)
            print_figures(pastes, tally, server)
        finally:
            for pid in descendants():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        if "Traceback" in (log := server.log.read_text()):
            faults.append(f"the server logged: {log[log.index('Traceback') :][:2000]}")
    runs = Counter(tally.calls)
    faults += [f"paste {p.number} {fault}" for p in pastes if (fault := p.fault(runs[p.number], killed_at))]
    print(*faults[:20], f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
