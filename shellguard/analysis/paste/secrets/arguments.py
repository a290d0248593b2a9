"""Secrets that are a command's arguments, or its input."""

from collections.abc import Iterator
from itertools import islice, pairwise

from shellguard.analysis.effects.values import Value
from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.paste.secrets.values import Evidence, is_prose, is_secret, meaning_of
from shellguard.analysis.paste.secrets.words import Command, Word, commands, unquoted
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import Match, matching
from shellguard.analysis.programs.spec import names_given_secrets, spec_of
from shellguard.analysis.text import Span
from shellguard.lazy import regex

_NAME = regex(r"[\w./:@-]{2,200}")
_PORTS = regex(r"(?:[\d.]+:)?\d+(?:-\d+)?:\d+(?:-\d+)?(?:/\w+)?")
_PLAIN_ARGUMENT = regex(r"-|.*[/:]|[a-z_]+\d?$")
_ATTACHED = regex(r"-h?p(?!ass|w|sk|in$|rivate|roxy)")  # `-pMyPassword` is no option's name
_LINE = regex(r"(?:[^\n\\]|\\[^n])+|\\n|\n")
_READS_INPUT = regex(
    r"--?(?:[\w-]*(?:pass|token|key|secret)[\w-]*-(?:stdin|fd)|with-token|with-api-key|stdinpass)\b"
)
_SECRET_FILE = regex(r"(?i)(?:^|[/._-])(?:pass(?:word)?|token|secret|api[_-]?key)(?:\.txt)?$")
# After one of these, a name is followed by its value.
_SETTERS = frozenset("set SET setenv setx config config:set env:set ENV add-environment machine".split())
# After one of these, `mysql` names a user, a container or a folder.
_BEFORE_A_NAME = frozenset("-name -iname --name -user -group -path -u -h --link find mkdir".split())
_USER_OPTIONS = frozenset(("-u", "-U", "--user", "--username"))
_SEPARATORS = ":%,/="
_MOST_PROGRAMS = 8  # in one command


def find(text: str) -> Iterator[Secret]:
    for command in commands(text):
        words = command.words
        if not words:
            continue
        yield from _behind_names(command)
        programs = dict(islice(_programs(words), _MOST_PROGRAMS))
        for program, index in programs.items():
            yield from _in_their_places(program, words[index + 1 :], command)
        yield from _beside_a_user(words)


def _judged(word: Word, kind: str, evidence: Evidence = Evidence.NONE) -> Iterator[Secret]:
    value = unquoted(word)
    is_literal = word.text.startswith(("'", "$'"))
    if is_secret(value.text, evidence, literal=is_literal) and not _PORTS.fullmatch(value.text[:50]):
        yield Secret(kind, Span(value.start, value.start + len(value.text)))


def _behind_names(command: Command) -> Iterator[Secret]:
    """`--token X`, `set -gx API_TOKEN X`, `--name db-password --value X`, and `--password-stdin`."""
    words, is_setting, named, reads = command.words, False, None, False
    for index, word in enumerate(words):
        name = word.text.strip("'\"")
        is_option = name.startswith("-")
        if is_option and _READS_INPUT.match(name[:80]):
            reads = True
        elif words[0].text == "read" and index and (meaning := meaning_of(name[:120])):
            reads = meaning.evidence is Evidence.NONE
        if index + 1 == len(words) or not _NAME.fullmatch(name):
            continue
        value, meaning = words[index + 1], meaning_of(name)
        if name == "--value" and named:
            yield from _judged(value, *named)
        elif name in _SETTERS:
            is_setting = True
        if not meaning or value.text.startswith(("-", "=")) or name.endswith(":"):
            continue
        kind, evidence = meaning
        if is_option:
            if _ATTACHED.match(name):
                continue
            if name == "--secret":  # as often the name of one
                evidence = Evidence.NOT_WORDS
            if not _is_a_flag(name, words[max(index - 20, 0) : index]):
                yield from _judged(value, kind, evidence)
        elif index and words[index - 1].text in ("--name", "--key"):
            named = meaning
        elif index and words[index - 1].text.startswith("-") and meaning_of(words[index - 1].text[:120]):
            continue  # itself a value, as in `--password password`
        elif name.lower() in ("secret", "passwd", "pass", "key", "auth") and not is_setting:
            continue  # a subcommand, followed by a name
        elif is_setting or (
            len(words) == 2 and index == 0 and kind == "a password" and value.text[-1] != "."
        ):
            yield from _judged(value, kind, evidence)
        elif "/" not in name and "." not in name[0] + name[-4:] and evidence is Evidence.NONE:
            value = words[index + 2] if value.text == "is" and index + 2 < len(words) else value
            if "=" not in value.text.rstrip("="):
                yield from _judged(value._replace(text=value.text.rstrip(".,")), kind, Evidence.MIXED)
    for line in _input(command) if reads else ():
        yield from _judged(line, "a password")
    if _SECRET_FILE.search(command.output.strip("'\"")[-40:]):
        for line in _printed(command):
            if "=" not in line.text.rstrip("=") and not is_prose(line.text):
                yield from _judged(line, "a secret")


def _programs(words: list[Word]) -> Iterator[tuple[str, int]]:
    """Anywhere in the command, since `sudo`, `docker exec`, a prompt or a cron schedule can come first."""
    seen = set()
    for index, word in enumerate(words):
        folder, _, name = word.text.rpartition("/")
        if name in seen or name not in names_given_secrets():
            continue
        if index == 0 or (
            words[index - 1].text not in _BEFORE_A_NAME and (folder in ("", ".") or folder.endswith("bin"))
        ):
            seen.add(name)
            yield name, index


def _is_a_flag(option: str, before: list[Word]) -> bool:
    """To `psql`, `--password` means that it is to ask for one."""
    return any(spec_of(word.text).root["options"].get(option, ((), "="))[1] == "" for word in before)


def _in_their_places(program: str, arguments: list[Word], command: Command) -> Iterator[Secret]:
    """Where the program's spec says that it takes one."""
    values = [Value(text, span=Span(start, start + len(text))) for text, start in arguments]
    for found in matching(Invocation(program, values), "secret"):
        for place in found.usage.secret:
            separator = place[-1] if place[-1] in _SEPARATORS and not place.startswith("/") else ""
            kind = "a password" if place.startswith("-") else "a secret"
            evidence = Evidence.MIXED if place.endswith("?") else Evidence.NONE
            for word in _at(place.removesuffix(separator).removesuffix("?"), found, command):
                for secret in _after(separator, word) if separator else [word]:
                    yield from _judged(secret, kind, evidence)


def _at(place: str, found: Match, command: Command) -> list[Word]:
    if place == "stdin":
        return list(_input(command))
    if place.startswith("-"):
        given = [each for each in found.invocation.given if place in each.names]
        # After an undeclared letter, the option may be part of that one's value, as in `-upete`.
        values = [
            each.value for each in given if each.value and not (each.is_doubtful and _is_cut(each.value))
        ]
        return [_word(value) for value in values if _is_cut(value) or not value.text.startswith("-")]
    if place.startswith("/"):
        words = [each for each in found.invocation.operands if each.text.startswith(place)]
        return [_word(each.with_text(each.text.removeprefix(place))) for each in words]
    doubtful = found.invocation.doubtful
    after_long = {word for before, word in pairwise(found.invocation.arguments) if len(before.text) > 2}
    operands = [
        _word(each)
        for position, each in enumerate(found.rest, found.end)
        if not (position in doubtful and each.text.isalpha() and each in after_long)
    ]
    if place == "all":
        return operands
    chosen = operands[-1:] if place == "last" else operands[int(place) - 1 :][:1]
    return [word for word in chosen if not _is_setting(word.text)]


def _is_cut(value: Value) -> bool:
    """Whether it was attached to its option."""
    return value.span is not None and len(value.text) < value.span.end - value.span.start


def _word(value: Value) -> Word:
    """An attached value is the end of the word that it came from."""
    return Word(value.text, value.span.end - len(value.text) if value.span else 0)


def _is_setting(text: str) -> bool:
    """As in `vault login username=me`. Its name says whether it is a secret."""
    name, _, value = text.partition("=")
    return bool(value.strip("=")) and name.replace("_", "").isalpha() and name.islower()


def _after(separator: str, word: Word) -> Iterator[Word]:
    """The password of `user:password`. With a key for a user, as some APIs have it, also the user."""
    inside = unquoted(word)
    user, found, rest = inside.text.partition(separator)
    if separator == "/":  # user/password@database
        rest = rest.rpartition("@")[0] or rest
    if separator == ":" and len(user) >= 16 and "@" not in user and is_secret(user, Evidence.OPAQUE):
        yield Word(user, inside.start)
    if not found or user.count("'") % 2 or user.count('"') % 2 or user.count("{") > user.count("}"):
        return
    start = inside.start + len(user) + 1
    # Put back in single quotes, which lie outside its span, it is read as the shell reads it.
    yield Word(f"'{rest}'", start - 1) if word.text.startswith("'") and inside != word else Word(rest, start)


def _input(command: Command) -> Iterator[Word]:
    for given in command.given:
        yield from _lines(given)
    for source in command.piped_from:
        yield from _printed(source)


def _printed(command: Command) -> Iterator[Word]:
    texts = [word.text for word in command.words[:4]]
    if "cat" in texts:
        for given in command.given:
            yield from _lines(given)
    elif printer := next(
        (index + 1 for index, text in enumerate(texts) if text in ("echo", "printf", "yes")), 0
    ):
        for word in command.words[printer:]:
            if word.text not in ("-n", "-e", "-en", "-ne") and "%s" not in word.text:
                yield from _lines(word)


def _lines(word: Word) -> Iterator[Word]:
    inside = unquoted(word)
    if "\n" not in inside.text and "\\n" not in inside.text:
        yield word
        return
    for line in _LINE.finditer(inside.text):
        if line[0] not in ("\n", "\\n") and not (line[0].count("'") % 2 or line[0].count('"') % 2):
            yield Word(line[0], inside.start + line.start())


def _beside_a_user(words: list[Word]) -> Iterator[Secret]:
    """Programs without number take `-u USER -p PASSWORD`. To others `-p` is a port, a path or a priority."""
    has_user = False
    for option, value in pairwise(words):
        if option.text in _USER_OPTIONS and not value.text.startswith("-"):
            has_user = words[0].text != "sudo" or option is not words[1]
        elif has_user and option.text in ("-p", "-P") and not _PLAIN_ARGUMENT.match(value.text):
            yield from _judged(value, "a password", Evidence.MIXED)
