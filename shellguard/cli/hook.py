"""`shellguard hook`: the shell hooks' private way in. The text comes on standard input.

The answer is a word on the first line of standard output. An exit status would not do: a broken
installation can exit with any of them, and no answer must never read as a yes.

    check   pass | stop                   then the hint, if there is one
            insert | insert-and-enter     then more text for the line (only with --take-overflow)
            become | become-and-enter     then the cursor, the whole line and `end` (with --cursor too)
            become-and-key                then a last key, as \\xHH, and the same (with --hand-back-key)
    card    run | edit | reject
            fix                           then the new line, then a line that says `end`
            run-instead                   likewise, and that line is to run (only with --can-replace)

`read` takes the rest of a long paste from the terminal, which bash would do a byte at a time. It prints the
keys that came behind the paste, an end marker, the text and a full stop.

With --resident, a resident checker is then started for the next paste: see shellguard/resident.

Shells that stay open across an upgrade keep their old hook, so add to this and change nothing.
"""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shellguard.analysis.verdict import SHELLS, Verdict
from shellguard.ui.terminal.keyboard import terminal_columns

# By the clock. Analysis stops far sooner, but it counts processor time, and the machine may be busy.
PATIENCE_SECONDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("check", "card", "read"))
    parser.add_argument("shell", choices=SHELLS)
    parser.add_argument("--comments", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--typed", action="store_true", help="no part of the text was pasted")
    parser.add_argument("--no-hint", action="store_true", help="the hook will not show the hint, as at Enter")
    parser.add_argument("--resident", metavar="FOLDER", help="where the hook looked for a resident checker")
    parser.add_argument("--take-overflow", action="store_true")
    parser.add_argument("--cursor", type=int, help="where in the text the overflow goes, in characters")
    parser.add_argument("--hand-back-key", action="store_true", help="the hook knows become-and-key")
    parser.add_argument("--always", action="store_true", help="open the card even if nothing stops the text")
    parser.add_argument("--can-replace", action="store_true", help="the hook knows run-instead")
    parser.add_argument("--settled", type=int, default=0, help="bytes at the start that a fix cannot change")


def main(args: argparse.Namespace) -> int:
    answer = {"check": _check, "card": _card, "read": _read}[args.action](args)
    sys.stdout.buffer.write(answer.encode(errors="surrogateescape"))
    if args.resident:
        sys.stdout.flush()
        from shellguard.hooks.resident.control import follow_settings

        follow_settings(args.resident)
    return 0


def _check(args: argparse.Namespace) -> str:
    if args.take_overflow and (overflow := _overflow(args.cursor, args.hand_back_key)):
        return overflow
    with _killed_if_hanging():
        from shellguard.hooks.shell.answer import answer_for

        _, verdict = _read_and_judge(args)
    return answer_for(verdict, args.shell, terminal_columns(), is_shown=not (args.typed or args.no_hint))


def _overflow(cursor: int | None, hand_back_key: bool) -> str | None:
    from shellguard.hooks.shell.overflow import Line, play_overflow, take_overflow

    received, key = take_overflow(hand_back_key)
    if not (received or key):
        return None
    text = _read_text()
    # fish drops the line ends at the end of the text that it sends.
    line = Line("", "") if cursor is None else Line(text[:cursor].ljust(cursor, "\n"), text[cursor:])
    (before, after), entered = play_overflow(received, line)
    ending = "-and-enter" if entered else ""
    if key:
        before += "\n" if entered else ""
        ending = "-and-key\n" + "".join(f"\\x{byte:02x}" for byte in key.encode())
    if cursor is None:
        return f"insert{ending}\n{before}{after}"
    return f"become{ending}\n{len(before)}\n{before}{after}\nend"


def _read(_: argparse.Namespace) -> str:
    from shellguard.hooks.shell.overflow import rest_of_paste

    return rest_of_paste(sys.stdin.fileno())


def _card(args: argparse.Namespace) -> str:
    with _killed_if_hanging():
        text, verdict = _read_and_judge(args)
        if not (verdict.stop or args.always):  # the hooks also come here when `check` gave no answer
            return "run"
        from shellguard.hooks.shell import card
    return card.answer(args, text, verdict, _killed_if_hanging)


def _read_text() -> str:
    return sys.stdin.buffer.read().decode(errors="surrogateescape")


def _read_and_judge(args: argparse.Namespace) -> tuple[str, Verdict]:
    from shellguard.guard.assess import assess  # here, so that the time limit covers loading it

    text = _read_text()
    return text, assess(text, args.shell, comments=args.comments, typed=args.typed)


@contextmanager
def _killed_if_hanging() -> Iterator[None]:
    """The kernel does the killing, so it also works inside a regular expression or a blocked read."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(PATIENCE_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        # The hook's own alarm is still to come. A handler, since children would inherit SIG_IGN.
        signal.signal(signal.SIGALRM, lambda *_: None)
