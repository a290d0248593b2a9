"""Why a run may not have done all that the paste would do. With any of these it never reads as clean."""

import platform
import re
import shutil
from collections.abc import Iterator
from itertools import islice

from shellguard.box.reports.evidence import Evidence, Program
from shellguard.box.reports.expectation import Expectation
from shellguard.box.reports.identity import name_of
from shellguard.supervisor.protocol import Ended

NOUNS = {"processes": "programs", "files": "files", "network": "hosts", "decoys": "decoys"}

_NOT_FOUND = re.compile(r"not found|Unknown command")
_MISSING_PROGRAM = re.compile(
    r"(?:command not found|Unknown command): ([\w.+-]+)"  # zsh, fish
    r"|(?:^|: )([\w.+-]+): command not found|sh: (?:line )?\d+: (?:exec: )?([\w.+-]+): not found"
)
_CURL_ERROR = re.compile(r"curl: \(\d+\) [^\r\n]{1,100}")
_MOST_LOOKED_AT = 200
# To these a status of 1 is an answer, not a failure.
_QUESTIONS = frozenset(
    "test [ false grep egrep fgrep rg which cmp diff pgrep pidof id getent expr ls stat readlink tty tput"
    " dpkg-query".split()
)
_PIPE_CLOSED = 141
_CURL_COULD_NOT_WRITE = 23
_CURL_TO_A_FILE = re.compile(r"-[a-zA-Z]*[oO].*|--output.*|--remote-name.*")


def doubts(ending: Ended, evidence: Evidence, output: str) -> list[str]:
    """Each is a clause, and the likeliest first cause leads."""
    if ending.status == "finished":
        cut, failed = [], [f"it exited with status {ending.exit_code}"] * bool(ending.exit_code)
    else:
        cut, failed = (
            ["it timed out" if ending.status == "timed-out" else "it was cut off before its end"],
            [],
        )
    missing = [f"the box has no {name}" for name in missing_programs(output)]
    setbacks = [*_hosts_not_reached(evidence)] or [*_failed_downloads(evidence, output)]
    causes = [*cut, *setbacks, *missing] or failed or _failed_steps(evidence)
    gaps = [
        f"not all {NOUNS[gap.what]} were observed: {gap.why}" for gap in evidence.gaps.values() if gap.partial
    ]
    return list(dict.fromkeys([*causes, *gaps]))


def missing_programs(output: str) -> list[str]:
    """By the shells' complaints: a program that is not there starts no process."""
    names = []
    for hint in islice(_NOT_FOUND.finditer(output), _MOST_LOOKED_AT):
        before = output[max(hint.start() - 200, 0) : hint.start()].rpartition("\n")[2]
        rest = output[hint.start() : hint.end() + 100].partition("\n")[0]
        if found := _MISSING_PROGRAM.search(before + rest):
            names.append(found[found.lastindex or 0])
    return list(dict.fromkeys(names))


def _hosts_not_reached(evidence: Evidence) -> Iterator[str]:
    reached = {host.host for host in evidence.hosts.values() if host.reached}
    for host in evidence.hosts.values():
        if not host.reached and (host.port is not None or host.host not in reached):
            yield f"it could not reach {host}" if host.allowed else f"the box refused it {host}"


def _failed_downloads(evidence: Evidence, output: str) -> Iterator[str]:
    """`curl | sh` exits with 0 when there was nothing to run."""
    failed = [each for each in evidence.programs.values() if _failed(each) and _downloads(each)]
    complaint = _CURL_ERROR.search(output)
    if complaint and (failed or not any(map(_lost_its_reader, evidence.programs.values()))):
        yield f"a download failed ({complaint[0]})"
    elif failed:
        yield f"a download failed ({name_of(failed[0])} exited with status {failed[0].exit_code})"


def _failed_steps(evidence: Evidence) -> list[str]:
    """Only the last command gives a paste its status."""
    return [
        f"{name_of(each)} exited with status {each.exit_code}"
        for each in evidence.programs.values()
        if each.parent is None and _failed(each) and name_of(each) not in _QUESTIONS
    ]


def _failed(program: Program) -> bool:
    return program.exit_code not in (None, 0, _PIPE_CLOSED) and not _lost_its_reader(program)


def _lost_its_reader(program: Program) -> bool:
    """As in `curl URL | grep -m1 version`, which has all that it wanted."""
    is_cut = name_of(program) == "curl" and program.exit_code == _CURL_COULD_NOT_WRITE
    return is_cut and not any(map(_CURL_TO_A_FILE.fullmatch, program.argv))


def _downloads(program: Program) -> bool:
    name = name_of(program)
    return name in ("curl", "wget") or (name == "git" and "clone" in program.argv)


_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}
_MACOS_PROGRAMS = frozenset(
    "brew port xcode-select xcodebuild xcrun softwareupdate defaults launchctl osascript pbcopy pbpaste"
    " sw_vers codesign spctl csrutil diskutil hdiutil mdfind networksetup scutil dscl plutil pkgutil".split()
)
_MACOS_PATH = re.compile(r"(?:~|\$HOME|\s)/(?:Library|Applications)/|/opt/homebrew\b")
_MOST_NAMED = 5


def differences(system: str | None, text: str, expected: Expectation, missing: list[str]) -> Iterator[str]:
    """Sentences. `system` is the box's, as in "Debian GNU/Linux 12 (bookworm), x86_64"."""
    if platform.system() == "Darwin":
        yield "You are on macOS and the box runs Linux, so the paste may take another path here."
    elif expected.programs & _MACOS_PROGRAMS or _MACOS_PATH.search(text):
        yield "The paste looks meant for macOS, and the box runs Linux."
    if system:
        distribution, _, processor = system.rpartition(", ")
        if (ours := _distribution()) and distribution and _family(ours) != _family(distribution):
            yield f"You are on {ours} and the box is not, so the paste may take another path here."
        if distribution and _processor(processor) != _processor(platform.machine()):
            yield f"Your processor is {platform.machine()} and the box's is not, so downloads may differ."
    if installed := [name for name in missing[:_MOST_NAMED] if shutil.which(name)]:
        yield f"You have {', '.join(installed)} and the box does not, so the paste would get further here."


def _distribution() -> str | None:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return None


def _family(distribution: str) -> list[str]:
    """Its name and its major version."""
    return [*distribution.split()[:1], *re.findall(r"\d+", distribution)[:1]]


def _processor(name: str) -> str:
    return _PROCESSORS.get(name.lower(), name.lower())
