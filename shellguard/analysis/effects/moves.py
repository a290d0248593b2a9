"""Whether a delete takes the place that files were moved, copied or archived to for keeping."""

import posixpath
from collections.abc import Sequence

from shellguard.analysis.effects.files import Moved
from shellguard.analysis.effects.paths import EVERYTHING_BELOW, is_pattern, matches, resolve
from shellguard.analysis.effects.values import HOLE, shown
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Mistake, Reads, Runs, Writes
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_MOST_MOVES = 8  # the last ones
_MOST_EFFECTS_BETWEEN = 200
# They do nothing with a file, or their effects show what.
_FORESEEN = frozenset(
    "[ test true : echo printf cd pushd popd pwd ls du df tree stat sync sleep date wc mkdir rm rmdir mv cp"
    " rsync tar zip unzip find xargs sudo chmod chown".split()
)
_PASSES_ON = frozenset("mv cp rsync tar zip".split())
_COMPRESSORS, _PRINTERS = ("gzip", "xz", "zstd", "bzip2"), ("hexdump", "objdump", "tcpdump")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/private/tmp/", "/dev/")
_A_BIN = regex(r"(?i)trash|junk|to.?delete")
_VERBS = {"move": "moved", "archive": "archived"}


def lost_after_moving(walker: "Walker", deletes: Deletes) -> Mistake | None:
    if deletes.selective or EVERYTHING_BELOW in deletes.path or HOLE in deletes.path.partition("/")[0]:
        return None
    for moved in reversed(walker.files.moved[-_MOST_MOVES:]):
        if _is_lost(walker, moved, deletes):
            source, target = (shown(each or "") for each in (moved.copies.source, moved.copies.target))
            verb = _VERBS.get(moved.copies.how, "copied")
            what = f"deletes {target}, where it has just {verb} {source}"
            advice = f"Put them outside {shown(deletes.path.removesuffix('/*'))} before you delete it."
            return Mistake(deletes.site, "move", what, advice)
    return _lost_dump(walker, deletes)


def _lost_dump(walker: "Walker", deletes: Deletes) -> Mistake | None:
    """As in `pg_dump shop > old/shop.sql && rm -rf old`, with nothing in between that uses it."""
    dump = None
    for effect in walker.effects[-_MOST_EFFECTS_BETWEEN:]:
        if isinstance(effect, Runs) and effect.program.endswith("dump") and effect.program not in _PRINTERS:
            dump = effect
        elif isinstance(effect, Runs) and effect.program not in {*_FORESEEN, *_COMPRESSORS} - _PASSES_ON:
            dump = None
    if dump is None or dump.site.remote != deletes.site.remote or not deletes.recursive:
        return None
    for effect in walker.effects[-_MOST_EFFECTS_BETWEEN:]:
        is_later = effect.site.span.end > dump.site.span.start
        if is_later and isinstance(effect, Writes) and _takes(deletes, effect.path):
            if effect.path.startswith(_TEMPORARY) or HOLE in effect.path:
                return None
            what = f"deletes {shown(effect.path)}, the dump that it has just made"
            return Mistake(deletes.site, "move", what, f"Write it outside {shown(deletes.path)}.")
    return None


def _is_lost(walker: "Walker", moved: Moved, deletes: Deletes) -> bool:
    copies, source, target = moved.copies, moved.copies.source or "", moved.copies.target or ""
    if copies.site.remote != deletes.site.remote or source.startswith(_TEMPORARY) or _A_BIN.search(target):
        return False
    # To rename a folder and then delete it is a way to delete it.
    is_inside = target != deletes.path or is_pattern(source) or copies.goes_inside
    is_inside = is_inside or any(_makes(each, target) for each in _before(walker, moved))
    if (
        not (_takes(deletes, target) and is_inside)
        or len(walker.effects) - moved.position > _MOST_EFFECTS_BETWEEN
    ):
        return False
    since = walker.effects[moved.position :]
    earlier = [each for each in since if isinstance(each, Deletes)]
    if any(_takes(each, target) for each in earlier) or _was_made(walker, moved):
        return False
    is_source_gone = any(_takes(each, source) for each in (deletes, *earlier))
    if not (is_source_gone or (copies.how == "move" and not target.startswith(_TEMPORARY))):
        return False
    return not _is_used(since, moved, deletes.path.removesuffix("/*"))


def _takes(deletes: Deletes, path: str) -> bool:
    if deletes.path == ".":
        return not path.startswith(("/", "~", ".."))
    names, wanted = path.split("/"), deletes.path.split("/")
    is_deep_enough = len(names) == len(wanted) or (deletes.recursive and len(names) > len(wanted))
    return is_deep_enough and all(
        name == pattern or (matches(name, pattern) and name[:1] not in ("", "~", "."))
        for name, pattern in zip(names, wanted, strict=False)
    )


def _before(walker: "Walker", moved: Moved) -> list[Effect]:
    return walker.effects[max(moved.position - _MOST_EFFECTS_BETWEEN, 0) : moved.position]


def _makes(effect: Effect, folder: str) -> bool:
    if not (isinstance(effect, Runs) and effect.program == "mkdir"):
        return False
    return any(resolve(each.text, effect.folder) == folder for each in effect.arguments)


def _was_made(walker: "Walker", moved: Moved) -> bool:
    """By the paste, and not by moving something of the user's there."""
    source = moved.copies.source or ""
    if any(each.copies.how == "move" and each.copies.target == source for each in walker.files.moved):
        return False
    written = walker.files.written(source)
    return bool(written and written.origins) or any(
        isinstance(each, Writes) and each.replaces and each.path == source for each in _before(walker, moved)
    )


def _is_used(since: Sequence[Effect], moved: Moved, folder: str) -> bool:
    """A folder in which files are gathered to be packed, sent or built has then done its job."""
    target = moved.copies.target or ""
    inside = f"{target}/{posixpath.basename(moved.copies.source or '')}"
    for effect in since:
        if effect.site == moved.copies.site:
            continue
        if isinstance(effect, Reads):
            read = Deletes(effect.site, effect.path.removesuffix("/**"), recursive=True)
            if _is_within(effect.path, target) or _takes(read, inside):
                return True
        elif isinstance(effect, Runs) and effect.program not in _FORESEEN:
            named = [
                effect.folder,
                *(resolve(each.text.rpartition("=")[2], effect.folder) for each in effect.arguments),
            ]
            if moved.copies.how not in _VERBS or any(_is_within(each, folder) for each in named):
                return True
    return False


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
