"""What the speed benchmark reports. Nothing is timed here."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed.rows import compared, table

# The benchmark with two made-up measurements, of which the first fails so many times.
FLAKY = """
import sys
from benchmarks.speed import __main__ as speed
from benchmarks.speed.rows import Broken, Row
faults = [Broken("no verdict"), OSError("no pty")][: int(sys.argv.pop())]
def flaky(*_):
    if faults:
        raise faults.pop()
    yield Row("flaky row", "9 s", holds=False)
speed.MEASUREMENTS = {"first-output": flaky, "watching": lambda *_: iter([Row("next row", "1 s")])}
sys.exit(speed.main())
"""


@pytest.mark.parametrize(
    ("theirs", "result"), [([2.0], "holds"), ([1.9], "**falls short**"), ([], "not compared")]
)
def test_a_row_holds_only_within_its_target_and_beside_its_peer(theirs, result):
    assert table([compared("row", [0.1, 1.0, 9.0], "peer", theirs, 0.5)]).endswith(f"| {result} |")


@pytest.mark.parametrize("faults", [0, 1, 2])
def test_a_fault_is_told_and_earns_one_more_attempt(faults):
    argv = [sys.executable, "-c", FLAKY, "--checkout", str(faults)]
    done = subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    assert done.returncode == (faults == 2), done.stderr
    assert done.stdout.count("An attempt at `first-output` failed") == faults
    assert (done.stdout.count("flaky row"), done.stdout.count("next row")) == (faults < 2, 1)
