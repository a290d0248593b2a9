"""A hook that waits in vain leaves a mark, and no hook asks us while it is there."""

import os
from contextlib import suppress
from time import monotonic

from shellguard.resident.folder import STALLED

_RESTS_SECONDS = (0, 15, 60, 600)
_FORGOTTEN_SECONDS = 600


class Stalls:
    """The first mark goes as soon as we run again. If more come we are no help, so each stays longer."""

    def __init__(self) -> None:
        self._count = 0
        self._is_resting = False
        self._rest_ends = monotonic()

    def review(self) -> None:
        now = monotonic()
        if not self._is_resting and os.path.lexists(STALLED):
            if now - self._rest_ends > _FORGOTTEN_SECONDS:
                self._count = 0
            self._rest_ends = now + _RESTS_SECONDS[min(self._count, len(_RESTS_SECONDS) - 1)]
            self._count += 1
            self._is_resting = True
        if self._is_resting and now >= self._rest_ends:
            self._is_resting = False
            with suppress(FileNotFoundError):
                os.unlink(STALLED)
