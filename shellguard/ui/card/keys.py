"""The card's keys: which of them choose, and which must not."""

import asyncio
import sys
import time
from collections.abc import Callable
from selectors import SelectSelector
from types import FrameType

from prompt_toolkit.application import Application, get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input import Input
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import ColorDepth, Output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style

from shellguard.ui.card.layout import ERASE_DOWN, Document, View, room_on
from shellguard.ui.card.question import CONFIRMATION_WORD, Answer, Offer, Question, key_menu, request_for_word
from shellguard.ui.terminal.keyboard import (
    ENDING_SIGNALS,
    FIRST_REPEAT_SECONDS,
    NEXT_REPEAT_SECONDS,
    end,
    handling,
)
from shellguard.ui.terminal.paint import STYLES, takes_no_colour
from shellguard.ui.terminal.prose import Line

_ESCAPE_SECONDS = 0.05  # to tell Esc from the start of a longer sequence
_KEYS_IN_A_BURST = 4  # so many in one read are text that was not typed
_LONGEST_TYPED_WORD = 20


class CardScreen(Vt100_Output):
    has_first_frame = False  # then the first drawing is the same, and to erase would only flicker

    def erase_down(self) -> None:
        if not self.has_first_frame:
            self.write_raw(ERASE_DOWN)
        self.has_first_frame = False

    def show_cursor(self) -> None:
        """Left to whoever hid it for the first frame."""


def ask_on_terminal(view: View, question: Question, *, asked_at: float, has_first_frame: bool) -> Answer:
    depth = ColorDepth.DEPTH_1_BIT if takes_no_colour() else ColorDepth.DEPTH_4_BIT
    screen = CardScreen.from_pty(sys.stdout, default_color_depth=depth)
    assert isinstance(screen, CardScreen)
    screen.enable_cpr = False  # a late report of the cursor's position would land in the user's line
    screen.has_first_frame = has_first_frame
    with handling(ENDING_SIGNALS, _end_between_frames):
        return Card(view, question, asked_at=asked_at).ask(Vt100Input(sys.stdin), screen)


class Card:
    def __init__(
        self,
        view: View,
        question: Question,
        *,
        asked_at: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`asked_at` is when the key that led here was pressed, by `clock`."""
        self._view = view
        self._question = question
        self._highlighted = question.highlighted
        self._typed_word: str | None = None  # None until the word is asked for
        self._clock = clock
        self._enter_held_until = asked_at + FIRST_REPEAT_SECONDS

    def ask(self, keys: Input, screen: Output) -> Answer:
        """Show the card under the cursor until the user chooses, and then erase it."""
        self._view.highlight()
        # The cursor waits unseen at the top, where a resize cannot move it and erasing can start.
        window = Window(FormattedTextControl(self._draw), dont_extend_height=True, always_hide_cursor=True)
        application: Application[Answer] = Application(
            Layout(window),
            style=Style.from_dict(STYLES),
            key_bindings=self._bindings(),
            erase_when_done=True,
            input=keys,
            output=screen,
        )
        application.ttimeoutlen = application.timeoutlen = _ESCAPE_SECONDS
        # macOS's default, kqueue, cannot watch /dev/tty.
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(SelectSelector())) as loop:
            return loop.run(application.run_async(set_exception_handler=False, handle_sigint=False))

    def _draw(self) -> StyleAndTextTuples:
        size = get_app().output.get_size()
        columns, rows = room_on(size.columns, size.rows)
        lines = self._view.draw(self._draw_question(columns), columns, rows)
        pieces: StyleAndTextTuples = [piece for line in lines for piece in (*line, ("", "\n"))]
        return pieces[:-1]

    def _draw_question(self, columns: int) -> list[Line]:
        if self._typed_word is None:
            return key_menu(self._question.offers, self._highlighted, columns)
        typed = [("class:strong", " > "), ("", self._typed_word), ("reverse", " ")]
        return [*request_for_word(self._highlighted, "Esc goes back.", columns), typed]

    def _is_confirming(self) -> bool:
        return self._typed_word is not None

    def _bindings(self) -> KeyBindings:
        bindings = KeyBindings()
        confirming = Condition(self._is_confirming)
        bindings.add(Keys.Any, filter=~confirming)(self._on_letter)
        bindings.add(Keys.Enter, filter=~confirming)(self._on_enter)
        bindings.add(Keys.Up, filter=~confirming)(lambda _: self._move(-1))
        bindings.add(Keys.Down, filter=~confirming)(lambda _: self._move(+1))
        bindings.add(Keys.Escape, filter=~confirming)(self._on_leaving)

        bindings.add(Keys.Any, filter=confirming)(self._on_letter_of_word)
        bindings.add(Keys.Backspace, filter=confirming)(self._on_backspace)
        bindings.add(Keys.Enter, filter=confirming)(self._on_word)
        bindings.add(Keys.Escape, filter=confirming)(self._on_going_back)

        bindings.add(Keys.ControlC)(self._on_leaving)
        bindings.add(Keys.PageUp)(lambda _: self._view.page_up())
        bindings.add(Keys.PageDown)(lambda _: self._view.page_down())
        bindings.add(Keys.Tab)(lambda _: self._view.next_finding())
        bindings.add(Keys.BracketedPaste)(lambda _: None)
        # Alt with a key, or a report such as "focus lost": neither is Esc, and no part is a letter.
        bindings.add(Keys.Escape, Keys.Any)(_drop_waiting_keys)
        if isinstance(self._view, Document):
            self._bind_pager_keys(bindings, self._view)
        return bindings

    def _bind_pager_keys(self, bindings: KeyBindings, document: Document) -> None:
        """Of two bindings for one key, the later counts."""
        for key in (Keys.Up, "k"):
            bindings.add(key)(lambda _: document.scroll(-1))
        for key in (Keys.Down, "j"):
            bindings.add(key)(lambda _: document.scroll(+1))
        bindings.add(Keys.Home)(lambda _: document.scroll(-sys.maxsize))
        bindings.add(Keys.End)(lambda _: document.scroll(sys.maxsize))
        bindings.add(" ")(lambda _: document.page_down())
        bindings.add(Keys.BackTab)(lambda _: document.previous_finding())

    def _on_letter(self, event: KeyPressEvent) -> None:
        if not _dropped_as_burst(event):
            for offer in self._question.offers:
                if event.data.lower() == offer.key:
                    self._choose(offer)

    def _on_enter(self, event: KeyPressEvent) -> None:
        now = self._clock()
        if now < self._enter_held_until:
            self._enter_held_until = max(self._enter_held_until, now + NEXT_REPEAT_SECONDS)
        elif not _dropped_as_burst(event):
            self._choose(self._highlighted, by_enter=True)

    def _on_leaving(self, _: KeyPressEvent) -> None:
        self._choose(self._question.way_out)

    def _move(self, step: int) -> None:
        offers = self._question.offers
        self._highlighted = offers[(offers.index(self._highlighted) + step) % len(offers)]
        self._enter_held_until = float("-inf")  # another key ends the repeats

    def _choose(self, offer: Offer, *, by_enter: bool = False) -> None:
        if offer.takes_word:
            self._typed_word, self._highlighted = "", offer
        else:
            _finish(Answer(offer.choice, by_enter, offer.subject))

    def _on_letter_of_word(self, event: KeyPressEvent) -> None:
        if event.data.isprintable():
            self._typed_word = f"{self._typed_word}{event.data}"[:_LONGEST_TYPED_WORD]

    def _on_backspace(self, _: KeyPressEvent) -> None:
        self._typed_word = (self._typed_word or "")[:-1]

    def _on_word(self, _: KeyPressEvent) -> None:
        if self._typed_word == CONFIRMATION_WORD:
            _finish(Answer(self._highlighted.choice, by_enter=True))
        else:
            self._typed_word = ""

    def _on_going_back(self, _: KeyPressEvent) -> None:
        self._typed_word, self._highlighted = None, self._question.highlighted


def _end_between_frames(number: int, frame: FrameType | None) -> None:
    """A signal handler. prompt_toolkit does not clear up after an exception that interrupts its drawing."""
    try:
        asyncio.get_running_loop().call_soon_threadsafe(end, number, frame)
    except RuntimeError:  # the card is not up
        end(number, frame)


def _finish(answer: Answer) -> None:
    application = get_app()
    application.key_processor.input_queue.clear()  # or prompt_toolkit would feed them to the next card
    application.exit(result=answer)


def _dropped_as_burst(event: KeyPressEvent) -> bool:
    burst = 1 + len(event.key_processor.input_queue) >= _KEYS_IN_A_BURST
    if burst:
        _drop_waiting_keys(event)
    return burst


def _drop_waiting_keys(event: KeyPressEvent) -> None:
    event.key_processor.input_queue.clear()
