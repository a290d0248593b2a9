"""What a trial did in git, in words. None of it is ever applied, and all of its content is hostile."""

import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from shellguard.analysis.paste.secrets import redact
from shellguard.box.project import git_config
from shellguard.box.project.disk import read_start, status_of
from shellguard.box.project.git_formats import logged_commits, packed_refs, staged_entries, text_of
from shellguard.box.project.repository import Repository
from shellguard.supervisor.protocol import stays_inside
from shellguard.wording import count, listed, quoted

Changed = Mapping[str, bytes | None]

_MOST_REPOSITORIES, _MOST_NAMED, _MOST_SETTINGS = 10, 3, 8
_MOST_BYTES = 32 << 20
_MOST_REFS = 100_000
_UNKNOWN = "?"  # the value of a ref whose content did not come, or is not a ref's

_IN_GIT = re.compile(r"(?s)(?:(.*?)/)??\.git(?:/(.*))?")
_REF = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?|ref: refs/\S+")
_KINDS = {
    "refs/heads/": ("branch", "branches"),
    "refs/tags/": ("tag", "tags"),
    "refs/remotes/": ("remote-tracking branch", "remote-tracking branches"),
    "": ("ref", "refs"),
}
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge/head-name": "rebase",
    "rebase-apply/next": "rebase or patch",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
}
# Bookkeeping, and what has a sentence of its own.
_NOT_BY_NAME = re.compile(
    r"(?s)[A-Z_]+|index|sharedindex\..*|packed-refs|config(?:\.worktree)?|gc\.(?:log|pid)|info/refs|.*\.lock"
    r"|(?:refs|reftable|logs|hooks|objects|lfs|rr-cache|rebase-merge|rebase-apply|sequencer|worktrees)(?:/.*)?"
)
_LONGEST_CONFIG = 1 << 20


def git_summary(top: str, changed: Changed) -> list[str]:
    """Short sentences whose subject is the paste, as in "deletes the branch old".

    `changed` has each changed file's new content, None if it is gone, or b"" if only its existence is known.
    """
    repositories: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
    for path, content in changed.items():
        if found := _IN_GIT.fullmatch(path):
            repositories[found[1] or ""][found[2] or ""] = content
    sentences = []
    for folder in sorted(repositories)[:_MOST_REPOSITORIES]:
        sentences += _of_a_repository(top, folder, repositories[folder])
    if (more := len(repositories) - _MOST_REPOSITORIES) > 0:
        sentences.append(f"changes {count(more, 'more repository', 'more repositories')}")
    return sentences


def _of_a_repository(top: str, folder: str, changed: Changed) -> list[str]:
    where, own = f" in {_name(folder)}" if folder else "", os.path.join(top, folder, ".git")
    if not os.path.lexists(own):
        return [f"creates a repository{where}"] if any(each is not None for each in changed.values()) else []
    if changed.get("", b"") is None:
        return [f"deletes the repository{where}"]
    if changed.get(""):
        return [f"points .git{where} at another repository"]
    git_folder = (Repository.at(os.path.join(top, folder)) or Repository(own)).own
    sentences: list[str] = []
    for module, files in islice(_by_submodule(git_folder, changed).items(), _MOST_REPOSITORIES):
        if not module:
            sentences += (each + where for each in _Difference(git_folder, files).sentences())
        elif not os.path.lexists(inner := f"{git_folder}/modules/{module}"):
            sentences.append(f"fetches the submodule {_name(module)}{where}")
        else:
            told = _Difference(inner, files).sentences()
            sentences += (f"{each} in the submodule {_name(module)}" for each in told)
    return sentences


def _by_submodule(git_folder: str, changed: Changed) -> dict[str, dict[str, bytes | None]]:
    """A submodule's name can have slashes, so its folder is known by the HEAD in it."""
    groups: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
    for path, content in sorted(changed.items(), key=lambda each: each[0].startswith("modules/")):
        names = path.split("/", 9)
        starts = ("/".join(names[:depth]) for depth in range(2, len(names)) if names[0] == "modules")
        heads = (
            each
            for each in starts
            if f"{each}/HEAD" in changed or os.path.lexists(f"{git_folder}/{each}/HEAD")
        )
        start = next(heads, "")
        groups[start.removeprefix("modules/")][path.removeprefix(f"{start}/")] = content
    return groups


class _Difference:
    """Between a real repository and a box's copy of it."""

    def __init__(self, folder: str, changed: Changed) -> None:
        self._real = Repository(folder)
        # A worktree shares most of its files with another, and in a box it has them all in one folder.
        self._folders = dict.fromkeys((self._real.own, self._real.common))
        self._changed = changed

    def sentences(self) -> Iterator[str]:
        yield from self._head()
        yield from self._refs()
        yield from self._stashes()
        yield from self._staged()
        yield from self._unfinished()
        yield from self._settings()
        yield from self._hooks()
        yield from self._worktrees()
        if others := [f".git/{path}" for path in self._changed if path and not _NOT_BY_NAME.fullmatch(path)]:
            yield f"changes {_names(others)}"

    def _before(self, path: str) -> bytes | None:
        if not stays_inside(path):  # a ref can name any other
            return None
        found = (_read(f"{folder}/{path}") for folder in self._folders)
        return next((each for each in found if each is not None), None)

    def _after(self, path: str) -> bytes | None:
        if path in self._changed:
            return self._changed[path]
        return None if self._is_gone(path) else self._before(path)

    def _is_gone(self, path: str) -> bool:
        """Nothing is said of what was below a path that is no longer a folder."""
        while path := path.rpartition("/")[0]:
            if path in self._changed and self._changed[path] != b"":
                return True
        return False

    def _files_in(self, name: str) -> set[str]:
        """Before or after."""
        found = {path for path in self._changed if path.startswith(f"{name}/")}
        if any(path == name or path.startswith(f"{name}/") for path in self._changed):
            walked = (
                os.path.relpath(f"{inner}/{file}", folder)
                for folder in self._folders
                for inner, _, files in os.walk(f"{folder}/{name}")
                for file in files
            )
            found.update(each for each in islice(walked, _MOST_REFS) if self._is_gone(each))
        return found

    @cached_property
    def _packed(self) -> tuple[dict[str, str], dict[str, str]]:
        old = packed_refs(self._before("packed-refs") or b"")
        is_unknown = self._changed.get("packed-refs", b"") == b""
        return old, old if is_unknown else packed_refs(self._after("packed-refs") or b"")

    def _values(self, ref: str) -> tuple[str | None, str | None]:
        """Before and after. A loose ref hides a packed one."""
        old, new = self._packed
        return _ref_in(self._before(ref)) or old.get(ref), _ref_in(self._after(ref)) or new.get(ref)

    def _head(self) -> Iterator[str]:
        old, new = self._values("HEAD")
        if old == new:
            return
        if new is None or new == _UNKNOWN:
            yield "deletes HEAD" if new is None else "changes HEAD"
        elif new.startswith("ref: "):
            yield f"switches to the branch {_name(new.removeprefix('ref: ').removeprefix('refs/heads/'))}"
        else:
            yield f"checks out {new[:7]}, on no branch"

    def _refs(self) -> Iterator[str]:
        if self._changed.get("packed-refs") == b"" or self._files_in("reftable"):
            yield "may change branches or tags, in a form that cannot be listed"
        old, new = self._packed
        refs = self._files_in("refs") | {ref for ref, _ in old.items() ^ new.items()}
        groups: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for ref in sorted(refs - {"refs/stash"})[:_MOST_REFS]:
            before, after = self._values(ref)
            if before != after and not ref.startswith("refs/bisect/") and not ref.endswith(".lock"):
                prefix = next(each for each in _KINDS if ref.startswith(each))
                verb, details = _move(before, after)
                groups[prefix, verb][ref.removeprefix(prefix)] = details
        for (prefix, verb), moves in groups.items():
            noun, plural = _KINDS[prefix]
            if len(moves) > _MOST_NAMED:
                yield f"{verb} {count(len(moves), noun, plural)}: {_names(moves)}"
            else:
                yield from (f"{verb} the {noun} {_name(name)}{details}" for name, details in moves.items())

    def _stashes(self) -> Iterator[str]:
        """The reflog of refs/stash is the list of them."""
        log = "logs/refs/stash"
        before, after = self._values("refs/stash")
        old = Counter(logged_commits(self._before(log) or b""))
        new = Counter(logged_commits(self._after(log) or b"") if after else ())
        if after and (self._changed.get(log) == b"" or (old == new and before != after)):
            yield "changes the stashes"
            return
        for verb, stashes in (("drops", old - new), ("makes", new - old)):
            if stashes and (before or verb == "makes"):
                yield f"{verb} {count(stashes.total(), 'stash', 'stashes')}"

    def _staged(self) -> Iterator[str]:
        """Only where the same commit is checked out: to commit or to switch changes the index as well."""
        if "index" not in self._changed or len(set(self._checked_out())) > 1:
            return
        if (index := self._changed["index"]) is None:
            yield "deletes the index, with whatever is staged"
            return
        size = 32 if self._real.config.get("extensions", "objectformat") == "sha256" else 20
        earlier = self._before("index")
        old, new = set() if earlier is None else staged_entries(earlier, size), staged_entries(index, size)
        if old is not None and new is not None and (paths := {text_of(each[0]) for each in old ^ new}):
            yield f"changes what is staged for {_names(paths)}"

    def _checked_out(self) -> Iterator[str | None]:
        for moment, head in enumerate(self._values("HEAD")):
            yield self._values(head[5:])[moment] if head and head.startswith("ref: ") else head

    def _unfinished(self) -> Iterator[str]:
        for path, what in _UNFINISHED.items():
            before, after = self._before(path) is not None, self._after(path) is not None
            if before != after:
                yield f"leaves a {what} unfinished" if after else f"ends the {what} that was under way"

    def _settings(self) -> Iterator[str]:
        """Their names alone: a value can be a password."""
        for path in {"config", "config.worktree"} & self._changed.keys():
            if not (content := self._changed[path]):
                yield "deletes git's settings" if content is None else "changes git's settings"
                continue
            text = text_of(content[:_LONGEST_CONFIG])
            if keys := self._changed_keys(path, text):
                keys.sort(key=lambda key: key.startswith("branch."))  # the least likely to run anything
                keys[:_MOST_SETTINGS] = (_as_spelled(key, text) for key in keys[:_MOST_SETTINGS])
                yield f"changes git's settings: {_in_order(keys, _MOST_SETTINGS)}"

    def _changed_keys(self, path: str, text: str) -> list[str]:
        """A box's copy has no credentials, and other paths: those are no change."""
        real = self._real
        is_linked = real.own != real.common
        settings = (
            real.config if is_linked else git_config.Config([f"{real.own}/{path}"], real.own)
        ).settings
        here, sent, new = map(_by_key, (settings, git_config.cleaned(settings), git_config.parse(text)))
        keys = {key for key in new if new[key] not in (here.get(key), sent.get(key))} | (
            sent.keys() - new.keys()
        )
        keys -= {"core.worktree"} & here.keys()
        keys -= {"core.bare"} if is_linked else set()
        hooks, moved = ("".join(filter(None, each.get("core.hookspath", ()))) for each in (here, new))
        if os.path.isabs(hooks) and hooks.rstrip("/").endswith(f"/{moved}"):
            keys.discard("core.hookspath")
        return sorted(keys)

    def _hooks(self) -> Iterator[str]:
        if self._changed.get("hooks", None) is not None and not self._files_in("hooks"):
            yield "replaces the folder of hooks"
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._files_in("hooks"):
            before, after = self._before(path), self._after(path)
            if not path.endswith(".sample") and before != after:
                verb = "adds" if before is None else "removes" if after is None else "changes"
                groups[verb].append(path.removeprefix("hooks/"))
        for verb, hooks in sorted(groups.items()):
            yield f"{verb} the hook{'s' * (len(hooks) > 1)} {_names(hooks)}"

    def _worktrees(self) -> Iterator[str]:
        marks = [path for path in self._files_in("worktrees") if re.fullmatch("worktrees/[^/]+/gitdir", path)]
        for verb, read in (("adds", self._before), ("removes", self._after)):
            if names := [path.split("/")[1] for path in marks if read(path) is None]:
                yield f"{verb} the worktree{'s' * (len(names) > 1)} {_names(names)}"


def _move(before: str | None, after: str | None) -> tuple[str, str]:
    """A verb, and what follows the ref's name."""
    if before is None or after is None:
        return "creates" if before is None else "deletes", ""
    if before.isalnum() and after.isalnum():
        return "moves", f" from {before[:7]} to {after[:7]}"
    return "changes", ""


def _ref_in(content: bytes | None) -> str | None:
    if content is None:
        return None
    value = text_of(content[:1024]).strip()
    return value if _REF.fullmatch(value) else _UNKNOWN


def _by_key(settings: Iterable[git_config.Setting]) -> dict[str, list[str | None]]:
    found = defaultdict(list)
    for section, subsection, key, value in settings:
        found[".".join(filter(None, (section, subsection, key)))].append(value)
    return dict(found)


def _as_spelled(key: str, config: str) -> str:
    """git ignores a key's case, and people know it as `core.hooksPath`."""
    section, _, last = key.rpartition(".")
    spelled = re.search(rf"(?i)\b({re.escape(last[:100])})[ \t]{{0,9}}=", config)
    return f"{git_config.without_logins(section)}.{spelled[1] if spelled else last}"


def _read(path: str) -> bytes | None:
    """None for a folder too. A link or a FIFO is there, and is not read."""
    status = status_of(path)
    return None if status is None or stat.S_ISDIR(status.st_mode) else read_start(path, _MOST_BYTES) or b""


def _name(name: str) -> str:
    """A paste chooses its names, and must not be able to write a sentence or move the cursor with one."""
    if re.fullmatch(r"[\w./@+:-]{1,60}", name := redact(name[:1000])):
        return name
    return quoted("".join(char if char.isprintable() and char != '"' else "?" for char in name))


def _names(names: Collection[str]) -> str:
    return _in_order(sorted(names), _MOST_NAMED)


def _in_order(names: list[str], most: int) -> str:
    return listed([*map(_name, names[:most]), *names[most:]], most=most)
