"""Which files of a project get a stand-in."""

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice

from shellguard.box.project import git_config
from shellguard.box.project.disk import joined, open_regular, path_from, read_start, status_of
from shellguard.box.project.listing import Listing
from shellguard.box.project.repository import Repositories
from shellguard.box.project.stand_ins import stand_in
from shellguard.box.secret_files import (
    SECRET_FOLDERS,
    Kind,
    has_token,
    is_likely,
    kind_of,
    secret_in_content,
    shortlist,
)
from shellguard.files import MAX_BYTES
from shellguard.lazy import regex

_MOST_LIKELY_FILES, _LIKELY_BYTES = 200, 8192  # read before a box starts, the shallowest first
_MOST_SETTINGS_BYTES = 64 * 1024
_SMALL_PROJECT = 5000  # files
_OVERLAP = 8192  # a key can straddle two pieces of a large file
_FIXTURE = regex(r"(?i)(?:\b|_)(?:test|spec|fixture|example|sample|demo|mock|doc)s?(?:\b|_|data)")
_RECORDING = regex(r"(?:^|/)_*(?:fixtures|testdata|cassettes|snapshots|locales?|i18n)_*/")
_CREDENTIAL_VARIABLE = regex(r"(?im)^[^#=\n]{0,99}(?:secret|token|pass|key|auth)\w{0,99} *= *['\"]?[^\s'\"$]")
_LITERAL_VARIABLE = regex(r"""(?m)^[ \t]*(?:export +)?\w+=["']?[^\s$"']""")
_PUBLIC_START = regex(r"-----BEGIN [A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)|^(?:ssh|ecdsa)-")
_CREDENTIAL_STORE = regex(r"""--file[= ]["']?([^\0"']+)""")
# The detector is made for pastes, and lets pass what could be an example there.
_LOGIN = regex(
    r"(?im)^[^#;\n]{0,300}(?:token|pass|pwd|secret|_auth|authident|_key)\w{0,40}[\"']?"
    r"[ \t]*[=: ][ \t]*[\"']?(?!true|false)[^\s$<{\"'=]"
)


class Secrets:
    """Paths are from the project's top."""

    def __init__(self, top: str, repositories: Repositories, marker: str) -> None:
        self._top = top
        self._repositories = repositories
        self._marker = marker
        self._inodes: dict[tuple[int, int], bytes] = {}  # the stand-ins of files with several names
        self.stand_ins: dict[str, bytes] = {}
        self.committed: set[str] = set()  # those among them that git sees no change in

    def search(self, listing: Listing) -> None:
        """By name, and by content in a few likely files."""
        for folder, names in listing.files.items():
            is_secret = not SECRET_FOLDERS.isdisjoint(folder.split("/"))
            for name in names if is_secret else shortlist(names):
                if kind := kind_of(name, in_secret_folder=is_secret):
                    self._add(joined(folder, name), kind)
            for name in SECRET_FOLDERS.intersection(names):
                self._add_linked_folder(joined(folder, name), listing)
            if "objects" in listing.folders[folder] and "HEAD" in names:
                self._add_reflogs(folder, listing)
        for path in islice(self._likely(listing), _MOST_LIKELY_FILES):
            if has_token(read_start(f"{self._top}/{path}", _LIKELY_BYTES) or b""):
                self._add(path, None)
        for tree in listing.trees:
            self._add_named_by_git(tree)
        self._add_hard_links(listing)

    def _likely(self, listing: Listing) -> Iterator[str]:
        """The likeliest first. To learn what git tracks in a large project would hold up the box."""
        is_small = sum(map(len, listing.files.values())) <= _SMALL_PROJECT
        for has_likely_name in (True, False):
            for folder, names in listing.files.items():
                paths = (joined(folder, name) for name in names if is_likely(name) == has_likely_name)
                yield from filterfalse(self._repositories.tracks, paths) if is_small else paths

    def _add(self, path: str, kind: Kind | None) -> None:
        """Gives the file a stand-in if it needs one. For a link, that is the file that it leads to."""
        name = os.path.basename(path)
        if os.path.islink(real := f"{self._top}/{path}"):
            real = os.path.realpath(real)
            target = path_from(self._top, real)
            if target is None or ".git" in target.split("/"):  # a box has nothing there
                return
            path = target
        status = status_of(real)
        if path in self.stand_ins or not (status and stat.S_ISREG(status.st_mode) and status.st_size):
            return
        data = read_start(real) or b""
        if name == "config" and b"[core]" in data:  # of a bare repository
            kind = Kind.GIT_SETTINGS
        is_committed = self._repositories.has_content(path, data)
        if self._needs_stand_in(path, kind, data, is_committed):
            self._keep(path, stand_in(name, kind, data, self._marker), is_committed)
            if status.st_nlink > 1:
                self._inodes[status.st_dev, status.st_ino] = self.stand_ins[path]

    def examine(self, path: str, status: os.stat_result, data: bytes) -> bytes | None:
        """The stand-in for a file that is about to be sent, if it needs one. `data` is its start."""
        if path not in self.stand_ins:
            folder, name = os.path.split(path)
            is_secret = not SECRET_FOLDERS.isdisjoint(folder.split("/"))
            kind = kind_of(name, in_secret_folder=is_secret) if is_secret or shortlist([name]) else None
            if shared := self._inodes.get((status.st_dev, status.st_ino)):
                self._keep(path, shared, self._repositories.has_content(path, data))
            elif kind or self._has_token(path, data):
                self._add(path, kind)
        return self.stand_ins.get(path)

    def _add_hard_links(self, listing: Listing) -> None:
        """The other names of the files found so far. It takes a look at every file, but few have any."""
        paths: Iterable[str] = listing.every_file() if self._inodes else ()
        for path in paths:
            status = status_of(real := f"{self._top}/{path}")
            if status and (shared := self._inodes.get((status.st_dev, status.st_ino))):
                self._keep(path, shared, self._repositories.has_content(path, read_start(real) or b""))

    def _add_named_by_git(self, tree: str) -> None:
        """The files that a repository's config includes, and those that it stores logins in."""
        if (repository := self._repositories.owner(tree)[1]) is None:
            return
        files = dict.fromkeys(repository.config.included, Kind.GIT_SETTINGS)
        for section, _, key, value in repository.config.settings:
            if section == "credential" and (store := _CREDENTIAL_STORE.search(value or "")):
                files[store[1]] = Kind.CREDENTIALS
            elif section == "http" and key in ("cookiefile", "sslkey") and value:
                files[value.replace("\0", "")] = Kind.CREDENTIALS
        for file, kind in files.items():
            real = os.path.realpath(os.path.join(self._top, tree, os.path.expanduser(file)))
            if (path := path_from(self._top, real)) and ".git" not in path.split("/"):
                self._add(path, kind)

    def _add_linked_folder(self, path: str, listing: Listing) -> None:
        target = path_from(self._top, os.path.realpath(f"{self._top}/{path}"))
        for file in listing.files_below(target) if target else ():
            self._add(file, kind_of(os.path.basename(file), in_secret_folder=True))

    def _add_reflogs(self, folder: str, listing: Listing) -> None:
        """Of a repository whose folder is not named .git, such as a bare one."""
        for file in listing.files_below(folder):
            if "/logs/" in file[len(folder) :]:
                self._add(file, Kind.GIT_SETTINGS)

    def _keep(self, path: str, made: bytes, is_committed: bool) -> None:
        self.stand_ins.setdefault(path, made)
        if is_committed:
            self.committed.add(path)

    def _needs_stand_in(self, path: str, kind: Kind | None, data: bytes, is_committed: bool) -> bool:
        """What is committed goes with the history in any case, and a stand-in blocks changes to its file.

        So of that, only what plainly is a live secret is kept from a paste that reads it.
        """
        name, text = os.path.basename(path), data.decode("latin-1")
        if kind is Kind.GIT_SETTINGS:
            return git_config.has_credentials(text)
        if is_committed:
            if kind in (None, Kind.SETTINGS) or _FIXTURE.search(path):
                return False
            if (
                kind is Kind.DOTENV and name != ".env"
            ):  # such as .env.development, with a framework's defaults
                return bool(_CREDENTIAL_VARIABLE.search(text) or secret_in_content(name, data))
            if kind is Kind.KEY:
                return has_token(data) or (name.endswith(".key") and _may_be_private(text))
        match kind:
            case Kind.DOTENV | Kind.CREDENTIALS:
                return True
            case Kind.KEY:
                return _may_be_private(text)
            case Kind.LOGIN_SETTINGS if name.startswith(".envrc") and not self._repositories.tracks(path):
                return bool(_LITERAL_VARIABLE.search(text) or secret_in_content(name, data))
            case Kind.LOGIN_SETTINGS:
                return bool(_LOGIN.search(text) or has_token(data) or secret_in_content(name, data))
            case Kind.SETTINGS if not self._repositories.tracks(path) and _has_password(path, data):
                return True
        is_a_fixture = _FIXTURE.search(path) and self._repositories.tracks(path)
        return not is_a_fixture and self._has_token(path, data)

    def _has_token(self, path: str, start: bytes) -> bool:
        if b"\0" in start[:_OVERLAP] and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
            return False  # a program or a database, which a trial needs whole
        if len(start) < MAX_BYTES:
            return has_token(start)
        if self._repositories.tracks(path) or not (file := open_regular(f"{self._top}/{path}")):
            return False
        with file:
            piece = b""
            while more := file.read(MAX_BYTES):
                if has_token(piece := piece[-_OVERLAP:] + more):
                    return True
        return False


def _may_be_private(text: str) -> bool:
    is_slide_show = text.startswith("PK\3\4")  # Keynote's files end in .key
    return "PRIVATE KEY" in text or not (is_slide_show or _PUBLIC_START.search(text))


def _has_password(path: str, data: bytes) -> bool:
    """Settings are short. A long file with such a name is data, and slow to search."""
    if len(data) > _MOST_SETTINGS_BYTES or _RECORDING.search(path):
        return False
    return secret_in_content(os.path.basename(path), data) is not None
