"""The analyser on unlabelled commands, one a line: python benchmarks/survey.py FILE

They are only analysed. `bash -n`, which runs nothing, says which of them are valid.
"""

import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax.parser import Parser
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.text import Dialect


def is_valid(text: str) -> bool:
    command = ["bash", "-O", "extglob", "-n"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=False).returncode == 0


def is_in_the_grammar(text: str) -> bool:
    parser = Parser(Source(text, Dialect(), Budget()))
    list(parser.statements())
    return not parser.rejected


def main(path: str) -> None:
    counts: Counter[str] = Counter()
    seconds = []
    for text in Path(path).read_text().splitlines():
        start = time.process_time()
        verdict = check(text)
        seconds.append(time.process_time() - start)
        counts.update(["lines", f"level {verdict.level}", *["offered a repair"] * bool(verdict.repair)])
        if is_valid(text):
            counts["valid"] += 1
            counts["valid, and in the grammar"] += is_in_the_grammar(text)
            counts["valid, and not fully read"] += any(
                each.rule == "not-fully-read" for each in verdict.findings
            )
    for name, count in sorted(counts.items()):
        print(f"{count:>7}  {name}")
    median, slowest = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    print(f"{median * 1000:.2f} ms a line (median), {slowest * 1000:.2f} ms (99th percentile)")


if __name__ == "__main__":
    main(sys.argv[1])
