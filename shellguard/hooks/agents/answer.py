"""What `shellguard agents hook` answers. Most agents run the command if their hook fails, so this never does.

The work is done in a child, which sends ever better answers. The parent imports little, and only waits.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from shellguard.errors import ShellGuardError
from shellguard.hooks.agents.events import MOST_BYTES, Event, parse_event
from shellguard.hooks.agents.protocols import CHOICES, Agent
from shellguard.lazy import TYPE_CHECKING
from shellguard.locations import POLICY_VARIABLE

if TYPE_CHECKING:
    from shellguard.analysis.verdict import Verdict

DEADLINE_SECONDS = 12.0
DOCTORS_CALL = "shellguard-doctor"  # it is not logged
_LOOK_SECONDS = 3.0  # no prompt is waiting
_LONGEST_CAUSE = 200


def failure(agent: Agent, cause: str) -> str:
    reason = f"ShellGuard could not check this, so it was not run: {cause}. Tell the user: shellguard doctor"
    return agent.answer("deny", reason)


def before_command(agent: Agent, also_under: str | None = None, caller: int | None = None) -> str:
    """`also_under` is a policy that the user did not choose, which can only make the answer stricter.
    `caller` is the process that started the client.
    """
    try:
        lines, is_late = _lines_from_child(_answers(agent, also_under, caller))
    except OSError as error:
        return failure(agent, error.strerror or "no process could be started")
    return lines[-1] if lines else failure(agent, "it took too long" if is_late else "it crashed")


def after_command(agent: Agent) -> None:
    from shellguard.hooks.agents.copies import mark_end

    signal.alarm(int(DEADLINE_SECONDS))
    with suppress(ShellGuardError, OSError):
        mark_end(_read_event(agent))
    signal.alarm(0)


def _read_event(agent: Agent) -> Event:
    received = sys.stdin.buffer.read(MOST_BYTES + 1)
    is_whole = len(received) <= MOST_BYTES
    return parse_event(agent, received.decode("utf-8" if is_whole else "latin-1", "surrogateescape"))


def _answers(agent: Agent, also_under: str | None, caller: int | None) -> Iterator[str]:
    try:
        if caller and agent.hangs_if_headless:
            from shellguard.hooks.agents.headless import is_headless

            agent = agent._replace(can_ask=not is_headless(agent, caller))
        yield from _decided(agent, _read_event(agent), also_under)
    except Exception as error:
        from shellguard.ui.terminal.text import printable

        cause = str(error) if isinstance(error, ShellGuardError) else f"it failed with {type(error).__name__}"
        yield failure(agent, printable(cause[:_LONGEST_CAUSE]))


def _decided(agent: Agent, event: Event, also_under: str | None) -> Iterator[str]:
    from shellguard.hooks.agents import waiting
    from shellguard.hooks.agents.decision import choice_for, enter_folder, needs_a_copy

    enter_folder(event)
    waiting.take(event)
    verdicts = [_verdict_on(event)]
    if also_under:
        os.environ[POLICY_VARIABLE] = also_under
        verdicts.append(_verdict_on(event))
    verdict = max(verdicts, key=lambda each: CHOICES.index(choice_for(each, agent)))
    choice = choice_for(verdict, agent)
    if choice == "pass" and not needs_a_copy(verdict):
        yield agent.routine
        return
    from shellguard.guard.log import record_card
    from shellguard.hooks.agents.reason import reason_for

    no_copy = "There was no time to keep a copy, so it may not be undone." * (choice != "deny")
    yield agent.answer(choice, reason_for(verdict, choice, no_copy))
    if choice != "pass" and event.call != DOCTORS_CALL:
        record_card(event.command or " ".join(event.files), "bash", verdict, f"agent-{choice}")
    if choice != "deny":
        from shellguard.hooks.agents.copies import keep_copy

        undo = keep_copy(event, verdict.in_place) if verdict.in_place else ""
        yield agent.answer(choice, reason_for(verdict, choice, undo))


def _verdict_on(event: Event) -> "Verdict":
    from shellguard.guard.machine import LOOK_VARIABLE
    from shellguard.hooks.agents.decision import guard_for, verdict_on

    os.environ.pop(LOOK_VARIABLE, None)  # a look with no time finds nothing
    guard = guard_for(os.environ, _LOOK_SECONDS)
    verdict = verdict_on(event, guard)
    return guard.looked_up(verdict) if guard.will_look_up(verdict) else verdict


def _lines_from_child(lines: Iterator[str]) -> tuple[list[str], bool]:
    """Those that came in time, and whether it ran out. The child may be stuck, so it is not reaped."""
    reading, writing = os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # so that its id stays its own
    if not (child := os.fork()):
        try:
            _send(lines, writing)
        finally:
            os._exit(0)
    os.close(writing)
    received, end, is_late = b"", time.monotonic() + DEADLINE_SECONDS, True
    while select.select([reading], [], [], max(end - time.monotonic(), 0))[0]:
        received += (more := os.read(reading, 1 << 16))
        if not more:
            is_late = False
            break
    os.close(reading)
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)
    return received.decode().split("\n")[:-1], is_late


def _send(lines: Iterator[str], descriptor: int) -> None:
    for stream in (1, 2):  # an agent waits until these are closed
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(int(DEADLINE_SECONDS) + 1)  # for when the parent is not there to end us
    for line in lines:
        os.write(descriptor, f"{line}\n".encode())
    os.close(descriptor)
