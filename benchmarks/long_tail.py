"""How many deletes are stopped on tools without a spec: python benchmarks/long_tail.py FOLDER [--list]

FOLDER has `.jsonl` files, whose lines are {"text": ..., "tool": ..., "label": ...}. The labels are `delete`
(of a named thing in a service, a cluster, a store of secrets or a backup), `local` (a removal that should
not be stopped) and `look`. The commands are only analysed.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.programs.spec import UNKNOWN, resolve, spec_of
from shellguard.analysis.verdict import Level

LABELS = ("delete", "local", "look")
GROUPS = ("tools without a spec", "all tools")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each command that is judged wrongly")
    arguments = parser.parse_args()
    totals: Counter[tuple[str, str]] = Counter()
    stops: Counter[tuple[str, str]] = Counter()
    for file in sorted(arguments.folder.glob("*.jsonl")):
        for case in map(json.loads, file.read_text().splitlines()):
            verdict, label = check(case["text"]), case["label"]
            is_stopped = verdict.level >= Level.CAUTION
            has_spec = spec_of(resolve(case["tool"])[0]) is not UNKNOWN
            keys = [(group, label) for group in GROUPS[has_spec:]]
            totals.update(keys)
            stops.update(keys if is_stopped else ())
            if arguments.list and is_stopped != (label == "delete"):
                print(
                    f"{label}: {case['text']!a:.120} {[each.message for each in verdict.findings[:1]]!a:.80}"
                )
    for key in ((group, label) for group in GROUPS for label in LABELS if totals[group, label]):
        print(f"{key[0]}, {key[1]}: stopped {stops[key]} of {totals[key]} ({stops[key] / totals[key]:.2%})")


if __name__ == "__main__":
    main()
