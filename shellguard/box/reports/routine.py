"""What a rule takes gravely and the rest of the run shows to be everyday: packages, accounts, clean-ups."""

import posixpath
import re
from itertools import pairwise

from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.rules.stakes import Stake, stake_in, whole_folder
from shellguard.analysis.verdict import Finding
from shellguard.box.reports.evidence import Evidence, Host, Program, diff_lines
from shellguard.box.reports.programs import is_the_systems, name_of
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.locations import folders_above
from shellguard.supervisor.protocol import FileChange

_DPKG = "/var/lib/dpkg/"
_LIST_OF_FILES = re.compile(rf"{_DPKG}info/([a-z0-9.+-]{{1,60}})(?::\w+)?\.list")
_WHERE_PACKAGES_GO = re.compile(r"/(?:usr/(?!local/)|s?bin/|lib/)")
_ENABLED_UNIT = re.compile(r"/etc/systemd/(?:system|user)/.*")
# Neither root nor in one of the system's groups, and with no password that could be typed.
_SERVICE_ACCOUNT = {
    "/etc/passwd": r"[\w.-]+:x:[1-9]\d\d:[1-9]\d\d+:.*",
    "/etc/shadow": r"[\w.-]+:[!*]+:.*",
    "/etc/group": r"[\w.-]+:x:[1-9]\d\d:",
}
_LOGIN = re.compile(r"(.*):(?:/usr)?/bin/(bash|zsh|fish)")

_NPM_CHECKED = tuple(f"{home}/.npm/_update-notifier-last-checked" for home in ("~", "/root"))
_NPM_RUNS_A_SCRIPT = frozenset("run run-script test t start".split())

_TEMPORARY = re.compile(r"(?i)(?:^|[._-])te?mp(?:[._-]|$)")
_WORKBENCH = re.compile(r"(?i)te?mp|install|setup|staging|extract|unpack")
_RANDOM_PART = re.compile(r"X{3,}[^/]*$")


class Routine:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._packages: dict[str, str] = {}
        unpacked = any(map(self._unpacks, evidence.programs.values()))
        lists = package_lists(evidence) if unpacked else {}
        for name, change in lists.items():
            self._packages |= dict.fromkeys(map(_unmerged, diff_lines(change, "+")), name)
        are_whole = lists and all(change.change == "created" and change.diff for change in lists.values())
        self._must_guess = unpacked and not are_whole

    def in_other_words(self, change: FileChange, finding: Finding) -> str | None:
        """What to say in place of the finding's message, if there is an everyday account of it."""
        if package := self._package_of(change):
            return f"{finding.message}, as part of {package}"
        if change.path in _SERVICE_ACCOUNT:
            return _account_change(change)
        if has_tag(finding, Tag.OVERWRITES) and (copy := self._old_copy(change)):
            return f"replaces {change.path}, and keeps the old one as {copy}"
        return None

    def _unpacks(self, program: Program) -> bool:
        unpacks = name_of(program) == "dpkg" and {"--unpack", "--install", "-i"} & {*program.argv}
        return bool(unpacks) and is_the_systems(program, self._evidence)

    def _package_of(self, change: FileChange) -> str | None:
        """By dpkg's own lists: to install one package does not excuse what is put beside it."""
        path = change.target if change.target and _ENABLED_UNIT.fullmatch(change.path) else change.path
        if name := self._packages.get(_unmerged(path)):
            return f"the package {name}"
        is_likely = (self._must_guess and _WHERE_PACKAGES_GO.match(path)) or (
            (self._must_guess or self._packages) and path.startswith(_DPKG)
        )
        return "a package, it seems" if is_likely else None

    def _old_copy(self, change: FileChange) -> str | None:
        old = diff_lines(change, "-")
        beside = (each for path, each in self._evidence.files.items() if path.startswith(change.path))
        copies = (each for each in beside if each.change == "created" and diff_lines(each, "+") == old)
        return next((each.path for each in copies), None) if old else None


def package_lists(evidence: Evidence) -> dict[str, FileChange]:
    """By the name of each package that came or changed, dpkg's list of its files."""
    found = ((_LIST_OF_FILES.fullmatch(path), change) for path, change in evidence.files.items())
    return {name[1]: change for name, change in found if name and change.change != "deleted"}


def hosts_that_matter(evidence: Evidence) -> list[Host]:
    """In a new home npm always looks for a newer npm, and goes on as usual when the box refuses that."""
    npms = [each for each in evidence.programs.values() if name_of(each) in ("npm", "npx")]
    needed_it = any(each.exit_code and _NPM_RUNS_A_SCRIPT.isdisjoint(each.argv[1:4]) for each in npms)
    only_checked = npms and not needed_it and any(path in evidence.files for path in _NPM_CHECKED)
    idle = DEFAULT_HOSTS["npm"] if only_checked else ()
    return [host for host in evidence.hosts.values() if host.allowed or host.host not in idle]


def _account_change(change: FileChange) -> str | None:
    old, new = diff_lines(change, "-"), diff_lines(change, "+")
    if new and not old and all(re.fullmatch(_SERVICE_ACCOUNT[change.path], line) for line in new):
        return "adds a locked account for a service"
    if change.path == "/etc/passwd" and len(old) == len(new) == 1:
        before, after = _LOGIN.fullmatch(old[0]), _LOGIN.fullmatch(new[0])
        if before and after and before[1] == after[1]:
            return f"changes your login shell to {after[2]}"
    return None


def _unmerged(path: str) -> str:
    """A package can say /lib for what lands in /usr/lib."""
    return path.removeprefix("/usr")


class OwnFolders:
    """Those that a run made for itself, and may clear away without loss to anyone."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._made: set[str] = set()
        self._templates: set[str] = set()  # how the names that mktemp chose begin

    def note(self, program: Program) -> None:
        name = posixpath.basename(program.argv[0])
        operands = [word for word in program.argv[1:] if not word.startswith("-")]
        if name == "mkdir":
            self._made.update(self._path(word, program) for word in operands)
        elif name == "git" and "clone" in operands[:-1]:
            self._made.add(self._path(posixpath.basename(operands[-1]).removesuffix(".git"), program))
            self._made.add(self._path(operands[-1], program))
        elif name == "git" and "init" in operands:
            named = operands[operands.index("init") + 1 :]
            self._made.add(self._path(named[-1], program) if named else self.repository_of(program))
        elif name == "mktemp" and len(self._templates) < 100:
            starts = (_RANDOM_PART.sub("", self._path(word, program)) for word in operands if "XXX" in word)
            self._templates.update(start for start in starts if len(posixpath.basename(start)) > 1)

    def repository_of(self, git: Program) -> str:
        """The folder that it works in."""
        chosen = [word for option, word in pairwise(git.argv) if option == "-C"]
        return self._path(posixpath.join(".", *chosen), git)

    def holds(self, path: str) -> bool:
        path = whole_folder(path)
        if _TEMPORARY.search(posixpath.basename(path)):
            return True
        for folder in (path, *folders_above(path)):
            whole = in_the_box(folder, has_project=bool(self._evidence.project))
            change = self._evidence.files.get(whole)
            is_left = folder != path and change is not None and change.change == "created"
            if self._is_random(whole) or ((is_left or whole in self._made) and not _may_be_the_users(folder)):
                return True
        return False

    def _is_random(self, folder: str) -> bool:
        return (
            any(
                folder.startswith(start) and re.fullmatch(r"[A-Za-z0-9]{6,}(?:\.\w+)?", folder[len(start) :])
                for start in self._templates
            )
            and stake_in(posixpath.basename(folder), recursive=True) < Stake.WORK
        )

    def _path(self, word: str, program: Program) -> str:
        folder = self._evidence.absolute(program.folder or ("." if self._evidence.project else "~"))
        folder = self._evidence.home + folder[1:] if folder.startswith("~") else folder
        return self._evidence.normal(posixpath.join(folder, word))


def in_the_box(path: str, *, has_project: bool) -> str:
    """A relative path starts where the paste does: in the project, or else in the box's home."""
    return path if has_project or path.startswith(("/", "~")) else posixpath.normpath(f"~/{path}")


def _may_be_the_users(folder: str) -> bool:
    """New in the box is not new at home: `mkdir -p ~/Documents` makes nothing there."""
    is_workbench = _WORKBENCH.search(posixpath.basename(folder))
    return stake_in(folder, recursive=True) >= Stake.WORK and not is_workbench
