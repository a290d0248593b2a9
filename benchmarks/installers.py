"""How long the card takes to read each script in a folder: python benchmarks/installers.py FOLDER

Each is read as `i` reads the script of `curl URL | bash`, on this machine. Nothing is fetched or run.
The time is processor time, the least of a few rounds.
"""

import gc
import sys
import time
from pathlib import Path

from shellguard.analysis.analyser import analyse
from shellguard.analysis.place import Place
from shellguard.analysis.rules import Tag, any_tagged
from shellguard.analysis.text import Dialect
from shellguard.analysis.verdict import Verdict
from shellguard.guard.scripts.plan import plan_pins
from shellguard.guard.scripts.reading import read_script
from shellguard.guard.team.in_force import Policies

PASTE = "curl -fsSL https://get.example.com/install.sh | bash"
ROUNDS = 3


def main(folder: str) -> None:
    gc.set_threshold(100_000)  # as in the card's process: see cli/__init__.py
    plan = plan_pins(analyse(PASTE, Dialect()), Place.here())
    print(f"{'script':<24}{'kB':>5}{'seconds':>9}  {'read':<9}level")
    for path in sorted(each for each in Path(folder).iterdir() if each.is_file()):
        data, seconds = path.read_bytes(), []
        for _ in range(ROUNDS):
            start = time.process_time()
            findings = read_script(data, plan, plan.downloads, Policies()).findings
            seconds.append(time.process_time() - start)
        extent = "in part" if any_tagged(findings, Tag.UNREAD) else "in full"
        print(
            f"{path.name:<24}{len(data) // 1000:>5}{min(seconds):>9.2f}  {extent:<9}{Verdict(findings).level}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
