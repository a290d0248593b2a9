"""Times in live shells: to the hint, to the card, and to the first prompt."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.speed import orphans
from benchmarks.speed.lab import SHELLS, Lab
from benchmarks.speed.pastes import HINTED, NOTED, STOPPED
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Row, Seconds, compared
from benchmarks.speed.terminal import PAUSE_SECONDS, LiveShell

HINT = r"(note|caution|danger)(\x1b\[[0-9;]*m)*  [a-z`]"
CARD = r"reject"  # on its last row
SHARE_OF_SHELLFIRM = {"bash": 0.2, "zsh": 0.2, "fish": 0.5}
_RESIDENT_MEGABYTES = 50


@contextmanager
def warm_shells(lab: Lab) -> Iterator[list[LiveShell]]:
    """One of each kind, after a paste that has started the resident checker."""
    with ExitStack() as stack:
        shells = [stack.enter_context(LiveShell(name, lab.guarded)) for name in SHELLS]
        for shell in shells:
            shell.paste("echo token=YOUR_API_KEY", HINT)
            shell.cancel()
        orphans.await_rest(orphans.residents([shell.pid for shell in shells]))
        yield shells


def hint(lab: Lab, peers: Peers) -> Iterator[Row]:
    ours: dict[str, Seconds] = {name: [] for name in SHELLS}
    theirs: Seconds = []
    with warm_shells(lab) as shells:
        for text in HINTED * lab.rounds:
            for shell in shells:
                ours[shell.name].append(shell.paste(text, HINT))
                shell.cancel()
            shells[-1].settle()
            theirs += peers.shellfirm_check(text)
        resident = orphans.residents([shell.pid for shell in shells])
        size = orphans.megabytes(resident) if resident else 0
    for name, times in ours.items():
        yield compared(f"paste to hint, {name}", times, "shellfirm", theirs, SHARE_OF_SHELLFIRM[name])
    yield Row(
        "the resident checker's memory, with its worker",
        f"{size:.0f} MB" if resident else "none was running",
        target=f"< {_RESIDENT_MEGABYTES} MB",
        holds=0 < size < _RESIDENT_MEGABYTES,
    )


def first_hint(lab: Lab, peers: Peers) -> Iterator[Row]:
    for name in SHELLS:
        ours: Seconds = []
        theirs: Seconds = []
        for text in NOTED:
            orphans.end_all()
            with LiveShell(name, lab.guarded) as shell:
                theirs += peers.shellfirm_check(text)
                ours.append(shell.paste(text, HINT))
        yield compared(f"the first paste, before the resident is up, {name}", ours, "shellfirm", theirs, None)
    orphans.end_all()


def card(lab: Lab, peers: Peers) -> Iterator[Row]:
    ours: dict[str, Seconds] = {name: [] for name in SHELLS}
    theirs: Seconds = []
    with warm_shells(lab) as shells:
        for text in STOPPED * lab.rounds:
            for shell in shells:
                shell.paste(text, HINT)
                ours[shell.name].append(shell.press("\r", CARD))
                shell.settle(2 * PAUSE_SECONDS)  # the card drops keys that come too soon
                shell.cancel()
            shells[-1].settle()
            theirs += peers.tirith_check(text)
    for name, times in ours.items():
        yield compared(f"Enter to card, {name}", times, "`tirith check`", theirs, 1)


def start_up(lab: Lab, _: Peers) -> Iterator[Row]:
    for name in SHELLS:
        ours: Seconds = []
        theirs: Seconds = []
        for _round in range(1 + 5 * lab.rounds):
            for home, times in ((lab.guarded, ours), (lab.bare, theirs)):
                with LiveShell(name, home) as shell:
                    times.append(shell.seconds_to_prompt)
        yield compared(f"start-up to the first prompt, {name}", ours[1:], "an empty rc", theirs[1:], 3)


def long_paste(lab: Lab, _: Peers) -> Iterator[Row]:
    rows = "".join(f"row {number} of a file that is pasted whole, ~ and all\n" for number in range(11_500))
    text = f"cat >/dev/null <<'END'\n{rows}END\necho $((6 * 7))-done"
    ours: Seconds = []
    theirs: Seconds = []
    for _round in range(lab.rounds):
        for home, times in ((lab.guarded, ours), (lab.bare, theirs)):
            with LiveShell("bash", home) as shell:
                times.append(shell.paste(text, "-done") + shell.press("\r", "42-done"))
    yield compared(f"pasting and running {len(text) // 1000} KB, bash", ours, "an empty rc", theirs, 2)
