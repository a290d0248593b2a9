"""What the copy for an undo adds to the card's `r`."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.lab import Lab
from benchmarks.speed.live import CARD, HINT, warm_shells
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Seconds, summary
from benchmarks.speed.terminal import PAUSE_SECONDS, LiveShell

_FILES, _FILES_IN_A_FOLDER = 1000, 50
_MOST_ADDED = 0.25
_PASTE, _HAS_STARTED = "printf '%s-started\\n' has; rm -r ./notes", "has-started"


def keeping(lab: Lab, _: Peers) -> Iterator[Row]:
    settings = lab.guarded.folder / ".config/shellguard/config.toml"
    settings.parent.mkdir(exist_ok=True)
    times: dict[bool, Seconds] = {True: [], False: []}
    try:
        with warm_shells(lab) as shells:
            for shell in shells * lab.rounds:
                for is_on, seconds in times.items():
                    settings.write_text(f"version = 1\n[undo]\nenabled = {str(is_on).lower()}\n")
                    seconds.append(_run_here(shell, lab.guarded.work / "notes", keeps=is_on))
    finally:
        settings.unlink(missing_ok=True)
    added = statistics.median(times[True]) - statistics.median(times[False])
    yield Row(
        f"`r` to the command's start, keeping {_FILES:,} small files",
        f"{summary(times[True])}; adds {added * 1000:.0f} ms",
        f"undo turned off {summary(times[False])}",
        target=f"adds ≤ {_MOST_ADDED * 1000:.0f} ms",
        holds=added <= _MOST_ADDED,
    )


def _run_here(shell: LiveShell, notes: Path, *, keeps: bool) -> float:
    for number in range(_FILES):
        file = notes / f"week-{number // _FILES_IN_A_FOLDER}/note-{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"This is note {number}.\n" * 100)
    shell.paste(_PASTE, HINT)
    shell.press("\r", CARD)
    shell.settle(4 * PAUSE_SECONDS)  # the card drops keys that come too soon
    seconds = shell.press("r", _HAS_STARTED)
    if shell.has_shown(f"kept {_FILES:,} files") != keeps:
        raise Broken(f"{shell.name} did not keep what the settings call for")
    shell.settle()
    return seconds
