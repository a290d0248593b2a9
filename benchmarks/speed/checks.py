"""`shellguard check`: one text in a new process, and many in one."""

import json
import statistics
from collections.abc import Iterator

from benchmarks.speed.lab import Lab
from benchmarks.speed.pastes import HINTED, ROUTINE
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Seconds, Skipped, compared

_TIMES_SHELLFIRMS_RATE = 50
_LINES_FOR_SHELLFIRM = 50  # in each round; all would take it minutes


def cold(lab: Lab, peers: Peers) -> Iterator[Row]:
    ours: Seconds = []
    shellfirm: Seconds = []
    tirith: Seconds = []
    for text in (*ROUTINE, *HINTED) * lab.rounds:
        done = lab.guarded.run(lab.shellguard, "check", text)
        if not done.output.startswith(("clear", "note", "caution", "danger")):
            raise Broken(f"shellguard check gave no verdict: {done.output}")
        ours.append(done.seconds)
        shellfirm += peers.shellfirm_check(text)
        tirith += peers.tirith_paste(text)
    yield compared("cold `shellguard check`", ours, "shellfirm", shellfirm, 1.5)
    yield compared("cold `shellguard check`", ours, "`tirith paste`", tirith, 0.5)


def batch(lab: Lab, peers: Peers) -> Iterator[Row]:
    if lab.commands is None:
        raise Skipped("no --commands were given")
    lines = list(filter(None, lab.commands.read_text(errors="replace").split("\n")))
    requests = "".join(json.dumps({"text": line}) + "\n" for line in lines)
    ours: Seconds = []
    theirs: Seconds = []
    for offset in range(min(lab.rounds, 3)):
        done = lab.guarded.run(lab.shellguard, "check", "--batch", given=requests)
        answers = done.output.splitlines()
        if done.status or len(answers) != len(lines) or any("error" in json.loads(one) for one in answers):
            raise Broken(f"check --batch did not judge every line: {done.output[-300:]}")
        ours.append(done.seconds / len(lines))
        for line in lines[offset :: max(1, len(lines) // _LINES_FOR_SHELLFIRM)]:
            theirs += peers.shellfirm_check(line)
    row = Row(
        f"`check --batch` on {lab.commands.name}, {len(lines):,} lines",
        _rate(ours),
        "shellfirm: skipped",
        target=f"≥ {_TIMES_SHELLFIRMS_RATE}",
    )
    if theirs:
        ratio = statistics.median(theirs) / statistics.median(ours)
        row = row._replace(
            theirs=f"shellfirm {_rate(theirs)}", ratio=f"{ratio:.1f}", holds=ratio >= _TIMES_SHELLFIRMS_RATE
        )
    yield row


def _rate(times: Seconds) -> str:
    return f"{1 / statistics.median(times):,.0f} lines/s"
