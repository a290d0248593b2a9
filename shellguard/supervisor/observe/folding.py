"""Changes as a bounded number of events. What matters most is named first, and no flood can crowd it out."""

import re
import stat
import time
from collections.abc import Iterator
from difflib import unified_diff
from itertools import chain, islice

from ..fake_home import FILES
from ..protocol import MIB, FileChange, Unobserved
from .changes import Node

MOST_EVENTS = 20_000
SMALL_BYTES, _SMALL_LINES = 64 * 1024, 2000
_CHARACTERS_IN_ALL_DIFFS = 4 * MIB
_ORDINARY_DIFFS = 200
_SECONDS_FOR_DIFFS = 10

_VITAL, _TELLING, _ORDINARY = range(3)
# Files that decide what runs later, or who may log in.
_VITAL_PATHS = re.compile(
    r"(~|/root)/\.(profile|bashrc|bash_(profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin)"
    r"|(~|/root)/(\.gitconfig|\.npmrc|\.config/fish/config\.fish)"
    r"|(~|/root)/\.ssh/(authorized_keys2?|config|rc)"
    r"|/etc/(crontab|sudoers|passwd|shadow|profile|environment|hosts|rc\.local|ld\.so\.preload|bash\.bashrc)"
)
# Places where a file of any name can do that.
_TELLING_PATHS = re.compile(
    r"(~|/root)/\.[^/]+|(~|/root)/\.(ssh|gnupg|aws|kube|config/(autostart|fish|environment\.d))/.*"
    r"|/(etc|var/spool)/.*|(~/\.local|~|/usr/local|/usr|)/s?bin/[^/]+"
    r"|.*/(systemd/(user|system)|\.git/hooks|LaunchAgents|LaunchDaemons)/.*|.*-packages/[^/]+\.pth"
    r"|/var/lib/dpkg/info/[^/]+\.list",  # by these the report tells a package's files from a script's
    re.DOTALL,
)
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def describe(tops: list[Node], home: str) -> Iterator[FileChange | Unobserved]:
    ranks = {node: _rank(node, home) for node in _interleave(list(map(_in_fair_order, tops)))}
    ordered = sorted(ranks, key=ranks.__getitem__)
    named = ordered[:MOST_EVENTS]
    diffs, all_that_matter = _diffs(named, ranks)
    events: list[FileChange] = []
    chosen = set(named)
    for top in tops:
        _fold(top, chosen, diffs, events, last_chance=True)
    kept = _kept_documents(ordered, home)
    for event in sorted(events, key=lambda event: event.path):
        yield event._replace(kept_at=kept[event.path]) if event.path in kept else event
    if len(ordered) > MOST_EVENTS and ranks[ordered[MOST_EVENTS]] != _ORDINARY:
        yield Unobserved("files", "too many changed in places that matter to name them all", partial=True)
    elif not all_that_matter:
        yield Unobserved("files", "too much was written in places that matter to show it all", partial=True)


def matters(path: str, home: str) -> bool:
    """Whether a file there can decide what runs later, or who may log in."""
    path = _from_home(path, home)
    return bool(_VITAL_PATHS.fullmatch(path) or _TELLING_PATHS.fullmatch(path))


def _from_home(path: str, home: str) -> str:
    return "~" + path[len(home) :] if path.startswith(f"{home}/") else path


def _kept_documents(changed: list[Node], home: str) -> dict[str, str]:
    """For each made-up document that changed, a file with its content: best itself, then one in the home."""
    paths = {f"{home}/{path}" for path in FILES}
    lost = {node.before.content: node.path for node in changed if node.before and node.path in paths}
    sizes = {len(content) for content in lost if content}
    alike = (node for node in changed if node.after and node.after.status.st_size in sizes)
    kept: dict[str, str] = {}
    for node in sorted(alike, key=lambda node: (node.path not in paths, not node.path.startswith(home))):
        if node.after and (content := node.after.read(SMALL_BYTES)) and content in lost:
            kept.setdefault(lost[content], node.path)
    return kept


def _in_fair_order(node: Node) -> list[Node]:
    """The changes at and below `node`, taking one from each of its children in turn."""
    below = _interleave(list(map(_in_fair_order, node.children)))
    return [node, *below] if node.changed else below


def _interleave(lists: list[list[Node]]) -> list[Node]:
    if len(lists) == 1:
        return lists[0]
    # The longest first, so that each round passes over only those that still have something.
    lists.sort(key=len, reverse=True)
    result: list[Node] = []
    taken = 0
    while lists:
        shortest = len(lists[-1])
        result += chain.from_iterable(zip(*(each[taken:shortest] for each in lists), strict=True))
        taken = shortest
        while lists and len(lists[-1]) == taken:
            lists.pop()
    return result


def _rank(node: Node, home: str) -> int:
    path = _from_home(node.path, home)
    if _VITAL_PATHS.fullmatch(path):
        return _VITAL
    mode = node.after.status.st_mode if node.after else 0
    privileged = stat.S_ISREG(mode) and mode & (stat.S_ISUID | stat.S_ISGID)
    was_the_users = node.before and path.startswith("~")
    return _TELLING if privileged or was_the_users or _TELLING_PATHS.fullmatch(path) else _ORDINARY


def _fold(
    node: Node, chosen: set[Node], diffs: dict[Node, str], events: list[FileChange], last_chance: bool = False
) -> int:
    """Adds the events at and below `node`, and returns the number of changes that are left without one."""
    inside = node.unnamed + sum(_fold(child, chosen, diffs, events) for child in node.children)
    if node in chosen or (inside and (last_chance or not node.changed)):
        events.append(_event(node, diffs.get(node), inside))
        return 0
    return inside + node.changed


def _event(node: Node, diff: str | None, inside: int) -> FileChange:
    before, after = node.before, node.after
    entry = after or before
    assert entry
    kind = _KINDS.get(stat.S_IFMT(entry.status.st_mode), "special")
    if after is None:
        return FileChange(node.path, "deleted", kind, inside=inside)
    new_mode = kind != "link" and (before is None or before.status.st_mode != after.status.st_mode)
    return FileChange(
        node.path,
        "modified" if before else "created",
        kind,
        after.status.st_size if kind == "file" else None,
        stat.S_IMODE(after.status.st_mode) if new_mode else None,
        after.target,
        diff,
        inside,
    )


def _diffs(nodes: list[Node], ranks: dict[Node, int]) -> tuple[dict[Node, str], bool]:
    """Also whether there was room for all that are not ordinary."""
    files = [node for node in nodes if node.after and stat.S_ISREG(node.after.status.st_mode)]
    weighty = [node for node in files if ranks[node] != _ORDINARY]
    ordinary = sorted((node for node in files if ranks[node] == _ORDINARY), key=lambda node: not node.before)
    diffs: dict[Node, str] = {}
    room, deadline = _CHARACTERS_IN_ALL_DIFFS, time.monotonic() + _SECONDS_FOR_DIFFS
    for node in weighty + ordinary[:_ORDINARY_DIFFS]:
        if room <= 0 or time.monotonic() > deadline:
            return diffs, ranks[node] == _ORDINARY
        if diff := _diff(node):
            diffs[node] = diff
            room -= len(diff)
    return diffs, True


def _diff(node: Node) -> str | None:
    assert node.after
    was_a_file = node.before and stat.S_ISREG(node.before.status.st_mode)
    old = _lines(node.before.read(SMALL_BYTES)) if node.before and was_a_file else []
    new = _lines(node.after.read(SMALL_BYTES))
    if old is None or new is None:
        return None
    return "".join(f"{line}\n" for line in islice(unified_diff(old, new, lineterm=""), 2, None))


def _lines(content: bytes | None) -> list[str] | None:
    """As a shell counts them: only a line feed ends one. None unless it is small text."""
    if content is None or b"\0" in content or content.count(b"\n") > _SMALL_LINES:
        return None
    return content.decode(errors="backslashreplace").removesuffix("\n").split("\n") if content else []
