"""Run by the measured Python: the processor time to analyse standard input, and the peak memory.

The argument is a short text of the same shape, to load what that needs.

The time limit is lifted, since a reading that is cut short would look as if it scaled well.
"""

import math
import re
import sys
import time
from pathlib import Path

from shellguard.analysis import limits
from shellguard.analysis.analyser import check


def main() -> None:
    sample, text = sys.argv[1], sys.stdin.read()
    limits.DEADLINE_SECONDS = math.inf
    check(sample, "bash")  # imports are a fixed cost, which would flatter the first step
    began = time.thread_time()
    verdict = check(text, "bash")
    seconds = time.thread_time() - began
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(seconds, int(kibibytes) * 1024, *(finding.rule for finding in verdict.findings))


if __name__ == "__main__":
    main()
