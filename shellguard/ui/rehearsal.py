"""The real card, for practice."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from shellguard.runners import Runner, RunnerError
from shellguard.ui.question import Choice

if TYPE_CHECKING:
    from shellguard.pins.pinned import Fetch


class Rehearsal(NamedTuple):
    """Nothing is remembered, logged or saved, and `s` gives the box the saved copy of a script."""

    runner: Runner | RunnerError  # the only one
    fetch: "Fetch"
    coach: Callable[[Sequence[Choice]], str]  # from the choices so far, words to stand above the card
