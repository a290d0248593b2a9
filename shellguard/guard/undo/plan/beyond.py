"""What of a paste no copy of files can undo, as far as its text and the programs' specs tell."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Copies,
    Deletes,
    Effect,
    Installs,
    Runs,
    RunsCode,
    Sends,
    Unpacks,
    Unread,
    Unresolved,
    Writes,
)
from shellguard.analysis.programs.impact import operations_in
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import Match, matching
from shellguard.analysis.programs.spec import knows, resolve, spec_of
from shellguard.guard.undo.plan import Gap, Why
from shellguard.guard.undo.plan.outputs import not_modelled, side_outputs

SHREDDERS = frozenset("shred srm wipe scrub sdelete bleachbit".split())
EMBEDDED_DATABASES = frozenset("sqlite3 sqlite duckdb".split())
# All that these do to files shows in their effects, or is planned for by their name.
_PLANNED = SHREDDERS | frozenset(
    "rm rmdir unlink rimraf del del-cli premove truncate cp mv ln install ditto dd mkdir mktemp touch chmod"
    " chown chgrp tee sponge sort tar bsdtar zip unzip 7z 7za gzip pigz bzip2 xz zstd rsync scp curl wget"
    " trash trash-put patch find fd mysqldump pg_dump sh bash zsh dash ksh fish source . eval xargs exit"
    " builtin let getopts mapfile readarray print tac rev envsubst nl paste fold od xxd yq iconv uniq".split()
)
_EDITORS = frozenset("sed perl ruby awk gawk".split())
_INTERPRETERS = frozenset("python pypy node deno php perl ruby osascript awk gawk mawk nawk".split())
_MENDING_FLAGS = "--write --fix --in-place --autocorrect"
_TARGETS = {"database": "a database server", "kubernetes": "a cluster"}
_LASTING = {
    Change.DISK: "changes to a disk",
    Change.SHARED_HISTORY: "changes to a remote",
    **dict.fromkeys(
        (Change.FILES, Change.LOCAL_WORK, Change.DATA, Change.INFRASTRUCTURE, Change.WITHDRAWAL), ""
    ),
}
_HARMLESS_DEVICES = ("/dev/fd/", "/dev/std", "/dev/tty", "/dev/pts/", "/dev/shm/", "/dev/null", "/dev/zero")
_UNREAD = Gap(Why.UNREAD, "code that was not read")


def happens_here(effect: Effect) -> bool:
    return not (effect.site.remote or effect.site.later)


def program_of(runs: Runs) -> str:
    return resolve(runs.program)[0]


def is_a_device(path: str) -> bool:
    return path.startswith("/dev/") and not path.startswith("/dev/shm/")


def editing_row(runs: Runs) -> Match | None:
    if not any(each.edits for each in spec_of(program_of(runs)).usages):
        return None
    invocation = Invocation(runs.program, runs.arguments)
    return None if invocation.only_looks else next(matching(invocation, "edits"), None)


def may_mend_files(runs: Runs) -> bool:
    """Linters and formatters that no spec knows say so with much the same options."""
    return any(each.text in _MENDING_FLAGS.split() for each in runs.arguments)


def only_looks(runs: Runs) -> bool:
    invocation = Invocation(runs.program, runs.arguments)
    row = next(matching(invocation, "says"), None)
    return bool(row and row.usage.undo in ("needless", "this_shell")) or (
        invocation.only_looks and bool(invocation.spec.usages) and not runs.path
    )


def touches_files(effects: Sequence[Effect]) -> bool:
    """Whether a plan needs a look at the disk."""
    for effect in filter(happens_here, effects):
        if isinstance(effect, Deletes | Writes | Copies | Unpacks | ChangesAccess):
            return True
        if isinstance(effect, Runs):
            by_name = program_of(effect) in ("git", "patch", "rmdir", *SHREDDERS, *EMBEDDED_DATABASES)
            if (by_name and not only_looks(effect)) or editing_row(effect) or may_mend_files(effect):
                return True
            if side_outputs(effect):
                return True
    return False


def gaps_in(effects: Sequence[Effect]) -> Iterator[Gap]:
    for operation in operations_in(effects):
        if operation.is_change and program_of(operation.runs) not in EMBEDDED_DATABASES:
            yield _gap_of(operation.runs, Why.NO_FILE, on_its_target=True)
    latest: Runs | None = None
    for position, effect in enumerate(effects):
        if effect.site.later:
            continue
        if isinstance(effect, Runs):
            latest = effect
            if not is_foreseen(effects, position):
                yield _gap_of(effect, Why.UNREAD)
            elif words := not_modelled(effect):
                yield Gap(Why.UNREAD, f"what `{words}` does")
        elif gap := _gap_in(effect, latest):
            yield gap


def is_foreseen(effects: Sequence[Effect], position: int) -> bool:
    """Whether the effects of the command at `position` are all that it does."""
    runs = effects[position]
    assert isinstance(runs, Runs)
    program, own = program_of(runs), [*_own_effects(effects, position)]
    may_start_others = (runs.path or knows(program)) and program not in _INTERPRETERS
    if may_start_others and any(_is_started_by(runs, each) for each in own):
        return True
    if runs.path and not runs.path.startswith(("/bin/", "/usr/", "/opt/homebrew/")):
        return False
    if program in _PLANNED or only_looks(runs) or editing_row(runs):
        return True
    options = Invocation(runs.program, runs.arguments)
    if program in _EDITORS:
        return options.has("-i") and any(isinstance(each, Writes) for each in own)
    if program in EMBEDDED_DATABASES:
        return any(isinstance(each, Changes) for each in own)
    return program == "git" and bool(options.subcommand or next(matching(options, "says"), None))


def _own_effects(effects: Sequence[Effect], position: int) -> Iterator[Effect]:
    """They follow a command's `Runs`. These end with the first command that it starts."""
    start, end = effects[position].site.span
    for index in range(position + 1, len(effects)):
        effect = effects[index]
        if not (start <= effect.site.span.start and effect.site.span.end <= end):
            return
        yield effect
        if isinstance(effect, Runs):
            return


def _is_started_by(runs: Runs, effect: Effect) -> bool:
    """As by `sudo`, `make` or a script. All the lines of a script have the span of what names it."""
    outer, inner = runs.site.inside, effect.site.inside
    if inner and inner != outer:
        return len(inner.chain) > len(outer.chain if outer else ())
    return inner == outer and isinstance(effect, Runs) and effect.program != runs.program


def _gap_in(effect: Effect, runs: Runs | None) -> Gap | None:
    program = program_of(runs) if runs else ""
    match effect:
        case Writes() | Deletes() | ChangesAccess() if effect.site.remote:
            return Gap(Why.NO_FILE, f"changes {shown(effect.site.remote)}")
        case Writes(path=path) if path.startswith("/dev/") and not path.startswith(_HARMLESS_DEVICES):
            return Gap(Why.NO_FILE, _LASTING[Change.DISK])
        case Changes(kind=kind) if runs:
            is_planned = happens_here(effect) and program in ("git", "rm", *EMBEDDED_DATABASES)
            if is_planned and kind in (*_LASTING, Change.ROUTINE):
                return None
            if _LASTING.get(kind):
                return Gap(Why.NO_FILE, _LASTING[kind])
            is_lasting = kind in _LASTING
            return _gap_of(runs, Why.NO_FILE if is_lasting else Why.UNREAD, on_its_target=is_lasting)
        case RunsCode(code=code) if code.known is None and not code.file:
            return _UNREAD
        case Unread() | Unresolved():
            return _UNREAD
        case Installs():
            return Gap(Why.UNREAD, "what it installs")
        case Sends(role="content" | "copy") if effect.data.text:
            return Gap(Why.UNREAD, "what it sends")
    return None


def _gap_of(runs: Runs, why: Why, *, on_its_target: bool = False) -> Gap:
    target = _TARGETS.get(spec_of(program_of(runs)).target or "") if on_its_target else None
    return Gap(why, f"changes to {target}" if target else f"what {shown(runs.program)} does")
