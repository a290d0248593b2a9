"""What `find` would find. A test that cannot be worked out is neither true nor false."""

import math
import os
import re
import stat
import time
from collections.abc import Callable, Iterator, Sequence

from shellguard.analysis.effects.values import HOME, has_hole
from shellguard.analysis.effects.vocabulary import Finds
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses.disk import opened, size_of
from shellguard.guard.machine.losses.globs import fits
from shellguard.guard.machine.losses.layout import Layout
from shellguard.guard.machine.losses.look import Look

_PRINTS = ("-print", "-print0", "-printf")
_ACTIONS = ("-delete", "-exec", *_PRINTS, "-ls", "-fprint", "-fprint0", "-fprintf", "-fls")
_ALWAYS_TRUE = frozenset(
    "-true -depth -d -maxdepth -mindepth -xdev -mount -noleaf -regextype -warn -nowarn -ignore_readdir_race"
    " -noignore_readdir_race".split()
)
_SECONDS = {"time": 86400, "min": 60}
_BYTES = {"c": 1, "w": 2, "b": 512, "": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_TYPES = {"f": stat.S_ISREG, "l": stat.S_ISLNK, "p": stat.S_ISFIFO, "s": stat.S_ISSOCK}
_MOST_REPEATS = 3
_MOST_SEARCHED = 4 << 20
_NEVER_FAIL = ("rm", "echo", "ls", "unlink", "shred")


class _Entry:
    def __init__(self, path: str, spelled: str, is_folder: bool, layout: Layout) -> None:
        self.path = path
        self.spelled = spelled
        self.is_folder = is_folder
        self.actions: dict[str, bool] = {}  # those that it reaches, and whether it is sure to
        self._layout = layout

    @property
    def real(self) -> str:
        return self._layout.real(self.path) or self.path

    def contains(self, pattern: str) -> bool | None:
        size = size_of(self.real)
        if self.path in self._layout.written or size > _MOST_SEARCHED:
            return None
        if not size:
            return False
        try:
            with opened(self.real) as file:
                return re.search(pattern, file.read(size).decode(errors="replace")) is not None
        except PermissionError:
            return None


# Its second argument says whether the test is sure to be reached.
_Test = Callable[[_Entry, bool], bool | None]


def found(finds: Finds, action: str, look: Look) -> Iterator[tuple[str, bool]]:
    """Each path that reaches `action`, and whether it is sure to. `-print` stands for all that print."""
    for path, written in finds.starts:
        is_wild, folder = look.is_wild(path, finds.site), os.path.dirname(written.rstrip("/"))
        for start in look.paths(path, finds.site):
            spelled = os.path.join(folder, os.path.basename(start)) if is_wild else written
            entry = _Entry(start, spelled, look.layout.is_folder(start), look.layout)
            yield from _found(finds, entry, action, look)


def _found(finds: Finds, start: _Entry, action: str, look: Look) -> Iterator[tuple[str, bool]]:
    terms, layout, deadline = list(finds.terms), look.layout, look.deadline
    if not any(name in _ACTIONS for name, _ in terms):
        terms = [("(", ""), *(terms or [("-true", "")]), (")", ""), ("-print", "")]
    test = _Parser(terms).whole()
    depths = {name: value for name, value in terms if name in ("-mindepth", "-maxdepth")}
    if not all(map(str.isdecimal, depths.values())) or ("-follow", "") in terms:
        raise Unknown
    least, most = int(depths.get("-mindepth", 0)), float(depths.get("-maxdepth", "inf"))
    may_prune = not any(name in ("-delete", "-depth", "-d") for name, _ in terms)
    waiting = [iter([start])]
    while waiting:
        deadline.check()
        if (entry := next(waiting[-1], None)) is None:
            waiting.pop()
            continue
        depth = len(waiting) - 1
        if depth >= least:
            test(entry, True)
        if action in entry.actions:
            yield entry.path, entry.actions[action]
        is_pruned = may_prune and entry.actions.get("-prune")
        if entry.is_folder and depth < most and not is_pruned and not look.passes_over(entry.path):
            waiting.append(_entries_in(entry, layout))


def _entries_in(folder: _Entry, layout: Layout) -> Iterator[_Entry]:
    for name, is_folder in layout.entries(folder.path):
        yield _Entry(os.path.join(folder.path, name), os.path.join(folder.spelled, name), is_folder, layout)


class _Parser:
    def __init__(self, terms: Sequence[tuple[str, str]]) -> None:
        self._waiting = list(reversed(terms))
        self._regex_type = dict(terms).get("-regextype", "emacs")

    def whole(self) -> _Test:
        test = self._alternatives()
        if self._waiting:
            raise Unknown
        return test

    def _takes(self, *names: str) -> bool:
        return bool(self._waiting) and self._waiting[-1][0] in names and bool(self._waiting.pop())

    def _alternatives(self) -> _Test:
        tests = [self._conjunction()]
        while self._takes("-o", "-or"):
            tests.append(self._conjunction())
        return _until(True, tests)

    def _conjunction(self) -> _Test:
        tests = [self._term()]
        while self._waiting and self._waiting[-1][0] not in ("-o", "-or", ")"):
            self._takes("-a", "-and")
            tests.append(self._term())
        return _until(False, tests)

    def _term(self) -> _Test:
        if self._takes("!", "-not"):
            inner = self._term()
            return lambda entry, is_sure: None if (answer := inner(entry, is_sure)) is None else not answer
        if self._takes("("):
            group = self._alternatives()
            if not self._takes(")"):
                raise Unknown
            return group
        if not self._waiting or not self._waiting[-1][0].startswith("-"):
            raise Unknown
        name, value = self._waiting.pop()
        if name in (*_ACTIONS, "-prune"):
            return _action(name, value)
        if name == "-contains":
            return lambda entry, _: entry.contains(value)
        if name in ("-regex", "-iregex"):
            pattern = _as_regex(value, self._regex_type, ignores_case=name == "-iregex")
            return lambda entry, _: bool(pattern.fullmatch(entry.spelled)) if pattern else None
        return lambda entry, _: _passes(entry, name, value)


def _as_regex(text: str, kind: str, *, ignores_case: bool) -> re.Pattern[str] | None:
    """None unless it is simple: a match that goes on for ever cannot be interrupted."""
    if kind == "emacs":  # where a backslash makes these special
        text = re.sub(r"\\?[(|)]", lambda found: found[0][1:] or f"\\{found[0]}", text).replace("{", r"\{")
    elif kind not in ("posix-extended", "posix-egrep", "egrep", "awk"):
        return None
    if (
        has_hole(text)
        or re.search(r"\)[*+{]|\[[:[]|\(\?", text)
        or len(re.findall(r"[*+?{]", text)) > _MOST_REPEATS
    ):
        return None
    try:
        return re.compile(text, re.DOTALL | (re.IGNORECASE if ignores_case else 0))
    except re.error:
        return None


def _until(decisive: bool, tests: list[_Test]) -> _Test:
    """`-o` stops at the first test that is true, and `-a` at the first that is false."""

    def test(entry: _Entry, is_sure: bool) -> bool | None:
        result: bool | None = not decisive
        for each in tests:
            answer = each(entry, is_sure and result is not None)
            if answer is decisive:
                return decisive
            result = None if answer is None else result
        return result

    return tests[0] if len(tests) == 1 else test


def _action(name: str, program: str) -> _Test:
    is_a_test = name == "-exec" and os.path.basename(program) not in _NEVER_FAIL
    name = "-print" if name in _PRINTS else name

    def act(entry: _Entry, is_sure: bool) -> bool | None:
        entry.actions[name] = is_sure and entry.actions.get(name, True)
        return None if is_a_test else True

    return act


def _passes(entry: _Entry, test: str, value: str) -> bool | None:
    if test in _ALWAYS_TRUE or test == "-false":
        return test != "-false"
    if has_hole(value) or "\\" in value or HOME in value[1:]:
        return None
    if test in ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"):
        text = os.path.basename(entry.spelled.rstrip("/")) if test in ("-name", "-iname") else entry.spelled
        return fits(text.lower(), value.lower()) if test.startswith("-i") else fits(text, value)
    if test == "-type" and (value == "d" or entry.is_folder):
        return entry.is_folder and "d" in value
    try:
        return _passes_by_status(entry, test, value)
    except FileNotFoundError:
        return False


def _passes_by_status(entry: _Entry, test: str, value: str) -> bool | None:
    status = os.lstat(entry.real)
    if test == "-type":
        return any(_TYPES[kind](status.st_mode) for kind in value.split(",") if kind in _TYPES)
    if test == "-empty":
        return (
            not os.listdir(entry.real)
            if entry.is_folder
            else stat.S_ISREG(status.st_mode) and not status.st_size
        )
    if not (amount := re.fullmatch(r"([-+]?)(\d{1,15})([cwbkMG]?)", value)):
        return None
    if test == "-size":
        actual = math.ceil(status.st_size / _BYTES[amount[3]])
    elif test[1:2] in "amc" and test[2:] in _SECONDS and not amount[3]:
        age = (time.time() - getattr(status, f"st_{test[1]}time")) / _SECONDS[test[2:]]
        actual = math.ceil(age) if test[2:] == "min" and amount[1] != "-" else math.floor(age)
    else:
        return None
    wanted = int(amount[2])
    return {"+": actual > wanted, "-": actual < wanted, "": actual == wanted}[amount[1]]
