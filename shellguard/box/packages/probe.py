"""The job that tries a paste's packages, and what its report says of them."""

import os
import shlex
from collections.abc import Iterator, Sequence
from importlib import import_module, resources
from typing import cast

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Effect
from shellguard.analysis.place import Place
from shellguard.box.packages.installer import Installer
from shellguard.box.packages.observed import Observed
from shellguard.box.reports import Report
from shellguard.box.reports.probe import Probe
from shellguard.guard.packages import LOOPBACK_VARIABLE
from shellguard.guard.packages.pasted import distinct, does_nothing_else, packages_in
from shellguard.guard.packages.resolved import Resolved, hosts_for, located, looked_up
from shellguard.supervisor.network.access import loopback_addresses
from shellguard.supervisor.protocol import File, Job
from shellguard.supervisor.reach import NONE, host_pattern
from shellguard.wording import listed

SECONDS = 10  # for a command; an import gets twice as long
LINGER_SECONDS = 5  # for what was left running in the background

_FOLDER = "app"
_MOST_NAMED, _MOST_ROWS = 3, 5
# The decoy .env lies in the home, which otherwise stands for the current folder.
_START = f"cd ~/{_FOLDER} && ln -s ../.env .env\nstatus=0 before=(/proc/[0-9]*)"
_LINGER = """\
for _ in {{1..{seconds}}}; do
  for each in /proc/[0-9]*; do [[ " ${{before[*]}} " == *" $each "* ]] || {{ sleep 1; break; }}; done
done
exit $status"""


class PackageProbe(Probe):
    def __init__(self, packages: Sequence[Resolved], *, is_the_whole_paste: bool = True) -> None:
        self._packages, self._is_the_whole_paste = packages, is_the_whole_paste
        self._installers = {each.package.ecosystem: _installer(each) for each in packages}
        files = []
        for installer in self._installers.values():
            launcher = resources.files(__package__).joinpath(installer.LAUNCHER).read_bytes()
            files.append(File(f"{_FOLDER}/{installer.LAUNCH[-1]}", launcher))
        text = "\n".join([_START, *self._commands(), _LINGER.format(seconds=LINGER_SECONDS)])
        self.job = Job(text, network=reach_for(packages), files=tuple(files))

    @property
    def subject(self) -> str:
        return listed([*map(str, self._packages)], most=_MOST_NAMED)

    def _commands(self) -> Iterator[str]:
        for group in _groups(self._packages):
            installer = _installer(group[0])
            launches = (
                shlex.join([*installer.LAUNCH, str(SECONDS), each.package.name, *_command(each)])
                for each in group
            )
            yield f"if {installer.install(group)}\nthen {'; '.join(launches)}\nelse status=$?\nfi"

    def opening(self, report: Report) -> str:
        if not report.evidence.sees("processes"):
            return "Whether install scripts ran was not observed."
        parts = self._observed(report).values()
        if owners := list(dict.fromkeys(owner for part in parts for owner in part.scripts.values())):
            return f"Install scripts ran ({listed(owners, most=_MOST_NAMED)})."
        if ("processes", True) in report.evidence.gaps:
            return "Whether install scripts ran was not fully observed."
        if not any(part.installs for part in parts):
            return "No install scripts ran, since nothing was installed."
        if any(part.has_failed or not part.installs for part in parts):
            return "No install scripts ran, but the install did not finish."
        return "No install scripts ran."

    def rows(self, report: Report) -> list[tuple[str, str]]:
        observed = self._observed(report)
        rows = [("When", words) for words in _some([*self._stages(report, observed)])]
        for each in self._packages:
            rows.append(("Package", f"{each}{self._fate(each, observed[each.package.ecosystem], report)}"))
        scripts = [words for part in observed.values() for words in part.scripts_in_words()]
        return rows + [("Scripts", words) for words in _some(scripts)]

    def facts(self, report: Report) -> list[str]:
        stages = _some([*self._stages(report, self._observed(report))])
        return [f"{each[0].upper()}{each[1:]}." for each in stages]

    def doubts(self, report: Report, usual: list[str]) -> list[str]:
        if not report.evidence.sees("processes") or report.status != "finished":
            return usual
        observed, reasons = self._observed(report), list[str]()
        if lacking := [part.installer.NEEDS for part in observed.values() if not part.installs]:
            usual = [each for each in usual if not each.startswith(("the box has no ", "it exited"))]
            return [*(f"the box lacks {each}" for each in lacking), *usual]
        for part in observed.values():
            if report.evidence.is_changed(f"~/{_FOLDER}/{part.installer.LAUNCH[-1]}"):
                reasons.append("it changed the program that was to import it")
        for each in self._packages:
            if not (part := observed[each.package.ecosystem]).has_failed:
                reasons += _doubts_of(each, part)
        return [*usual, *reasons]

    def caveats(self, report: Report) -> list[str]:
        told = (
            [] if self._is_the_whole_paste else ["Only the packages were tried, not the rest of the paste."]
        )
        observed, has_failed = self._observed(report), bool(report.exit_code)
        for each in self._packages:
            if each.problem:
                told.append(f"The version of {each.package.name} was left to the box: {each.problem}.")
            installer, manager = _installer(each), each.package.options.program
            if manager and manager not in installer.OWN_MANAGERS:
                told.append(f"{installer.TOOL} stood in for {manager}, which may install differently.")
            if each.package.options.has("--ignore-scripts"):
                told.append("The paste turns install scripts off. The box left them on.")
            if each.registry.credentials and has_failed:
                told.append(f"The box does not get your login for {each.registry.host}.")
        if report.evidence.sees("processes") and not all(part.installs for part in observed.values()):
            told.append("`shellguard runners build` makes a system for boxes that has npm and pip.")
        refused = {str(host) for host in report.evidence.hosts.values() if not host.allowed}
        if own := [host for host in hosts_for(self._packages) if host in refused]:
            told.append(f"This runner does not let a box reach {own[0]}. Its owner can, with allow_hosts.")
        return list(dict.fromkeys(told))

    def _observed(self, report: Report) -> dict[str, Observed]:
        return {name: Observed(installer, report.evidence) for name, installer in self._installers.items()}

    def _fate(self, package: Resolved, part: Observed, report: Report) -> str:
        name = package.package.name
        if not report.evidence.sees("processes"):
            return ""
        if name not in part.launchers.values():
            return ": not installed"
        if steps := list(dict.fromkeys(map(str, part.steps_of(name)))):
            return f": {listed(['installed', *steps])}"
        return ": installed; nothing to import or start was found"

    def _stages(self, report: Report, observed: dict[str, Observed]) -> Iterator[str]:
        read: dict[str, dict[str, None]] = {}
        for reading in report.judgement.readings:
            if reading.program and not (reading.by_owner or reading.likely_reason):
                for stage in filter(None, (part.stage_of(reading.program) for part in observed.values())):
                    read.setdefault(stage, {})[reading.path] = None
        for stage, paths in read.items():
            yield f"{stage}: read {listed([*paths], most=_MOST_NAMED)}"


def probe_for(effects: Sequence[Effect], place: Place) -> PackageProbe | None:
    """If packages are all that these effects are about. It asks their registries for the versions."""
    packages = [located(each, place) for each in distinct(packages_in(effects))]
    if not does_nothing_else(effects) or any(each.registry.doubt for each in packages):
        return None
    return PackageProbe(looked_up(packages, place))


def reach_for(packages: Sequence[Resolved]) -> str:
    hosts = hosts_for(packages)
    if os.environ.get(LOOPBACK_VARIABLE):
        hosts = [each for each in hosts if loopback_addresses(host_pattern(each).host)]
    return ",".join(hosts) or NONE


def _installer(package: Resolved) -> Installer:
    return cast(Installer, import_module(f"{__package__}.{package.package.ecosystem}"))


def _groups(packages: Sequence[Resolved]) -> list[list[Resolved]]:
    """Those that one command can install: from the same registries, and in one version each."""
    groups: dict[object, list[Resolved]] = {}
    for number, each in enumerate(packages):
        repeats = sum(other.package.key[:2] == each.package.key[:2] for other in packages[:number])
        scope = each.package.name.rpartition("/")[0] * (each.registry.url != each.usual.url)
        key = (each.package.ecosystem, each.indexes, scope, repeats)
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _command(package: Resolved) -> list[str]:
    """What the paste runs at once, with its arguments if they are written out."""
    starts, name = package.package.starts, package.package.name
    if starts is None:
        return [name.rpartition("/")[2]] * package.package.install.runs_now
    arguments = [each.shown for each in starts.arguments]
    is_known = not any(has_hole(each.text) for each in starts.arguments)
    return [starts.program, *(arguments if is_known else ["--help"])]


def _doubts_of(package: Resolved, part: Observed) -> Iterator[str]:
    name = package.package.name
    steps = [each for each in part.steps_of(name) if each.module != ""]
    imports = [each for each in steps if each.module]
    if any(each.was_stopped for each in imports):
        yield f"the import of {name} did not end in {2 * SECONDS} seconds"
    elif imports and all(each.program.exit_code for each in imports):
        yield f"the import of {name} failed"
    elif steps and all(each.program.exit_code and not each.was_stopped for each in steps):
        yield f"{name} failed when it was started"
    if package.release and package.release.install_scripts and not part.scripts:
        yield f"the registry lists install scripts for {name}, and none ran"


def _some(rows: list[str]) -> list[str]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[: _MOST_ROWS - 1], f"and {len(rows) - _MOST_ROWS + 1:,} more"]
