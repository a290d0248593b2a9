"""What a coding agent waits for: the command in its settings, through a shell, as it starts it."""

import json
import time
from collections.abc import Iterator

from benchmarks.speed.lab import Lab
from benchmarks.speed.pastes import ROUTINE, STOPPED
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Seconds, compared
from shellguard.hooks.agents.events import sample_event
from shellguard.hooks.agents.protocols import AGENTS

_STARTING_SECONDS = 60
_PAUSE_SECONDS = 0.2  # a model takes longer between two commands


def per_command(lab: Lab, peers: Peers) -> Iterator[Row]:
    home = lab.guarded
    home.run(lab.shellguard, "agents", "add", "claude")
    settings = json.loads((home.folder / ".claude/settings.json").read_text())
    hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def timed(text: str) -> float:
        time.sleep(_PAUSE_SECONDS)
        done = home.run(
            "/bin/sh", "-c", hook, given=sample_event(AGENTS["claude"], text, str(home.work), "1")
        )
        if done.status or "could not check" in done.output or bool(done.output) == (text in ROUTINE):
            raise Broken(f"the agent's hook misjudged {text!r}: {done.output}")
        return done.seconds

    deadline = time.monotonic() + _STARTING_SECONDS
    while timed(ROUTINE[0]) and not any(home.folder.glob("run/*/offer-1")):
        if time.monotonic() > deadline:
            raise Broken("no resident checker was started")
    for what, texts, at_most in (("routine", ROUTINE, 1), ("stopped", STOPPED[1:2], None)):
        ours: Seconds = []
        theirs: Seconds = []
        for text in texts * lab.rounds:
            ours.append(timed(text))
            theirs += peers.shellfirm_check(text)
        yield compared(f"an agent's {what} command", ours, "shellfirm", theirs, at_most)
