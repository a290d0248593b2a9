"""A harmless run that shows whether a runner works, and how much it sees."""

import secrets
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from shellguard.box.runner import OwnNotice, Runner, RunnerError
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import OBSERVABLES, Job, Started

_SECONDS = 60
_MOST_OUTPUT = 300
_MOST_NOTICES = 5
_LONGEST_NOTICE = 500


class SelfTestResult(NamedTuple):
    """The strings come from the runner."""

    seconds: float
    system: str | None
    observes: tuple[str, ...]
    gaps: tuple[str, ...]
    notices: tuple[str, ...]

    @property
    def sentences(self) -> list[str]:
        where = f" on {self.system}" if self.system else ""
        seen = ", ".join(self.observes) or "only the output"
        summary = f"a test run{where} took {self.seconds:.1f} s; it observes {seen}"
        return [summary, *self.gaps, *self.notices]


def self_test(runner: Runner, on_wait: Callable[[str], None] = lambda _: None) -> SelfTestResult:
    """Raises `RunnerError`. What a runner claims to observe, it must have seen of this run."""
    word = f"proof-{secrets.token_hex(8)}"
    began, started, output = time.monotonic(), Started(""), ""
    gaps: dict[str, str] = {}
    notices: list[str] = []
    missed = {"processes", "files"}
    with closing(runner.run(Job(f"echo {word} > {word} && cat {word}", timeout=_SECONDS))) as events:
        for event in events:
            match event:
                case OwnNotice():
                    on_wait(event.message)
                case protocol.Notice() if len(notices) < _MOST_NOTICES:  # such as what stands behind a server
                    notices.append("runner: " + " ".join(event.message.split())[:_LONGEST_NOTICE])
                case Started():
                    started = event
                case protocol.Output():
                    output = (output + event.text)[:_MOST_OUTPUT]
                case protocol.Process() if word in event.argv:
                    missed.discard("processes")
                case protocol.FileChange() if event.path.endswith(word):
                    missed.discard("files")
                case protocol.Unobserved() if event.what in OBSERVABLES:
                    gaps[event.what] = f"{event.what}: {event.why}"
                case protocol.Ended() if event.exit_code != 0 or output.strip() != word:
                    said = f", and printed: {output.strip()}" if output.strip() else ""
                    ending = event.status if event.exit_code is None else f"exit status {event.exit_code}"
                    raise RunnerError(f'on runner "{runner.name}" a plain `echo` ended with {ending}{said}')
    observes = tuple(what for what in OBSERVABLES if what in started.observes)
    if false_claims := sorted(missed.intersection(observes)):
        raise RunnerError(f'runner "{runner.name}" claims to observe {false_claims[0]}, but saw none')
    return SelfTestResult(
        time.monotonic() - began, started.system, observes, tuple(gaps.values()), tuple(notices)
    )
