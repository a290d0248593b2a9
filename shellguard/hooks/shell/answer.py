"""What `shellguard hook` answers to a shell's hook. The text comes on standard input.

The answer is a word on the first line of standard output. An exit status would not do: a broken
installation can exit with any of them, and no answer must never read as a yes.

    check   pass | stop                   then the hint, if there is one
            pass-for-now                  likewise, but the hook must ask again at Enter (with --names)
            become | become-and-enter     then the cursor, the whole line and `end` (with --take-overflow)
            become-and-key                then a last key, as \\xHH, and the same (with --hand-back-key too)
    card    run | edit | reject
            fix                           then the new line, then a line that says `end`
            run-instead                   likewise, and that line is to run

With --end-mark, a line `ends PATH` comes before `run` or `run-instead` if a copy was kept for an undo. The
hook creates that file at its next prompt. The path has \\xHH for each unusual byte.

With --names, what the text's names stand for comes before it, as names.py describes. A hook without that flag
also keeps a `pass` until Enter, so what is on disk now may not lower its verdict.

A text whose packages are to be looked up gets `pass-for-now` with its hint, and `stop` at Enter. `card` then
asks the registries, and answers `run` if they give no reason to open. So `check` never connects.

`words` shortens a long text for bash or fish to the words that the hook has to look up.

`read` takes the rest of a long paste from the terminal, which bash would do a byte at a time. It prints the
keys that came behind the paste, an end marker, the text and a full stop.

Shells that stay open across an upgrade keep their old hook, so add to this and change nothing.
The analyser is imported late, so that the time limit covers loading it.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.analysis.place import Names, Place
from shellguard.analysis.text import Shell
from shellguard.analysis.verdict import Level, Verdict
from shellguard.hooks.shell.names import split_names, words_to_look_up
from shellguard.lazy import TYPE_CHECKING
from shellguard.locations import repository_files, state_path
from shellguard.ui.terminal.keyboard import (
    ENDING_SIGNALS,
    TERMINAL,
    Keyboard,
    Signalled,
    end,
    handling,
    is_dumb_terminal,
    terminal_columns,
)

if TYPE_CHECKING:
    from argparse import Namespace

    from shellguard.guard.assess import Guard

# By the clock. Analysis stops far sooner, but it counts processor time, and the machine may be busy.
TIMEOUT_SECONDS = 10
_SECOND_LOOK_SECONDS = 2.0
OUT_OF_TIME = "There was no time to look at all that this paste points at."


def check(args: "Namespace") -> str:
    if args.take_overflow and (overflow := _overflow(args)):
        return overflow
    with _killed_if_hanging():
        guard, verdict = _read_and_assess(args)
    is_shown = not (args.typed or args.no_hint)
    return answer_for(
        guard, verdict, args.shell, terminal_columns(), is_shown=is_shown, asks_again=args.names
    )


def card(args: "Namespace") -> str:
    with _killed_if_hanging():
        guard, verdict = _read_and_assess(args, is_for_the_card=True)
    # The hooks also come here when `check` gave no answer. If it said `stop`, it may have got further.
    if not (verdict.stop or args.always) and verdict.is_cut_short:
        verdict = verdict._replace(notices=(*verdict.notices, OUT_OF_TIME))
    elif not args.always:
        try:
            verdict = _looked_up(guard, verdict) if guard.will_look_up(verdict) else verdict
        except Signalled:
            return "edit"
        if not verdict.stop:
            return "run"
    as_bytes = verdict.analysis.text.encode(errors="surrogateescape")
    settled = as_bytes[: args.settled].decode(errors="surrogateescape")
    try:
        with Keyboard.borrowed() as keyboard:
            from shellguard.ui.card.review import review

            decision = review(guard, verdict, keyboard, settled=settled, may_skip=not args.always)
    except Signalled:
        return "edit"  # keeps the line, and keeps it guarded
    start = f"ends {_escaped(decision.kept.end_mark)}\n" if decision.kept and args.end_mark else ""
    if decision.line is None:
        return start + decision.choice
    return f"{start}{'run-instead' if decision.choice == 'run' else 'fix'}\n{decision.line}\nend"


def read(_: "Namespace") -> str:
    from shellguard.hooks.shell.overflow import rest_of_paste

    return rest_of_paste(sys.stdin.fileno())


def words(_: "Namespace") -> str:
    return words_to_look_up(_read_input())


def answer_for(
    guard: "Guard", verdict: Verdict, shell: Shell, columns: int, *, is_shown: bool, asks_again: bool
) -> str:
    """The resident answers with this too. `is_shown` says that the user will see the hint, and `asks_again`
    that the hook knows `pass-for-now`.
    """
    from shellguard.ui.hint import hint

    is_routine = verdict.level < Level.CAUTION and not verdict.repair  # other hints only count their notices
    if is_shown and is_routine and any(repository_files()):
        verdict = _mentioning_once(verdict)
    # zsh shows the hint as a message of its line editor, which cannot be styled.
    line = hint(verdict, columns, styled=shell != "zsh" and not is_dumb_terminal())
    # The reason to let a risk through can lapse, as evidence can.
    may_change = verdict.is_perishable or verdict.level >= Level.CAUTION
    word = "stop" if verdict.stop else "pass-for-now" if may_change and asks_again else "pass"
    if guard.will_look_up(verdict):
        # At the paste, `stop` would make the hook drop what was typed ahead.
        word = "pass-for-now" if is_shown and asks_again else "stop"
    return f"{word}\n{line}"


def _looked_up(guard: "Guard", verdict: Verdict) -> Verdict:
    """Raises `Signalled` at Ctrl-C. The keyboard is left alone, so that keys typed ahead reach the shell."""
    # Ctrl-C comes twice, as relay.py says. The second must not cost the hook its answer.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    with handling(ENDING_SIGNALS, end):
        answered = guard.looked_up(verdict)
    signal.signal(signal.SIGINT, usual)
    if not answered.stop:
        let_through = [each.message for each in answered.findings if each not in verdict.findings]
        _say([*let_through, *answered.remarks])
    return answered


def _say(lines: list[str]) -> None:
    from shellguard.ui.terminal.text import printable

    # Keys that were typed ahead may have been echoed, and a line feed may not return the carriage.
    start = "\r" if is_dumb_terminal() else "\r\x1b[K"
    text = "".join(f"{start}shellguard: {printable(line)}\r\n" for line in lines)
    with suppress(OSError), open(TERMINAL, "w", errors="replace", newline="") as terminal:
        terminal.write(text)


def _mentioning_once(verdict: Verdict) -> Verdict:
    """A policy that was never approved comes first in one routine hint, and is left out of later ones."""
    from shellguard.guard import trust
    from shellguard.guard.team.in_force import NotInForce

    waiting = {path: NotInForce("unapproved", path).notice for path in repository_files()}
    notices = [each for each in verdict.notices if each not in waiting.values()]
    for path, notice in waiting.items():
        if trust.approved_policy(path) or trust.fault():  # those above it would not apply here
            break
        if not os.path.lexists(marker := state_path("mentioned", trust.policy_key(path))):
            _create_marker(marker)
            notices.insert(0, notice)
            break
    return verdict._replace(notices=tuple(notices))


def _create_marker(path: str) -> None:
    from shellguard.files import make_private_folder

    with suppress(OSError):  # the policy is then mentioned again
        make_private_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _overflow(args: "Namespace") -> str | None:
    from shellguard.hooks.shell.overflow import Line, play_overflow, take_overflow

    received, key = take_overflow(args.hand_back_key)
    if not (received or key):
        return None
    (_, text), cursor = _read_text(args), args.cursor
    # fish drops the line ends at the end of the text that it sends.
    line = Line(text[:cursor].ljust(cursor, "\n"), text[cursor:])
    (before, after), entered = play_overflow(received, line)
    ending = "-and-enter" if entered else ""
    if key:
        before += "\n" if entered else ""
        ending = "-and-key\n" + "".join(f"\\x{byte:02x}" for byte in key.encode())
    return f"become{ending}\n{len(before)}\n{before}{after}\nend"


def _escaped(path: str) -> str:
    plain = b"/._-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    return "".join(chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(path))


def _read_input() -> str:
    return sys.stdin.buffer.read().decode(errors="surrogateescape")


def _read_text(args: "Namespace") -> tuple[Names, str]:
    return split_names(_read_input()) if args.names else (Names(), _read_input())


def _read_and_assess(args: "Namespace", *, is_for_the_card: bool = False) -> tuple["Guard", Verdict]:
    from shellguard.guard.assess import Guard
    from shellguard.guard.machine import CARDS_LOOK_SECONDS

    names, text = _read_text(args)
    guard = Guard.load(Place.here()._replace(names=names), may_lower=args.names)
    if is_for_the_card:
        guard = guard._replace(look_seconds=CARDS_LOOK_SECONDS)
    verdict = guard.assess(text, args.shell, comments=args.comments, typed=args.typed)
    if is_for_the_card and verdict.is_cut_short and guard.will_look_up(verdict):
        # The hook may have come only for the look-up, and haste alone must not open the card then.
        guard = guard._replace(look_seconds=_SECOND_LOOK_SECONDS)
        verdict = guard.assess(text, args.shell, comments=args.comments, typed=args.typed)
    return guard, verdict


@contextmanager
def _killed_if_hanging() -> Iterator[None]:
    """The kernel does the killing, so it also works inside a regular expression or a blocked read."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        # The hook's own alarm is still to come. A handler, since children would inherit SIG_IGN.
        signal.signal(signal.SIGALRM, lambda *_: None)
