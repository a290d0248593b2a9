"""The speed benchmark's own bookkeeping. Nothing is timed here."""

import pytest

from benchmarks.speed import __main__ as speed
from benchmarks.speed.rows import Broken, Row, compared, table


@pytest.mark.parametrize(
    ("theirs", "result"), [([2.0], "holds"), ([1.9], "**falls short**"), ([], "not compared")]
)
def test_a_row_holds_only_within_its_target_and_beside_its_peer(theirs, result):
    assert table([compared("row", [0.1, 1.0, 9.0], "peer", theirs, 0.5)]).endswith(f"| {result} |")


@pytest.mark.parametrize("faults", [0, 1, 2])
def test_a_fault_is_told_and_earns_one_more_attempt(monkeypatch, faults):
    pending = [Broken("no verdict"), OSError("no pty")][:faults]
    short = Row("slow", "9 s", holds=False)
    attempts = []

    def flaky(*_):
        attempts.append(None)
        if pending:
            raise pending.pop()
        yield short

    monkeypatch.setattr(speed, "MEASUREMENTS", {"flaky": flaky, "next": lambda *_: iter([short])})
    monkeypatch.setattr(speed.orphans, "end_all", lambda: None)
    results = speed._Results(None, None)
    results.measure(["flaky", "next"])
    assert results.rows == {"flaky": [short] * (faults < 2), "next": [short]}
    assert (len(attempts), len(results.remarks), results.broken) == (min(faults + 1, 2), faults, faults == 2)
