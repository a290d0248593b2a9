"""A run in words: its verdict in one sentence, the reasons to doubt it, and how the box differs from here."""

import os
import platform
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from shellguard.analysis.verdict import Level
from shellguard.box.project.needs import fails_without_the_folder
from shellguard.box.reports.evidence import Evidence, Program
from shellguard.box.reports.expectation import Expectation
from shellguard.box.reports.judgement import Judged
from shellguard.box.reports.observations import fold, is_scratch, listed_files
from shellguard.box.reports.programs import name_of
from shellguard.box.reports.project import BoxProject
from shellguard.box.reports.routine import hosts_that_matter, package_lists
from shellguard.locations import current_folder, from_home
from shellguard.supervisor.protocol import OBSERVABLES, Ended
from shellguard.wording import count, listed

_LONGEST_NAME = 60
_CUT_SHORT = {"timed-out": "it timed out", "incomplete": "it was cut off before its end"}
_VERBS = {"created": "added", "modified": "changed", "deleted": "deleted"}

_NOUNS = {"processes": "programs", "files": "files", "network": "hosts", "decoys": "decoys"}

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

_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}
_MACOS_PROGRAMS = frozenset(
    "brew port xcode-select xcodebuild xcrun softwareupdate defaults launchctl osascript pbcopy pbpaste"
    " sw_vers codesign spctl csrutil diskutil hdiutil mdfind networksetup scutil dscl plutil pkgutil".split()
)
_MACOS_PATH = re.compile(r"(?:~|\$HOME|\s)/(?:Library|Applications)/|/opt/homebrew\b")
_ASKS_FOR_THE_USER = re.compile(r"\$\{?E?UID\b")
_MOST_NAMED = 5


def headline(findings: Sequence[Judged], evidence: Evidence, notable_files: Collection[str]) -> str:
    stops = [each for each in findings if each.finding.level >= Level.CAUTION]
    if not stops:
        return _quiet_run(evidence, notable_files)
    (finding, observed, predicted), *rest = stops
    if stops[0].is_inconclusive:
        return f"The run {finding.message}."
    if not observed:
        return f"Its text {finding.message}, though this run did not show it."
    surprise = "" if predicted else ", which its text does not show"
    is_cut = any(each.is_inconclusive for each in rest)
    return f"It {finding.message}{surprise}{'; and it may do more than was seen' * is_cut}."


def _quiet_run(evidence: Evidence, notable_files: Collection[str]) -> str:
    unseen = [_NOUNS[what] for what in OBSERVABLES if not evidence.sees(what)]
    if len(unseen) == len(OBSERVABLES):
        return "Only its output was observed, so this run does not show what it does."
    deeds = _project_deeds(evidence.project) if evidence.project else []
    deeds += [*_package_deeds(evidence), *_file_deeds(evidence, notable_files), *_host_deeds(evidence)]
    if not deeds and evidence.programs:
        deeds = [f"ran {count(len(evidence.programs), 'program')}"]
        deeds += ["changed no file"] * evidence.sees("files")
    told = f"It {listed(deeds)}" if deeds else "It did nothing that the box could see"
    if unseen:
        return f"{told}, but {listed(unseen)} were not observed."
    return f"{told}; nothing alarming was seen." if deeds else f"{told}."


def _project_deeds(project: BoxProject) -> list[str]:
    counts = project.counts
    if not counts:
        return [f"changed {project.changed_in_git}"] if project.changed_in_git else []
    if "deleted" in counts and len(counts) > 1:  # which must not hide among the rest
        others = counts.total() - counts["deleted"]
        return [f"changed {count(others, 'file')} in the project", f"deleted {counts['deleted']:,}"]
    verb = _VERBS[next(iter(counts))] if len(counts) == 1 else "changed"
    return [f"{verb} {count(counts.total(), 'file')} in the project"]


def _package_deeds(evidence: Evidence) -> list[str]:
    names = [*package_lists(evidence)]
    what = f"the package {names[0]}" if len(names) == 1 else count(len(names), "package")
    return [f"installed {what}"] if names else []


def _file_deeds(evidence: Evidence, notable_files: Collection[str]) -> list[str]:
    changes = listed_files(evidence, notable_files)
    notable = [each for each in changes if each.path in notable_files]
    folds = fold((each for each in changes if each.path not in notable_files), rows=1000)
    deeds = []
    lasting = [each for each in folds if not is_scratch(each.path)]
    if not (lasting or (evidence.project and evidence.project.counts)):
        lasting = folds
    if lasting:
        largest = max(lasting, key=lambda each: each.counts.total())
        place = _brief(largest.path)
        total = sum(each.counts.total() for each in lasting)
        kinds = {kind for each in lasting for kind in each.counts}
        verb = _VERBS[kinds.pop()] if len(kinds) == 1 else "changed"
        if len(lasting) == 1:
            what = place if largest.single else f"{count(total, 'file')} under {place}"
        else:
            is_most = 2 * largest.counts.total() > total
            what = count(total, "file") + f" (most under {place})" * is_most
        deeds.append(f"{verb} {what}")
    if notable:
        others = f" (and {len(notable) - 1} more like it)" * (len(notable) > 1)
        deeds.append(f"{_VERBS[notable[0].change]} {_brief(notable[0].path)}{others}")
    return deeds


def _brief(name: str) -> str:
    """A paste chooses its names, and must not be able to write the verdict with one."""
    name = name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
    return f'"{name}"' if " " in name else name


def _host_deeds(evidence: Evidence) -> list[str]:
    names = list(dict.fromkeys(host.host for host in hosts_that_matter(evidence)))
    what = _brief(names[0]) if len(names) == 1 else count(len(names), "host")
    return [f"contacted {what}"] if names else []


def doubts(ending: Ended, evidence: Evidence, output: str, want: str | None) -> list[str]:
    """Why a run may not have done all that the paste would do. With any, it never reads as clean.

    Each is a clause, and the likeliest first cause leads. `want` is what the box did not give it.
    """
    cut = [_CUT_SHORT[ending.status]] if ending.status in _CUT_SHORT else []
    failed = [f"it exited with status {ending.exit_code}"] if ending.exit_code else []
    causes = [*cut, *_setbacks(evidence, output)]
    if not causes and (failures := failed or _failed_steps(evidence)):
        causes = (
            [f"it wanted {want}, and {failures[0].removeprefix('it ')}", *failures[1:]] if want else failures
        )
    gaps = [
        f"not all {_NOUNS[gap.what]} were observed: {gap.why}"
        for gap in evidence.gaps.values()
        if gap.partial
    ]
    return list(dict.fromkeys([*causes, *gaps]))


def failed_by_itself(ending: Ended, evidence: Evidence, output: str) -> bool:
    """And not for the lack of a host or a program."""
    return bool(ending.exit_code or _failed_steps(evidence)) and not _setbacks(evidence, output)


def _setbacks(evidence: Evidence, output: str) -> list[str]:
    unreached = [*_hosts_not_reached(evidence)] or [*_failed_downloads(evidence, output)]
    return [*unreached, *(f"the box has no {name}" for name in missing_programs(output))]


def blind_spots(evidence: Evidence) -> Iterator[str]:
    """A sentence for each reason why something was not observed."""
    unseen: dict[str, list[str]] = {}
    for what in OBSERVABLES:
        if gap := evidence.gaps.get((what, False)):
            unseen.setdefault(gap.why, []).append(what)
        elif not evidence.sees(what):
            why = "the run broke off" if what in evidence.observes else "this runner does not report them"
            unseen.setdefault(why, []).append(what)
    for why, kinds in unseen.items():
        extent = "Not fully" if all(map(evidence.sees, kinds)) else "Not"
        yield f"{extent} observed: {', '.join(_NOUNS[what] for what in kinds)} ({why})."


def lack_of_a_project(ending: Ended, evidence: Evidence, expected: Expectation) -> Iterator[str]:
    """A sentence, if that is a likely reason why a run without one failed."""
    folder, has_failed = current_folder(), ending.exit_code or _failed_steps(evidence)
    if ending.status != "finished" or not has_failed or folder is None or from_home(folder) in ("~", "/"):
        return
    if not any(_hosts_not_reached(evidence)) and fails_without_the_folder(expected.effects, folder):
        yield "The box did not have your project. To try it on a copy, press p on the card or add --project."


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
    for host in hosts_that_matter(evidence):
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


def lack_of_root(text: str, evidence: Evidence) -> Iterator[str]:
    """A sentence for a user who is root, if the run asked who it was."""
    programs = evidence.programs.values()
    asked = _ASKS_FOR_THE_USER.search(text) or any(name_of(each) in ("id", "whoami") for each in programs)
    if asked and os.geteuid() == 0 and not any(each.as_root is not False for each in islice(programs, 1)):
        yield "You are root and the paste in the box is not, so it may take another path here."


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
