"""A hostile runner can fill a report, and no more than that."""

import pytest

from shellguard.box.reports import evidence, observed, report
from shellguard.supervisor.protocol import Connection, DecoyRead, FileChange, Notice, Output, Process, Started
from tests.box.reports.events import Run, found, screen

FLOODS = {
    "processes": lambda number: Process(number, number - 1, ("a", str(number))),
    "files": lambda number: FileChange(f"/{number}", "created"),
    "network": lambda number: Connection(f"h{number}", 443, True),
    "decoys": lambda number: DecoyRead(f"~/{number}", 0),
}


@pytest.mark.parametrize("what", FLOODS)
def test_events_past_the_bound_are_dropped_and_the_run_is_inconclusive(monkeypatch, what):
    monkeypatch.setitem(evidence.MOST_EVENTS, what, 1500)
    flooded = Run().tell(*map(FLOODS[what], range(1, 1600))).end()
    assert len(flooded.to_json()[what]) == 1500
    assert ("caution", "inconclusive-run") in found(flooded)
    assert len(screen(flooded).splitlines()) < 50
    assert screen(flooded, expanded=True)


def test_large_events_count_for_more():
    huge = Run().tell(*(Process(number, 0, ("x" * 10**5,) * 50) for number in range(1, 400))).report
    kept = huge.evidence.programs.values()
    assert sum(len(word) for program in kept for word in program.argv) <= 16 * 2**20
    assert ("processes", True) in huge.evidence.gaps


def test_output_and_notices_are_capped(monkeypatch):
    monkeypatch.setattr(report, "MOST_OUTPUT", 10)
    capped = Run().report
    assert [capped.record(Output("123456")) for _ in range(3)] == [Output("123456"), Output("1234"), None]
    shown = [capped.record(Notice("x" * 10**5)) for _ in range(500)]
    assert sum(len(each.message) for each in shown if each) == 200_000
    assert (capped.output, capped.truncated, len(capped.notices)) == ("1234561234", True, 100)


def test_what_cannot_be_judged_in_time_is_not_passed(monkeypatch):
    run = Run().ran("ls").file("~/a")
    monkeypatch.setattr(observed, "MOST_SECONDS", -1)
    assert [finding.message.removeprefix("is inconclusive: ") for finding in run.end().findings] == [
        "there were more programs than could be judged in time",
        "there were more files than could be judged in time",
    ]


def test_one_line_that_is_too_involved_hides_no_other():
    run = Run().appended("~/.profile", "echo " + "{a,b}" * 20).appended("~/.zshrc", "rm -rf ~")
    assert {level for level, _ in found(run.end())} == {"danger", "caution", "note"}


def test_a_runner_cannot_start_over():
    run = Run(observes=("files",)).tell(Started("zsh", observes=("files", "network")))
    assert (run.end().shell, run.report.to_json()["network"]) == ("bash", None)
