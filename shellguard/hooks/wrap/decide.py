"""In the checker's process: the verdict on each paste, and the cards that follow."""

from collections.abc import Sequence

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level, Verdict
from shellguard.hooks.wrap.channel import ASK, PASS, Channel
from shellguard.hooks.wrap.destination import Destination, destination_of
from shellguard.hooks.wrap.judge import Reading, gravest_reading
from shellguard.hooks.wrap.listener import Listener
from shellguard.ui.terminal.keyboard import Keyboard, Signalled


def answer_pastes(command: Sequence[str], session: Channel) -> None:
    """Until the session ends."""
    wrapped = destination_of(command, Place.here())
    while True:
        text, fields = session.receive()
        listener = Listener(*fields)
        destinations = [wrapped._replace(client=each) for each in listener.clients(wrapped.client)]
        reading = gravest_reading(text, destinations)
        verdict = reading.verdict
        # In a multiplexer it may be prose for an editor, whose curly quotes are no damage.
        if not verdict.stop or (listener.is_multiplexer and _is_only_damaged(verdict)):
            session.send(PASS)
            continue
        session.send(ASK)
        session.receive()
        try:
            with Keyboard.borrowed() as keyboard:
                answer = _decide(reading, destinations, listener, keyboard)
        except Signalled:
            answer = None
        session.send(answer)


def _is_only_damaged(verdict: Verdict) -> bool:
    return verdict.level < Level.CAUTION and not verdict.held


def _decide(
    reading: Reading, destinations: Sequence[Destination], listener: Listener, keyboard: Keyboard
) -> str | bytes | None:
    """Once a text is at the other prompt we see no more of it, so each new version is judged here."""
    from shellguard.ui.card.elsewhere import Elsewhere, ask_without_showing, edited
    from shellguard.ui.card.review import review

    destination, guard, verdict = reading
    pasted = text = verdict.analysis.text
    may_be_secret = listener.may_take_as_password(pasted)
    # One line with odd spaces or quotes may be a passphrase, at a prompt that we do not know.
    is_logged = not may_be_secret and ("\n" in pasted.rstrip("\n") or not _is_only_damaged(verdict))
    while True:
        elsewhere = Elsewhere(
            destination.where,
            runs_on_arrival="\n" in text and not listener.wants_marks,
            runs_each_line="\n" in text.rstrip("\n") and not listener.wants_marks,
            is_shell=destination.client is None,
            is_logged=is_logged,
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
        destination, guard, verdict = gravest_reading(text, destinations)
        if choice == "fix" and not verdict.stop and (listener.wants_marks or "\n" not in text):
            return _as_sent(text)


def _as_sent(text: str) -> bytes:
    return text.replace("\n", "\r").encode(errors="surrogateescape")
