"""The verbs that delete, and the nouns that tell a loss from tidying up. Nouns are in the singular."""

from collections.abc import Sequence

from shellguard.lazy import NamedTuple, regex


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These are taken at their word, unless the noun says that little is lost.
DELETES = _words(
    "delete del destroy purge drop erase wipe nuke terminate truncate expunge obliterate annihilate "
    "teardown decommission deprovision undeploy unpublish yank"
)
# These also take a package off a machine, or an entry out of a list.
REMOVES = _words("rm remove")
# These count only with a noun that is worth keeping.
TIDIES = _words("prune expire forget flush clear clean cleanup empty reset revoke unregister deregister")
VERBS = DELETES | REMOVES | TIDIES

# After one of these, a word such as `delete` is a name, a topic or a search term.
OTHER_VERBS = _words(
    "get list ls show describe inspect info status help usage man explain cat tail print echo say find "
    "grep lookup locate which whatis why count read open diff compare validate verify lint format fmt "
    "complete completion completions add create new init make mk generate gen g scaffold install i "
    "uninstall reinstall upgrade set put edit rename mv move cp copy write insert append "
    "checkout switch clone pull push fetch download start stop restart enable disable allow deny "
    "grant bind define translate ask cancel undo restore recover undelete prevent protect can is has "
    "no not skip auto on enter use convert encode decode compile play setup configure"
)
# Verbs that are also nouns: `search remove` looks a word up, and `search index remove` does not.
VERBS_OR_NOUNS = _words(
    "run exec search test check build view query log watch plan preview trace call "
    "doc docs post commit upload send"
)

# What can be fetched or set again, or is only a name for something else.
_SLIGHT_ANYWHERE = _words(
    "cache cached cdn alias shortcut setting pref preference tag label annotation taint bookmark favorite "
    "favourite star starred pin mark reaction session logout cookie lock notification watcher scroll pit "
    "assignee reviewer follower following cart"
)
# On a command line these are the tool's own, on this machine. In an API they are not.
_SLIGHT = _SLIGHT_ANYWHERE | _words(
    "abbr config configuration conf cfg option default property prop attribute attr override flag plugin "
    "extension ext theme package pkg dependency dep toolchain sdk runtime kernel driver font skill mcp "
    "context ctx profile remote kubeconfig auth login history log tmp temp output link symlink "
    "shim completion telemetry self venv virtualenv window pane tab buffer clipboard breakpoint filter "
    "protection capability transient kernelspec"
)
# Everything under one of these subcommands stays on this machine.
_LOCAL_GROUPS = _words("config context plugin alias completion self extension toolchain")
# To remove one of these takes it out of a list. To delete it may be another matter.
_LISTED = _words(
    "repo repository registry source mirror feed channel tap target component module mod library lib tool "
    "feature flavor platform arch version path dir directory folder file hook task env environment var "
    "variable template image model entry dependency header import unused duplicate orphan emulator "
    "simulator artifact"
)
_VALUABLE = _words(
    "backup snapshot snap archive restorepoint recovery dump database db table schema keyspace collection "
    "index indice dataset data document record row sql stream topic queue message consumer bucket object "
    "blob volume vol disk partition pool share vault secret password credential key apikey token cert "
    "certificate user account group member team role org organization tenant customer mailbox mail email "
    "cluster node peer server instance vm machine droplet container namespace project workspace app "
    "application site service deployment stack function pipeline job domain zone dns device runner "
    "release repository repo resource subscription everything slot princ principal ldap rr"
)
_BACKUPS = _words("backup snapshot snap archive restorepoint")
_DATABASES = _words("database db table schema keyspace collection sql data")
_STORES = _BACKUPS | _DATABASES | _words("index stream topic queue message bucket volume vault secret")
# What a verb of TIDIES is a loss with, if not with any of the stores.
_LOST_BY = {
    "revoke": _words("key apikey token cert certificate credential secret lease device client"),
    "reset": _DATABASES | _words("cluster factory"),
    "flush": _words("database db sql queue bucket"),  # a table or an index is flushed to disk
    **dict.fromkeys(("clean", "cleanup"), _BACKUPS | _words("database db bucket")),
    **dict.fromkeys(("unregister", "deregister"), _VALUABLE),
}
# Words beside a verb that say how it is done.
_ADVERBS = _words("all batch bulk mass multi many force hard permanent permanently recursive do admin")
_GLUED = ("delete", "del", "remove", "rm", "destroy", "drop", "purge", "clear")
_PREPOSITIONS = _words("by from with for in on to if and older")
_PART = regex(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_VERSION = regex(r"v?\d+|one|pk|async")  # as in `deleteProjectV2` and `delete_users_one`


class Deletion(NamedTuple):
    verb: str
    nouns: tuple[str, ...] = ()  # the last says what is deleted

    @property
    def is_slight(self) -> bool:
        return is_slight(self.nouns) or (self.verb in REMOVES and self._noun in _LISTED)

    @property
    def is_of_value(self) -> bool:
        """`token revoke` and `queue clear` are a loss, and `user reset` or `app clean` is not."""
        if self.is_slight:
            return False
        if self.verb in TIDIES:
            return self._noun in _LOST_BY.get(self.verb, _STORES)
        return self._noun in _VALUABLE

    @property
    def _noun(self) -> str:
        return self.nouns[-1] if self.nouns else ""


def is_slight(nouns: Sequence[str]) -> bool:
    if not nouns or nouns[-1] == "secret":  # wherever it is kept
        return False
    return nouns[-1] in _SLIGHT or nouns[0] in _LOCAL_GROUPS


def is_slight_anywhere(nouns: Sequence[str]) -> bool:
    return bool(nouns) and nouns[-1] in _SLIGHT_ANYWHERE


def is_valuable(nouns: Sequence[str]) -> bool:
    return bool(nouns) and nouns[-1] in _VALUABLE


def nouns_in(word: str) -> tuple[str, ...]:
    return _nouns(parts_of(word))


def parts_of(word: str) -> list[str]:
    """Of `delete-user`, `users:delete`, `deleteUser` or `userdel`."""
    return [piece for part in _PART.findall(word[:200]) for piece in _unglued(part.lower())]


def deletion_in(word: str) -> Deletion | None:
    """The verb must start or end the word: `set-delete-protection` and `test_delete_user` have none."""
    parts = parts_of(word)
    at = next((at for at, part in enumerate(parts) if part in VERBS or part in OTHER_VERBS), None)
    if at is None or parts[at] not in VERBS:
        return None
    verb, before, after = parts[at], _nouns(parts[:at]), _nouns(parts[at + 1 :])
    if (before and after and ":" not in word) or OTHER_VERBS.intersection(after[-1:]):
        return None
    if verb in REMOVES and "from" in parts:  # `remove-user-from-group` deletes neither
        return None
    return Deletion(verb, before + after)


def _nouns(parts: Sequence[str]) -> tuple[str, ...]:
    end = next((at for at, part in enumerate(parts) if part in _PREPOSITIONS), len(parts))
    return tuple(
        _singular(part) for part in parts[:end] if not (part in _ADVERBS or _VERSION.fullmatch(part))
    )


def _singular(noun: str) -> str:
    forms = noun, noun.removesuffix("s"), noun.removesuffix("es"), noun.removesuffix("ies") + "y"
    return next((each for each in forms if each in _SLIGHT or each in _VALUABLE or each in _LISTED), noun)


def _unglued(part: str) -> list[str]:
    """Only beside a noun that we know, which keeps `delta`, `model` and `dropbox` whole."""
    for verb in () if part in VERBS else _GLUED:
        if part.startswith(verb) and _is_noun(rest := part.removeprefix(verb)):
            return [verb, rest]
        if part.endswith(verb) and _is_noun(rest := part.removesuffix(verb)):
            return [rest, verb]
    return [part]


def _is_noun(word: str) -> bool:
    return word == "all" or _singular(word) in _VALUABLE or _singular(word) in _SLIGHT
