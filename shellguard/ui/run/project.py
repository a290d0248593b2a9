"""A run on the project, as the user follows it: what goes to the runner, and the changes that come back."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from shellguard.analysis.verdict import Level
from shellguard.box.project import trials
from shellguard.box.project.folder import ProjectFolder
from shellguard.box.project.source import Source
from shellguard.box.project.trials import Trial
from shellguard.box.reports import Report
from shellguard.box.runner import Runner
from shellguard.errors import ShellGuardError
from shellguard.guard.redact import Redactor
from shellguard.lazy import TYPE_CHECKING
from shellguard.supervisor.protocol import ProjectEvent
from shellguard.ui.run.live import say
from shellguard.ui.terminal.prose import some_of
from shellguard.wording import count, size

if TYPE_CHECKING:
    from shellguard.box.project.changes import Collector

_LONGEST_TEXT = 2000
_SECONDS_BETWEEN_FRAMES, _SECONDS_BETWEEN_LINES = 0.2, 5.0


class Progress:
    """One line that is rewritten on a terminal, and a line now and then elsewhere."""

    def __init__(self) -> None:
        self._shown_at: float | None = None
        self._is_open = False

    def __call__(self, done: int, total: int) -> None:
        now, on_terminal = time.monotonic(), sys.stderr.isatty()
        self._shown_at = self._shown_at or now
        is_due = now - self._shown_at >= (_SECONDS_BETWEEN_FRAMES if on_terminal else _SECONDS_BETWEEN_LINES)
        words = f"copying the project to the box: {size(done)} of {size(total)}"
        if is_due and not on_terminal:
            say(words)
        elif is_due or (self._is_open and done >= total):
            self._is_open = done < total
            end = "" if self._is_open else "\n"
            print(f"\rshellguard: {words}".ljust(72), end=end, file=sys.stderr, flush=True)
        self._shown_at = now if is_due else self._shown_at


def what_goes(folder: ProjectFolder) -> list[str]:
    """To a runner that gets a copy, in sentences. Raises `ShellGuardError` if that is too much."""
    source = Source(folder)
    extent = source.extent()
    history = f", of which git's history is {size(extent.history_size)}" if extent.history_size else ""
    words = [f"That is {count(extent.files, 'file')} and {size(extent.size)}{history}."]
    if extent.history_size:
        words.append("The history holds all that was ever committed, secrets too.")
    if source.stand_ins:
        words.append(f"Stand-ins go in place of {some_of(list(source.stand_ins))}.")
    if extent.left_out:
        words.append(f"Left out: {some_of(extent.left_out)}.")
    return words


def copy_exposes(runner: Runner) -> str:
    is_away = runner.remote or not runner.on_this_machine
    return "whoever owns or hosts the runner can read it" if is_away else "it stays on this machine"


class ProjectRun:
    def __init__(self, folder: ProjectFolder) -> None:
        self.source = Source(folder, Progress())
        self.source.prepare()
        self.trial: Trial | None = None  # once the run is over
        self._collector: Collector | None = None

    @contextmanager
    def collecting(self, report: Report) -> Iterator[None]:
        """Around the run. However that ends, it is the project's last trial from then on."""
        with ExitStack() as stack:
            try:
                self._draft = stack.enter_context(trials.shelf().draft())
            except OSError as error:
                raise _not_saved(error) from None
            try:
                yield
            finally:
                self._finish(report)

    def take(self, event: ProjectEvent) -> None:
        self._collecting().take(event)

    def _collecting(self) -> "Collector":
        from shellguard.box.project.changes import Collector  # not before: it would hold the box back

        self._collector = self._collector or Collector(self.source, self._draft)
        return self._collector

    def _finish(self, report: Report) -> None:
        text = Redactor([report.job.text]).start_of(report.job.text, _LONGEST_TEXT)
        trial = Trial(self._draft.id, self.source.top, text, time.time(), _outcome(report))
        files, hosts = report.evidence.files.values(), report.evidence.hosts.values()
        is_written = (
            each.change != "deleted" and each.kind == "file" and each.path[0] in "~/" for each in files
        )
        has_written = any(is_written) or any(each.reached for each in hosts)
        trial = self._collecting().finish(trial, has_written_elsewhere=has_written)
        if report.status != "finished":
            trial = trial._replace(problem="the run did not reach its end, so files may be half written")
        try:
            trials.publish(self._draft, trial)
        except OSError as error:
            raise _not_saved(error) from None
        self.trial = trial


def _outcome(report: Report) -> str:
    if report.status != "finished":
        return ""
    alarms = (each.finding for each in report.judgement.findings if each.is_seen and not each.predicted)
    words = [f"In the box it {each.message}." for each in alarms if each.level >= Level.CAUTION][:1]
    return " ".join([*[f"It failed, with exit status {report.exit_code}."] * bool(report.exit_code), *words])


def _not_saved(error: OSError) -> ShellGuardError:
    return ShellGuardError(f"cannot keep the changes in {trials.shelf().folder}: {error.strerror}")
