"""How time and memory grow with the size of a paste. These texts are only analysed."""

import statistics
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.lab import Lab
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row
from shellguard.analysis.limits import DEADLINE_SECONDS

_SIZES = {"10 KB": 10_000, "100 KB": 100_000, "1 MB": 1_000_000}
_MOST_FOR_A_TENFOLD = 12
_SECONDS_FOR_A_SHAPE = 10  # after which no further round starts
_NOT_READ = "not-fully-read"


class _Shape(NamedTuple):
    start: str
    piece: str  # repeated, with a new number for each #
    end: str = ""

    def text(self, size: int) -> str:
        pieces, room = [], size - len(self.start + self.end)
        for number in count(100_000):
            piece = self.piece.replace("#", str(number))
            if (room := room - len(piece)) < 0:
                break
            pieces.append(piece)
        return self.start + "".join(pieces) + self.end


_SHAPES = {
    "a script": _Shape(
        "set -eu\n",
        'name="part-#"\nif [ ! -d "build/$name" ]; then\n  mkdir -p "build/$name"\nfi\n'
        'grep -v "^$" "source/$name.txt" | sort -u > "build/$name/sorted.txt"\n',
    ),
    "a here-document": _Shape(
        "cat > settings.yml <<EOF\n", "key_#: a value for $USER, of some length\n", "EOF\n"
    ),
    "one command's arguments": _Shape("touch", " archive/photographs/holidays/summer/picture-number-#.jpeg"),
    "a Base64 blob": _Shape("echo ", "iVBORw0KGgoAAAANSUhEUgAAAB#", " | base64 -d > picture.png"),
    "a log, pasted by mistake": _Shape(
        "", "2024-05-01 12:00:00 INFO worker # finished (status=ok) in 12 ms\n"
    ),
}


class _Reading(NamedTuple):
    seconds: float
    megabytes: float
    whole: bool


def scaling(lab: Lab, _: Peers) -> Iterator[Row]:
    for name, shape in _SHAPES.items():
        texts = [shape.text(size) for size in _SIZES.values()]
        rounds: list[list[_Reading]] = []
        while len(rounds) < lab.rounds and sum(each[-1].seconds for each in rounds) < _SECONDS_FOR_A_SHAPE:
            rounds.append([_read(lab, shape, text) for text in texts])
        by_size = list(zip(*rounds, strict=True))
        seconds = [statistics.median(reading.seconds for reading in each) for each in by_size]
        megabytes = [statistics.median(reading.megabytes for reading in each) for each in by_size]
        stopped = [size for size, reading in zip(_SIZES, rounds[0], strict=True) if not reading.whole]
        late = [size for size, taken in zip(_SIZES, seconds, strict=True) if taken > DEADLINE_SECONDS]
        figures = f"{_joined([1000 * each for each in seconds])} ms; {_joined(megabytes)} MB"
        if stopped:
            figures += f"; another limit cut {stopped[0]} short"
        elif late:
            figures += f"; in use, {late[0]} is cut short at {DEADLINE_SECONDS:g} s"
        steps = [*_steps(seconds), *_steps(megabytes)]
        yield Row(
            f"{', '.join(_SIZES)} of {name}",
            figures,
            "a tenth of the size",
            "time {:.1f}, {:.1f}; memory {:.1f}, {:.1f}".format(*steps),
            f"≤ {_MOST_FOR_A_TENFOLD}",
            None if stopped else max(steps) <= _MOST_FOR_A_TENFOLD,
        )


def _read(lab: Lab, shape: _Shape, text: str) -> _Reading:
    probe = Path(__file__).with_name("probe.py")
    done = lab.guarded.run(lab.python, "-P", probe, shape.text(3000), given=text)
    if done.status:
        raise Broken(f"the analysis failed: {done.output[-600:]}")
    seconds, size, *rules = done.output.split()
    return _Reading(float(seconds), int(size) / 1e6, _NOT_READ not in rules)


def _steps(figures: Sequence[float]) -> list[float]:
    return [larger / smaller for smaller, larger in pairwise(figures)]


def _joined(figures: Sequence[float]) -> str:
    return ", ".join(f"{figure:.{1 if figure < 10 else 0}f}" for figure in figures)
