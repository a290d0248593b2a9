"""The card's side of undo: what `r` promises, and the copy that comes before the run."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from shellguard.analysis.analyser import analyse
from shellguard.analysis.verdict import Analysis
from shellguard.errors import ShellGuardError
from shellguard.guard.generated import is_generated_folder
from shellguard.guard.machine import seconds_allowed
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.disk import LocalDisk
from shellguard.guard.settings import UndoSettings, load_settings
from shellguard.guard.subject import Subject
from shellguard.guard.undo.plan import Gap, Plan, Why, beyond
from shellguard.ui.card.ask import ask, frame, leave_line
from shellguard.ui.card.layout import ERASE_DOWN, Prompt, View
from shellguard.ui.card.question import Question, what_without_a_copy
from shellguard.ui.card.topics import Topic
from shellguard.ui.hint import NOTICE
from shellguard.ui.terminal.keyboard import Keyboard, is_dumb_terminal, terminal_columns
from shellguard.ui.terminal.prose import some_of
from shellguard.ui.terminal.text import printable, shortened
from shellguard.wording import count

if TYPE_CHECKING:
    from shellguard.guard.undo.records import Record

UNDECIDED = "keeps a copy of what it would lose, if it can"
_BEHIND_THE_FIRST_FRAME = 0.6  # seconds more, before keys count
_SECONDS_AT_R = 60.0
_SECONDS_TO_READ_AGAIN = 5.0
_SECONDS_IN_SILENCE = 0.4
_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_MOST_GAPS, _LONGEST_GAP, _LONGEST_LIST = 2, 70, 60


class WentBack(Exception):
    """Nothing is to run. Its text is a line to leave above the card, if there is one."""


class Keeper:
    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard
        self._settings = _settings()
        self._line: str | None = None  # that the card's plan is for
        self._planning: _Planning | None = None
        self._promised: Plan | None = None
        self._kept: tuple[Plan, Record] | None = None

    def promise(self, subject: Subject) -> str:
        """The words for `r`. The plan gets the time that the verdict's look has left."""
        if subject.line != self._line:
            self._line, self._promised = subject.line, None
            seconds = seconds_allowed(subject.guard.look_seconds, subject.guard.place)
            self._planning = _Planning(subject, self._settings, seconds + _BEHIND_THE_FIRST_FRAME)
            self._promised = self._planning.result(seconds - subject.as_pasted.seconds_spent)
        if self._promised is None:
            return UNDECIDED if self._settings.enabled else "nothing is kept: undo is turned off"
        return in_words(self._promised, self._settings)

    def finish_behind(self, view: View, question: Question) -> bool:
        """Shows the card while a slow plan goes on for a moment. False if there is none to wait for.

        Raises KeyboardInterrupt at Ctrl-C.
        """
        planning, self._planning = self._planning, None
        if planning is None or self._promised is not None:
            return False
        try:
            with _shown(view, question), self._keyboard.interruptible():
                self._promised = planning.result(_BEHIND_THE_FIRST_FRAME)
        finally:
            planning.cancel()
        return True

    def keep(self, subject: Subject) -> None:
        """From a fresh plan. Raises `WentBack` unless the paste may run."""
        if not self._settings.enabled:
            return
        try:
            plan, failure = self._copy(subject)
        except KeyboardInterrupt:
            self.discard()
            raise WentBack("interrupted, so nothing has run") from None
        if failure:
            topic = Topic(NOTICE, "no copy could be kept, so this cannot be undone", "", facts=(failure,))
        elif news := self._untold(plan):
            heading = "only part of this can be undone" if self._kept else "this cannot be undone"
            topic = Topic(NOTICE, heading, "", facts=tuple(f"No copy: {each.what}." for each in news))
        else:
            return
        if ask(Prompt(topic), what_without_a_copy(), self._keyboard).choice != "run":
            self.discard()
            self._line = None
            raise WentBack

    def discard(self) -> None:
        """The paste is not to run after all."""
        if self._kept:
            from shellguard.guard.undo.records import shelf

            shelf().remove(self._kept[1].id)
            self._kept = None

    def confirm(self) -> "Record | None":
        """Leaves a line on what was kept."""
        if self._kept is None:
            return None
        plan, record = self._kept
        is_one = re.fullmatch(r"1 \w+|the (?:branch|tag) \S+", plan.in_words)
        names = _left_out(plan)
        ending = f": `shellguard undo` brings {'it' if is_one else 'them'} back"
        kept = f"kept {plan.in_words}" + f", not {names}" * bool(names)
        leave_line(shortened(kept, max(terminal_columns() - 1 - len(ending), 20)) + ending)
        return record

    def _copy(self, subject: Subject) -> tuple[Plan, str | None]:
        """And why that failed, if it did."""
        planning = _Planning(subject, self._settings, _SECONDS_AT_R, is_fresh=True)
        if planning.is_needless:
            return Plan(), None
        try:
            with self._keyboard.interruptible(), _said_if_slow("keeping a copy first (Ctrl-C goes back)"):
                if (plan := planning.result(_SECONDS_AT_R)) is None:
                    return Plan(), planning.failure
                if plan.keeps_something:
                    from shellguard.guard.undo.keep import keep

                    folder = subject.guard.place.folder or ""
                    self._kept = plan, keep(plan, subject.paste.text, folder, self._settings)
        except ShellGuardError as error:
            return Plan(), f"{error}."
        finally:
            planning.cancel()
        return plan, None

    def _untold(self, plan: Plan) -> list[Gap]:
        """What the user must hear of before the run."""
        promised = self._promised
        if promised and promised.keeps_something and not promised.gaps:
            return [*plan.gaps]
        told = {each.why for each in _told(promised)} if promised else set()
        # With no card, a remembered installer that writes as root would ask every time.
        shortfalls = {Why.TOO_LARGE, *[Why.NO_ACCESS, Why.UNNAMED] * (self._line is not None)}
        if promised and promised.keeps_something and not plan.keeps_something:
            told = set()
        return [each for each in plan.gaps if each.why in shortfalls - told]


def in_words(plan: Plan, settings: UndoSettings) -> str:
    """Empty for a paste that loses nothing."""
    gaps = "; ".join(shortened(each.what, _LONGEST_GAP) for each in _told(plan))
    if not plan.keeps_something:
        return f"cannot be undone: {gaps}" if gaps else ""
    if not settings.enabled:
        return "cannot be undone: undo is turned off"
    keeps = f"keeps {shortened(plan.in_words, _LONGEST_LIST)} for {count(settings.days, 'day')}"
    lines = [keeps, f"cannot be undone: {gaps}"] if gaps else [f"can be undone: {keeps}"]
    if plan.left_out:
        lines.append(f"not kept: {shortened(_left_out(plan), _LONGEST_LIST)}")
    if plan.leaves_new_files and not gaps:
        lines.append("files that it creates will stay")
    return ";\n".join(lines)


def _left_out(plan: Plan) -> str:
    """Those that a person may have written in come first."""
    names = dict.fromkeys(map(os.path.basename, plan.left_out))
    return printable(some_of(sorted(names, key=is_generated_folder)))


def _told(plan: Plan) -> list[Gap]:
    """The first of each kind. What may lose nothing is said only where nothing else qualifies a promise."""
    firsts = {each.why: each for each in reversed(plan.gaps)}
    definite = [firsts[why] for why in sorted(firsts) if why is not Why.UNREAD]
    return definite[:_MOST_GAPS] or [*firsts.values()] * plan.keeps_something


class _Planning:
    """On a thread that can be left behind, since a call into a hung file system cannot be interrupted."""

    def __init__(
        self, subject: Subject, settings: UndoSettings, seconds: float, *, is_fresh: bool = False
    ) -> None:
        self._plan: Plan | None = None
        self._thread: threading.Thread | None = None
        self._is_cancelled = False
        self.failure = "There was no time to see what it would lose."
        known = subject.as_pasted.in_place
        if known is None:  # the text alone was judged
            self._plan = Plan()
            return
        # A saved script can be read now, and the user's own may have changed since the card came.
        is_stale = subject.pinned is not None or (is_fresh and subject.as_pasted.is_perishable)
        if not (is_stale or beyond.touches_files(known.effects)):
            self._plan = Plan(gaps=tuple(sorted({*beyond.gaps_in(known.effects)})))
            return
        from shellguard.guard.undo.plan.make import make_plan  # loading it is not counted, as for a look

        def work(deadline: Deadline) -> None:
            try:
                analysis = _read_again(subject.line, known) if is_stale else known
                self._plan = make_plan(analysis, settings.most_bytes, deadline)
            except TimeoutError:
                pass
            except Exception as error:  # a traceback would land on top of the card
                self.failure = f"What it would lose could not be told: {error or type(error).__name__}."

        deadline = Deadline.after(seconds, lambda: float("inf") if self._is_cancelled else time.monotonic())
        self._thread = threading.Thread(target=work, args=[deadline], daemon=True)
        with suppress(RuntimeError):  # no more threads are to be had
            self._thread.start()

    @property
    def is_needless(self) -> bool:
        return self._thread is None

    def result(self, seconds: float) -> Plan | None:
        if self._thread and self._thread.is_alive():
            self._thread.join(max(seconds, 0))
        return self._plan

    def cancel(self) -> None:
        self._is_cancelled = True


def _read_again(line: str, known: Analysis) -> Analysis:
    place = known.place._replace(disk=LocalDisk(lambda: _SECONDS_TO_READ_AGAIN))
    return analyse(line, known.dialect, lambda _: (), place)


def _settings() -> UndoSettings:
    try:
        return load_settings().undo
    except ShellGuardError:  # which the card tells of
        return UndoSettings()


@contextmanager
def _shown(view: View, question: Question) -> Iterator[None]:
    """With no pointer, since keys do not count yet. The question that follows takes the screen over."""
    if not sys.stdout.isatty() or is_dumb_terminal():
        yield
        return
    print(_HIDE_CURSOR + ERASE_DOWN + frame(view, question, *os.get_terminal_size()), end="", flush=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):  # the terminal has hung up
            print(ERASE_DOWN + _SHOW_CURSOR, end="", flush=True)
        raise


@contextmanager
def _said_if_slow(words: str) -> Iterator[None]:
    said = threading.Event()

    def say() -> None:
        said.set()
        print(words[: terminal_columns() - 1], end="\r", flush=True)

    timer = threading.Timer(_SECONDS_IN_SILENCE, say)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if said.is_set():
            print(" " * min(len(words), terminal_columns() - 1), end="\r", flush=True)
