"""What must not happen at all, counted with strace: a process for a typed line, a second check, a Python."""

import re
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.speed.lab import PROMPT, SHELLS, Home, Lab
from benchmarks.speed.live import HINT, warm_shells
from benchmarks.speed.peers import Peers
from benchmarks.speed.rows import Broken, Row, Skipped
from benchmarks.speed.terminal import LiveShell

_WORD = "routine"  # in each line, so that a check is seen however the text travels
_CALLS = "execve,clone,clone3,fork,vfork,write,writev,sendto,sendmsg"
_NEW_PROCESS = re.compile(r"^\d+ +(?:clone3?|v?fork)\((?!.*CLONE_THREAD)", re.MULTILINE)
_PROGRAM = re.compile(r"^\d+ +execve\(", re.MULTILINE)
_PYTHON = re.compile(r'^\d+ +execve\("[^"]*/(?:python[^"/]*|shellguard)"', re.MULTILINE)
# A nameless pipe is a here-string, or leads to a program, which is counted as one.
_TEXT_SENT = re.compile(
    rf"^\d+ +(?:write|send)\w*\(\d+<(?!/dev/(?:pts|tty)|pipe:|[^>]*history).*{_WORD}", re.MULTILINE
)
_COUNTED = (_NEW_PROCESS, _PROGRAM, _PYTHON, _TEXT_SENT)
_QUIET_SECONDS = 0.4


class _Calls(NamedTuple):
    processes: int
    programs: int
    pythons: int
    texts_sent: int

    @property
    def checks(self) -> int:
        return self.programs + self.texts_sent


class _Session(NamedTuple):
    start: _Calls
    typed: _Calls
    paste: _Calls
    enter: _Calls
    typed_later: _Calls


def counts(lab: Lab, _: Peers) -> Iterator[Row]:
    if not shutil.which("strace"):
        raise Skipped("strace is not on PATH")
    with warm_shells(lab):
        pairs = [(_session(lab, name, lab.guarded), _session(lab, name, lab.bare)) for name in SHELLS]
    if not all(ours.paste.texts_sent or ours.paste.pythons for ours, _bare in pairs):
        raise Broken("the trace does not show the check of a paste, so it would not show a second one")

    def row(what: str, count: Callable[[_Session], int], *, must_be_none: bool = True) -> Row:
        extra = [count(ours) - count(bare) for ours, bare in pairs]
        figures = ", ".join(f"{name} {number}" for name, number in zip(SHELLS, extra, strict=True))
        plain = Row(what, figures, "beyond an empty rc")
        return plain._replace(target="0", holds=max(extra) <= 0) if must_be_none else plain

    yield row("checks and programs on Enter after a routine paste", lambda it: it.enter.checks)
    yield row("subshells on that Enter", lambda it: it.enter.processes, must_be_none=False)
    yield row(
        "checks and processes for a typed line",
        lambda it: sum(step.processes + step.checks for step in (it.typed, it.typed_later)),
    )
    yield row("Pythons at start-up", lambda it: it.start.pythons)


def _session(lab: Lab, name: str, home: Home) -> _Session:
    """Every line is a builtin, so a process is the hook's or the shell's own."""
    path = lab.folder / "trace"
    path.write_text("")
    strace = ("strace", "-f", "-qq", "-y", "-s", "4096", "-e", f"trace={_CALLS}", "-o", str(path))
    with open(path) as trace, LiveShell(name, home, under=strace) as shell:

        def since() -> _Calls:
            shell.settle(_QUIET_SECONDS)
            lines = trace.read()
            return _Calls(*(len(kind.findall(lines)) for kind in _COUNTED))

        def typed() -> _Calls:
            shell.type(f"echo {_WORD} typed")
            shell.press("\r", f"{_WORD} typed\r\n.*{PROMPT}")
            return since()

        start, first = since(), typed()
        shell.paste(f"echo {_WORD} token=YOUR_API_KEY", HINT if home is lab.guarded else "KEY")
        paste = since()
        shell.press("\r", f"YOUR_API_KEY\r\n.*{PROMPT}")
        return _Session(start, first, paste, since(), typed())
