"""A run as it happens: the paste's output on standard output, our words on standard error.

An interactive run also has the user's keyboard for as long as it lasts.
"""

import os
import signal
import sys
import termios
import tty
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from shellguard.box.reports import Report
from shellguard.box.runner import Inputs, OwnNotice, Runner, RunnerError
from shellguard.errors import ShellGuardError
from shellguard.locations import from_home
from shellguard.supervisor.protocol import (
    Event,
    Job,
    Keys,
    Notice,
    Output,
    ProjectEvent,
    Returned,
    Size,
    Started,
)
from shellguard.ui.run.output import GUTTER_COLUMNS, BoxOutput
from shellguard.ui.terminal.keyboard import TERMINAL, end, handling, reading_keys
from shellguard.ui.terminal.paint import columns_of
from shellguard.ui.terminal.text import printable, wrapped

if TYPE_CHECKING:
    from shellguard.ui.run.project import ProjectRun

WARNING = "what you type goes to the paste, so never type a real password. Ctrl-] ends the run."

_WAY_OUT = b"\x1d"
_OUTPUT_FLAGS = 1

KeysTo = Callable[[Inputs], AbstractContextManager[None]]


def terminal_size() -> Size:
    """What the box gets of the user's terminal."""
    try:
        with open(TERMINAL, "rb", buffering=0) as terminal:
            return _size(terminal.fileno())
    except OSError:
        raise ShellGuardError("--interactive needs a terminal, and there is none") from None


@contextmanager
def keys_to(inputs: Inputs) -> Iterator[None]:
    """Every key goes to the box, Ctrl-C too. Ctrl-] raises KeyboardInterrupt."""
    with ExitStack() as undo:
        terminal = undo.enter_context(open(TERMINAL, "r+b", buffering=0)).fileno()
        undo.enter_context(handling([signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM], end))
        undo.enter_context(handling([signal.SIGINT], signal.default_int_handler))
        undo.enter_context(handling([signal.SIGWINCH], lambda *_: inputs.put(_size(terminal))))
        undo.enter_context(_raw(terminal))
        undo.enter_context(reading_keys(terminal, _WAY_OUT, lambda keys: inputs.put(Keys(keys))))
        inputs.put(_size(terminal))  # it may have changed while the box was built
        yield


@contextmanager
def _raw(terminal: int) -> Iterator[None]:
    """What was typed before is not for the box, and what the box left unread is not for the user's shell."""
    original = termios.tcgetattr(terminal)
    try:
        tty.setraw(terminal, termios.TCSAFLUSH)
        mode = termios.tcgetattr(terminal)
        mode[_OUTPUT_FLAGS] = original[_OUTPUT_FLAGS]
        termios.tcsetattr(terminal, termios.TCSANOW, mode)
        yield
    finally:
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(terminal, termios.TCSAFLUSH, original)


def _size(terminal: int) -> Size:
    columns, rows = os.get_terminal_size(terminal)
    return Size(rows or 24, max((columns or 80) - GUTTER_COLUMNS, 1))


def show_run(
    runner: Runner,
    job: Job,
    *,
    send_secrets: bool,
    report: Report | None = None,
    expanded: bool = False,
    how_to_expand: str | None = None,
    receive: Callable[[Returned], None] | None = None,
    project: "ProjectRun | None" = None,
    lend_keys: KeysTo = keys_to,
) -> Report:
    """Raises `RunnerError` if the runner fails, and lets Ctrl-C through once the box is given up.

    Either way, what had been observed by then is shown first, and is in `report` if one is given.
    """
    report = report or Report(runner, job)

    def conclude() -> None:
        from shellguard.ui.run.report import print_report  # not before: it would hold the box back

        print(file=sys.stderr)
        print_report(report, expanded=expanded, how_to_expand=how_to_expand)

    say(f'runner "{runner.name}" is {runner.boundary}')
    if project:
        say(
            f"it has a throwaway copy of {from_home(project.source.top)}, with stand-ins for files of secrets"
        )
    if runner.advice:
        say(runner.advice)
    try:
        _follow(runner, report, send_secrets, receive, project, lend_keys)
    except (KeyboardInterrupt, RunnerError) as reason:
        if isinstance(reason, KeyboardInterrupt):
            print(end="\r" * sys.stderr.isatty(), file=sys.stderr)  # over the ^C that the terminal echoed
            say("interrupted; the box is thrown away")
        if report.evidence.observes:
            conclude()
        raise
    say(f"{_ending(report)}; the box is gone")
    conclude()
    return report


def say(words: str, speaker: str = "shellguard") -> None:
    line = f"{speaker}: {printable(words)}"
    if sys.stderr.isatty():
        line = "\n  ".join(wrapped(line, columns_of(sys.stderr) - 2))
    print(line, file=sys.stderr, flush=True)


def follow_quietly(
    runner: Runner,
    report: Report,
    *,
    send_secrets: bool,
    receive: Callable[[Returned], None] | None,
    project: "ProjectRun | None",
    inputs: Inputs | None = None,
) -> Generator[Event | None, None, None]:
    """The events of `report`'s job, once they are recorded and their files are taken."""
    source = project.source if project else None
    with (
        project.collecting(report) if project else nullcontext(),
        closing(runner.run(report.job, send_secrets=send_secrets, inputs=inputs, project=source)) as events,
    ):
        for event in map(report.record, events):
            if receive and isinstance(event, Returned):
                receive(event)
            elif project and isinstance(event, ProjectEvent):
                project.take(event)
            else:
                yield event


def _follow(
    runner: Runner,
    report: Report,
    send_secrets: bool,
    receive: Callable[[Returned], None] | None,
    project: "ProjectRun | None",
    lend_keys: KeysTo,
) -> None:
    job, inputs = report.job, Inputs()
    events = follow_quietly(
        runner, report, send_secrets=send_secrets, receive=receive, project=project, inputs=inputs
    )
    with ExitStack() as run:
        output = run.enter_context(closing(BoxOutput(sys.stdout, typed_into=job.terminal is not None)))
        run.enter_context(closing(events))
        awaits_keys = job.terminal is not None
        for event in events:
            match event:
                case Started() if awaits_keys:  # not sooner: ssh may have had a question of its own
                    awaits_keys = False
                    run.enter_context(lend_keys(inputs))
                    output.make_way()
                    say(WARNING)
                case Output(text):
                    output.write(text)
                case Notice(message):
                    output.make_way()
                    # A runner is not trusted to speak in our name.
                    say(message, speaker="shellguard" if isinstance(event, OwnNotice) else "runner")


def _ending(report: Report) -> str:
    if report.status == "timed-out":
        return "timed out"
    if report.status == "incomplete":
        return "stopped before its end"
    return f"exit status {report.exit_code}"
