"""The user's files on their way to a box."""

import itertools
import os
import posixpath
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from shellguard.analysis.effects.paths import Places
from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.analysis.paste.secrets import Secret, each_secret, formats
from shellguard.errors import ShellGuardError
from shellguard.files import decode_saved
from shellguard.gitignore import walk
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES, MIB, File, Returned, stays_inside

_MOST_NAMED = 5
# The analyser knows most of these in a home folder only. A copy in a project holds the same.
_LOGIN_FILES = Places(
    {
        ".pgpass pgpass.conf .my.cnf .mylogin.cnf": "your database passwords",
        "_netrc .authinfo .smbcredentials .htpasswd .dockercfg .dockerconfigjson": "your saved logins",
        ".vault-token .s3cfg .passwd-s3fs .boto rclone.conf credentials.tfrc.json": "your access tokens",
        "kubeconfig *.kubeconfig": "your cluster credentials",
        "*.jks *.keystore *.keytab *.p8": "a private key",
        "*.env .dev.vars *.tfstate.backup": "the project's secrets",
    }
)
_MOSTLY_SETTINGS = (".npmrc",)  # many projects commit one, so only what it holds counts
_SOURCE_CODE = frozenset(
    ".py .pyi .js .mjs .cjs .jsx .ts .tsx .go .rs .rb .php .java .kt .scala .cs .swift .c .h .cpp".split()
)


class Parcel(NamedTuple):
    files: tuple[File, ...]
    warnings: list[str]  # sentences, those about secrets among them
    secrets: list[str]  # the paths of the files that seem to hold one


def pack(paths: Sequence[Path]) -> Parcel:
    """A path below the current folder keeps its place below the box's home. Any other goes there by name.

    What is named is sent. Inside a folder, what git would ignore stays here, and so do links.
    """
    packing = _Packing()
    try:
        for path in paths:
            packing.add_named(path)
    except OSError as error:
        _give_up(error)
    return packing.parcel()


def _give_up(error: OSError) -> NoReturn:
    raise ShellGuardError(f"cannot send {error.filename}: {error.strerror}") from None


class _Packing:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._sources: dict[str, Path] = {}
        self._secrets: dict[str, str] = {}
        self._ignored: list[str] = []
        self._not_plain: list[str] = []
        self._room = MAX_FILE_BYTES

    def add_named(self, path: Path) -> None:
        whole = Path(os.path.abspath(path))
        place = whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else Path(whole.name)
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            self._add_folder(whole.resolve(), place)
        elif stat.S_ISREG(mode):
            self._add_file(whole.resolve(), place)
        else:
            raise ShellGuardError(f"cannot send {path}: it is neither a file nor a folder")

    def parcel(self) -> Parcel:
        secrets = [f"{name} ({what})" for name, what in self._secrets.items()]
        groups = {
            "among the files to send are secrets": secrets,
            "left out, as git would": self._ignored,
            "left out, as links or special files": self._not_plain,
        }
        warnings = [f"{heading}: {_some(names)}" for heading, names in groups.items() if names]
        return Parcel(tuple(self._files.values()), warnings, list(self._secrets))

    def _add_folder(self, folder: Path, place: Path) -> None:
        for inner, kind in walk(folder, _give_up):
            if kind == "file":
                self._add_file(folder / inner, place / inner)
            else:
                (self._ignored if kind == "ignored" else self._not_plain).append(str(place / inner))

    def _add_file(self, source: Path, place: Path) -> None:
        name = str(place)
        if (earlier := self._sources.setdefault(name, source)) != source:
            raise ShellGuardError(f"{earlier} and {source} would both be {name} in the box")
        if name in self._files:
            return
        if not stays_inside(name):
            raise ShellGuardError(f"cannot send {source}: its path is too long")
        with source.open("rb") as file:
            data = file.read(self._room + 1)
        self._room -= len(data)
        if self._room < 0 or len(self._files) == MAX_FILES:
            limit = f"{MAX_FILE_BYTES // MIB} MiB" if self._room < 0 else f"{MAX_FILES} files"
            raise ShellGuardError(f"more than {limit} would be sent, counting as far as {source}")
        self._files[name] = File(name, data, bool(source.stat().st_mode & stat.S_IXUSR))
        if what := _secret_of(source, place, data):
            self._secrets[name] = what


def _secret_of(source: Path, place: Path, data: bytes) -> str | None:
    """By its name, or that of the link to it, and then by what it holds."""
    home = Path.home().resolve()
    path = f"~/{source.relative_to(home)}" if source.is_relative_to(home) else str(source)
    if source.name not in _MOSTLY_SETTINGS:
        names = (_LOGIN_FILES.find_exactly(f"./{name}") for name in (source.name, place.name))
        if by_name := secret_in(path) or secret_in(f"./{place.name}") or next(filter(None, names), None):
            return by_name
    text = decode_saved(data, errors="replace")
    if "\0" in text:  # a program's strings are full of names and of what looks random
        return next((secret.kind for secret in formats.find(text)), None)
    is_code = source.suffix in _SOURCE_CODE
    return next((each.kind for each in each_secret(text) if not (is_code and _is_a_name(text, each))), None)


def _is_a_name(code: str, secret: Secret) -> bool:
    """In `token = next_token`, what follows the sign is a variable."""
    kind, span = secret
    if kind not in ("a password", "a token", "a secret", "a key"):  # it is known by more than a name
        return False
    line = code[max(span.start - 200, 0) : span.start].rpartition("\n")[2]
    is_in_a_string = any(line.count(quote) % 2 for quote in "'\"`")
    value = code[span.start : span.end]
    return not is_in_a_string and ("(" in value or not any(map(str.isdigit, value)))


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


DEFAULT_FOLDER = "shellguard-results"
_MOST_REFUSALS = 10
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def wanted(paths: Sequence[str]) -> tuple[str, ...]:
    """What the user named, as paths from the box's home."""
    return tuple(dict.fromkeys(map(_from_home, paths)))


def _from_home(path: str) -> str:
    # The user's own shell has turned an unquoted `~` into their home.
    relative = path.removeprefix("~/").removeprefix(f"{Path.home()}/")
    if ".." in relative.split("/") or not stays_inside(plain := posixpath.normpath(relative)):
        raise ShellGuardError(
            f"cannot get {path!r}: name a file or folder inside the box's home, where the paste starts, "
            "without `..`"
        )
    return plain


class Unpacker:
    """Writes plain files into a folder of its own making, so nothing is overwritten and no link is met."""

    def __init__(self, wanted: Sequence[str], folder: Path | None = None) -> None:
        if folder and os.path.lexists(folder):
            raise ShellGuardError(f"{folder} exists already; results only go into a new folder")
        self.folder = folder  # unless one is named, None until the first file arrives
        self._wanted = wanted
        self._made = False
        self._written: set[str] = set()
        self._current: str | None = None
        self._room = MAX_FILE_BYTES
        self._refused: dict[str, str] = {}

    def add(self, piece: Returned) -> None:
        continues, self._current = piece.path == self._current, piece.path
        if continues and (piece.path in self._refused or piece.path not in self._written):
            return
        if not (reason := self._objection(piece, continues)):
            target = self._results() / piece.path
            try:
                self._write(target, piece, continues)
                return
            except OSError as error:
                reason = error.strerror or str(error)
        if continues:  # half a file must not pass for one
            self._written.remove(piece.path)
            (self._results() / piece.path).unlink()
        if len(self._refused) <= MAX_FILES:
            self._refused[piece.path] = reason

    def finish(self) -> list[str]:
        """What to tell the user. The paths in it come from the runner."""
        refusals = [f"refused {path[:200]}: {reason}" for path, reason in self._refused.items()]
        if len(refusals) > _MOST_REFUSALS:
            refusals[_MOST_REFUSALS:] = [f"refused {len(refusals) - _MOST_REFUSALS} more"]
        absent = [
            f"nothing came back for {top}"
            for top in self._wanted
            if not any(_is_within(path, top) for path in self._written)
        ]
        count = f"{len(self._written)} file{'s' * (len(self._written) != 1)}"
        arrived = f"brought {count} into {self.folder}; trust nothing there more than you trust the paste"
        return [*refusals, *absent, *[arrived] * bool(self._written)]

    def _objection(self, piece: Returned, continues: bool) -> str | None:
        if not stays_inside(piece.path):
            return "it would leave the folder"
        if not any(_is_within(piece.path, top) for top in self._wanted):
            return "it was not asked for"
        # A prompt that shows the git branch would run what such a folder's config says, on a mere `cd`.
        names = piece.path.lower().split("/")
        if ".git" in names:
            return "git would obey what is in a .git folder"
        if names[-1] == "head":
            return "git would take its folder for a repository, and obey what is in it"
        if len(piece.data) > self._room:
            return f"it would pass the limit of {MAX_FILE_BYTES // MIB} MiB in all"
        if not continues and len(self._written) == MAX_FILES:
            return f"it would pass the limit of {MAX_FILES} files"
        return None

    def _write(self, target: Path, piece: Returned, continues: bool) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_APPEND if continues else _CREATE
        with open(os.open(target, flags, 0o777 if piece.executable else 0o666), "wb") as file:
            file.write(piece.data)
        self._room -= len(piece.data)
        self._written.add(piece.path)

    def _results(self) -> Path:
        if not self._made:
            self.folder, self._made = _new_folder(self.folder), True
        assert self.folder
        return self.folder


def _new_folder(named: Path | None) -> Path:
    numbered = (Path(f"{DEFAULT_FOLDER}-{number}") for number in itertools.count(2))
    folder = named or next(
        each for each in itertools.chain([Path(DEFAULT_FOLDER)], numbered) if not os.path.lexists(each)
    )
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise ShellGuardError(f"cannot make {folder} for the results: {error.strerror}") from None
    return folder


def _is_within(path: str, top: str) -> bool:
    return path == top or path.startswith(f"{top}/")
