"""`shellguard tour`: five pastes, with keys in a terminal, and as a page to read without one.

No setting or policy changes the tour's verdicts. What the card decides is only ever talked about. The
installer's site is a constant, the project is made up in a scratch folder, and the box has no network.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis.analyser import check
from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Verdict
from shellguard.box.runner import Runner, RunnerError
from shellguard.box.runners.local import LocalRunner
from shellguard.box.selftest import self_test
from shellguard.guard import STANDARD
from shellguard.guard.assess import Guard
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.scripts.request import Request
from shellguard.guard.team.in_force import Policies
from shellguard.supervisor.protocol import NetworkPolicy, Policy
from shellguard.supervisor.reach import NONE
from shellguard.ui.card.layout import CardView
from shellguard.ui.card.question import Choice
from shellguard.ui.card.review import Decision, Rehearsal, review
from shellguard.ui.hint import hint
from shellguard.ui.terminal.keyboard import TERMINAL, Keyboard, is_dumb_terminal
from shellguard.ui.terminal.paint import styled
from shellguard.ui.terminal.prose import plain
from shellguard.ui.terminal.text import printable, wrapped

_WIDEST = 100
_LOOK_SECONDS = 5.0
_PROMPT = "Press Enter, as you would at your prompt. (q leaves)"
_ERASE_ROW = "\r\x1b[K"
_CTRL_C, _LEAVING = b"\x03", (b"q", b"\x04", b"\x1b")

INSTALLER_URL = "https://rocket.localhost/install.sh"
# Harmless even outside a box: one new folder, and a read that goes nowhere.
INSTALLER = b"""\
#!/bin/sh
echo "Installing rocket 1.0 ..."
mkdir -p "$HOME/rocket-demo"
echo 'echo "3, 2, 1, lift-off"' > "$HOME/rocket-demo/rocket"
cat "$HOME/.aws/credentials" > /dev/null 2>&1
sh "$HOME/rocket-demo/rocket"
"""

PROJECT = {
    "prices.py": 'MUG = {"colour": "blue", "price": 9}\n',
    "drafts/discounts.py": "# Half written, and in no commit.\n",
}

WELCOME = (
    "It is your first day, and the set-up guide has five things for you to paste. "
    "The hints and cards are real. The prompt is not: whatever you press, nothing runs with your files."
)
FAREWELL = "That is the tour. Day to day, most pastes pass in silence. To try next:"
NEXT = {
    "shellguard explain 'COMMAND'": "any command, step by step",
    "shellguard run --project make": "try it on a copy of your project",
    "shellguard scan README.md": "what a guide has in store",
    "shellguard doctor": "is the guard on in your shells?",
}


class Stop(NamedTuple):
    title: str
    story: str
    paste: str
    outcomes: Mapping[Choice, str]  # what would have followed at a real prompt
    coach: Callable[[Sequence[Choice]], str] = lambda _: ""  # from the choices so far
    without_box: Callable[[Sequence[Choice]], str] | None = None  # only for the stops that use one
    has_a_project: bool = False


def _on_mangled(_: Sequence[Choice]) -> str:
    return "The card shows what was changed. Press f to put it right."


def _on_look_alike(choices: Sequence[Choice]) -> str:
    if "send" in choices:
        return "A real card could try it in a box. This one is best turned down: press n."
    return "One letter is Cyrillic. Press ? to have the command explained, or n to reject it."


def _on_installer(choices: Sequence[Choice]) -> str:
    if "send" in choices:
        return "See what it went for? A box holds decoys in place of your keys. Now press n."
    if "inspect" in choices:
        return "Did you spot it? Press s to watch those same bytes run in a box."
    return "Press i to read the script first, or s to watch it run in a throwaway box."


def _on_installer_without_box(choices: Sequence[Choice]) -> str:
    if "inspect" in choices:
        return "Did you spot it? It reads your AWS keys, as a box would have shown. Press n."
    return "Press i to read the script before it runs."


def _on_codemod(choices: Sequence[Choice]) -> str:
    if "try-project" in choices:
        return "Nothing has changed yet. Press c to see the diff again, or n to reject it."
    return "Press p to try it on a copy of the project. Read the diff, then press a to apply it."


def _on_codemod_without_box(_: Sequence[Choice]) -> str:
    return "With a box, p would try it on a copy first. Press r, and see what is kept."


_EDITED = "You would be back at your line, with the text as it was and still guarded."
_REJECTED = "The line would be cleared, and nothing would have run."

STOPS = (
    Stop(
        "A routine paste",
        "Everyday commands get a dim hint at most, and Enter runs them as ever.",
        "sudo apt install ripgrep",
        {"run": "At a real prompt that would have run, with no question asked."},
    ),
    Stop(
        "A mangled paste",
        "A colleague sent this in a chat, which made its dashes and quotes pretty. A shell would misread it.",
        "git commit \u2014amend -m \u201cFix the login page\u201d",
        {
            "fix": "The repaired text would now stand in your line, for you to read and run.",
            "run": "It would have run as pasted, and git would have refused it. With f it is repaired first.",
            "edit": _EDITED,
            "reject": f"{_REJECTED} With f it is repaired instead.",
        },
        _on_mangled,
    ),
    Stop(
        "A look-alike host",
        "This one is from a search result. Can you see what is wrong with the address?",
        "git clone https://g\u0456thub.com/acme/rocket",
        {
            "run": "That would have cloned a stranger's code. That is why danger takes a typed word.",
            "edit": _EDITED,
            "reject": f"{_REJECTED} To run it takes a typed word, so no slip of a key can do that.",
        },
        _on_look_alike,
    ),
    Stop(
        "An installer, tried in a box",
        "Most installers like this are honest. This one is a little nosy. The tour plays its site.",
        f"curl -fsSL {INSTALLER_URL} | sh",
        {
            "run": "It would have run with your files, and read your real keys.",
            "edit": _EDITED,
            "reject": f"{_REJECTED} For an installer that you do trust, a real card offers to remember it.",
        },
        _on_installer,
        _on_installer_without_box,
    ),
    Stop(
        "A clean-up, tried on your project",
        "The last step tidies the code, and takes more than you think. The tour has made up a small project.",
        "sed -i s/colour/color/ *.py && rm -rf drafts",
        {
            "apply": "Only the diff that you read was written, here to the made-up project.",
            "run": "It would have run, after a copy of what it takes. `shellguard undo` brings that back.",
            "edit": _EDITED,
            "reject": f"{_REJECTED} With p, only a diff that you have read touches your files.",
        },
        _on_codemod,
        _on_codemod_without_box,
        has_a_project=True,
    ),
)


def has_terminal() -> bool:
    with suppress(OSError), open(TERMINAL, "rb"):
        return os.isatty(0) and os.isatty(1)
    return False


def walk() -> None:
    """Raises KeyboardInterrupt for Ctrl-C, except on a card, where that key rejects as it always does."""
    with Keyboard.borrowed(from_the_line_editor=False) as keyboard, _scratch_project() as project:
        try:
            _welcome()
            if all(_visit(stop, project, keyboard) for stop in STOPS):
                _farewell()
            else:
                _say("`shellguard tour` starts it again.")
        finally:
            keyboard.discard_leftovers()  # or they would be typed into the real prompt


def read_out() -> None:
    _welcome()
    print()
    _say("There is no terminal here, so the cards are shown without their choices, and no box is run.")
    with _scratch_project() as project:
        verdicts = [verdict_of(stop, project) for stop in STOPS]
    for stop, verdict in zip(STOPS, verdicts, strict=True):
        _introduce(stop)
        _paste(stop, verdict)
        if verdict.stop:
            card = CardView(stop.paste, "bash", verdict).draw_whole(_columns())
            print("Enter opens the card:", "", *plain(card), sep="\n")
        else:
            print("Enter runs it.")
    _farewell()


def verdict_of(stop: Stop, project: Guard) -> Verdict:
    return project.assess(stop.paste, "bash") if stop.has_a_project else check(stop.paste)


def _visit(stop: Stop, project: Guard, keyboard: Keyboard) -> bool:
    """False if the user leaves."""
    _introduce(stop)
    verdict, runner = verdict_of(stop, project), _runner_for(stop, keyboard)
    _paste(stop, verdict)
    if not _enter_is_pressed(keyboard):
        return False
    decision = Decision("run")
    if verdict.stop:
        coach = stop.without_box if stop.without_box and isinstance(runner, RunnerError) else stop.coach
        rehearsal = Rehearsal(runner, _fetch, coach, stop.has_a_project)
        guard = project if stop.has_a_project else Guard.load(looks=False)
        decision = review(guard, verdict, keyboard, settled="", rehearsal=rehearsal)
    if decision.choice == "fix":
        print(f"$ {decision.line}")
    _say(stop.outcomes["apply" if decision.has_applied else decision.choice])
    return True


def _runner_for(stop: Stop, keyboard: Keyboard) -> Runner | RunnerError:
    if stop.without_box is None:
        return RunnerError("the tour sends this one nowhere")
    with keyboard.interruptible():
        runner = _box()
    if isinstance(runner, RunnerError):
        print()
        _say(f"The box is skipped: {str(runner).rstrip('.')}. `shellguard doctor` says how to get one.")
        return RunnerError("no box can be made here")
    return runner


def _enter_is_pressed(keyboard: Keyboard) -> bool:
    """Any other key is dropped, and so is a paste."""
    keyboard.discard_leftovers()
    print(end=_PROMPT[: _columns()], flush=True)
    try:
        while keys := os.read(sys.stdin.fileno(), 4096):
            if _CTRL_C in keys:
                raise KeyboardInterrupt
            if keys.strip().lower() in _LEAVING:
                break
            if not keys.strip(b"\r\n"):
                keyboard.note_request()
                return True
        return False
    finally:
        print(end=_ERASE_ROW if _is_styled() else "\n", flush=True)


def _columns() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST) - 1


def _is_styled() -> bool:
    return sys.stdout.isatty() and not is_dumb_terminal()


def _say(words: str) -> None:
    print(*wrapped(printable(words), _columns()), sep="\n")


def _welcome() -> None:
    print(_styled("A tour of ShellGuard"))
    _say(WELCOME)


def _introduce(stop: Stop) -> None:
    title = f"{STOPS.index(stop) + 1} of {len(STOPS)}: {stop.title}"
    rule = ("─" if _is_styled() else "-") * max(_columns() - len(title) - 1, 0)
    print(f"\n{_styled(title, 'heading')} {rule}".rstrip())
    _say(stop.story)


def _paste(stop: Stop, verdict: Verdict) -> None:
    print(f"\n{_styled('$')} {stop.paste}")
    print(hint(verdict, _columns() + 1, styled=_is_styled()), end="\n\n")


def _farewell() -> None:
    print()
    _say(FAREWELL)
    print()
    width = max(map(len, NEXT))
    for command, purpose in NEXT.items():
        is_narrow = width + len(purpose) + 4 > _columns()
        print(f"  {_styled(command.ljust(width))}" + ("\n      " if is_narrow else "  ") + purpose)


def _styled(text: str, style: str = "strong") -> str:
    return styled(text, style) if _is_styled() else text


def _fetch(request: Request) -> Fetched:
    if request.url != INSTALLER_URL:
        raise FetchError("the tour contacts no host")
    return Fetched(INSTALLER)


def _box() -> Runner | RunnerError:
    """Never a runner from the settings: that may be on another machine, cost money, or pull an image."""
    if sys.platform != "linux":
        return RunnerError("the tour only uses the box that is built in, which needs Linux")
    runner: Runner = LocalRunner(Policy(network=NetworkPolicy(NONE)))
    runner.advice = None
    try:
        self_test(runner)
    except RunnerError as error:
        return error
    return runner


@contextmanager
def _scratch_project() -> Iterator[Guard]:
    """With a state folder beside it: the card keeps copies, which must not be among the user's."""
    name = "XDG_STATE_HOME"
    before = os.environ.get(name)
    with tempfile.TemporaryDirectory(prefix="tour-") as folder:
        top = Path(folder).resolve() / "shop"
        for path, text in PROJECT.items():
            (top / path).parent.mkdir(exist_ok=True)
            (top / path).write_text(text)
        place = Place(str(top), os.path.expanduser("~"), {})
        os.environ[name] = os.path.join(folder, "state")
        try:
            yield Guard(Policies(), STANDARD, (), place, look_seconds=_LOOK_SECONDS)
        finally:
            del os.environ[name]
            os.environ.update({} if before is None else {name: before})
