"""The card's `?`: the text as numbered steps."""

from functools import cache

from shellguard.analysis.explain.steps import Explanation, explain
from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Verdict
from shellguard.ui.card.ask import ask
from shellguard.ui.card.question import ONLY_BACK
from shellguard.ui.card.scroller import Scroller
from shellguard.ui.card.source import Listing
from shellguard.ui.listings.explanation import explanation_rows
from shellguard.ui.terminal.keyboard import Keyboard
from shellguard.ui.terminal.prose import Line
from shellguard.wording import count

_WIDEST = 110


class ExplanationView(Scroller):
    def __init__(self, explanation: Explanation, verdict: Verdict) -> None:
        steps = count(len(explanation.steps) + explanation.left_out, "step")
        super().__init__("explain", f"{steps}, going by the text; nothing has run", Listing.of_nothing())

        @cache
        def rows(columns: int) -> list[Line]:
            found = [[], *explanation_rows(explanation, verdict, min(columns, _WIDEST))]
            return found[:-1] if not found[-1] else found

        self._rows = rows

    def _front(self, columns: int) -> list[Line]:
        return self._rows(columns)


def explain_steps(verdict: Verdict, place: Place, keyboard: Keyboard) -> None:
    ask(ExplanationView(explain(verdict, place), verdict), ONLY_BACK, keyboard)
