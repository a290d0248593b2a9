"""In the checker's process: the verdict on each paste, and the cards that follow."""

from collections.abc import Sequence

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level, Verdict
from shellguard.guard.assess import Guard
from shellguard.hooks.wrap.channel import ASK, PASS, Channel
from shellguard.hooks.wrap.destination import Destination, destination_of
from shellguard.hooks.wrap.judge import guard_for, verdict_on
from shellguard.hooks.wrap.listener import Listener
from shellguard.ui.terminal.keyboard import Keyboard, Signalled


def answer_pastes(command: Sequence[str], session: Channel) -> None:
    """Until the session ends."""
    wrapped = destination_of(command, Place.here())
    while True:
        text, fields = session.receive()
        listener = Listener(*fields)
        destination = wrapped._replace(client=listener.client(wrapped.client))
        guard = guard_for(destination)
        verdict = verdict_on(text, guard, destination)
        # In a multiplexer it may be prose for an editor, whose curly quotes are no damage.
        is_only_damaged = verdict.level < Level.CAUTION and not verdict.held
        if not verdict.stop or (listener.is_multiplexer and is_only_damaged):
            session.send(PASS)
            continue
        session.send(ASK)
        session.receive()
        try:
            with Keyboard.borrowed() as keyboard:
                answer = _decide(guard, verdict, destination, listener, keyboard)
        except Signalled:
            answer = None
        session.send(answer)


def _decide(
    guard: Guard, verdict: Verdict, destination: Destination, listener: Listener, keyboard: Keyboard
) -> str | bytes | None:
    """Once a text is at the other prompt we see no more of it, so each new version is judged here."""
    from shellguard.ui.card.elsewhere import Elsewhere, ask_without_showing, edited
    from shellguard.ui.card.review import review

    pasted = text = verdict.analysis.text
    may_be_secret = listener.may_take_as_password(pasted)
    while True:
        elsewhere = Elsewhere(
            destination.where,
            runs_on_arrival="\n" in text and not listener.wants_marks,
            runs_each_line="\n" in text.rstrip("\n") and not listener.wants_marks,
            is_shell=destination.client is None,
            is_logged=not may_be_secret,
        )
        choice = (
            ask_without_showing(verdict, elsewhere, keyboard) if may_be_secret and text is pasted else None
        )
        line = None
        if choice is None:
            choice, line, *_ = review(guard, verdict, keyboard, settled="", elsewhere=elsewhere)
        if choice == "reject":
            return None
        if choice == "run":
            return PASS if text == pasted else _as_sent(text)
        text = edited(text, keyboard) if line is None else line.rstrip("\n")
        verdict = verdict_on(text, guard, destination)
        if choice == "fix" and not verdict.stop and (listener.wants_marks or "\n" not in text):
            return _as_sent(text)


def _as_sent(text: str) -> bytes:
    return text.replace("\n", "\r").encode(errors="surrogateescape")
