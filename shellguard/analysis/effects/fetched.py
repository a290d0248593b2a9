"""A downloaded script as a paste would run it on this machine, so that other platforms' branches fall away.

More is settled here than for a script on disk, such as which programs there are. A download is also read
with all its branches, and that reading keeps the dangers.
"""

import posixpath

from shellguard.analysis.effects import walk_to_the_end
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES
from shellguard.analysis.effects.values import HOLE, Value, has_hole, without_markers
from shellguard.analysis.effects.vocabulary import (
    Connects,
    Deletes,
    Effect,
    Holds,
    Installs,
    Runs,
    RunsCode,
    Site,
    Unresolved,
    Writes,
)
from shellguard.analysis.effects.walker import Parsed, Walker
from shellguard.analysis.limits import Budget
from shellguard.analysis.place import Kind, Place
from shellguard.analysis.text import Dialect, Span
from shellguard.lazy import regex

SAVED_COPY = "/tmp/saved-copy"

_NAMES_THE_SYSTEM = regex(r"/etc/[\w-]*(?:release|version)|/usr/lib/os-release|/\.dockerenv")
# No installer brings these along.
_SYSTEM_TOOLS = frozenset(
    "apt apt-get dpkg dnf dnf5 yum yum-config-manager tdnf rpm zypper pacman apk emerge xbps-install"
    " pkg pkg_add port systemctl rc-update rc-service launchctl sw_vers xcode-select".split()
)
_BUILT_IN = frozenset(
    ". : [ [[ alias bind builtin cd command compgen complete declare disown echo eval exec exit export false"
    " getopts hash help history jobs kill let local mapfile popd print printf pushd pwd read readarray"
    " readonly return set setopt shift shopt source test time times trap true type typeset ulimit umask"
    " unalias unset wait whence which emulate autoload caller enable fc dirs".split()
)
_SET_BY_SUDO = regex(r"SUDO_\w+|USER|USERNAME|LOGNAME|MAIL|TERM|SHELL|PATH|LANG\w*|LC_\w+")
_ONLY_LOOK = frozenset("[ test echo printf grep cat local export command type which hash basename".split())


def predict_fetched(
    script: str, line: str, dialect: Dialect, place: Place, parsed: Parsed
) -> tuple[list[Effect], Span | None]:
    """The effects of `line`, which runs the script from `SAVED_COPY`, and where that is sure to give up.

    Spans are in the script and the line together, with a line end between.
    """
    text = without_markers(f"{script}\n{line}")
    script, start = text[: len(script)], len(script) + 1
    walker = Walker(text, Budget(), place, parsed)
    fetched = walker.local.fetched = Fetched(walker, script)
    walker.files.provide(SAVED_COPY, Value(script))
    effects, _ = walk_to_the_end(walker, line, Frame(Site(Span(start, len(text))), dialect, offset=start))
    # A paste's own verdict has told of its placeholders, and of the scripts that it runs from disk.
    kept = [each for each in effects if not isinstance(each, Unresolved | Holds)]
    return [each for each in kept if not (each.site.inside and each.site.inside.name)], fetched.gives_up_at


class Fetched:
    def __init__(self, walker: Walker, text: str) -> None:
        self.text = text
        self.gives_up_at: Span | None = None
        self._walker = walker
        self._place = walker.local.place
        self._last_failure: Span | None = None
        self._has_brought_files = False
        self._has_run_unknown_code = False
        self._mentions: set[str] = set()  # the last names of the paths that it may have changed

    def is_the_script(self, code: Value) -> bool:
        return len(code.text) <= len(self.text) and code.text.rstrip("\n") == self.text.rstrip("\n") != ""

    def note(self, effect: Effect) -> None:
        if isinstance(effect, Writes | Deletes):
            self._mentions.add(posixpath.basename(effect.path))
            self._has_brought_files |= isinstance(effect, Writes) and not effect.path.startswith("/tmp/")
        elif isinstance(effect, Runs) and effect.program not in _ONLY_LOOK:
            self._mentions.update(each.text.rpartition("/")[2] for each in effect.arguments)
        elif isinstance(effect, RunsCode):
            self._has_run_unknown_code |= effect.code.known is None
        elif isinstance(effect, Connects | Installs):
            self._has_brought_files = True

    def note_exit(self, status: str | None, frame: Frame) -> None:
        is_sure = status and status.isdecimal() and int(status[:9]) and not self._walker.scope.branch_depth
        self._last_failure = (frame.caller or frame.site).span if is_sure else None

    def note_end(self) -> None:
        self.gives_up_at = self._last_failure if self._walker.flow.has_jumped else None

    def names_the_system(self, path: str) -> bool:
        return _NAMES_THE_SYSTEM.fullmatch(path) is not None

    def is_unchanged(self, path: str, kind: Kind | None) -> bool:
        """Start-up files and those that name the system are left alone by commands that do not name them."""
        is_steady = self.names_the_system(path) or (
            path.startswith("~/")
            and STARTUP_FILES.find_exactly(path)
            and (kind == "file" or not self._has_run_unknown_code)
        )
        return bool(is_steady) and posixpath.basename(path) not in self._mentions

    def sudo_leaves_unset(self, name: str) -> bool:
        return not _SET_BY_SUDO.fullmatch(name)

    def variable(self, name: str, frame: Frame) -> tuple[Value, ...] | None:
        """One that the shell sets, or one that nothing has set."""
        machine, walker = self._place.machine, self._walker
        if name in ("UID", "EUID") and (user_id := walker.local.user_id(frame)) is not None:
            return (Value(str(user_id)),)
        if name == "OSTYPE" and machine and machine.system in ("Linux", "Darwin"):
            return (Value(machine.system.lower() + HOLE),)
        is_empty = name not in walker.scope.ever_set and walker.flow.is_surely_unset(name, frame)
        return () if is_empty else None

    def lacks_the_tool(self, name: str, frame: Frame) -> bool:
        """Another system's package manager, in a branch that could not be ruled out."""
        return (
            name in _SYSTEM_TOOLS
            and self._walker.local.applies(frame)
            and self.find_program(name, frame) == ""
        )

    def find_program(self, name: str, frame: Frame) -> str | None:
        """What `command -v` prints: "" if there is no such command, and None if that cannot be told."""
        walker, scope = self._walker, self._walker.scope
        if walker.definitions.sure_function(name):
            return name
        if "/" in name or has_hole(name) or name in _BUILT_IN or not walker.definitions.is_a_program(name):
            return None
        folders = [each for each in self._place.variables.get("PATH", "").split(":") if each.startswith("/")]
        # sudo has a search path of its own.
        folders += ["/usr/sbin", "/sbin"] * (not scope.inherits_environment)
        kinds: dict[str, Kind | None] = {}
        for path in (f"{each}/{name}" for each in folders):
            kinds[path] = walker.local.kind(path, frame)
            if kinds[path] == "file":
                break
        is_the_users_path = scope.bindings("PATH") == (None,) and not walker.local.has_loaded_unknown_code
        if found := next((path for path, kind in kinds.items() if kind == "file"), None):
            is_everywhere = found.startswith(("/usr/bin/", "/bin/"))
            return found if is_everywhere or (is_the_users_path and scope.inherits_environment) else None
        may_be_new = self._has_brought_files or self._has_run_unknown_code or not is_the_users_path
        is_missing = set(kinds.values()) == {"missing"} and (name in _SYSTEM_TOOLS or not may_be_new)
        return "" if is_missing else None
