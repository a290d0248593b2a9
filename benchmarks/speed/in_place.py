"""Times of verdicts that look at the place: to the hint, and for how long a slow look holds Enter."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed import orphans, pastes, places
from benchmarks.speed.lab import SHELLS, Lab
from benchmarks.speed.live import CARD, HINT, SHARE_OF_SHELLFIRM, warm_shells
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Seconds, bounded, compared, spoiled
from benchmarks.speed.terminal import PAUSE_SECONDS, LiveShell

_SHARE_WITH_GIT = dict.fromkeys(SHELLS, 0.75)
_LONGEST_HOLD = 0.3
_LOOK_IS_OVER_SECONDS = 0.6  # a look that waits for the disk is silent, and uses no processor


class _ColdChecks:
    """The hooks start Python through a script that takes note of it. The resident's answers start none."""

    def __init__(self, lab: Lab) -> None:
        self._log, self._script = lab.folder / "pythons", lab.folder / "noting-python"
        log, python = shlex.quote(str(self._log)), shlex.quote(str(lab.python))
        self._script.write_text(f'#!/bin/sh\necho "$*" >>{log}\nexec {python} "$@"\n')
        self._script.chmod(0o755)
        self._log.write_text("")

    def rc_line(self, shell: str) -> str:
        script = shlex.quote(str(self._script))
        return f"set -g __shellguard_python {script}" if shell == "fish" else f"__shellguard_python={script}"

    def take(self) -> dict[str, int]:
        """How many each shell has started since the last call."""
        log = self._log.read_text()
        self._log.write_text("")
        return {shell: log.count(f"hook check {shell}") for shell in SHELLS}


def hints(lab: Lab, peers: Peers) -> Iterator[Row]:
    def definitions(shell: str) -> str:
        return f"alias get-tool={shlex.quote(pastes.STOPPED[0])}\n{places.large_function(shell)}"

    with places.repository(lab.guarded, 1000) as project:
        with _shells_in(lab, project) as (shells, cold):
            timed = _HintTimer(lab, peers, shells, cold)
            yield from timed.rows("touching no files", pastes.WITHOUT_FILES, SHARE_OF_SHELLFIRM)
            yield from timed.rows("needing git, in 1,000 files", pastes.NEEDING_GIT, _SHARE_WITH_GIT)
        with _shells_in(lab, project, definitions) as (shells, cold):
            timed = _HintTimer(lab, peers, shells, cold)
            size = f"{len(places.large_function('bash')) // 1000} KB of functions"
            yield from timed.rows(
                "an alias", {"get-tool": "caution", "get-tool -s": "caution"}, SHARE_OF_SHELLFIRM
            )
            yield from timed.rows(f"beside {size}", pastes.WITHOUT_FILES, SHARE_OF_SHELLFIRM)
            yield from timed.rows(f"calling into {size}", {"versions use YOUR_VERSION": "note"}, {})


def many_files(lab: Lab, _: Peers) -> Iterator[Row]:
    with places.repository(lab.guarded, 100_000) as project:
        yield from _enter_held(lab, project, "in 100,000 files", pastes.IN_MANY_FILES)


def hung(lab: Lab, _: Peers) -> Iterator[Row]:
    with places.repository(lab.guarded, 10) as project, places.hanging(project) as how:
        yield from _enter_held(lab, project, f"on {how}", pastes.ON_HUNG_FILES)


@contextmanager
def _shells_in(
    lab: Lab, project: Path, definitions: Callable[[str], str] = lambda _: ""
) -> Iterator[tuple[list[LiveShell], _ColdChecks]]:
    cold = _ColdChecks(lab)
    cd = _cd(project)
    with lab.guarded.with_rc({name: f"{cd}\n{cold.rc_line(name)}\n{definitions(name)}" for name in SHELLS}):
        for name in SHELLS:
            orphans.end_all()
            with LiveShell(name, lab.guarded) as shell:
                shell.paste(pastes.STOPPED[0], HINT)
            if not cold.take()[name]:
                raise Broken(f"{name}'s first check was not seen to be cold, so no later one would be")
        orphans.end_all()
        try:
            with warm_shells(lab) as shells:
                cold.take()
                yield shells, cold
        finally:
            orphans.end_all()


class _HintTimer:
    def __init__(self, lab: Lab, peers: Peers, shells: list[LiveShell], cold: _ColdChecks) -> None:
        self._rounds, self._peers, self._shells, self._cold = lab.rounds, peers, shells, cold

    def rows(
        self, what: str, levels_by_text: Mapping[str, str], shares: Mapping[str, float]
    ) -> Iterator[Row]:
        ours: dict[str, Seconds] = {name: [] for name in SHELLS}
        theirs: Seconds = []
        wrong = dict.fromkeys(SHELLS, 0)
        for text, level in [*levels_by_text.items()] * self._rounds:
            for shell in self._shells:
                ours[shell.name].append(shell.paste(text, HINT))
                wrong[shell.name] += not shell.has_shown(level)
                shell.cancel()
            self._shells[-1].settle()
            theirs += self._peers.shellfirm_check(text)
        for name, cold in self._cold.take().items():
            row = compared(
                f"paste to hint, {what}, {name}", ours[name], "shellfirm", theirs, shares.get(name)
            )
            yield spoiled(spoiled(row, cold, "went cold"), wrong[name], "had the wrong level")


def _enter_held(lab: Lab, project: Path, where: str, texts: Sequence[str]) -> Iterator[Row]:
    """The shell may wait too: fish colours a line by the files that it names before it runs it."""
    bare: dict[str, Seconds] = {}
    # These end first: a shell cannot be killed while it queues behind another's request to a hung mount.
    with lab.bare.with_rc(dict.fromkeys(SHELLS, _cd(project))):
        for name in SHELLS:
            with LiveShell(name, lab.bare) as shell:
                bare[name] = [_enter(shell, text) for text in texts]
    with _shells_in(lab, project) as (shells, cold):
        for shell in shells:
            ours = [_enter(shell, text) for text in [*texts] * lab.rounds]
            row = bounded(f"Enter held {where}, {shell.name}", ours, bare[shell.name], _LONGEST_HOLD)
            yield spoiled(row, cold.take()[shell.name], "went cold")


def _enter(shell: LiveShell, text: str) -> float:
    """From Enter until the line runs or the card is drawn, whichever the verdict calls for."""
    shell.paste(text, re.escape(text.split()[0]))
    shell.settle(_LOOK_IS_OVER_SECONDS)
    seconds = shell.press("\r", f"{CARD}|{pastes.HAS_RUN}")
    if not shell.has_shown(pastes.HAS_RUN):
        shell.settle(2 * PAUSE_SECONDS)  # the card drops keys that come too soon
        shell.cancel()
    return seconds


def _cd(folder: Path) -> str:
    return f"cd {shlex.quote(str(folder))}"
