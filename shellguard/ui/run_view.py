"""A run as it happens: the paste's output on standard output, our words on standard error."""

import sys
import textwrap
from collections.abc import Callable
from contextlib import ExitStack, closing

from shellguard.reports import Report
from shellguard.runners import Job, Runner, RunnerError
from shellguard.runners.base import Inputs, OwnNotice
from shellguard.supervisor.protocol import Notice, Output, Returned, Started
from shellguard.ui import run_keys
from shellguard.ui.box_output import BoxOutput
from shellguard.ui.printable import printable
from shellguard.ui.report_paint import columns_of


def show_run(
    runner: Runner,
    job: Job,
    *,
    send_secrets: bool,
    report: Report | None = None,
    expanded: bool = False,
    how_to_expand: str | None = None,
    receive: Callable[[Returned], None] | None = None,
) -> Report:
    """Raises `RunnerError` if the runner fails, and lets Ctrl-C through once the box is given up.

    Either way, what had been observed by then is shown first, and is in `report` if one is given.
    """
    report = report or Report(runner, job)

    def conclude() -> None:
        from shellguard.ui.report_view import print_report  # not before: it would hold the box back

        print(file=sys.stderr)
        print_report(report, expanded=expanded, how_to_expand=how_to_expand)

    say(f'runner "{runner.name}" is {runner.boundary}')
    if runner.advice:
        say(runner.advice)
    try:
        _follow(runner, job, report, send_secrets, receive)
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
        line = textwrap.fill(line, columns_of(sys.stderr), subsequent_indent="  ", break_on_hyphens=False)
    print(line, file=sys.stderr, flush=True)


def _follow(
    runner: Runner, job: Job, report: Report, send_secrets: bool, receive: Callable[[Returned], None] | None
) -> None:
    inputs = Inputs()
    with ExitStack() as run:
        output = run.enter_context(closing(BoxOutput(sys.stdout, typed_into=job.terminal is not None)))
        events = run.enter_context(closing(runner.run(job, send_secrets=send_secrets, inputs=inputs)))
        awaits_keys = job.terminal is not None
        for event in map(report.record, events):
            match event:
                case Started() if awaits_keys:  # not sooner: ssh may have had a question of its own
                    awaits_keys = False
                    run.enter_context(run_keys.keys_to(inputs))
                    output.make_way()
                    say(run_keys.WARNING)
                case Output(text):
                    output.write(text)
                case Notice(message):
                    output.make_way()
                    # A runner is not trusted to speak in our name.
                    say(message, speaker="shellguard" if isinstance(event, OwnNotice) else "runner")
                case Returned() if receive:
                    receive(event)


def _ending(report: Report) -> str:
    if report.status == "timed-out":
        return "timed out"
    if report.status == "incomplete":
        return "stopped before its end"
    return f"exit status {report.exit_code}"
