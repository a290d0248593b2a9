"""A terminal for tests: a program in a real pty, and the screen that a person would see."""

import os
import re
import select
import signal
import time
from contextlib import suppress

import pexpect
import pyte

PATIENCE_SECONDS = 60

ENTER = "\r"
ESCAPE = "\x1b"
CTRL_C = "\x03"
UP = "\x1b[A"
DOWN = "\x1b[B"
LEFT = "\x1b[D"
F9 = "\x1b[20~"
PAGE_UP = "\x1b[5~"
PAGE_DOWN = "\x1b[6~"
PASTE_START = "\x1b[200~"
PASTE_END = "\x1b[201~"

_BRACKETED_PASTE_MODE = 2004 << 5  # pyte keeps private modes shifted
# fish 4 sends these. A terminal that does not know them skips them, but pyte would print their ends.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1bP.*?\x1b\\|\x1b\[[=>][0-9;]*[a-z]|\x1b\[\?u", re.DOTALL)
_POINTER = re.compile(r"(^| ) >( |$)", re.MULTILINE)
_UNFINISHED = re.compile(rb"\x1b(\[[0-9;=>?]*|P[^\x1b]*\x1b?)?\Z")


class Screen(pyte.Screen):
    """Keeps the rows that scroll off the top."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrollback = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self._row(0))
        super().index()

    @property
    def text(self):
        return "\n".join([*self.scrollback, *map(self._row, range(self.lines))]).rstrip()

    def _row(self, y):
        return "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()


class Terminal:
    """Runs `argv` with exactly the environment `env`, plus TERM. Use it in a `with` block."""

    def __init__(self, argv, *, env, cwd=None, columns=100, rows=40):
        self.screen = Screen(columns, rows)
        self.screen.write_process_input = self.send_blind  # answers to queries, which fish 4 waits for
        self._stream = pyte.ByteStream(self.screen)
        self._held_back = b""
        self._text = None
        self.process = pexpect.spawn(
            str(argv[0]),
            [str(argument) for argument in argv[1:]],
            env={"TERM": "xterm-256color", **env},
            cwd=cwd,
            dimensions=(rows, columns),
            # A test run started in the background would pass on that Ctrl-C is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.set_blocking(self.process.child_fd, False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        """The scrollback and the screen, without trailing blanks."""
        if self._text is None:  # polled far more often than it changes
            self._text = self.screen.text
        return self._text

    @property
    def brackets_pastes(self):
        return _BRACKETED_PASTE_MODE in self.screen.mode

    @property
    def takes_keys(self):
        """A card hides the cursor, and drops all keys until it shows its pointer."""
        return not self.screen.cursor.hidden or _POINTER.search(self.text)

    def send(self, keys):
        """Type `keys`, as one who looks at the screen."""
        if not self.takes_keys:
            self.wait_until(lambda: self.takes_keys, "the card to take keys")
        self.send_blind(keys)

    def send_blind(self, keys):
        """Type `keys` at once. Lone surrogates stand for bytes that are not UTF-8."""
        unsent = keys.encode(errors="surrogateescape")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(BlockingIOError):
                unsent = unsent[os.write(self.process.child_fd, unsent) :]
            if not unsent:
                return
            assert time.monotonic() < deadline, f"the program stopped reading:\n{self.text}"
            self.read(0.001)  # it may be waiting for us to take its output

    def paste(self, text, then=""):
        """Paste as terminals do, once the program asks for bracketed pastes. `then` follows with no gap."""
        self.wait_until(lambda: self.brackets_pastes, "bracketed paste to be turned on")
        self.send(PASTE_START + text.replace("\n", "\r") + PASTE_END + then)

    def wait_for(self, wanted):
        """Wait until the text holds `wanted`, a string or a compiled pattern, and return the match."""
        pattern = re.compile(re.escape(wanted)) if isinstance(wanted, str) else wanted
        return self.wait_until(lambda: pattern.search(self.text), repr(wanted))

    def wait_until(self, condition, description="a condition"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        running = self.read(0)  # or the condition would be judged on an old screen
        while not (outcome := condition()):
            assert running, f"the program ended while we waited for {description}:\n{self.text}"
            assert time.monotonic() < deadline, f"gave up waiting for {description}:\n{self.text}"
            running = self.read(0.02)
        return outcome

    def wait_for_exit(self):
        """The program's exit status, once all its output is on the screen."""
        self.wait_until(lambda: not self.read(0), "the program to end")
        return self.process.wait()

    def read(self, seconds):
        """Put what arrives within `seconds` on the screen. False once the program has closed the pty."""
        if not select.select([self.process.child_fd], [], [], seconds)[0]:
            return True
        try:
            received = os.read(self.process.child_fd, 65536)
        except OSError:  # how Linux reports the end
            return False
        output = self._held_back + received
        cut = unfinished.start() if (unfinished := _UNFINISHED.search(output)) else len(output)
        self._held_back = output[cut:]
        self._text = None
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", output[:cut]))
        return bool(received)
