"""From Enter on a risky line to the user's decision, with any number of runs in a box between."""

import sys
from contextlib import suppress
from typing import Literal

from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from shellguard.runners import Job, Runner, RunnerError, choose_runner
from shellguard.ui.card import Card
from shellguard.ui.card_view import Offer
from shellguard.ui.hint import shortened
from shellguard.ui.keyboard import Keyboard, terminal_columns
from shellguard.ui.printable import printable
from shellguard.ui.run_view import show_run
from shellguard.verdict import Shell, Verdict


def review(text: str, shell: Shell, verdict: Verdict, keyboard: Keyboard) -> Literal["run", "edit", "reject"]:
    keys = Vt100Input(sys.stdin)
    screen = Vt100_Output.from_pty(
        sys.stdout, default_color_depth=ColorDepth.from_env() or ColorDepth.DEPTH_4_BIT
    )
    screen.enable_cpr = False  # a late report of the cursor's position would land in the user's line
    while True:
        runner = _default_runner()
        card = Card(text, shell, verdict, _offer(runner), asked_at=keyboard.asked_at)
        keyboard.discard_leftovers()
        choice = card.ask(keys, screen)
        if choice == "reject":
            print(shortened(f"rejected  {printable(' '.join(text.split()))}", terminal_columns() - 1))
        if choice != "send":
            return choice
        with suppress(KeyboardInterrupt), keyboard.interruptible():
            _send(Job(text, shell), runner)
        print()


def _default_runner() -> Runner | RunnerError:
    try:
        return choose_runner(None)
    except RunnerError as error:  # the other choices must still work
        return error


def _offer(runner: Runner | RunnerError) -> Offer:
    if isinstance(runner, RunnerError):
        return Offer("send", "s", "send to a runner", f"not possible: {runner}")
    return Offer("send", "s", f'send to "{runner.name}"', runner.boundary)


def _send(job: Job, runner: Runner | RunnerError) -> None:
    try:
        if isinstance(runner, RunnerError):
            raise runner
        show_run(runner, job)
    except RunnerError as error:
        print("shellguard:", printable(str(error), keep="\n"), file=sys.stderr)
