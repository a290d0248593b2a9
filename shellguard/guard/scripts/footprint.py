"""What a script leaves on a machine and where it fetches from, gathered from its effects."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from shellguard.analysis.effects.addresses import Address, parse_address
from shellguard.analysis.effects.paths import Places, is_pattern, resolve
from shellguard.analysis.effects.sensitive_paths import CRON_TABLES, SERVICE_FILES, STARTUP_FILES
from shellguard.analysis.effects.values import From, Value, has_hole, shown, starts_with_hole, unnamed
from shellguard.analysis.effects.vocabulary import (
    Connects,
    Copies,
    Effect,
    Installs,
    Runs,
    RunsCode,
    Unpacks,
    Writes,
)
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import Span

UNKNOWN_ADDRESS = "an address that it works out"

_HOST = re.compile(r"(?:[^\W_][\w-]*\.)+[^\W\d_][\w-]+|\d+(?:\.\d+){3}|\[[0-9a-f:]+\]|localhost")
_PASSING = Places({"/tmp /var/tmp /var/folders /dev /proc ~/.cache ~/Library/Caches": "passing"})
_SHARED = re.compile(
    r"~|/|[./]*\.\.|/[^/]+|/usr/\w+|/var/lib|~/(?:\.local|\.config|Library)|.*/(?:s?bin|share|lib|[^/]*\.d)"
)
_SEARCH_PATHS = Places({"/etc/paths.d /etc/paths /etc/environment": "at every login"})
# An address among their arguments is only talked about.
_CONNECT_NOWHERE = frozenset("[ test local export declare typeset readonly set eval : basename cat".split())
_ONLY_PASS_ON = frozenset("sudo doas su env sh bash command exec true test [ : echo printf".split())


class Footprint(NamedTuple):
    packages: dict[str, list[str]]  # by the program that installs them
    paths: list[str]  # files and folders, none inside another
    programs: list[str]  # that it downloads and runs
    startup: list[str]  # files, and the login shell
    services: list[str]  # that it enables
    as_root: list[str]  # programs
    hosts: list[str]


def footprint_of(effects: Sequence[Effect]) -> Footprint:
    effects = [each for each in effects if not (each.site.remote or each.site.later)]
    packages: dict[str, list[str]] = {}
    for program, installs in _with_programs(effects):
        if isinstance(installs, Installs) and not installs.runs_now:
            packages.setdefault(program, []).append(_package_name(installs))
    written: dict[str, None] = {}
    for effect in effects:
        written.update(dict.fromkeys(_written_by(effect)))
        if isinstance(effect, Copies) and effect.how == "move":
            written.pop(effect.source or "", None)
    changed = (name for each in effects if (name := _setting_changed_by(each)))
    startup = _distinct([*(shown(each) for each in written if _runs_by_itself(each)), *changed])
    as_root = (each.program for each in effects if isinstance(each, Runs) and each.site.root)
    addresses = [each for each in _addresses(effects) if each]
    return Footprint(
        {program: _distinct(names) for program, names in packages.items()},
        _outermost(
            [_spelled_path(each) for each in written if not _runs_by_itself(each) and _is_lasting(each)]
        ),
        _distinct(name for each in effects if (name := _downloaded_program(each))),
        [each for each in startup if not any(other.startswith(f"{each}/") for other in startup)],
        _distinct(shown(name) for each in effects for name in _enabled_by(each)),
        _distinct(each for each in as_root if each not in _ONLY_PASS_ON),
        _distinct(shown(each.host) for each in addresses),
    )


def further_downloads(effects: Sequence[Effect]) -> Iterator[str]:
    """One address for each host, and the package managers that are asked for something."""
    by_host: dict[str, list[str]] = {}
    addresses = list(_addresses(effects))
    for address in filter(None, addresses):
        by_host.setdefault(address.host, []).append(_spelled(address))
    yield from map(_merged, by_host.values())
    yield from _distinct(
        f"packages through {name}" for name, each in _with_programs(effects) if isinstance(each, Installs)
    )
    if None in addresses:
        yield UNKNOWN_ADDRESS


def _package_name(installs: Installs) -> str:
    name = shown(unnamed(installs.name or installs.package.text))
    return posixpath.basename(name) if installs.source in ("path", "url") or name.startswith("/") else name


def _with_programs(effects: Iterable[Effect]) -> Iterator[tuple[str, Effect]]:
    programs: dict[Span, str] = {}
    for effect in effects:
        if isinstance(effect, Runs):
            programs[effect.site.span] = effect.program
        yield programs.get(effect.site.span, "a package manager"), effect


def _addresses(effects: Iterable[Effect]) -> Iterator[Address | None]:
    """None for one whose host is not known. A word such as `origin` is no address at all."""
    program = ""
    for effect in effects:
        program = effect.program if isinstance(effect, Runs) else program
        if not isinstance(effect, Connects) or (not effect.certain and program in _CONNECT_NOWHERE):
            continue
        address = parse_address(unnamed(effect.address))
        if _HOST.fullmatch(shown(address.host).replace("…", "x")) and not has_hole(
            address.host[-1:] + address.host[-3:]
        ):
            yield address._replace(host=address.host + _port(effect.address))
        elif effect.certain and has_hole(address.host):
            yield None


def _port(address: str) -> str:
    port = re.match(r"(?:\w+://)?[^/?#]*?(:\d+)(?:[/?#]|$)", address)
    return port[1] if port else ""


def _spelled(address: Address) -> str:
    start = f"{address.scheme}://" if address.scheme else f"{address.user}@" if address.user else ""
    between = ":" if address.user and not address.scheme else ""
    return re.sub(
        r"…(?:[-_.]*…)+",
        "…",
        shown(f"{start}{address.host}{between}{address.path.split()[0] if address.path.strip() else ''}"),
    )


def _merged(addresses: list[str]) -> str:
    if len(set(addresses)) == 1:
        return addresses[0]
    steps = zip(*(each.split("/") for each in addresses), strict=False)
    shared = [each[0] for each in takewhile(lambda names: len(set(names)) == 1, steps)]
    return f"{'/'.join(shared) if len(shared) > 2 else parse_address(addresses[0]).host}/…"


def _written_by(effect: Effect) -> Iterator[str]:
    if isinstance(effect, Writes):
        yield effect.path
    elif isinstance(effect, Copies) and effect.target:
        yield effect.target
    elif isinstance(effect, Unpacks):
        yield effect.folder
    elif isinstance(effect, Runs) and effect.program in ("git", "mkdir"):
        options = Invocation(effect.program, effect.arguments)
        yield from (resolve(each.text, effect.folder) for each in _new_folders(effect.program, options))


def _new_folders(program: str, options: Invocation) -> list[Value]:
    if program == "mkdir":
        return options.operands
    if options.subcommand == ["clone"] and len(options.operands) == 2:
        return [Value(posixpath.basename(options.words[1]).removesuffix(".git"))]
    return options.operands[1:][-1:] if options.subcommand in (["clone"], ["init"]) else []


def _is_lasting(path: str) -> bool:
    return not (
        _PASSING.find(path)
        or starts_with_hole(path)
        or is_pattern(path)
        or shown(unnamed(path)) in ("/", "~", "~/…")
    )


def _runs_by_itself(path: str) -> bool:
    tables = (STARTUP_FILES, CRON_TABLES, SERVICE_FILES, _SEARCH_PATHS)
    return not starts_with_hole(path) and any(each.find(path) for each in tables)


def _setting_changed_by(effect: Effect) -> str | None:
    if not isinstance(effect, Runs) or any(each.text == "-l" for each in effect.arguments):
        return None
    return {"chsh": "your login shell", "crontab": "your cron jobs"}.get(effect.program)


def _enabled_by(effect: Effect) -> list[str]:
    if not (isinstance(effect, Runs) and effect.program == "systemctl"):
        return []
    words = [each.text.removesuffix(".service") for each in effect.arguments if not each.text.startswith("-")]
    return words[1:] if words[:1] == ["enable"] else []


def _downloaded_program(effect: Effect) -> str | None:
    download = effect.code.origin(From.DOWNLOAD) if isinstance(effect, RunsCode) else None
    if not download:
        return None
    name = posixpath.basename(parse_address(download.detail).path.partition("?")[0])
    return shown(unnamed(name)) if re.search(r"\w", shown(unnamed(name))) else "a download"


def _spelled_path(path: str) -> str:
    spelled = shown(unnamed(path))
    return spelled if path.startswith(("/", "~", "..")) or path == "." else f"./{spelled}"


def _outermost(paths: list[str]) -> list[str]:
    """Several things in a folder of the script's own are told as that folder."""
    names = _distinct(paths)
    known = set(names)
    outer = [each for each in names if not any(above in known for above in _folders_above(each))]
    siblings = Counter(map(posixpath.dirname, outer))
    own = {
        folder
        for folder, number in siblings.items()
        if number > 2 and folder and not _SHARED.fullmatch(folder)
    }
    if own:
        return _outermost(
            [posixpath.dirname(each) if posixpath.dirname(each) in own else each for each in outer]
        )
    return ["this folder" if each == "." else each for each in outer]


def _folders_above(path: str) -> Iterator[str]:
    while (above := posixpath.dirname(path)) != path and above:
        yield (path := above)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
