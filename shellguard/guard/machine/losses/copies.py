"""What a copy, a move or an rsync would write over or delete, and the copies that it leaves."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Copies
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.disk import opened
from shellguard.guard.machine.losses.evidence import Evidence, Item
from shellguard.guard.machine.losses.layout import Saving, rebased
from shellguard.guard.machine.losses.look import Look

_ELSEWHERE = "/\0elsewhere"  # no real path has such a name
_MOST_COMPARED = 8 << 20
_MOST_FILTER_BYTES = 64 << 10
_CLOCK_SLACK = 2.0  # seconds; FAT keeps no finer times
_WILDCARDS = {"***": ".*", "**": ".*", "*": "[^/]*", "?": "[^/]"}

_Filter = Callable[[str, bool], bool]  # whether it leaves out this name, which may be a folder's


def weigh_copy(look: Look, copies: Copies, evidence: Evidence) -> None:
    if copies.source is None or has_hole(copies.source):
        _from_elsewhere(look, copies, evidence)
        return
    for source in look.paths(copies.source, copies.site):
        if copies.how == "mirror" and not (look.layout.is_folder(source) or look.layout.real(source)):
            _from_elsewhere(look, copies, evidence)  # an earlier step may build it
        else:
            _Copy(look, copies, source, evidence).weigh()


def _from_elsewhere(look: Look, copies: Copies, evidence: Evidence) -> None:
    """Its source cannot be seen, so only the files that it names are sure to be hit."""
    if copies.target is None or copies.how == "archive":
        return
    target = look.located(copies.target, follows=True)
    if not look.layout.is_folder(target):
        named = [target]
    elif copies.how == "mirror" and copies.goes_inside is False:
        # A mirror is meant to be written over. Settings and keys are hardly ever at its source.
        seen = Evidence(evidence.effects, "delete")
        leaves_out = _filter(look, copies)
        look.take([target], seen, lambda item: False)
        evidence.verb, evidence.is_certain = "delete", False
        evidence.has_gaps |= seen.has_loss or not seen.is_complete
        grave = [each for each in seen.files if each.is_precious or each.standing == "changed"]
        evidence.files += [each for each in grave if not _is_left_out(leaves_out, target, each.path)]
        return
    else:
        evidence.has_gaps = True
        written = [each.path for each in copies.covers if not has_hole(each.path)]
        named = [path for path in map(look.located, written) if os.path.isfile(path)]
    if copies.replaces:
        look.take(named, evidence, _is_output)


class Transfer:
    """Where one file or folder lands."""

    def __init__(self, look: Look, copies: Copies, source: str) -> None:
        self._look = look
        self._layout = look.layout
        self._copies = copies
        self.source = source if copies.how in ("move", "link") else os.path.realpath(source)
        self._name = os.path.basename(source)
        self.is_folder = self._layout.is_folder(self.source)
        self._leaves_out = _filter(look, copies)
        # Patterns start where the transfer does, which is above a folder that is named without a final `/`.
        self._root = self.source if copies.goes_inside is False else os.path.dirname(self.source)

    def target(self, named: str) -> str:
        copies = self._copies
        if copies.goes_inside is False and (self.is_folder or copies.how == "link"):
            return named
        if self._layout.is_folder(named) or (self.is_folder and copies.how in ("sync", "mirror")):
            return os.path.join(os.path.realpath(named), self._name)
        return named

    def record(self, target: str, *, may_fail: bool) -> None:
        copies, layout = self._copies, self._layout
        leaves_out = partial(_is_left_out, self._leaves_out, layout.real(self._root) or self._root)
        step = Saving(copies.site, may_fail, copies.is_certain)
        layout.copy(self.source, target, step, leaves_out if copies.filters else None)
        if self.source in layout.written:
            layout.written.add(target)
        if copies.how == "move":
            layout.remove(self.source)

    def pairs(self, source: str, target: str) -> Iterator[tuple[str | None, str]]:
        """Each thing in the target with what takes its place, or with None if a mirror deletes it."""
        copies, theirs = self._copies, dict(self._layout.entries(source))
        for name, is_folder in dict(self._layout.entries(target)).items():
            self._look.deadline.check()
            here, there = os.path.join(source, name), os.path.join(target, name)
            if self._look.passes_over(there):
                continue
            if self._leaves_out(here[len(self._root) :].lstrip("/"), is_folder):
                if copies.deletes_excluded:
                    yield None, there
            elif name not in theirs and here not in self._layout.written:
                if copies.how == "mirror":  # what is left out is spared, even in a folder that goes
                    yield from self.pairs(here, there) if is_folder and copies.filters else [(None, there)]
            elif is_folder and theirs.get(name):
                if name != ".git" or self._look.compares_histories:
                    yield from self.pairs(here, there)
            elif not is_folder or copies.how == "mirror":
                yield here, there


class _Copy(Transfer):
    def __init__(self, look: Look, copies: Copies, source: str, evidence: Evidence) -> None:
        super().__init__(look, copies, source)
        self._evidence = evidence

    def weigh(self) -> None:
        copies, layout = self._copies, self._layout
        if self.is_folder and not copies.recursive and copies.how != "link":
            return
        if copies.target is None or has_hole(copies.target) or self._look.is_wild(copies.target, copies.site):
            self._evidence.has_gaps |= copies.target is not None
            self.record(_ELSEWHERE + self.source, may_fail=copies.target is None)
            return
        named = self._look.located(copies.target, follows=copies.how not in ("move", "link"))
        may_fail = not layout.is_folder(os.path.dirname(named))
        if copies.how == "archive":  # as if it were a folder, so that its members go when it does
            self.record(named + self.source, may_fail=may_fail)
            return
        if (target := self.target(named)) == self.source:
            return
        if is_in_the_way := layout.real(target) is not None:
            self._weigh_target(target)
        if copies.how != "link" and (copies.replaces or not is_in_the_way):
            self.record(target, may_fail=may_fail)

    def _weigh_target(self, target: str) -> None:
        copies, look = self._copies, self._look
        is_an_edit = self.source in self._layout.written and copies.target in look.read
        if is_an_edit:  # `grep -v A .env > new && mv new .env`
            return
        pairs: list[tuple[str | None, str]] = []
        if not self._layout.is_folder(target) or os.path.islink(target):
            pairs = [(self.source, target)]
        elif self.is_folder and copies.how not in ("move", "link"):  # these replace only an empty folder
            pairs = [*self.pairs(self.source, target)]
        extra = [path for source, path in pairs if source is None]
        replaced = [
            (source, path)
            for source, path in pairs
            if source and copies.replaces and self._differ(source, path)
        ]
        refreshed = {path for source, path in replaced if self._is_refreshed(source, path)}
        if extra:
            self._evidence.verb = "delete"
            look.take(extra, self._evidence, lambda item: False)
        paths = [path for _, path in replaced]
        look.take(paths, self._evidence, lambda item: item.path in refreshed or _is_output(item))

    def _differ(self, source: str, target: str) -> bool:
        one, other = self._layout.real(source), self._layout.real(target)
        if not one:  # the paste may make it, and otherwise nothing is copied
            return True
        if not (other and os.path.isfile(one) and os.path.isfile(other)) or self._copies.how == "link":
            return True
        if (size := os.path.getsize(one)) != os.path.getsize(other):
            return True
        if size > _MOST_COMPARED:
            return os.path.getmtime(one) != os.path.getmtime(other)
        with opened(one) as first, opened(other) as second:
            return any(first.read(1 << 16) != second.read(1 << 16) for _ in range(0, size, 1 << 16))

    def _is_refreshed(self, source: str, target: str) -> bool:
        """A sync replaces the older copies that it made itself."""
        one, other = self._layout.real(source), self._layout.real(target)
        if self._copies.how not in ("sync", "mirror") or not (one and other) or not self.is_folder:
            return False
        is_older = os.lstat(other).st_mtime < os.lstat(one).st_mtime - _CLOCK_SLACK
        return is_older and self._look.survey.tree(os.path.dirname(other)) is None


def _is_output(item: Item) -> bool:
    name = os.path.basename(item.path)
    is_an_original = worth.is_written_by_hand(name) or worth.is_a_data_set(name)
    return not (item.is_precious or is_an_original or item.standing == "changed")


def _is_left_out(leaves_out: _Filter, root: str, path: str) -> bool:
    """It is if any folder above it is."""
    names = rebased(path, root, "").split("/")
    return any(leaves_out("/".join(names[:end]), end < len(names)) for end in range(1, len(names) + 1))


def _filter(look: Look, copies: Copies) -> _Filter:
    """As rsync reads patterns: the first that matches decides. tar's and zip's are near enough."""
    if copies.filters is None or any(has_hole(pattern) for _, pattern in copies.filters):
        raise Unknown
    rules = [
        (sign == "-", pattern.endswith("/"), _as_regex(pattern.rstrip("/")))
        for kind, text in copies.filters
        for sign, pattern in (_rules_in(look.located(text, follows=True)) if kind == "." else [(kind, text)])
    ]

    def leaves_out(name: str, is_folder: bool) -> bool:
        fitting = (
            excludes
            for excludes, needs_folder, regex in rules
            if is_folder >= needs_folder and regex.search(name)
        )
        return next(fitting, False)

    return leaves_out


def _rules_in(path: str) -> Iterator[tuple[str, str]]:
    if not os.path.isfile(path) or os.path.getsize(path) > _MOST_FILTER_BYTES:
        raise Unknown
    with opened(path) as file:
        lines = os.fsdecode(file.read(_MOST_FILTER_BYTES)).splitlines()
    for line in lines:
        if line and not line.startswith(("#", ";")):
            yield (line[0], line[2:]) if line.startswith(("+ ", "- ")) else ("-", line)


def _as_regex(pattern: str) -> re.Pattern[str]:
    if pattern.count("*") > 6:  # matching could take for ever, and cannot be interrupted
        raise Unknown
    pieces = re.split(r"(\*{1,3}|\?|\[[^]]+\])", pattern.removeprefix("/"))
    body = "".join(
        _WILDCARDS.get(piece, piece.replace("[!", "[^")) if at % 2 else re.escape(piece)
        for at, piece in enumerate(pieces)
    )
    if pattern.endswith("/***"):  # the folder itself, too
        body = body.removesuffix("/.*") + "(?:/.*)?"
    return re.compile(f"{'^' if pattern.startswith('/') else '(?:^|/)'}{body}$", re.DOTALL)
