"""The card as a numbered question, for a terminal that cannot move its cursor."""

from shellguard.ui.card.layout import View
from shellguard.ui.card.question import CONFIRMATION_WORD, Answer, Offer, Question, menu, request_for_word
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns
from shellguard.ui.terminal.prose import Line, plain


def ask_plainly(view: View, question: Question, keyboard: Keyboard) -> Answer:
    """An empty answer chooses nothing, so neither does a double Enter."""
    columns = terminal_columns() - 1
    numbered = {str(number): offer for number, offer in enumerate(question.offers, 1)}
    offers = numbered | {offer.key: offer for offer in question.offers}
    leads = [f"   {number}  " for number in numbered]
    _print([*view.draw_whole(columns), [], *menu(question.offers, leads, None, columns)])
    while (typed := keyboard.read_line(f"Choose 1 to {len(numbered)}: ")) is not None:
        offer = offers.get(typed.strip().lower())
        if offer and (not offer.takes_word or _confirmed(offer, keyboard, columns)):
            return Answer(offer.choice, by_enter=True, subject=offer.subject)
    return Answer(question.way_out.choice)


def _confirmed(offer: Offer, keyboard: Keyboard, columns: int) -> bool:
    _print(request_for_word(offer, "Anything else goes back.", columns))
    return keyboard.read_line(" > ") == CONFIRMATION_WORD


def _print(lines: list[Line]) -> None:
    print(*plain(lines), sep="\n")
