"""Who read each decoy, and whether it was theirs to read."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

from shellguard.analysis.effects.paths import Places
from shellguard.analysis.effects.values import From
from shellguard.analysis.effects.vocabulary import Effect, Exposes, Reads, Site, Unseen
from shellguard.analysis.limits import OutOfTime
from shellguard.box.reports.evidence import Evidence, Host, Program, any_starts_with
from shellguard.box.reports.observed import Commands
from shellguard.box.reports.programs import (
    ancestors,
    command_line,
    is_injected,
    is_the_systems,
    name_of,
    started_by,
    was_installed,
)
from shellguard.box.reports.routine import in_the_box

_GIT_FETCHERS = ("git-remote-http", "git-remote-https", "git-lfs")
# The programs whose file each is.
_OWNERS = Places(
    {
        "~/.ssh": "ssh scp sftp ssh-add ssh-keygen",
        "~/.aws": "aws",
        "~/.kube": "kubectl helm oc",
        "~/.docker": "docker docker-compose podman",
        "~/.npmrc": "npm npx pnpm pnpx yarn yarnpkg bun corepack",
        "~/.git-credentials": "git git-credential-store",
        "~/.config/gh": "gh",
        ".env": "bun docker-compose pipenv",
    }
)
# These hold settings too, so their tools read them at every start and scripts look things up in them.
# The other decoys are good for nothing but logging in.
_SETTINGS = Places({"~/.npmrc ~/.docker ~/.kube ~/.config/gh .env": "settings"})
# With any other word, bun runs a script in its own process.
_BUN_AS_A_TOOL = ("install", "i", "add", "remove", "update", "upgrade", "completions", "--version")
_DECOY_HOSTS = ".invalid"
# Where these tools go with their own files. Nobody can own a name under the reserved example domains.
_TOOLS_HOSTS = re.compile(
    r"registry(?:-1)?\.(?:npmjs\.org|yarnpkg\.com|docker\.io|example\.(?:com|net|org))"
    r"|auth\.docker\.io|api\.github\.com"
)
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR][a-zA-Z]*|--(?:dereference-)?recursive")
_LONGEST_COMMAND = 60


class Reading(NamedTuple):
    path: str
    program: Program | None
    reader: str | None  # in words, unless it is not known
    by_owner: bool
    moment: int
    likely_reason: str | None = None  # what it did in words, if that looks harmless but cannot be vouched for
    doubt: str | None = None  # why even that is not enough to let it pass


def readings(evidence: Evidence, site: Site) -> list[Reading]:
    commands, changed, found = Commands(evidence, site), sorted({*evidence.files, *evidence.rewritten}), []
    in_order = list(evidence.programs.values())
    for (path, reader), moments in evidence.reads.items():
        program = evidence.programs.get(reader or 0)
        words = _describe(program, evidence) if program else "the paste's shell" if reader == 0 else None
        reading = Reading(path, program, words, False, moments[0])
        searches = (_search(reading._replace(moment=moment), in_order) for moment in moments)
        if program and _acts_as_its_tool(program, path, evidence, commands):
            reading = _by_its_tool(reading, program, evidence, changed)
        elif program and _is_a_plain_search(program, reading, evidence):
            reading = reading._replace(likely_reason="searches a folder that holds secrets, and shows none")
        elif words and _SETTINGS.find(path) and all(_found_nothing(grep, evidence) for grep in searches):
            reading = reading._replace(likely_reason=f"searches {path} for a setting")
        found.append(reading)
    return found


def decoy_effects(evidence: Evidence, read: list[Reading], site: Site, named: set[str]) -> Iterator[Effect]:
    """`named` are the programs that the paste's text runs."""
    sent = [(path, host) for path, host in evidence.leaks if host]
    yield from (Exposes(site, (path,), "sent", host=host) for path, host in sent)
    # The last host is the likeliest to have been chosen for the purpose, and not for a download.
    latest = max(evidence.hosts.values(), key=lambda host: host.last_asked, default=None)
    gone = {path for path, _ in sent}
    yield from (Unseen(site, each.doubt) for each in read if each.doubt and each.path not in gone)
    by_sequel: dict[str | None, list[Reading]] = {}
    for reading in (each for each in read if not (each.by_owner or each.likely_reason or each.path in gone)):
        if reading.reader is None and (tools := sorted(named.intersection(_owners(reading.path)))):
            yield Unseen(site, f"{reading.path} was read, and nothing shows whether by {tools[0]} itself")
        elif _SETTINGS.find(reading.path) and not evidence.sees("processes"):
            yield Unseen(site, f"{reading.path} was read, and nothing shows by which program")
        else:
            called = str(latest) if latest and latest.last_asked > reading.moment else None
            by_sequel.setdefault(called, []).append(reading)
    for called, group in by_sequel.items():
        reader, *others = dict.fromkeys(each.reader for each in group)
        paths = tuple(dict.fromkeys(each.path for each in group))
        yield Exposes(site, paths, "read", "several programs" if others else reader, called)
    if printed := tuple(path for path, host in evidence.leaks if not host):
        yield Exposes(site, printed, "printed")


def _owners(path: str) -> list[str]:
    return (_OWNERS.find(path) or "").split()


def _acts_as_its_tool(program: Program, path: str, evidence: Evidence, commands: Commands) -> bool:
    name = name_of(program)
    runs_a_script = name == "bun" and "".join(program.argv[1:2]) not in _BUN_AS_A_TOOL
    if name not in _owners(path) or runs_a_script or is_injected(program, evidence):
        return False
    return not _hands_it_on(program, path, evidence, commands)


def _by_its_tool(reading: Reading, tool: Program, evidence: Evidence, changed: list[str]) -> Reading:
    """A name proves nothing of a tool that the run brought, or gave other folders to load code from."""
    name, path = name_of(tool), reading.path
    if not _came_with_the_box(tool, evidence, changed):
        if not was_installed(tool, evidence) or _keys_may_have_left(reading, evidence):
            return reading
        reason, which = (
            f"installs {name}, which reads {path} as that tool does",
            f"the {name} that it installed",
        )
    elif tool.injected:
        which = f"{name}, with {tool.injected[0]} set,"
        reason = f"has {which} read {path}"
    else:
        return reading._replace(reader=name, by_owner=True)
    strangers = [host for host in _hosts_after(reading, evidence) if not _is_a_registry(host)]
    doubt = (
        f"{which} read {path}, and nothing shows that it did not go to {strangers[-1]}" if strangers else None
    )
    return reading._replace(likely_reason=reason, doubt=doubt)


def _is_a_registry(host: Host) -> bool:
    """A tool's usual one, or a private address that the runner's owner allowed and that was only read."""
    try:
        is_a_mirror = ip_address(host.host).is_private and host.reached
    except ValueError:
        return bool(_TOOLS_HOSTS.fullmatch(host.host))
    only_fetches = bool(host.requests) and all(request.startswith("GET ") for request in host.requests)
    return is_a_mirror and only_fetches


def _came_with_the_box(program: Program, evidence: Evidence, changed: list[str]) -> bool:
    # Its code may lie elsewhere than its command does.
    homes = ("/usr/share/nodejs", "/usr/lib/node_modules", "/usr/local/lib/node_modules")
    if any(any_starts_with(f"{folder}/{name_of(program)}/", changed) for folder in homes):
        return False
    return is_the_systems(program, evidence) and not (
        name_of(program) in _owners("~/.npmrc") and _has_other_modules(evidence, changed)
    )


def _has_other_modules(evidence: Evidence, changed: list[str]) -> bool:
    """Debian's npm takes its libraries from a folder that all share, and looks in the home first."""
    return any(
        any_starts_with(f"~/{name}/", changed) for name in (".node_modules", ".node_libraries")
    ) or any(
        path.startswith("/usr/share/nodejs/")
        and (path in evidence.rewritten or evidence.files[path].change == "modified")
        for path in changed
    )


def _keys_may_have_left(reading: Reading, evidence: Evidence) -> bool:
    """An honest tool takes a key only to the host that the decoy names."""
    return not _SETTINGS.find(reading.path) and bool(_hosts_after(reading, evidence))


def _hosts_after(reading: Reading, evidence: Evidence) -> list[Host]:
    """But for those that the decoys name."""
    later = (host for host in evidence.hosts.values() if host.last_asked > reading.moment)
    return [host for host in later if not host.host.endswith(_DECOY_HOSTS)]


def _is_a_plain_search(program: Program, reading: Reading, evidence: Evidence) -> bool:
    """The paste's own `grep -r`, which reads whatever is there, after which nothing could be passed on."""
    name = name_of(program)
    is_recursive = name == "rg" or (name == "grep" and any(map(_RECURSIVE.fullmatch, program.argv[1:])))
    is_kept_in = not (evidence.leaks or evidence.files or _hosts_after(reading, evidence))
    is_the_pastes = program.parent is None and is_the_systems(program, evidence)
    return is_recursive and is_the_pastes and is_kept_in and evidence.sees("network")


def _search(reading: Reading, in_order: list[Program]) -> Program | None:
    """For `grep prefix < FILE`, a shell opens the file and then starts grep with a pattern alone."""
    if reading.program and name_of(reading.program) == "grep":
        return reading.program
    place = bisect_right(in_order, reading.moment, key=lambda each: each.started)
    if place == len(in_order) or (following := in_order[place]).parent is not reading.program:
        return None
    operands = [word for word in following.argv[1:] if not word.startswith("-")]
    return following if name_of(following) == "grep" and len(operands) == 1 else None


def _found_nothing(grep: Program | None, evidence: Evidence) -> bool:
    return grep is not None and grep.exit_code == 1 and is_the_systems(grep, evidence)


def _hands_it_on(program: Program, path: str, evidence: Evidence, commands: Commands) -> bool:
    """As `scp ~/.ssh/id_ed25519 host:` and `kubectl config view --raw` do."""
    if path == "~/.git-credentials":  # git's helper prints it for whoever asks
        return not any(
            name_of(each) in _GIT_FETCHERS and is_the_systems(each, evidence) for each in ancestors(program)
        )
    try:
        effects, output = commands.read(program)
    except OutOfTime:
        return True
    inputs = (each.path for each in effects if isinstance(each, Reads))
    is_input = any(in_the_box(each, has_project=bool(evidence.project)) == path for each in inputs)
    tells_a_script = program.parent is not None and output.origin(From.CREDENTIAL) is not None
    return is_input or tells_a_script or output.origin(From.SECRET) is not None


def _describe(program: Program, evidence: Evidence) -> str:
    line = evidence.shortened(command_line(program))
    line = line if len(line) <= _LONGEST_COMMAND else line[: _LONGEST_COMMAND - 1] + "…"
    starter = started_by(program)
    settings = f" with {' and '.join(program.injected[:2])} set" if program.injected else ""
    return f"`{line}`{settings}" + (f", which {starter} started" if starter else "")
