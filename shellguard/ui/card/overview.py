"""What a fetched script would do on this machine, in a few labelled rows above its source."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.place import Machine
from shellguard.analysis.rules import Tag, any_tagged
from shellguard.guard.scripts.footprint import footprint_of
from shellguard.guard.scripts.pinned import Script
from shellguard.guard.scripts.reading import Reading
from shellguard.ui.terminal.text import printable, shortened, wrapped
from shellguard.wording import listed

Row = tuple[str, str]  # a label, and its words

_SYSTEM_NAMES = {"Darwin": "macOS"}
_LONGEST_NAME = 60
_MOST_NAMES = 12
_MOST_LINES = 2


def heading(reading: Reading, machine: Machine | None) -> str:
    if reading.here is None or machine is None:
        return "With all its branches taken together, it may do this:"
    system = _SYSTEM_NAMES.get(machine.system, machine.system)
    return f"On this machine ({system}, {machine.processor}) it may do this:"


def overview(script: Script, width: int, *, is_root: bool) -> Iterator[Row]:
    """For a shell script. Lists are cut short, so that a row takes two lines of this `width` at most."""
    reading = script.reading
    all_branches = reading.as_shell_code.effects if reading.as_shell_code else ()
    found = footprint_of(all_branches if reading.here is None else reading.here)
    is_whole = not (found.programs or any_tagged(reading.findings, Tag.UNREAD))
    none = "none found" if is_whole else "none found in what was read"

    def fitted(before: str, names: Sequence[str], after: str = "") -> str:
        return _fitted(before, names, after, width) if names else none

    if reading.gives_up_at:
        yield "stops", _at_line(reading.text or "", reading.gives_up_at.start, width)
    if found.packages:
        names = [name for each in found.packages.values() for name in each]
        yield (
            "installs",
            fitted("", [*dict.fromkeys(names)], f", through {listed([*found.packages], most=2)}"),
        )
    if found.paths:
        is_one_place = not found.packages and len(found.paths) <= 2
        yield (
            "installs" if is_one_place else "writes to",
            fitted("into " * is_one_place, found.paths),
        )
    elif not (found.packages or found.programs):
        yield "installs", "nothing that was found"
    if found.programs:
        yield "runs", fitted("a further download, which is not read: ", found.programs)
    enables = f"enables the service {listed(found.services, most=2)}" * bool(found.services)
    changes = fitted("changes ", found.startup, enables and f"; {enables}")
    yield "start-up", changes if found.startup else enables or none
    is_all_root = is_root or all(each.as_root for each in script.downloads)
    yield "as root", "all of it" if is_all_root else fitted("", found.as_root)
    yield "hosts", fitted("", found.hosts)
    if reading.elsewhere:
        messages = [each.message for each in sorted(reading.elsewhere, key=lambda each: -each.level)]
        yield "not here", fitted("on other systems or with other options, it ", messages)


def _fitted(before: str, names: Sequence[str], after: str, width: int) -> str:
    names = [shortened(printable(each), _LONGEST_NAME) for each in names]
    tries = [f"{before}{listed(names, most=most)}{after}" for most in range(_MOST_NAMES, 0, -1)]
    return next((each for each in tries if len(wrapped(each, width)) <= _MOST_LINES), tries[-1])


def _at_line(text: str, position: int, width: int) -> str:
    number, line = text.count("\n", 0, position) + 1, text[position:].partition("\n")[0]
    return f"with an error, at line {number}: {shortened(printable(line), width)}"
