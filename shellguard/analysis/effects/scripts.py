"""Scripts on disk, which are read and never run."""

import posixpath
from functools import partial

from shellguard.analysis.effects.scope import SOURCED, Frame
from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES
from shellguard.analysis.effects.values import Value, join, shown, unknown
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.limits import MAX_SCRIPT_BYTES
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".fish", ".ksh", ".command")
_DEEPEST = 12
_MOST_TIMES_IN_A_CHAIN = 2


def walk_script(walker: "Walker", path: str, frame: Frame) -> Value:
    """In the current shell, which is a new one unless the script is sourced."""
    local, scope = walker.local, walker.scope
    chain = frame.site.inside.chain if frame.site.inside else []
    # A script may start itself with other arguments.
    is_endless = sum(each.kind == "file" and each.name == path for each in chain) > _MOST_TIMES_IN_A_CHAIN
    if is_endless or _is_routine(walker, path, frame):
        walker.flow.after_unknown_code()
        return unknown()
    if len(chain) > _DEEPEST:
        local.unresolved(frame, f"runs {shown(path)}, which was not read: it is over {_DEEPEST} scripts deep")
        return unknown()
    if (text := local.read(path, frame, MAX_SCRIPT_BYTES)) is None:
        walker.flow.after_unknown_code()
        return unknown()
    if "\0" in text:  # as in an installer with an archive at its end
        text = text.partition("\0")[0].rpartition("\n")[0]
        local.unresolved(frame, f"runs {shown(path)}, which was not fully read: part of it is not text")
    own_name = Value(local.spelled(path, frame))
    is_started = scope.is_in_a_child and not scope.items("BASH_SOURCE")
    with scope.temporarily(["BASH_SOURCE", "0", SOURCED]), walker.flow.landing("return"):
        scope.set("BASH_SOURCE", own_name)
        scope.bind(SOURCED, None if is_started else (own_name,))
        if is_started or frame.dialect.shell == "zsh":
            scope.set("0", own_name)
        dialect = frame.dialect._replace(comments=True)
        walk = partial(_walk_to_the_end, walker, text)
        output = local.within(Inside("file", path, text), frame._replace(dialect=dialect), walk)
    if path.endswith("/os-release"):  # it only assigns
        walker.flow.set_status(True, frame)
    return output


def walk_fetched(walker: "Walker", text: str, frame: Frame) -> Value:
    """The script of effects/fetched.py, whose text the walker's own starts with."""
    site = frame.site._replace(inside=Inside("file", "", text))
    inner = frame._replace(site=site, dialect=frame.dialect._replace(comments=True), offset=0, caller=None)
    with walker.budget:
        return _walk_to_the_end(walker, text, inner)


def _walk_to_the_end(walker: "Walker", text: str, frame: Frame) -> Value:
    earlier = len(walker.at_end_of_script)
    output = join(walker.walk_text(text, frame))
    if walker.local.fetched and not frame.follows_inside:
        walker.local.fetched.note_end()
    traps, walker.at_end_of_script[earlier:] = walker.at_end_of_script[earlier:], []
    for trap in traps:
        trap()
    return output


def _is_routine(walker: "Walker", path: str, frame: Frame) -> bool:
    """A start-up file runs in every new shell anyway, and a virtual environment writes its own `activate`."""
    if fetched := walker.local.fetched:  # what the user has on disk is not the download's doing
        return not fetched.names_the_system(path)
    if path.startswith(("~", "/")) and STARTUP_FILES.find(path):
        return True
    folder, name = posixpath.split(path)
    return (
        name.startswith("activate") and folder.endswith("/bin") and walker.local.kind(path, frame) != "file"
    )
