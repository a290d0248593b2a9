"""Measure ShellGuard beside its peers, and print the table of docs/performance.md.

python -m benchmarks.speed [ROW ...] [--commands FILE] [--root FOLDER]
"""

import argparse
import os
import sys
import tempfile
import textwrap
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed import (
    agents,
    box,
    checks,
    counts,
    in_place,
    keeping,
    live,
    machine,
    orphans,
    scaling,
    wrap,
)
from benchmarks.speed.lab import Lab
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Skipped, table
from shellguard import __version__
from shellguard.supervisor import kernel

MEASUREMENTS: dict[str, Callable[[Lab, Peers], Iterator[Row]]] = {
    "hint": live.hint,
    "in-place": in_place.hints,
    "many-files": in_place.many_files,
    "hung": in_place.hung,
    "first-hint": live.first_hint,
    "long-paste": live.long_paste,
    "counts": counts.counts,
    "start-up": live.start_up,
    "card": live.card,
    "keeping": keeping.keeping,
    "cold": checks.cold,
    "agent": agents.per_command,
    "batch": checks.batch,
    "scaling": scaling.scaling,
    "first-output": box.first_output,
    "project": box.project,
    "watching": box.watching,
    "wrap": wrap.over_ssh,
}
# These come before we leave the network: a server needs loopback, and podman its own namespaces.
_BOXES = ("first-output", "project", "watching", "wrap")


def main() -> int:
    args = _arguments()
    chosen = [name for name in MEASUREMENTS if name in args.rows or not args.rows]
    began, load = time.monotonic(), os.getloadavg()[0]
    kernel.adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="speed-") as scratch:
        lab = Lab(Path(scratch), rounds=args.rounds, commands=args.commands, root=args.root)
        peers = Peers(lab.folder / "peers")
        results = _Results(lab, peers)
        try:
            _progress("installing")
            lab.use_checkout() if args.checkout else lab.install()
            results.measure([name for name in chosen if name in _BOXES])
            if others := [name for name in chosen if name not in _BOXES]:
                peers.admit()
                results.remarks += [f"Skipped {name}: {why}." for name, why in peers.absent.items()]
                results.measure(others)
        except Broken as error:
            sys.exit(str(error))
        finally:
            orphans.end_all()
        versions = ", ".join([*peers.versions(), *machine.versions()])
    print(table(row for name in chosen for row in results.rows[name]))
    conditions = (
        f"ShellGuard {__version__}, {'from the checkout' if args.checkout else 'installed'}; {versions}. "
        f"{machine.hardware()}. The run took {time.monotonic() - began:.0f} s, "
        f"with a load of {load:.1f} before it and {os.getloadavg()[0]:.1f} at its end."
    )
    print("", *(textwrap.fill(text, 115) for text in (conditions, *results.remarks)), sep="\n")
    return int(results.broken)


class _Results:
    def __init__(self, lab: Lab, peers: Peers) -> None:
        self._lab, self._peers = lab, peers
        self.rows: dict[str, list[Row]] = {}
        self.remarks: list[str] = []
        self.broken = False

    def measure(self, names: list[str]) -> None:
        for name in names:
            if not (self._attempt(name) or self._attempt(name)):
                self.broken = True

    def _attempt(self, name: str) -> bool:
        """Only a fault earns a second attempt, never a figure, and it is told. No other row is lost to it."""
        _progress(name)
        rows = self.rows[name] = []
        try:
            for row in MEASUREMENTS[name](self._lab, self._peers):
                rows.append(row)
        except Skipped as reason:
            self.remarks.append(f"Skipped `{name}`: {reason}.")
        except Exception as error:
            traceback.print_exc()
            self.remarks.append(f"An attempt at `{name}` failed: {type(error).__name__}: {error}")
            orphans.end_all()
            return False
        return True


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all, or some of: {' '.join(MEASUREMENTS)}")
    parser.add_argument("--commands", type=_existing, metavar="FILE", help="for batch: one command a line")
    parser.add_argument("--root", type=_existing, metavar="FOLDER", help="from `shellguard runners build`")
    parser.add_argument("--rounds", type=int, default=4, help="default %(default)s")
    parser.add_argument("--checkout", action="store_true", help="skip the install, for a quick turn")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in MEASUREMENTS]:
        parser.error(f"no such row: {' '.join(unknown)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def _existing(name: str) -> Path:
    if not os.path.exists(name):
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    return Path(name).absolute()


def _progress(step: str) -> None:
    print(time.strftime("%T"), step, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
