"""How many slips of package names are caught, and how many real packages are taken for slips.

    python benchmarks/package_names.py npm|pypi [FILE] [--show]

FILE has real names, one a line or as a JSON list. Those in the shipped lists are left out of the count.
The list of honest neighbours was drawn from such counts, so it is not applied.
The commands are only analysed.
"""

import argparse
import json
import random
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from shellguard.analysis.analyser import check
from shellguard.analysis.packages.names import ECOSYSTEMS, is_widely_used, most_used, normalised
from shellguard.analysis.packages.slips import are_neighbours, nearest

INSTALL = {"npm": "npm install", "pypi": "pip install"}
KEYS = ascii_lowercase + "0123456789-./"


def slips_of(name: str, chance: random.Random) -> Iterator[tuple[str, str]]:
    """One of each kind, at a random place."""
    at = chance.randrange(len(name))
    start, key, end = name[:at], name[at], name[at + 1 :]
    yield "left out", start + end
    yield "doubled", start + key + key + end
    yield (
        "added",
        start + chance.choice([key + "{}", "{}" + key]).format(chance.choice(ascii_lowercase)) + end,
    )
    if neighbours := [each for each in KEYS if are_neighbours(key, each)]:
        yield "neighbour", start + chance.choice(neighbours) + end
    at = chance.randrange(max(len(name) - 1, 1))
    yield "swapped", name[:at] + name[at : at + 2][::-1] + name[at + 2 :]
    if "-" in name:
        yield "separator", name.replace("-", chance.choice(["", "_", "."]))
    if name.startswith("@"):
        yield "scope", name[1:].replace("/", chance.choice("-/"))


def caught(ecosystem: str, names: list[str], seed: int = 0) -> tuple[Counter[str], Counter[str]]:
    """Of each kind, the slips that were tried, and those that stop with the right name as their fix."""
    chance, install = random.Random(seed), INSTALL[ecosystem]
    tried: Counter[str] = Counter()
    fixed: Counter[str] = Counter()
    for name in names:
        for kind, slip in slips_of(name, chance):
            if normalised(ecosystem, slip) != name:
                tried[kind] += 1
                fixed[kind] += check(f"{install} {shlex.quote(slip)}").repaired == f"{install} {name}"
    return tried, fixed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ecosystem", choices=ECOSYSTEMS)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--show", action="store_true", help="list the real names that are stopped")
    args = parser.parse_args()
    tried, fixed = caught(args.ecosystem, most_used(args.ecosystem)[:400])
    for kind in tried:
        print(f"{kind:10} {fixed[kind]:5} of {tried[kind]}")
    print(f"slips put right: {fixed.total()} of {tried.total()}, {fixed.total() / tried.total():.1%}")
    if args.file:
        text = args.file.read_text()
        listed = json.loads(text) if text.startswith("[") else text.split()
        names = [each for each in dict.fromkeys(listed) if not is_widely_used(args.ecosystem, each)]
        stopped = {name: meant for name in names if (meant := nearest(args.ecosystem, name))}
        for name in stopped if args.show else ():
            print(f"{name} -> {stopped[name]}")
        print(f"real names stopped: {len(stopped)} of {len(names)}, {len(stopped) / max(len(names), 1):.2%}")


if __name__ == "__main__":
    main()
