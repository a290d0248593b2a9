"""Finding the line that is in the hook's way, and a fix, by trying copies of the start-up files."""

from shellguard.doctor.probe import Outcome, Paste, Probe, probe_prompts, probe_start
from shellguard.doctor.startup import Line, Startup
from shellguard.install.paths import shown
from shellguard.install.shells import UsedShell
from shellguard.policy.settings import settings_path

_MOST_LINES_QUOTED = 4
_READ_ANYWAY = {
    "bash": "/etc/bash.bashrc and ~/.inputrc",
    "zsh": ".zshenv and zsh's files in /etc",
    "fish": "your universal variables and fish's vendor_conf.d",
}


def fix_for(shell: UsedShell, startup: Startup, seen: Probe) -> str:
    return _Search(shell, startup, seen).fix()


class _Search:
    def __init__(self, shell: UsedShell, startup: Startup, seen: Probe) -> None:
        self._shell, self._startup, self._seen = shell, startup, seen
        self._lines = startup.lines

    def fix(self) -> str:
        name, rc_file = self._shell.name, shown(self._startup.rc_file)
        if not self._holds([]):
            cause = (
                f"It also fails without {rc_file}. Look at {_READ_ANYWAY[name]}; "
                f"if they are not the cause, the hook does not work in {self._shell.program}."
            )
            return f"{cause} {_guard_all()}" if self._holds([], guards_all=True) else cause
        if not self._holds(self._lines):
            return self._fix_for_lines(self._first_to_fail())
        if self._seen.hook_loaded:
            return (
                f"A copy of {rc_file} holds the paste by itself, so the cause is in another file. "
                f"Look at those that it loads by a relative path, and at {name}'s files in /etc."
            )
        return (
            f"{rc_file} is read to its end, but its lines for ShellGuard do not load the hook. "
            "Run install.sh again, or mend them:" + _quoted([line for line in self._lines if line.loads_hook])
        )

    def _fix_for_lines(self, culprit: list[Line]) -> str:
        file, place = shown(culprit[0].file), f"line {culprit[0].number}:{_quoted(culprit)}"
        if not self._seen.hook_loaded:
            return f"{file} ends before it loads the hook. Move ShellGuard's lines above {place}"
        if any(line.loads_hook for line in culprit):
            return (
                "This installation's hook holds the paste, but the one that you load does not. "
                f"Run install.sh again, or mend {file} at {place}"
            )
        later = self._lines[self._lines.index(culprit[0]) :]
        follows_hook = not any(line.loads_hook for line in later)
        move = f"Move ShellGuard's lines to the end of {shown(self._startup.last_file)}"
        if follows_hook and self._holds(self._lines, load_last=True):
            return f"{move}; a copy in that order held the paste. The hook is undone by {file}, {place}"
        advice = "Take it out"
        if self._holds(self._lines, load_last=True, guards_all=True):
            advice = f"{_guard_all()} " + (f"{move} too. " if follows_hook else "") + "Or take it out"
        return f"One command is in the hook's way, even if the hook is loaded last. {advice}: {file}, {place}"

    def _first_to_fail(self) -> list[Line]:
        """The command with which a copy stops holding the paste. Copies are only cut short, never thinned."""
        holds, fails = 0, len(self._lines)
        while cut := self._cut_between(holds, fails):
            holds, fails = (cut, fails) if self._holds(self._lines[:cut]) else (holds, cut)
        span = self._lines[holds:fails]
        return [line for line in span if line.text.partition("#")[0].strip()] or span

    def _cut_between(self, low: int, high: int) -> int | None:
        while high > low + 1 and not self._lines[high - 1].text.partition("#")[0].strip():
            high -= 1
        nearest_first = sorted(range(low + 1, high), key=lambda count: abs(2 * count - low - high))
        return next(filter(self._startup.can_end_at, nearest_first), None)

    def _holds(self, lines: list[Line], *, load_last: bool = False, guards_all: bool = False) -> bool:
        launch = self._startup.launch(lines, load_last=load_last, guards_all=guards_all)
        if self._seen.paste is Paste.EARLY:
            return probe_start(launch).outcome is not Outcome.RAN
        return probe_prompts(launch, last=self._seen.paste).outcome is Outcome.HELD


def _guard_all() -> str:
    return f'Set guard = "all" in {shown(settings_path())}; with that, the paste was held.'


def _quoted(lines: list[Line]) -> str:
    texts = [line.text.strip() for line in lines]
    more = ["..."] if len(texts) > _MOST_LINES_QUOTED else []
    return "".join(f"\n  {text}" for text in [*texts[:_MOST_LINES_QUOTED], *more])
