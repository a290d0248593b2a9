"""Whether a command line that no spec lists reads as a delete. docs/programs.md has the grammar."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from shellguard.analysis.effects.values import HOLE, Value
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.deletes import requests
from shellguard.analysis.programs.deletes.words import (
    DELETES,
    OTHER_VERBS,
    REMOVES,
    TIDIES,
    VERBS,
    VERBS_OR_NOUNS,
    Deletion,
    deletion_in,
    is_slight,
    is_slight_anywhere,
    is_valuable,
    nouns_in,
    parts_of,
)
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import spec_of
from shellguard.lazy import NamedTuple, regex

_MOST_WORDS, _LONGEST_WORD = 64, 500
_DEEPEST_VERB = 6  # further on, such a word is a name or part of a message
_SUBCOMMAND = regex(r"[A-Za-z][A-Za-z0-9]*(?:[-_:.][A-Za-z0-9]+)*")
_FILE = regex(r"[^:@=]*\.(?!(?:com|org|net|io|dev|app|co|cloud|local|internal)$)[A-Za-z]\w{0,4}")
_SCRIPT_ENDING = regex(r"\.(?:sh|bash|py|rb|pl|js|exe|bat)$")
_VERSION = regex(r"v?\d+(?:\.[\dx]+)+.*|.+@[\d^~].*|latest|stable|nightly|lts")
_REMOTE_NAME = regex(r"(?!https?:)\w+://.*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PROSE = frozenset("the an your my this that these those it them and or to you we please then".split())

# What a program's own name suggests.
_KEEPS_DATA = regex(r"backup|snap|vault|pass|secret|db|sql|s3|mq|queue|store")
_MANAGES = regex(r"(?:ctl|adm|admin|cli)$|cloud|kube|k8s|cluster")
_SEARCHES = regex(r"grep|pkg")

_LOOKS_ONLY = "--dry -dry-run -dryrun --pretend --preview --check --plan -WhatIf -whatif --list --local"
_NAME_A_SERVICE = (
    "--server --host --url --endpoint --address --token --api-key --project --org --region --account "
    "--cluster --namespace --vault --bucket --id"
)
_RETENTION = ("keep", "older-than", "retention", "retain")
# A tool asks for these when what follows cannot be undone.
_CONFIRMATIONS = ("really-mean", "i-know-what", "data-loss", "i-am-sure", "i-understand")
_START_NO_NOUN = frozenset("get list show describe create new make generate set install".split())
_READS_A_NAME = frozenset("log logs events consume watch top stats metrics history trace wait follow".split())
_NAMES_AN_OWNER = regex(r"-(?:id|key|store|shop|project|org)\b")
# As in `clean --expunge` and `remove --purge`, which are judged as they would be without.
_HAVE_THEIR_OWN_OPTIONS = {"clean", *REMOVES, *VERBS_OR_NOUNS}
# The word after one of these is not its value.
_FLAGS = regex(r"-[fyvq]+|--?(?:force|yes|verbose|debug|quiet|json|insecure|global|all|non?-.*)")
# The word after one of these says what to do.
_ACTIONS = frozenset("action op operation command cmd mode".split())
_METHODS = "-X --method --request --http-method"
# The word after one of these is no subcommand, whatever follows it.
_SELECTS = regex(r"-\w|--?(?:.*(?:name|tag|filter|match|pattern|clude|grep|event|type|message|title)s?|for)")


class _Word(NamedTuple):
    text: str
    option: str = ""  # that it follows, and may be the value of

    @property
    def is_subcommand(self) -> bool:
        if not _SUBCOMMAND.fullmatch(self.text):
            return False
        return not _FILE.fullmatch(self.text) or self.text.rpartition(".")[2] in VERBS  # as in `vm.rm`


def guess(call: Call) -> None:
    """Tells of a delete, if the words say so."""
    options = call.options
    words = list(_words(options))
    if _only_looks(call, words) or _is_prose(call.name, words) or _SEARCHES.search(call.name):
        return
    first = next((word.text for word in words if not word.option), "")
    if first not in OTHER_VERBS and _is_request(call, words):
        return
    line = _CommandLine(options, words, _SCRIPT_ENDING.sub("", call.name))
    if found := line.in_name() or line.in_subcommand() or line.in_option() or line.in_confirmation():
        requests.report_guess(call, " ".join(found))


def _words(options: Invocation) -> Iterator[_Word]:
    """The operands before any `--`."""
    previous = {id(after): before.text for before, after in pairwise(options.arguments)}
    count = len(options.operands) - len(options.after_dashes or ())
    for at, operand in enumerate(options.operands[: min(count, _MOST_WORDS)]):
        option = previous.get(id(operand), "") if at in options.doubtful else ""
        yield _Word(operand.text[:_LONGEST_WORD], "" if _FLAGS.fullmatch(option) else option)


def _only_looks(call: Call, words: Sequence[_Word]) -> bool:
    asks_for_help = call.words[-1:] in (["-h"], ["-?"], ["/?"], ["help"]) or _Word("help") in words[:2]
    return asks_for_help or call.options.only_looks or call.options.has(_LOOKS_ONLY)


def _is_prose(name: str, words: Sequence[_Word]) -> bool:
    """A line of a guide, or of a program's output, that came along with the commands."""
    if not name[:1].isalpha() or name.endswith((":", ",")) or (name.istitle() and name.isalpha()):
        return True
    return name in _PROSE or any(word.text in _PROSE and not word.option for word in words)


def _is_request(call: Call, words: Sequence[_Word]) -> bool:
    """As in `TOOL api -X DELETE /users/7` and `TOOL graphql 'mutation ...'`."""
    texts = [word.text for word in words]
    attached = [each.text for each in call.options.values(_METHODS)]
    apart = [word.text for word in words if word.option in _METHODS.split() or word.text == "DELETE"]
    path = next((text for text in texts if "/" in text and " " not in text), HOLE)
    is_for_api = any(text in ("api", "rest", "request", "curl") for text in texts[:3])
    has_method = "-XDELETE" in call.words or "DELETE" in map(str.upper, attached + apart)
    if has_method and (is_for_api or path != HOLE):
        return requests.judge(call, "DELETE", path, [])
    is_graphql = is_for_api or any(sign in text for text in (call.name, *texts) for sign in ("gq", "graphql"))
    return is_graphql and requests.judge(call, "POST", path, [Value(each) for each in call.words])


class _CommandLine:
    """Each `in_` method gives the words that read as a delete, if there are any."""

    def __init__(self, options: Invocation, words: list[_Word], program: str) -> None:
        self._options = options
        self._words = words
        self._program = program
        self._flags = [name for each in options.given if not each.is_off for name in each.names[-1:]]

    def in_name(self) -> list[str] | None:
        """`dropdb orders`, `lxc-destroy -n web`, `Remove-AzVM web`"""
        deletion = deletion_in(self._program)
        if not deletion or not deletion.nouns or not self._options.arguments:
            return None
        is_plain = deletion.verb in ("delete", "destroy") and not deletion.is_slight
        is_cmdlet = self._program.startswith("Remove-") and deletion.nouns[0] in ("az", "ad", "mg")
        is_loss = deletion.verb not in TIDIES and deletion.is_of_value
        return [self._program] if is_plain or is_cmdlet or is_loss else None

    def in_subcommand(self) -> list[str] | None:
        """`projects delete shop`, `delete project shop`, `projects:delete shop`, `delete-project shop`"""
        before: list[str] = []
        for at, word in enumerate(self._words):
            if len(before) == _DEEPEST_VERB or (" " in word.text and not word.option):
                break
            after = [each.text for each in self._words[at + 1 :] if not each.option]
            if not word.is_subcommand or (word.option and not _is_verb_after_option(word, after)):
                continue
            if word.text.isupper() and word.text != "DELETE":  # a constant, such as a firewall's DROP
                continue
            if deletion := deletion_in(word.text):
                is_loss = self._is_loss(deletion, word.text, before, after)
                return [*before, word.text, *after[:2]] if is_loss else None
            if _is_other_verb(word.text):
                break
            before.append(word.text)
        return None

    def in_option(self) -> list[str] | None:
        """`--delete --topic orders`, `--delete-vm`, `--action=delete`"""
        leading = [word.text for word in self._words if word.is_subcommand and not word.option][:2]
        if any(_is_other_verb(each) or each in _HAVE_THEIR_OWN_OPTIONS for each in leading):
            return None
        nouns = tuple(noun for each in leading if each not in VERBS for noun in nouns_in(each))
        for option in self._options.given:
            name = option.names[-1]
            is_action = name.lstrip("-") in _ACTIONS and option.value is not None
            word = option.value.text if is_action and option.value else name
            deletion = None if option.is_off or len(word) < 4 else deletion_in(word)
            if deletion and not is_slight(nouns) and self._is_loss_by_option(deletion, nouns):
                return [*leading, f"{name}={word}" if is_action else name]
        return None

    def in_confirmation(self) -> list[str] | None:
        return [flag for flag in self._flags if any(each in flag for each in _CONFIRMATIONS)][:1] or None

    def _is_loss(self, deletion: Deletion, word: str, before: list[str], after: list[str]) -> bool:
        if before and (_is_looked_at(before, word) or not _acts_on(before, deletion, after)):
            return False
        is_bare = not deletion.nouns
        nouns = tuple(noun for each in before for noun in nouns_in(each)) + deletion.nouns
        if is_bare and after:
            nouns += _nouns_after_the_verb(after, has_noun=bool(nouns))
        whole = Deletion(deletion.verb, nouns)
        if (whole.is_slight and not self._is_hosted(whole)) or "--cache" in self._flags:
            return False
        if nouns[-1:] in (("env",), ("var",)) and any(each.isupper() for each in after):  # a setting
            return False
        if whole.is_of_value:
            return True
        if deletion.verb in TIDIES:
            return not nouns and self._tidies_a_store(deletion.verb)
        if not is_bare and ":" not in word and "." not in word:  # `remove-background`
            return deletion.verb in DELETES or self._is_for_a_service(after)
        if deletion.verb == "purge" and not (nouns or after or self._flags):  # its own cache, as a rule
            return self._is_for_a_service([])
        if deletion.verb in DELETES:
            return bool(nouns) or not self._is_about_files(after)
        return self._removes_something(deletion.verb, bool(nouns), after)

    def _is_hosted(self, deletion: Deletion) -> bool:
        """A shop's theme, a service's feature flag and a remote backup only sound like the tool's own."""
        if deletion.verb not in DELETES:
            return False
        if deletion.nouns == ("remote",):
            return _KEEPS_DATA.search(self._program) is not None
        has_an_id = any(word.text.isdigit() for word in self._words) or any(
            map(_NAMES_AN_OWNER.search, self._flags)
        )
        return deletion.nouns[-1] in ("theme", "flag") and has_an_id

    def _removes_something(self, verb: str, has_noun: bool, names: list[str]) -> bool:
        """`TOOL remove NAME` is how most package managers put it."""
        if any(map(_VERSION.fullmatch, names[:1])) or (not has_noun and self._is_about_files(names)):
            return False
        # Behind a wrapper that we do not know, `rm -rf` is the program of that name.
        if self._options.has("-rf -fr -Rf"):
            return self._is_for_a_service(names)
        is_named = bool(names) or "--all" in self._flags or any(word.option for word in self._words)
        return has_noun or (is_named and (verb == "rm" or self._is_for_a_service(names)))

    def _is_loss_by_option(self, deletion: Deletion, nouns: tuple[str, ...]) -> bool:
        if deletion.nouns:
            return deletion.verb not in TIDIES and deletion.is_of_value
        texts = [word.text for word in self._words]
        if deletion.verb in TIDIES:
            return Deletion(deletion.verb, nouns).is_of_value or self._tidies_a_store(deletion.verb)
        if deletion.verb in ("drop", "truncate", "terminate", *REMOVES):  # `--drop 0.1`, `--rm`
            return deletion.verb != "rm" and self._is_for_a_service(texts)
        return not self._is_about_files([word.text for word in self._words if _is_operand(word)])

    def _tidies_a_store(self, verb: str) -> bool:
        if verb not in ("prune", "expire", "forget"):
            return verb == "revoke"
        options = [*self._flags, *(word.option for word in self._words)]
        has_retention = any(each in option for option in options for each in _RETENTION)
        return has_retention or _KEEPS_DATA.search(self._program) is not None

    def _is_for_a_service(self, names: Sequence[str]) -> bool:
        if _KEEPS_DATA.search(self._program) or _MANAGES.search(self._program):
            return True
        return self._options.has(_NAME_A_SERVICE) or any(map(_REMOTE_NAME.fullmatch, names))

    def _is_about_files(self, names: Sequence[str]) -> bool:
        """A tool that is given a local file deletes a page, a frame or a tag in it."""
        has_file = any(_FILE.fullmatch(each) or each.startswith(("./", "../")) for each in names)
        is_manifest = self._options.has("-f") and any(each.endswith((".yaml", ".yml")) for each in names)
        return has_file and not is_manifest and not self._is_for_a_service(names)


def _is_operand(word: _Word) -> bool:
    """Not the file in `--config acme.yml --delete`."""
    return not word.option or deletion_in(word.option) is not None


def _is_verb_after_option(word: _Word, after: list[str]) -> bool:
    """`--action delete` and `--wait delete shop` delete, and `--on-error delete` does not."""
    if word.option.lstrip("-") in _ACTIONS:
        return deletion_in(word.text) is not None
    return word.text in VERBS and bool(after) and not _SELECTS.fullmatch(word.option)


def _is_other_verb(word: str) -> bool:
    """`list`, `list-users` and `users:list`, but not `record-set`, `read-replica` or `ssh-key`."""
    parts = parts_of(word)
    if len(parts) < 2 or ":" in word:
        return word == "ssh" or not OTHER_VERBS.isdisjoint([*parts[:1], *parts[-1:]])
    return parts[0] in _START_NO_NOUN


def _is_looked_at(before: list[str], word: str) -> bool:
    """The job in `logs purge-job` is only read, and `can-i delete pods` only asks."""
    asks = (
        "can-i" in before
        or "check" in before[:-1]
        or before[-2:] in (["permission", "check"], ["query", "check"])
    )
    return asks or (before[-1] in _READS_A_NAME and word not in VERBS)


def _acts_on(before: list[str], deletion: Deletion, after: list[str]) -> bool:
    """Whether the words before the verb name what it acts on."""
    last = before[-1]
    if last in VERBS_OR_NOUNS:
        # `run delete 42` deletes a run, and `run destroy` starts a task that says what it does.
        is_plain = deletion.verb in ("destroy", "wipe", "nuke") and last in ("run", "preview")
        return is_plain or (last not in ("search", "exec") and deletion == Deletion("delete") and bool(after))
    if is_valuable(nouns_in(last)):
        return True
    is_package_manager = spec_of(last).ecosystem is not None  # behind a wrapper, as in `sail npm remove`
    return "search" not in before and not (is_package_manager and deletion.verb in REMOVES)


def _nouns_after_the_verb(after: list[str], *, has_noun: bool) -> tuple[str, ...]:
    """In `delete cache` and `db delete tag v1` there is one. In `db delete cache` that is a name."""
    nouns = nouns_in(after[0]) if _SUBCOMMAND.fullmatch(after[0]) and not after[0][-1].isdigit() else ()
    if has_noun:
        return nouns if len(after) > 1 and is_slight_anywhere(nouns) else ()
    return nouns if is_valuable(nouns) or Deletion("rm", nouns[-1:]).is_slight else ()
