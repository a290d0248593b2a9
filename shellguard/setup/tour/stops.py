"""What the tour shows and says."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shellguard.box.runner import Runner, RunnerError
from shellguard.box.runners.local import LocalRunner
from shellguard.box.selftest import prove
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.scripts.request import Request
from shellguard.supervisor.protocol import NetworkPolicy, Policy
from shellguard.supervisor.reach import NONE
from shellguard.ui.card.question import Choice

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

WELCOME = (
    "It is your first day, and the set-up guide has four things for you to paste. "
    "The hints and cards are real. The prompt is not: whatever you press, nothing runs with your files."
)
FAREWELL = "That is the tour. Day to day, most pastes pass in silence. To try next:"
NEXT = {
    "shellguard explain 'COMMAND'": "any command, step by step",
    "shellguard scan README.md": "what a guide has in store",
    "shellguard doctor": "is the guard on in your shells?",
}


class Stop(NamedTuple):
    title: str
    story: str
    paste: str
    outcomes: Mapping[Choice, str]  # what would have followed at a real prompt
    coach: Callable[[Sequence[Choice]], str] = lambda _: ""  # from the choices so far
    without_box: Callable[[Sequence[Choice]], str] | None = None  # only for the stop that uses one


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
)


NO_BOX_HERE = RunnerError("the tour sends this one nowhere")


def fetch(request: Request) -> Fetched:
    if request.url != INSTALLER_URL:
        raise FetchError("the tour contacts no host")
    return Fetched(INSTALLER)


def box() -> Runner | RunnerError:
    """Never a runner from the settings: that may be on another machine, cost money, or pull an image."""
    if sys.platform != "linux":
        return RunnerError("the tour only uses the box that is built in, which needs Linux")
    runner: Runner = LocalRunner(Policy(network=NetworkPolicy(NONE)))
    runner.advice = None
    try:
        prove(runner)
    except RunnerError as error:
        return error
    return runner


@contextmanager
def scratch_state() -> Iterator[None]:
    """The card keeps a copy of each script that it shows, and that must not be among the user's."""
    name = "XDG_STATE_HOME"
    before = os.environ.get(name)
    with tempfile.TemporaryDirectory(prefix="tour-") as folder:
        os.environ[name] = folder
        try:
            yield
        finally:
            del os.environ[name]
            os.environ.update({} if before is None else {name: before})
