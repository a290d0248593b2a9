"""The walk's questions to the place: its variables, its paths, and the code that it holds.

Each answer that changes the reading is noted, so that a paste to which the place makes no difference needs
no second reading of its text alone.
"""

import posixpath
from collections.abc import Callable

from shellguard.analysis.effects.paths import as_text, is_pattern
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import names_a_credential
from shellguard.analysis.effects.values import (
    HOLE,
    HOME,
    Value,
    has_hole,
    join,
    shown,
    unknown,
    without_markers,
)
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Inside, Runs, Unresolved, Writes
from shellguard.analysis.limits import MAX_DATA_BYTES, LimitReached, OutOfLocalTime, OutOfTime
from shellguard.analysis.place import Kind, Place, Unreadable
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.fetched import Fetched
    from shellguard.analysis.effects.walker import Walker

_SYSTEM_FOLDERS = tuple(
    f"/{name}/"
    for name in "etc boot bin sbin lib lib64 dev System Library usr/bin usr/sbin usr/lib var/lib".split()
)
# They neither make nor remove a file, redirections aside.
_INERT = frozenset(
    "[ test true false : echo printf cd pushd popd pwd set unset export local declare typeset readonly shift"
    " source . command builtin which type dirname basename realpath readlink cat grep ls uname id whoami"
    " sh bash zsh dash fish env trap shopt setopt read return exit getopts alias eval"
    " tput tr cut head tail wc date sleep hash getent getconf ldd stat expr break continue".split()
)
_TAKE_FILES_AWAY = frozenset({"mv", "git", "rmdir", "gzip", "gunzip", "xz", "bzip2"})
# The shell sets these for itself, whatever the environment holds.
_THE_SHELLS_OWN = frozenset({"PWD", "OLDPWD", "IFS", "HOME", "RANDOM", "SECONDS", "LINENO", "BASH", "_"})


class Local:
    def __init__(self, walker: "Walker", place: Place) -> None:
        self._walker = walker
        self.place = place
        self.is_on = place.disk is not None
        self.fetched: Fetched | None = None  # the downloaded script that this walk is about
        self.made_a_difference = False
        self.asked_the_disk = False
        self.ran_out_of_time = False
        self.entered: dict[Inside, None] = {}  # each piece of the place's code, from its start
        self.has_loaded_unknown_code = False  # which may have set any variable
        self._may_have_made_files = False
        self._may_have_removed_files = False
        self._depth = 0
        self._start = self._normal(place.folder) if self.is_on and place.folder else None
        holds_home = f"{place.home}/".startswith(f"{place.folder}/")
        self._spells_out = bool(self._start and (holds_home or _is_telling(self._start)))

    def applies(self, frame: Frame) -> bool:
        """Whether this runs here and now."""
        return self.is_on and not (frame.site.remote or frame.site.later)

    def refuses_to_guess(self, frame: Frame) -> bool:
        """Ask it where a reading of the text alone guesses. That reading is then made too."""
        self.made_a_difference |= self.applies(frame)
        return self.applies(frame)

    def note(self, effect: Effect) -> None:
        """What the paste has done by now can outdate what the disk says."""
        if self.fetched:
            self.fetched.note(effect)
        if isinstance(effect, Runs) and effect.program not in _INERT:
            self._may_have_made_files = True
            self._may_have_removed_files |= effect.program in _TAKE_FILES_AWAY
        self._may_have_made_files |= isinstance(effect, Writes)
        self._may_have_removed_files |= isinstance(effect, Deletes)

    def variable(self, name: str, frame: Frame) -> tuple[Value, ...] | None:
        """What a variable that the paste has not set holds, if that is known. A token stays unknown."""
        scope = self._walker.scope
        if not (self.applies(frame) and name.isidentifier()) or name in _THE_SHELLS_OWN:
            return None
        if names_a_credential(name) or not scope.inherits_environment or scope.was_unset(name):
            return None
        if not scope.is_in_a_child and name in self.place.names.variables:
            items = self.place.names.variables[name]
            if items is None and self.has_loaded_unknown_code:
                return None
        elif (text := self.place.variables.get(name)) is not None:
            items = (text,)
        else:
            return None
        self.made_a_difference = True
        return tuple(Value(self.as_word(without_markers(item))) for item in items or ())

    def lacks(self, name: str, frame: Frame) -> bool:
        """Whether a script is sure to find this variable empty."""
        scope = self._walker.scope
        return (
            self.applies(frame)
            and scope.is_in_a_child
            and self.place.home is not None  # or it is nobody's place, and has no environment to go by
            and (scope.inherits_environment or bool(self.fetched and self.fetched.sudo_leaves_unset(name)))
            and not self.has_loaded_unknown_code
            and scope.bindings(name) == (None,)
            and name not in self.place.variables
        )

    def user_id(self, frame: Frame) -> int | None:
        if not (self.applies(frame) and self.place.machine):
            return None
        if frame.site.root or not self._walker.scope.inherits_environment:  # `sudo` has chosen the user
            return 0 if frame.site.root else None
        return 0 if self.place.is_root else self.place.machine.user_id or None

    def as_word(self, path: str) -> str:
        """A text that starts with the home folder, as a word holds it."""
        home = (self.place.home or "").rstrip("/")
        return HOME + path[len(home) :] if home and f"{path}/".startswith(f"{home}/") else path

    def spelled(self, path: str, frame: Frame) -> str:
        """A normal path as `pwd` would print it, so that it still leads there after a `cd`."""
        absolute = self.absolute(path, frame)
        return self.as_word(absolute) if absolute else as_text(path)

    def working_folder(self, frame: Frame) -> str:
        self.made_a_difference |= self.applies(frame)
        return self.spelled(self._walker.files.folder, frame)

    def settled(self, path: str, frame: Frame) -> str:
        """The one normal path for a file, however it was named."""
        if not (self._start and self.applies(frame)) or has_hole(path[:1]):
            return path
        settled = path
        if path.startswith(("/", "~")):
            whole = self._normal(path) if path.startswith("/") else path
            is_below = f"{whole}/".startswith(f"{self._start}/") and not self._spells_out
            settled = (whole[len(self._start) + 1 :] or ".") if is_below else whole
        elif self._spells_out or path.startswith(".."):
            whole = self._normal(posixpath.normpath(f"{self.place.folder}/{path}"))
            if self._spells_out or _is_telling(whole.removesuffix("/*") or "/"):
                settled = whole
        self.made_a_difference |= settled != path
        return settled

    def absolute(self, path: str, frame: Frame) -> str | None:
        return self.place.absolute(path) if self.applies(frame) and not has_hole(path) else None

    def kind(self, path: str, frame: Frame) -> Kind | None:
        """What is at a normal path before the paste runs. None if that is not known."""
        if not (self.place.disk and (absolute := self.absolute(path, frame))):
            return None
        self.asked_the_disk = True
        kind = self.place.disk.kind(absolute)
        return None if kind == "missing" and is_pattern(path) else kind

    def kind_by_now(self, path: str, frame: Frame) -> Kind | None:
        """As `kind`, unless an earlier step may have changed that."""
        kind = self.kind(path, frame)
        if self.fetched and self.fetched.is_unchanged(path, kind):
            return kind
        # Programs often remove the folders that they make, and seldom a file such as `.env`.
        may_be_gone = kind != "missing" and self._may_have_removed_files
        is_outdated = may_be_gone or (kind != "file" and self._may_have_made_files)
        folder = self._walker.files.folder
        has_failed_to_move = folder != "." and self.kind(folder, frame) != "folder"
        return None if is_outdated or has_failed_to_move else kind

    def real(self, path: str, frame: Frame) -> str | None:
        """With its links followed, as a word."""
        if not (self.place.disk and (absolute := self.absolute(path, frame))):
            return None
        self.asked_the_disk = True
        real = self.place.disk.real(absolute)
        return real and self.as_word(without_markers(real))

    def read(self, path: str, frame: Frame, most_bytes: int = MAX_DATA_BYTES) -> str | None:
        """The text of a file that the paste is about to run. If there is none to be had, that is noted."""
        if not self.applies(frame):
            return None
        files, disk = self._walker.files, self.place.disk
        if (written := files.written(path)) and not files.only_adds_to(path):
            return written.known
        try:
            if not (disk and (absolute := self.absolute(path, frame))):
                raise Unreadable("its path is not known")
            kind = self.kind(path, frame)
            if kind == "missing":
                raise Unreadable("it is not there now")
            if kind == "file" and disk.size(absolute) > most_bytes:
                raise Unreadable(f"it is larger than {most_bytes >> 10:,} KiB")
            text = disk.read(absolute, most_bytes)
        except Unreadable as reason:
            self.unresolved(frame, f"runs {shown(path)}, which was not read: {reason}")
            return None
        self.made_a_difference = True
        return without_markers(text)

    def first_line(self, path: str, frame: Frame) -> str | None:
        """None if it is no text file."""
        if (
            not (self.place.disk and (absolute := self.absolute(path, frame)))
            or self.kind(path, frame) != "file"
        ):
            return None
        try:
            start = self.place.disk.read(absolute, 512)
        except Unreadable:
            return None
        line = start.partition("\n")[0]
        return None if "\0" in (line if line.startswith("#!") else start) else without_markers(line)

    def unresolved(self, frame: Frame, what: str) -> None:
        self.made_a_difference = True
        self._walker.emit(Unresolved(frame.site, what))

    def note_unknown_code(self, code: Value, frame: Frame) -> None:
        """If it is nothing but some program's output. A variable such as `$JAVACMD` is a program's path.

        Only in a file: the functions of nvm and its like do this at every call.
        """
        inside = frame.site.inside
        if inside and inside.kind == "file" and code.text == HOLE and not code.file and self.applies(frame):
            self.unresolved(frame, f"runs a command that only running {shown(inside.name)} would tell")

    def walk(self, code: Inside, frame: Frame, text: str | None = None) -> Value:
        """Runs the place's code in the current shell. `text` is what to read, if more than `code.text`."""
        walker = self._walker
        return self.within(code, frame, lambda inner: join(walker.walk_text(text or code.text, inner)))

    def within(self, code: Inside, frame: Frame, action: Callable[[Frame], Value]) -> Value:
        """All that `action` finds is put down to `code`, and shares the time that such code gets."""
        self.made_a_difference = True
        self.entered[code] = None
        site = frame.site._replace(inside=code._replace(outer=frame.site.inside))
        inner = frame._replace(site=site, offset=None, follows_inside=True, hole_origins=(), caller=None)
        inner = inner._replace(is_heard=True)  # a task runner may use what it prints
        self._depth += 1
        try:
            seconds = self.place.disk.seconds_allowed() if self.place.disk else 0
            with self._walker.budget, self._walker.budget.local_code(seconds):
                return action(inner)
        except OutOfTime:
            raise
        except LimitReached as limit:
            if self._depth > 1 and isinstance(limit, OutOfLocalTime):
                raise
            self.ran_out_of_time |= isinstance(limit, OutOfLocalTime)
            self.unresolved(frame, f"runs {shown(code.name)}, which was not fully read: {limit}")
            return unknown()
        finally:
            self._depth -= 1

    def _normal(self, absolute: str) -> str:
        word = self.as_word(absolute)
        return "~" + word[1:] if word.startswith(HOME) else word


def _is_telling(folder: str) -> bool:
    """There, a relative path is judged by its full name: `rm -rf *` can be the whole home folder."""
    return folder in ("~", "/", "/usr", "/var") or f"{folder}/".startswith(("~/.", *_SYSTEM_FOLDERS))
