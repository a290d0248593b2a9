"""The card for a paste that is bound for another machine, a container or a database client."""

import sys

from shellguard.analysis.verdict import Level, Verdict
from shellguard.lazy import NamedTuple
from shellguard.ui.card.ask import ask
from shellguard.ui.card.layout import Prompt
from shellguard.ui.card.question import Choice, Offer, Question
from shellguard.ui.card.topics import Topic
from shellguard.ui.terminal.keyboard import Keyboard, is_dumb_terminal

_LONGEST_IN_A_LABEL = 24
_NEEDS_THIS_MACHINE = ("inspect", "remember", "try-project", "probe", "look-up")
_NEEDS_A_SHELL = ("send", "other-runner", "explain")
_REFUSED = "not possible: under paranoid, what may run code from the network goes only to a runner"
_SHOW = Offer("show-output", "v", "view", "open the card, which shows the text")
_REJECT = Offer("reject", "n", "reject", "send nothing")


class Elsewhere(NamedTuple):
    where: str
    runs_on_arrival: bool  # it has a line end, and the program there knows no bracketed paste
    runs_each_line: bool  # likewise, and between its lines, so it cannot wait at the prompt
    is_shell: bool
    is_logged: bool

    @property
    def heading(self) -> str:
        return f"Pasted into {self.where}. Nothing has been sent."

    def send_offer(self, verdict: Verdict) -> Offer:
        host = self.where.partition(", ")[0]
        label = f"send to {host}" if len(host) <= _LONGEST_IN_A_LABEL else "send there"
        if verdict.remote_only:
            return Offer("refused", "r", label, _REFUSED)
        how = (
            "it runs there at once, with no undo"
            if self.runs_on_arrival
            else "Enter runs it there, with no undo"
        )
        return Offer(
            "run", "r", label, "as pasted; " * bool(verdict.repair) + how, verdict.level >= Level.DANGER
        )

    def reworded(self, question: Question, verdict: Verdict) -> Question:
        fix = "show the repaired text" if self.runs_each_line else "send the repaired text to the prompt"
        meanings = {
            "fix": f"{fix}; nothing runs yet",
            "edit": "change it here, and check it again",
            "reject": _REJECT.meaning,
        }
        left_out = [
            *_NEEDS_THIS_MACHINE,
            *_NEEDS_A_SHELL * (not self.is_shell),
            *["edit"] * is_dumb_terminal(),
        ]
        offers = {
            each.key: each._replace(meaning=each.meaning and meanings.get(each.choice, each.meaning))
            for each in question.offers
            if each.choice not in left_out
        }
        offers["r"] = self.send_offer(verdict)
        return Question(tuple(offers.values()), offers["f" if question.highlighted.choice == "fix" else "n"])


def ask_without_showing(verdict: Verdict, elsewhere: Elsewhere, keyboard: Keyboard) -> Choice | None:
    """For what may be a password. Even a finding's message can quote it. None asks for the card."""
    topic = Topic(
        str(max(verdict.level, Level.CAUTION)),
        f"a paste into {elsewhere.where} is held",
        "",
        "As a command it would be stopped. It may be a password, so it is not shown or logged.",
    )
    question = Question((_SHOW, elsewhere.send_offer(verdict), _REJECT), _REJECT)
    while (choice := ask(Prompt(topic), question, keyboard).choice) == "refused":
        pass
    return None if choice == _SHOW.choice else choice


def edited(text: str, keyboard: Keyboard) -> str:
    """In place, so that the text goes into no file. Control characters show as ^X."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.input.vt100 import Vt100Input
    from prompt_toolkit.output.vt100 import Vt100_Output

    screen = Vt100_Output.from_pty(sys.stdout, enable_bell=False)
    screen.enable_cpr = False  # a late report of the cursor's position would land at the other prompt
    editor: PromptSession[str] = PromptSession(
        "edit, then Enter> ", erase_when_done=True, input=Vt100Input(sys.stdin), output=screen
    )
    body = text.rstrip("\n")
    try:
        return editor.prompt(default=body) + text[len(body) :]
    except (KeyboardInterrupt, EOFError):
        return text
    finally:
        keyboard.note_request()
