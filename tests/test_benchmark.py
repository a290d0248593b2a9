"""What the benchmarks report. Nothing is timed here."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.projects import everyday_commands
from benchmarks.speed.rows import bounded, compared, spoiled, table

# The benchmark with two made-up measurements, of which the first fails so many times.
FLAKY = """
import sys
from benchmarks.speed import __main__ as speed
from benchmarks.projects import everyday_commands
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


def test_one_slow_time_breaks_a_limit():
    assert bounded("row", [0.1, 0.1, 0.5], [0.25], 0.3).holds
    assert not bounded("row", [0.1, 0.1, 0.5], [0.1], 0.3).holds


def test_a_fast_row_falls_short_if_a_check_went_cold():
    row = compared("row", [0.1], "peer", [1.0], 0.2)
    assert spoiled(row, 0, "went cold").holds
    assert spoiled(row, 2, "went cold").ours.endswith("; 2 went cold")
    assert spoiled(row, 2, "went cold").holds is False


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"README.md": ""}, []),
        ({"package.json": '{"scripts": {"test": "x", "deploy": "x"}}'}, ["npm install", "npm run test"]),
        ({"package.json": "{}", "yarn.lock": ""}, ["yarn install"]),
        ({"package.json": '{"packageManager": "pnpm@9.0.0"}'}, ["pnpm install"]),
        (
            {"Makefile": "build := 1\ninclude more.mk\nall test: x\n", "more.mk": "clean::\n"},
            ["make", "make test", "make clean"],
        ),
        ({"justfile": "lint *flags:\nbuild target:\ntest := 'x'\n"}, ["just", "just lint"]),
        ({"scripts/test.sh": "", "scripts/release.sh": ""}, ["bash scripts/test.sh"]),
    ],
)
def test_only_the_everyday_commands_that_a_project_has_are_judged(tmp_path, files, commands):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert everyday_commands(tmp_path) == commands
