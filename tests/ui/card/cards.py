"""The real card between a pipe of keys and an emulated screen, and verdicts to show on it."""

import io
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyte
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import ColorDepth

from shellguard.analysis.text import Edit, Repair, Span
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.ui.card.keys import Card, CardScreen
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import Offer, what_to_do
from tests.support.terminal import PATIENCE_SECONDS, Screen

SEND = Offer("send", "s", 'send to "team"', "a throwaway box on another machine; its owner sees the text")
INSTALL = "curl -fsSL https://get.example.com/i.sh | sudo bash"
DECODE = "echo dG91Y2ggbWFya2Vy | base64 -d | sh"


def marks(text, *parts):
    return tuple(Span(text.index(part), text.index(part) + len(part)) for part in parts)


def download(text):
    return Finding(
        "download-and-run",
        Level.CAUTION,
        "downloads a script and runs it as root",
        "Whoever controls get.example.com decides what runs, with full control of this machine.",
        "Save the script and read it first.",
        marks(text, "https://get.example.com/i.sh", "sudo bash"),
    )


def decode(text, revealed="touch marker"):
    return Finding(
        "decode-and-run",
        Level.DANGER,
        "decodes hidden text and runs it",
        "What runs is not what you can read.",
        "Reject it, unless you encoded it yourself.",
        marks(text, "base64 -d | sh"),
        revealed,
    )


def repair(text, damage, *changes):
    """Each change is a part of the text and what it becomes, in the order of the text."""
    edits, repaired, position = [], "", 0
    for part, replacement in changes:
        start = text.index(part, position)
        edits.append(Edit(Span(start, start + len(part)), replacement))
        repaired += text[position:start] + replacement
        position = start + len(part)
    return Repair(repaired + text[position:], tuple(damage), tuple(edits))


MANGLED = "git\u00a0commit \u2014amend -m \u201cfix login\u201d"
MENDED = repair(
    MANGLED,
    ["odd spaces", "typographic dashes", "curly quotes"],
    *[("\u00a0", " "), ("\u2014", "--"), ("\u201c", '"'), ("\u201d", '"')],
)


class Display(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, columns, rows):
        self.screen = Screen(columns, rows)
        self.lock = threading.Lock()
        self._stream = pyte.Stream(self.screen)

    def write(self, output):
        with self.lock:
            self._stream.feed(output.replace("\n", "\r\n"))


class ShownCard:
    def __init__(self, keys, display):
        self._keys, self._display = keys, display
        self.answer = None

    @property
    def text(self):
        with self._display.lock:
            return self._display.screen.text

    @property
    def cells(self):
        screen = self._display.screen
        return [
            [screen.buffer[y][x] for x in range(screen.columns)] for y in range(self.text.count("\n") + 1)
        ]

    def cell(self, word):
        """The cell that holds the first character of `word`."""
        y, row = next((y, row) for y, row in enumerate(self.text.splitlines()) if word in row)
        return self._display.screen.buffer[y][row.index(word)]

    def press(self, *keys):
        """Each argument arrives in a read of its own."""
        for key in keys:
            assert not self.answer.done(), f"the card had closed with {self.answer.result()!r}"
            self._keys.send_text(key)
            self.wait_until(lambda: not select.select([self._keys.fileno()], [], [], 0)[0])

    def choice(self, *keys):
        self.press(*keys)
        return self.answer.result(PATIENCE_SECONDS).choice

    def wait_for(self, words):
        self.wait_until(lambda: words in self.text)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting:\n{self.text}"
            time.sleep(0.002)


def shown_card(text, *findings, repair=None, **options):
    verdict = Verdict(findings, repair)
    question = what_to_do(verdict, SEND, can_fix=repair is not None)
    return shown_question(CardView(text, "bash", verdict), question, **options)


@contextmanager
def shown_question(view, question, *, columns=80, rows=30, clock=None):
    display = Display(columns, rows)
    screen = CardScreen(
        display, lambda: Size(rows, columns), default_color_depth=ColorDepth.DEPTH_4_BIT, enable_cpr=False
    )
    with ThreadPoolExecutor(1) as pool, create_pipe_input() as keys:
        shown = ShownCard(keys, display)
        card = Card(view, question, asked_at=0, clock=clock or (lambda: 60))
        shown.answer = pool.submit(card.ask, keys, screen)
        try:
            last_words = (question.offers[-1].meaning or question.offers[-1].label).split()[-1]
            shown.wait_until(lambda: shown.text.endswith(last_words) or shown.answer.done())
            yield shown
        finally:
            keys.send_text("\x03")
            shown.answer.result(PATIENCE_SECONDS)
