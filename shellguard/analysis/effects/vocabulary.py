"""What a paste can do. Rules see nothing else.

A path is normalised, and is absolute, starts with `~`, or is relative to the folder that the
paste starts in. Paths and hosts may have holes: show them with `values.shown`.
"""

from enum import Enum, auto

from shellguard.analysis.effects.values import Value
from shellguard.analysis.paste.hidden import Trick
from shellguard.analysis.text import Span
from shellguard.lazy import Literal, NamedTuple


class Inside(NamedTuple):
    """Code that the place holds and the paste only names, and a position in it."""

    kind: Literal["alias", "function", "file"]
    name: str  # a file's normal path
    text: str  # of a recipe, only that part of its file
    first_line: int = 1
    position: int = 0
    outer: "Inside | None" = None  # where it was started, unless by the paste itself
    title: str = ""  # of a script in package.json, which may be a hook that the paste does not name

    @property
    def chain(self) -> "list[Inside]":
        """From what the paste names to this."""
        return [*self.outer.chain, self] if self.outer else [self]

    @property
    def line(self) -> int:
        return self.first_line + self.text.count("\n", 0, self.position)


class Site(NamedTuple):
    """Where in the text an effect comes from, and under what conditions it happens."""

    span: Span
    root: bool = False
    remote: str | None = None  # "on build-host"
    later: str | None = None  # "at every shell start"
    on_request: bool = False  # only when the user runs a function or alias of the paste's
    inside: Inside | None = None  # the span is then that of the command that leads there


class Assigned(NamedTuple):
    """A variable that the paste has set or unset."""

    name: str
    values: tuple[str | None, ...]  # one for each way that branches may go; None is what the place has
    is_exported: bool  # by the paste. One that the place exports stays so


class Runs(NamedTuple):
    site: Site
    program: str
    arguments: tuple[Value, ...]
    path: str | None = None  # if it was named by one
    folder: str = "."  # where it runs
    # These two are given only for git and for programs with a target, whose settings are looked up.
    variables: tuple[Assigned, ...] = ()
    inherits_environment: bool = True  # not after `sudo`


class RunsCode(NamedTuple):
    site: Site
    code: Value


class Reads(NamedTuple):
    site: Site
    path: str


MistakeKind = Literal["input", "edit", "output", "move", "device", "find", "scaffold", "owner", "quoting"]


class Mistake(NamedTuple):
    """What the author is unlikely to have meant. It rides on the write or delete that it leads to, if any."""

    site: Site
    kind: MistakeKind
    what: str  # "empties a.txt before it is read"
    advice: str | None = None  # a sentence with the right spelling


class Writes(NamedTuple):
    site: Site
    path: str
    content: Value
    replaces: bool
    by_arrow: bool = False  # through the `>` of a `->` or `=>`
    mistake: Mistake | None = None


class Fallback(NamedTuple):
    """What a relative path means if a `cd` before it has failed."""

    name: str  # as it was written
    folders: tuple[str, ...]  # where the shell may then be


class Deletes(NamedTuple):
    site: Site
    path: str
    recursive: bool
    selective: bool = False  # only those that pass some test
    fallback: Fallback | None = None
    asks: bool = False  # the user, about each file
    is_own: bool = False  # the paste has made the folder, or it would not have come this far
    mistake: Mistake | None = None


class Copies(NamedTuple):
    """A copy, move, link or archive in full, for a look at the files. It is given only in place."""

    site: Site
    source: str | None  # None if it is on another machine, as is `target`
    target: str | None
    how: Literal["copy", "move", "link", "sync", "mirror", "archive"] = "copy"  # a mirror deletes too
    recursive: bool = True
    goes_inside: bool | None = None  # of the target, under its own name. None: if that is a folder
    replaces: bool = True  # a file that is in its way
    # Each pattern, after "+" if it is taken, "-" if it is left out, or "." for a file of those.
    # None if they cannot be told.
    filters: tuple[tuple[str, str], ...] | None = ()
    deletes_excluded: bool = False
    is_certain: bool = False  # no condition stands before it
    covers: tuple[Writes | Deletes, ...] = ()  # what stands for it in a reading of the text alone


class Finds(NamedTuple):
    """A run of `find` in full, for a look at the files. It is given only in place."""

    site: Site
    starts: tuple[tuple[str, str], ...]  # each path, and how it was written, which `-path` compares with
    # Each test, action and operator, with the first word that it takes. `-contains` is ours, for `grep -l`.
    terms: tuple[tuple[str, str], ...]
    patterns: tuple[str, ...]  # the paths that stand for what it finds in other effects
    is_exact: bool = True  # not for `ls` or `git ls-files`, which list only some of that


class Unpacks(NamedTuple):
    """An archive's files land in a folder. It is given only in place."""

    site: Site
    archive: str | None  # None if the names cannot be had from a file that is there now
    folder: str
    members: tuple[str, ...] = ()  # patterns for those that are wanted; none stands for all
    stripped: int | None = 0  # how many leading folders each name loses; None for all
    replaces: bool = True  # a file that is in its way
    asks: bool = False  # the user, before it does


class MovesBranch(NamedTuple):
    """git points a branch at another commit, even if there is one of that name. It is given only in place."""

    site: Site
    name: str
    start: str | None  # None stands for HEAD


class ChangesAccess(NamedTuple):
    site: Site
    path: str
    recursive: bool
    mode: str | None = None  # as `chmod` takes it
    owner: str | None = None
    fallback: Fallback | None = None


class Connects(NamedTuple):
    site: Site
    address: str
    certain: bool = True  # otherwise it is only an argument, of a program that may or may not use it


class Sends(NamedTuple):
    site: Site
    address: str
    data: Value
    # A copy goes over SSH, so to a machine where the user has an account. A post is for others to read.
    role: Literal["content", "address", "login", "copy", "post"] = "content"


class Installs(NamedTuple):
    """One package, or a list of them: a requirements file, or with no `location` the project's own."""

    site: Site
    package: Value  # as written, or its URL if it has one
    runs_now: bool = False
    ecosystem: str | None = None  # as in its program's spec: "npm", "pypi"
    name: str | None = None  # the real one, not an alias; None if the text does not say
    version: str | None = None  # a version, range, tag or git ref
    source: Literal["registry", "url", "git", "path", "requirements"] = "registry"
    location: str | None = None  # the URL, path or registry; None is the user's usual registry
    extra_registries: tuple[str, ...] = ()  # searched as well, as with `--extra-index-url`
    is_a_command: bool = False  # as in `npx tsc`, which fetches a package of that name only if it must
    is_known: bool | None = None  # to the team or the place. None until they have been asked
    command: Runs | None = None  # the installer, with its folder and variables, which decide its registry
    is_as_written: bool = True  # False once the guard finds that the place has filled in some of its words


PluginKind = Literal["MCP server", "hook", "plugin", "extension", "marketplace", "settings"]


class Registers(NamedTuple):
    """Code gets a lasting place in a coding agent or an editor. What it would run follows, as `later`."""

    site: Site
    kind: PluginKind  # "settings" if the text does not show what they get
    host: str  # "Claude Code"
    name: str  # of a hook, its event; of settings, their path
    source: Value | None = None  # a URL, repository or file; None for a command, or a name in a marketplace
    # These are a server's.
    command: tuple[Value, ...] = ()
    settings: tuple[Value, ...] = ()  # as `NAME=value`
    is_trusted: bool = False  # the agent calls its tools without asking


class Sets(NamedTuple):
    """A variable gets a value, or with None loses it."""

    site: Site
    name: str
    value: Value | None


class Shadows(NamedTuple):
    """A function or alias takes the name of a command that is trusted with passwords."""

    site: Site
    name: str


class Change(Enum):
    DISK = auto()
    POWER = auto()
    FORK_BOMB = auto()
    FILES = auto()
    LOCAL_WORK = auto()
    SHARED_HISTORY = auto()
    DATA = auto()
    INFRASTRUCTURE = auto()
    WITHDRAWAL = auto()
    AUTOSTART = auto()
    ACCESS = auto()
    HOST_ACCESS = auto()
    PROTECTION = auto()
    GUARD = auto()  # ShellGuard itself
    TRACKS = auto()
    PACKAGE_SOURCE = auto()
    TRUST_ROOT = auto()
    REMOTE_CONTROL = auto()
    TUNNEL = auto()
    PASSWORD_PROMPT = auto()
    STRANDED_DRY_RUN = auto()
    GROUPS = auto()
    LOCKOUT = auto()
    ROUTINE = auto()  # worth a glance and no more


class Changes(NamedTuple):
    """Something that is not a file: a database, a cluster, a setting of the system."""

    site: Site
    kind: Change
    what: str  # "deletes the namespace payments"
    is_guess: bool = False  # from the words of a command that no spec lists


class Conceals(NamedTuple):
    site: Site
    trick: Trick | Literal["gap"]
    revealed: str | None = None


class Holds(NamedTuple):
    """The text itself has something in it that the user should know of."""

    site: Site
    kind: Literal["secret", "placeholder", "no command"]
    what: str


class Unread(NamedTuple):
    site: Site
    reason: str


class Unresolved(NamedTuple):
    """Code that the paste starts, and that the place could not show in full."""

    site: Site
    what: str  # "runs setup.sh, which was not read: it is not there"


class Loses(NamedTuple):
    """Files or history that exist nowhere else. It is found in place, never predicted."""

    site: Site
    what: str  # "deletes billing/invoice.py, which exists nowhere else"
    is_minor: bool = False  # one plainly named file, or output that is written again
    facts: tuple[str, ...] = ()


class Hits(NamedTuple):
    """A change to a cluster, account, workspace or database. A look at the place fills its target in."""

    site: Site
    target: str  # 'the Kubernetes context "shop-prod"'
    is_production: bool


class Released(NamedTuple):
    """What a registry says of the release that an install would take. None is unknown."""

    site: Site
    name: str
    pinned: str  # "left-pad@1.3.0"
    package_days: float | None  # since it was first published
    version_days: float | None
    withdrawn: str | None  # how; "" if it has not been
    scripts: tuple[str, ...]  # the names of the install scripts that would run
    builds_from_source: bool


class Exposes(NamedTuple):
    """What became of decoy credentials in a box. It is observed, never predicted."""

    site: Site
    paths: tuple[str, ...]
    how: Literal["read", "printed", "sent"]
    reader: str | None = None  # "`node steal.js`, which npm started"
    host: str | None = None  # where it was sent, or what was contacted after the read


class Harms(NamedTuple):
    """What became of the made-up documents in a box's home. It is observed, never predicted."""

    site: Site
    how: Literal["deletes", "overwrites", "encrypts", "locks", "moves", "edits"]
    paths: tuple[str, ...]
    as_asked: bool = False  # the paste's own text names them


class HidesFromUser(NamedTuple):
    """An MCP server gives the agent characters that no one sees. It is observed, never predicted."""

    site: Site
    where: str  # "the description of the tool add"
    revealed: str
    is_a_message: bool  # whole words are hidden, which is no accident


class Unseen(NamedTuple):
    """Why a run in a box does not show all that the paste would do."""

    site: Site
    reason: str


Effect = (
    Runs
    | RunsCode
    | Reads
    | Writes
    | Deletes
    | Copies
    | Finds
    | Unpacks
    | MovesBranch
    | ChangesAccess
    | Connects
    | Sends
    | Installs
    | Registers
    | Sets
    | Shadows
    | Changes
    | Mistake
    | Conceals
    | Holds
    | Unread
    | Unresolved
    | Loses
    | Hits
    | Released
    | Exposes
    | Harms
    | HidesFromUser
    | Unseen
)

Verb = Literal["delete", "overwrite", "discard"]


def verb_of(effect: Effect) -> Verb | None:
    """How it may lose files or work here, now and unasked. None if it cannot."""
    if effect.site.remote or effect.site.later:
        return None
    if isinstance(effect, Deletes):
        return None if effect.asks else "delete"
    if isinstance(effect, Writes):
        return "overwrite" if effect.replaces and not effect.path.startswith("/dev/") else None
    if isinstance(effect, Copies):
        return "overwrite" if effect.target is not None and effect.how != "archive" else None
    if isinstance(effect, Unpacks):
        return "overwrite" if effect.archive and effect.replaces and not effect.asks else None
    is_gits = isinstance(effect, Changes) and effect.kind is Change.LOCAL_WORK
    return "discard" if is_gits or isinstance(effect, MovesBranch) else None
