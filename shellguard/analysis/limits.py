"""How much of a paste is read. Past a limit the verdict says so; it never guesses."""

import gc
import time
from types import TracebackType

MAX_BYTES = 1 << 20
MAX_NESTING = 40
MAX_WORDS = 20_000  # that one word may expand to
MAX_VALUE_LENGTH = 2 << 20
MAX_TOTAL_LENGTH = 128 << 20  # of all long values together, any of which may stay in memory
MAX_SCRIPT_BYTES = 128 << 10  # of a shell script on disk
MAX_DATA_BYTES = 1 << 20  # of a Makefile, a package.json or the like
# Processor time, so that a busy machine gets the same verdict as an idle one.
DEADLINE_SECONDS = 2.0
SCRIPT_SECONDS = 20.0
LOCAL_CODE_SECONDS = 0.2  # for all the aliases, functions and scripts that one paste leads to
_JUDGING_SHARE = 0.25  # on top, so that what was read before the deadline is still judged

_USUAL_DISK_SECONDS = 0.2
_MOST_LOCAL_FACTOR = 6  # which leaves the paste itself a good part of its deadline
# Past either, it is read as a long script. Steps, not time, so that every process reads it alike.
_STEPS_OF_A_PASTE = 1500
LONGEST_PASTE = 4000  # characters
# The pace for a long script. A reading that falls behind it widens sooner.
_HEAD_START, _STEPS_A_CHARACTER = 6000, 0.25
_STEPS_BETWEEN_CLOCK_READS = 64
_LONG_VALUE = 4096  # the clock bounds the sum of shorter ones


class LimitReached(Exception):
    """Its text completes the sentence "was not fully read: ..."."""


class OutOfTime(LimitReached):
    """The one limit after which nothing more is read."""


class OutOfLocalTime(LimitReached):
    """No more of the place's code is read. The paste itself still is."""


class ScriptTime:
    """Inside its `with` block every reading gets a whole script's time, since no prompt is waiting for it."""

    depth = 0

    def __enter__(self) -> None:
        ScriptTime.depth += 1
        # A walk keeps nearly all that it makes, so collecting garbage would only add a fifth to its time.
        self._was_collecting = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        ScriptTime.depth -= 1
        if self._was_collecting:
            gc.enable()


class _LocalTime:
    """Its clock runs only inside its `with` blocks."""

    def __init__(self, seconds: float) -> None:
        self.deadline = float("inf")
        self._left = seconds
        self._depth = 0

    @property
    def is_running(self) -> bool:
        return self._depth > 0

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self.deadline = time.thread_time() + self._left

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._left, self.deadline = self.deadline - time.thread_time(), float("inf")


class Budget:
    """The time, memory and depth left for one check. Enter it with `with` to go one level down."""

    def __init__(self) -> None:
        self.is_for_a_file = ScriptTime.depth > 0
        self._seconds = SCRIPT_SECONDS if self.is_for_a_file else DEADLINE_SECONDS
        self._deadline = time.thread_time() + self._seconds
        self.steps = 0
        self.characters = 0  # of the long texts, as far as they have been read
        self.is_long = False  # from then on, effects/mixes.py keeps values from multiplying the work
        self._depth = 0
        self._total_length = 0
        self._local_time: _LocalTime | None = None

    def local_code(self, seconds_allowed: float) -> "_LocalTime":
        if self._local_time is None:
            factor = min(max(seconds_allowed / _USUAL_DISK_SECONDS, 1), _MOST_LOCAL_FACTOR)
            self._local_time = _LocalTime(LOCAL_CODE_SECONDS * factor)
        return self._local_time

    @property
    def local_seconds_left(self) -> float:
        return self._local_time.deadline - time.thread_time() if self._local_time else LOCAL_CODE_SECONDS

    @property
    def is_behind(self) -> bool:
        """The place's own code has so little time that it soon is."""
        if self._local_time is not None and self._local_time.is_running:
            return self.steps > _STEPS_OF_A_PASTE
        return self.steps > _HEAD_START + self.characters * _STEPS_A_CHARACTER

    def step(self) -> None:
        self.steps += 1
        if self.steps % _STEPS_BETWEEN_CLOCK_READS == 0:
            self.is_long |= self.steps > _STEPS_OF_A_PASTE
            self.check_clock()

    def count_value(self, length: int) -> None:
        if length > _LONG_VALUE:
            self._total_length += length
            if self._total_length > MAX_TOTAL_LENGTH:
                raise LimitReached(f"it expands to more than {MAX_TOTAL_LENGTH >> 20} MiB in all")

    def check_clock(self) -> None:
        now = time.thread_time()
        if now > self._deadline:
            raise OutOfTime(f"reading it takes more than {self._seconds:g} seconds")
        if self._local_time and now > self._local_time.deadline:
            raise OutOfLocalTime("that takes too long")

    def check_judging_clock(self) -> None:
        if time.thread_time() > self._deadline + self._seconds * _JUDGING_SHARE:
            self.check_clock()

    def __enter__(self) -> None:
        self.step()
        if self._depth >= MAX_NESTING:
            raise LimitReached(f"it nests more than {MAX_NESTING} levels deep")
        self._depth += 1

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._depth -= 1


def check_length(length: int) -> None:
    if length > MAX_VALUE_LENGTH:
        raise LimitReached(f"it expands to more than {MAX_VALUE_LENGTH >> 20} MiB")


def check_word_count(count: int) -> None:
    if count > MAX_WORDS:
        raise LimitReached(f"it expands to more than {MAX_WORDS:,} words")
