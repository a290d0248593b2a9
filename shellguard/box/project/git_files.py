"""What a box gets of git's own folders: all that git needs, inside the project, and no credentials."""

import os
import stat
from collections.abc import Collection, Iterator

from shellguard.box.project import git_config, reftable
from shellguard.box.project.archive import Entry
from shellguard.box.project.disk import joined, names_in, path_from, read_start, read_text, status_of
from shellguard.box.project.git_config import Setting
from shellguard.box.project.repository import Repositories, Repository
from shellguard.box.project.stand_ins import masked
from shellguard.box.secret_files import has_token
from shellguard.lazy import regex
from shellguard.supervisor.protocol import MAX_PATH_BYTES, MIB, PROJECTS_FOLDER

# See gitrepository-layout(5). Anything else stays here: tools keep keys there, and people copies of config.
_SHARED = frozenset("objects refs packed-refs logs info hooks shallow rr-cache description".split())
_OWN = frozenset(
    "index index.lock refs logs info reftable rebase-merge rebase-apply sequencer commondir gitdir".split()
)
_STATE = regex(
    r"(?:[A-Z_]*HEAD|[A-Z_]+MSG|(?:MERGE|BISECT|NOTES)_[A-Z_]+|AUTO_MERGE|locked|sharedindex\.\w+)"
)
_OF_THE_MAIN_TREE = ("logs/HEAD", "info/sparse-checkout", "refs/bisect", "refs/worktree", "refs/rewritten")
_WITH_ADDRESSES = ("logs", "hooks", "reftable", "FETCH_HEAD", "MERGE_MSG", "SQUASH_MSG", "COMMIT_EDITMSG")
_OBJECT = regex(r"[0-9a-f]{2}(?:/[0-9a-f]{38,62})?|pack(?:/[\w-]+\.(?:pack|idx|promisor))?")
_MOST_ALTERNATES = 16
_MOST_LOG_BYTES = 64 * MIB


class GitFiles:
    """For one archive. Unless that is `whole`, what an overlay shows as it should be is not sent."""

    def __init__(
        self, top: str, repositories: Repositories, marker: str, unchanged: Collection[str], *, whole: bool
    ) -> None:
        """`unchanged` are the files whose stand-ins git should not take for edits."""
        self._top = top
        self._repositories = repositories
        self._marker = marker
        self._unchanged = unchanged
        self._whole = whole
        self._places: dict[str, str] = {}  # in the project, of each real folder of git's

    def entries(self, trees: Collection[str]) -> Iterator[Entry]:
        """For the `.git` in each of these folders, outer ones first. A folder comes before what it holds."""
        seen = set()
        for tree in trees:
            for entry in self._dot_git(tree):
                if entry.path not in seen and not (self._whole and stat.S_ISCHR(entry.mode)):
                    seen.add(entry.path)
                    yield entry

    def _dot_git(self, tree: str) -> Iterator[Entry]:
        place, real_tree = joined(tree, ".git"), os.path.join(self._top, tree).rstrip("/")
        real = f"{real_tree}/.git"
        repository = Repository.at(real_tree)
        if os.path.isdir(real) and not os.path.islink(real):
            yield from self._repository(repository or Repository(real), place, tree)
        elif repository and repository.own in self._places:  # a submodule's, or a worktree's in the project
            pointer = f"gitdir: {_relative(self._places[repository.own], tree)}\n"
            yield _made(place, os.fsencode(pointer))
        elif repository and (not tree or repository.tree == real_tree):
            yield from self._repository(repository, place, tree)
        else:  # it leads nowhere, or to a repository of the user's that does not know of this folder
            yield from self._copy(real, place)

    def _repository(self, repository: Repository, place: str, tree: str | None) -> Iterator[Entry]:
        """A linked worktree becomes a plain repository."""
        own, common = repository.own, repository.common
        self._places[own] = place
        yield from _folder(own, place)
        if own == common:
            yield from self._own_files(repository, place, tree, _SHARED | _OWN)
        elif os.path.isdir(f"{own}/reftable"):  # its tables cannot be merged with the common ones
            yield _made(f"{place}/commondir", b"common\n")
            yield from self._own_files(repository, place, tree, _OWN - {"gitdir"})
            yield from _folder(common, place := f"{place}/common")
            yield from self._parts(common, place, _SHARED | {"reftable", "HEAD"})
        else:
            yield from self._own_files(repository, place, tree, _OWN - {"commondir", "gitdir"})
            others = tuple(f"{place}/{name}" for name in _OF_THE_MAIN_TREE)
            yield from (e for e in self._parts(common, place, _SHARED) if not e.path.startswith(others))
        yield from self._config(repository, place, tree)
        yield from self._borrowed_objects(common, place)
        if own == common:
            yield from self._worktrees(own, place)

    def _own_files(
        self, repository: Repository, place: str, tree: str | None, wanted: Collection[str]
    ) -> Iterator[Entry]:
        own = repository.own
        if tree is not None:
            yield from self._index(repository, place, tree)
            yield from self._excludes(repository, place)
        names = names_in(own)
        sent = {name for name in names if name in wanted or _STATE.fullmatch(name)}
        yield from self._parts(own, place, sent)
        for name in sorted({*names} - sent - {"config", "config.worktree", "worktrees"}):
            if name == "modules" and _is_folder(f"{own}/modules"):
                yield from self._modules(f"{own}/modules", f"{place}/modules")
            elif name in ("lfs", "annex") and _is_folder(f"{own}/{name}"):
                yield from self._large_files(f"{own}/{name}", f"{place}/{name}")
            elif self._shows(f"{own}/{name}", f"{place}/{name}") and not _is_empty_folder(f"{own}/{name}"):
                yield Entry.hiding(f"{place}/{name}")

    def _parts(self, folder: str, place: str, wanted: Collection[str]) -> Iterator[Entry]:
        for name in filter(wanted.__contains__, names_in(folder)):
            real = f"{folder}/{name}"
            if os.path.islink(real) and _is_part_of_a_repository(target := os.path.realpath(real), name):
                real = target  # as git-new-workdir and Android's repo share them
            if name == "objects":
                yield from self._objects(real, f"{place}/{name}")
            else:
                yield from self._copy(real, f"{place}/{name}", scrub=name in _WITH_ADDRESSES)

    def _objects(self, real: str, place: str) -> Iterator[Entry]:
        lists = ["info/alternates", "info/http-alternates"]
        if os.path.lexists(f"{real}/{lists[0]}"):
            lists.append("info/commit-graphs")  # a chain of them can go on in the other repository
        left_out = tuple(f"{place}/{name}" for name in lists)
        yield from (entry for entry in self._copy(real, place) if not entry.path.startswith(left_out))
        for name in lists:
            if self._shows(real, place) and os.path.lexists(f"{real}/{name}"):
                yield Entry.hiding(f"{place}/{name}")

    def _borrowed_objects(self, common: str, place: str) -> Iterator[Entry]:
        """Those of its alternates become its own. Whatever folder is named, only objects are taken."""
        stores = [os.path.realpath(f"{common}/objects")]
        for store in stores:
            for line in read_text(f"{store}/info/alternates").replace("\0", "").splitlines():
                other = os.path.realpath(os.path.join(store, line.strip('"')))
                if line and line[0] != "#" and other not in stores and len(stores) <= _MOST_ALTERNATES:
                    stores.append(other)
        for store in stores[1:]:
            for name in filter(_OBJECT.fullmatch, names_in(store)):
                for entry in self._copy(f"{store}/{name}", f"{place}/objects/{name}"):
                    if _OBJECT.fullmatch(entry.path.removeprefix(f"{place}/objects/")):
                        yield entry

    def _modules(self, real: str, place: str) -> Iterator[Entry]:
        """A submodule's name can have slashes."""
        if not _is_folder(real) or len(place) > MAX_PATH_BYTES // 2:
            yield from [Entry.hiding(place)] if self._shows(real, place) else []
        elif os.path.lexists(f"{real}/HEAD"):
            repository = Repository(real)
            repository.common = real
            yield from self._repository(repository, place, path_from(self._top, repository.tree or ""))
        else:
            yield from _folder(real, place)
            for name in names_in(real):
                yield from self._modules(f"{real}/{name}", f"{place}/{name}")

    def _worktrees(self, common: str, place: str) -> Iterator[Entry]:
        """git will not delete a branch that one of them is on."""
        if not _is_folder(f"{common}/worktrees"):
            return
        yield from _folder(f"{common}/worktrees", f"{place}/worktrees")
        for name in names_in(f"{common}/worktrees"):
            real, inner = f"{common}/worktrees/{name}", f"{place}/worktrees/{name}"
            if _is_folder(real):
                repository = Repository(real)
                self._places[real] = inner
                yield from _folder(real, inner)
                yield _made(f"{inner}/commondir", b"../..\n")
                if tree := path_from(self._top, repository.tree or ""):
                    in_the_box = f"{PROJECTS_FOLDER}/{os.path.basename(self._top)}/{tree}/.git\n"
                    yield _made(f"{inner}/gitdir", os.fsencode(in_the_box))
                    yield from self._index(repository, inner, tree)
                yield from self._own_files(repository, inner, None, _OWN)
                yield from self._config_file(repository, "config.worktree", inner, None)

    def _large_files(self, real: str, place: str) -> Iterator[Entry]:
        """Beside their objects, git-lfs and git-annex keep logs and logins. LFS's are in the tree as well."""
        yield from _folder(real, place)
        if real.endswith("annex") or self._shows(real, place):
            yield from self._copy(f"{real}/objects", f"{place}/objects")
        if self._shows(real, place):
            yield from (Entry.hiding(f"{place}/{name}") for name in names_in(real) if name != "objects")

    def _config(self, repository: Repository, place: str, tree: str | None) -> Iterator[Entry]:
        if repository.own == repository.common:
            yield from self._config_file(repository, "config", place, tree)
            yield from self._config_file(repository, "config.worktree", place, tree)
        else:
            settings = self._in_the_box(repository.config.settings, place, tree)
            text = git_config.render(each for each in settings if each[:3] != ("core", None, "bare"))
            yield _made(f"{place}/config", os.fsencode(text))

    def _config_file(
        self, repository: Repository, name: str, place: str, tree: str | None
    ) -> Iterator[Entry]:
        if os.path.lexists(real := f"{repository.own}/{name}"):
            settings = git_config.Config([real], repository.own).settings
            yield _made(
                f"{place}/{name}", os.fsencode(git_config.render(self._in_the_box(settings, place, tree)))
            )

    def _in_the_box(self, settings: list[Setting], place: str, tree: str | None) -> Iterator[Setting]:
        """The project has another path there."""
        for setting in git_config.cleaned(settings):
            if setting[:3] == ("core", None, "worktree"):
                if tree is not None and not place.startswith(joined(tree, ".git")):
                    yield setting._replace(value=_relative(tree, place))
            elif setting.key == "hookspath" and (inner := path_from(self._top, setting.value or "")):
                yield setting._replace(value=_relative(inner, tree or ""))
            else:
                yield setting

    def _index(self, repository: Repository, place: str, tree: str) -> Iterator[Entry]:
        owned = [
            path for path in self._unchanged if self._repositories.owner(os.path.dirname(path))[0] == tree
        ]
        if not owned or not (status := status_of(real := f"{repository.own}/index")):
            return
        if index := repository.index.assuming_unchanged(_relative(path, tree) for path in owned):
            yield Entry.of(f"{place}/index", real, status).holding(index)

    def _excludes(self, repository: Repository, place: str) -> Iterator[Entry]:
        """Without what the user ignores everywhere, `git clean` would take more in a box than here."""
        lines = read_text(repository.users_excludes).splitlines()
        if patterns := "".join(f"{line}\n" for line in lines if line and not line.startswith("#")):
            yield Entry(f"{place}/info", stat.S_IFDIR | 0o755)
            own = read_start(f"{repository.common}/info/exclude") or b""
            yield _made(f"{place}/info/exclude", os.fsencode(patterns) + own)

    def _shows(self, real: str, place: str) -> bool:
        """Whether the box has it without our sending it."""
        return not self._whole and real == f"{self._top}/{place}"

    def _copy(self, real: str, place: str, *, scrub: bool = False) -> Iterator[Entry]:
        shows = self._shows(real, place)
        waiting = [(real, place)] if scrub or not shows else []
        while waiting:
            real, place = waiting.pop()
            if (shows and real.endswith(".sample")) or (status := status_of(real)) is None:
                continue
            entry = Entry.of(place, real, status)
            if stat.S_ISDIR(entry.mode):
                waiting += [(f"{real}/{name}", f"{place}/{name}") for name in reversed(names_in(real))]
            if scrub and entry.size and (content := self._scrubbed(real)) is not None:
                yield entry.holding(content)
            elif not shows and stat.S_IFMT(entry.mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                yield entry

    def _scrubbed(self, real: str) -> bytes | None:
        """None if it can go as it is."""
        data = read_start(real, _MOST_LOG_BYTES) or b""
        if data.startswith(b"REFT"):
            logs = reftable.logs_of(data)
            return (
                None if self._without_credentials(logs, is_log=True) == logs else reftable.without_logs(data)
            )
        if b"\0" in data:  # a hook can be a compiled program
            return None
        content = self._without_credentials(data, is_log="/hooks/" not in real)
        return content if content != data or len(data) == _MOST_LOG_BYTES else None

    def _without_credentials(self, data: bytes, *, is_log: bool) -> bytes:
        data = git_config.without_logins(data.decode("latin-1")).encode("latin-1")
        if not has_token(data):
            return data
        parts = data.split(b"\n") if is_log else [data]
        return b"\n".join(self._masked(part) if has_token(part) else part for part in parts)

    def _masked(self, data: bytes) -> bytes:
        return masked("", data.decode("latin-1"), self._marker).encode("latin-1")


def _made(place: str, content: bytes) -> Entry:
    return Entry(place, stat.S_IFREG | 0o644).holding(content)


def _folder(real: str, place: str) -> Iterator[Entry]:
    if status := status_of(real):
        yield Entry.of(place, real, status)


def _relative(path: str, folder: str) -> str:
    return os.path.relpath(f"/{path}", f"/{folder}")


def _is_folder(real: str) -> bool:
    return os.path.isdir(real) and not os.path.islink(real)


def _is_empty_folder(real: str) -> bool:
    return _is_folder(real) and not names_in(real)


def _is_part_of_a_repository(real: str, name: str) -> bool:
    folder, found = os.path.split(real)
    return found == name and os.path.lexists(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")
