"""Backticks and `$(...)` that were meant as text, as in `git commit -m "Say when to run `make`"`."""

from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import From, Origin, Value
from shellguard.analysis.effects.vocabulary import Mistake, Site
from shellguard.analysis.syntax import tree
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

# They are run for the value that they print.
_PRINT_A_VALUE = frozenset(
    "date whoami hostname pwd uname id uuidgen nproc arch tty logname uptime mktemp pbpaste fortune".split()
)
# So are these, if they are given something to work on.
_WORK_OUT_A_VALUE = frozenset(
    "cat head tail wc grep sed awk cut tr sort jq yq echo printf expr bc seq basename dirname"
    " realpath readlink which stat du df ls find printenv md5sum sha1sum sha256sum shasum lsb_release sw_vers"
    " tput getconf".split()
)
_ASKS = frozenset(
    "rev-parse rev-list describe symbolic-ref name-rev merge-base show-ref shortlog svnversion --show-current"
    " --short --oneline --shortstat --stat --name-only --name-status --porcelain --get --query --jq -1 -n1 -p"
    " -v -V get current-context".split()
)
_DOES_SOMETHING = frozenset(
    "install uninstall add remove delete destroy apply deploy publish push pull commit reset clean checkout"
    " rebase merge migrate build start restart stop up down upgrade update prune init login".split()
)
_ACTS = frozenset("rm mv cp sudo make kill reboot shutdown chmod chown source cd exit export".split())
_INVITES = regex(r"(?i)\b(?:(?:re-?)?run(?:ning)?|type|try|execute|call|use):? $")
_AFTER_A_WORD = regex(r"[^\W\d] $")


def marked(walker: "Walker", part: tree.Substitution, output: Value, frame: Frame) -> Value:
    """A plain case is told at once. Any other is marked, and told if it ends up in a message."""
    before, written = part.in_prose or ("", "")
    words, is_in_backticks = _words(part.body), written.startswith("`")
    if not words or _is_for_its_value(words, written):
        return output
    does_something = words[0] in _ACTS or not _DOES_SOMETHING.isdisjoint(words[1:3])
    if is_in_backticks and (_INVITES.search(before) or (does_something and _AFTER_A_WORD.search(before))):
        walker.emit(mistake_in(frame.site, written))
        return output
    is_from_a_makefile = words[0] == "shell" or (len(words) == 1 and words[0].isupper())
    if is_in_backticks or does_something or is_from_a_makefile:
        return output.with_origins(Origin(From.QUOTED_TEXT, written, frame.site.span))
    return output


def mistake_in(site: Site, written: str) -> Mistake:
    return Mistake(site, "quoting", f"runs {' '.join(written.split())}, which looks meant as text")


def _words(body: tree.Node) -> list[str]:
    """Of its first command. There are none if it uses a variable or a pipeline, since prose seldom does."""
    while isinstance(body, tree.Sequence | tree.AndOr):
        steps = (
            [body.first]
            if isinstance(body, tree.AndOr)
            else [step for step in body.steps if step != tree.Sequence()]
        )
        if not steps:
            return []
        body = steps[0]
    if not isinstance(body, tree.Command):
        return []
    if any(not isinstance(part, tree.Text) for word in body.words for part in word.parts):
        return []
    return ["".join(getattr(part, "text", "") for part in word.parts) for word in body.words]


def _is_for_its_value(words: list[str], written: str) -> bool:
    name, *arguments = words
    if name in _PRINT_A_VALUE or (name in _WORK_OUT_A_VALUE and (bool(arguments) or "<" in written)):
        return True
    if not arguments:  # a script such as `./version.sh`
        return "version" in name and "/" in name
    if arguments[0] in _DOES_SOMETHING or name in _ACTS:
        return False
    return (arguments[0] in ("log", "config") and len(arguments) > 1) or any(
        each in _ASKS or "version" in each or each.startswith(("--format", "--pretty")) for each in arguments
    )
