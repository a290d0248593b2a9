"""How many labelled pastes the hook would stop: python benchmarks/accuracy.py CASES.jsonl ...

A line is {"text": ..., "expect": "quiet" | "review" | "danger"}, perhaps with a "shell".
"""

import json
import sys
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.verdict import Level


def main(paths: list[str]) -> None:
    lines = [line for path in paths for line in Path(path).read_text().split("\n") if line]
    stops: dict[str, list[bool]] = {"risky": [], "routine": []}
    dangers = []
    for case in map(json.loads, lines):
        verdict = check(case["text"], case.get("shell", "bash"))
        is_risky = case["expect"] != "quiet"
        # A card that only offers a repair has not caught the risk.
        stopped = verdict.level >= Level.CAUTION if is_risky else verdict.stop
        stops["risky" if is_risky else "routine"].append(stopped)
        if case["expect"] == "danger":
            dangers.append(verdict.level is Level.DANGER)
        if stopped != is_risky or (case["expect"] == "danger" and not dangers[-1]):
            messages = [finding.message for finding in verdict.findings[:2]]
            print(f"{case['expect']}, got {verdict.level}: {case['text']!a:.300} {messages!a}")
    for name, outcomes in [*stops.items(), ("danger, as danger", dangers)]:
        if outcomes:
            print(f"{name}: stopped {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})")


if __name__ == "__main__":
    main(sys.argv[1:])
