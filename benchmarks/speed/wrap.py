"""What `shellguard wrap` adds to ssh, over the tests' sshd on loopback."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.speed.lab import PROMPT, Lab
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Row, Seconds, Skipped, compared, summary
from benchmarks.speed.terminal import LiveShell

_MOST_ADDED_SECONDS = 0.002
_MEGABYTES = 16
_BULK = {
    "plain": "a line of plain text, as in the log of a busy server, and some more",
    "coloured": r"\033[32mok\033[0m a line of \033[1mcoloured\033[0m text, as in a \033[36mbuild\033[0m log",
}


def over_ssh(lab: Lab, _: Peers) -> Iterator[Row]:
    from tests.box.runners.sshd import running_sshd

    with ExitStack() as stack:
        try:
            sshd = stack.enter_context(running_sshd())
        except AssertionError as reason:
            raise Skipped(str(reason)) from None
        config = sshd.client_config(lab.folder / "ssh_config")
        ssh = ["ssh", "-t", "-F", str(config), "-p", str(sshd.port), "sh@127.0.0.1"]
        there = f"PS1='{PROMPT}' exec bash --norc"
        ways = ([os.fspath(lab.shellguard), "wrap", *ssh], ssh)
        shells = [stack.enter_context(LiveShell(there, lab.bare, under=way)) for way in ways]
        time.sleep(2)  # the analyser loads meanwhile
        yield _echo(shells, lab.rounds)
        for kind, line in _BULK.items():
            command = f"yes \"$(printf '{line}')\" | head -c {_MEGABYTES}M; echo; echo done$((1+1))\r"
            times = [[shell.drain(command, b"done2") for shell in shells] for _ in range(lab.rounds)]
            ours, theirs = map(list, zip(*times, strict=True))
            yield compared(f"wrap: {_MEGABYTES} MB of {kind} output", ours, "ssh", theirs, 2)


def _echo(shells: list[LiveShell], rounds: int) -> Row:
    times = [[shell.press("x", "x") for shell in shells] for _ in range(25 * rounds)]
    for shell in shells:
        shell.cancel()
    ours: Seconds = [pair[0] for pair in times]
    theirs: Seconds = [pair[1] for pair in times]
    added = statistics.median(ours) - statistics.median(theirs)
    return Row(
        "wrap: a key's echo",
        f"{summary(ours)}; adds {added * 1000:.2f} ms",
        f"ssh {summary(theirs)}",
        target=f"adds < {_MOST_ADDED_SECONDS * 1000:.0f} ms",
        holds=added < _MOST_ADDED_SECONDS,
    )
