"""Judge each labelled scenario in its place, and print the misses and the totals.

python -m benchmarks.places [NAME ...]
"""

import argparse
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from benchmarks.places import scenarios
from benchmarks.places.lab import Lab, Result, judge
from shellguard.analysis.verdict import Verdict

_HEADING = ("kind", "scenarios", "right in place", "right by the text alone")


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.places", description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="a kind (git) or a scenario (git-3a)")
    names = set(parser.parse_args().names)
    chosen = [each for each in scenarios.load() if not names or names & {each.kind, each.name}]
    if not chosen:
        parser.error("no scenario has such a name")
    results = []
    with tempfile.TemporaryDirectory(prefix="places-") as scratch:
        lab = Lab(Path(scratch))
        for scenario in chosen:
            with lab.project(scenario.setting):
                results.append(judge(scenario))
            if results[-1].fault:
                print(results[-1].report())
    kinds = groupby(results, lambda each: each.scenario.kind)
    rows = [_HEADING, ("---",) * len(_HEADING), *(_row(kind, list(some)) for kind, some in kinds)]
    print("", *(f"| {' | '.join(row)} |" for row in [*rows, _row("all", results)]), "", sep="\n")
    print("In place:", _wrong_stops([(each, each.verdict) for each in results]))
    print("By the text alone:", _wrong_stops([(each, each.text_alone) for each in results]))
    return int(any(each.fault for each in results))


def _row(kind: str, results: list[Result]) -> tuple[str, ...]:
    """The text alone is held to the level only, since it cannot know the words."""
    in_place = sum(not each.fault for each in results)
    text_alone = sum(each.allows(each.text_alone) for each in results)
    return kind, str(len(results)), *(f"{n} ({n / len(results):.0%})" for n in (in_place, text_alone))


def _wrong_stops(verdicts: list[tuple[Result, Verdict]]) -> str:
    risky, routine = [], []
    for result, verdict in verdicts:
        allowed = set(scenarios.EXPECTATIONS[result.scenario.expect])
        if allowed <= {"caution", "danger"}:
            risky.append(verdict.stop)
        elif allowed <= {"quiet", "hint"}:
            routine.append(verdict.stop)
    return (
        f"stops {sum(risky)} of {len(risky)} that should stop, "
        f"and {sum(routine)} of {len(routine)} that should run."
    )


if __name__ == "__main__":
    sys.exit(main())
