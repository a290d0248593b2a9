"""The analyser's walker, set to observations in place of a paste's text."""

import time
from collections.abc import Callable

from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import EMPTY, Value
from shellguard.analysis.effects.vocabulary import Effect, Site, Unseen
from shellguard.analysis.effects.walker import Walker
from shellguard.analysis.limits import Budget, LimitReached, OutOfTime
from shellguard.analysis.syntax.source import Dialect

MOST_SECONDS = 10.0  # of processor time, for all the observations of one kind


class Walk:
    """What one observation writes, a later one can read. None can use up the time of the others."""

    def __init__(self, site: Site) -> None:
        self._walker = Walker("", Budget())
        self._frame = Frame(site, Dialect(), offset=None)
        self._deadline = time.thread_time() + MOST_SECONDS

    def check_clock(self) -> None:
        if time.thread_time() > self._deadline:
            raise OutOfTime

    def step(
        self, subject: str, action: Callable[[Walker, Frame], Value | None]
    ) -> tuple[list[Effect], Value]:
        """The effects of `action`, and what it prints. Raises `OutOfTime` once all the time is spent."""
        self.check_clock()
        walker = self._walker
        walker.budget, walker.effects = Budget(), []
        try:
            return walker.effects, action(walker, self._frame) or EMPTY
        except (LimitReached, RecursionError):
            return [*walker.effects, Unseen(self._frame.site, f"{subject} is too involved to judge")], EMPTY
