"""The card's `?`: the text as numbered steps."""

from functools import cache

from shellguard.explain.steps import Explanation, current_folder, explain
from shellguard.syntax.source import Dialect
from shellguard.ui.asking import ask
from shellguard.ui.explanation_text import explanation_rows
from shellguard.ui.keyboard import Keyboard
from shellguard.ui.listing import Listing
from shellguard.ui.prose import Line
from shellguard.ui.question import ONLY_BACK
from shellguard.ui.scroller import Scroller
from shellguard.verdict import Verdict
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


def explain_steps(text: str, dialect: Dialect, verdict: Verdict, keyboard: Keyboard) -> None:
    explanation = explain(text, dialect.shell, verdict, current_folder(), comments=dialect.comments)
    ask(ExplanationView(explanation, verdict), ONLY_BACK, keyboard)
