"""Secrets behind a name: in variables, options with `=`, headers, queries, and JSON, YAML, ini or SQL."""

from collections.abc import Iterator

from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.paste.secrets.values import (
    Evidence,
    Meaning,
    is_prose,
    is_secret,
    meaning_of,
    words_of,
)
from shellguard.analysis.text import Span
from shellguard.lazy import regex

_NAME = r"(?<![\w.-])([\w.-]{1,120}+)"
_AFTER_NAME = r"""(?:\\?['"]\]?|\]|: (?:str|string|String)(?= =))?"""
_SEPARATOR = r"([ \t]{0,40}+(?::[=-]|\?=|=>|(?<=\w)==(?=\w)|=(?![=~])|:(?!:|//))[ \t]{0,40}+)"
_FIELD = regex(_NAME + _AFTER_NAME + _SEPARATOR)
# Other ways to put a name and a value together. The value follows the match.
_PAIRS = (
    regex(r"<([\w.-]{1,80})>(?=[^<\n]{1,400}</)"),
    regex(
        r"""(?:define|set|put|add|append|getenv|environ\.get)\w{0,16}\( ?['"]([\w.-]{1,80})['"], ?(?=['"])"""
    ),
    regex(r"""['"](--[\w-]{1,80})['"], ?(?=['"][^-])"""),
    regex(
        r"""(?i)(?:name|key)\\?"?[=:] ?\\?['"]?([\w./-]{1,120}+)\\?['"]?"""
        r"""[\s,]{1,80}+\\?"?\w{0,9}value\\?"?[=:] ?"""
    ),
)
_SQL = regex(
    r"(?i)\b(?:identified(?: with \w{1,40})? by(?: password)? +|(?<!-)(?:user|role) [^\n;]{1,200}? password +"
    r"|password ?= ?password\(|set password for \S{1,99} ?= ?(?:password\()?)"
    r"(?=\\?['\"])|\bidentified by +(?=[^\s'\"]{1,200};)"
)
_HEADER = regex(
    r"""(?i)(?<![a-z])(?:authorization\\?['"]? ?[:=](?:\\? )?\\?['"]?"""
    r"(?:(?:bearer|basic|token|bot|api-?key|key|oauth|digest|negotiate|ssws|splunk"
    r"|[\w-]{1,20}(?= +[\w+/=.-]{12}))\\? ++)?+|(bearer)\\? ++)"
)
_COOKIE = regex(r"""(?i)(?<![a-z_])cookie: ?+([^\n'"]{1,8000}+)""")
_COOKIE_OPTION = regex(r"""\s(?:-b|--cookie)[ =]['"]?([\w.-]{1,200}=)([^\s'"]++(?:(?<=;) [^\s'"]++)*+)""")
_TUPLE = regex(r"""(?i)auth(?:=\(|\()['"][^'"\n]{0,80}['"], ?(?=['"])""")
_EXPECT = regex(
    r"""(?i)pass(?:word|phrase)[^\n]{0,40}?[\s{;]{1,40}send (?:-- )?\\?"([^"\n\\]{1,200})\\+[rn]"""
)
_KUBERNETES_DATA = regex(r"(?m)^(?:stringData|data):[ \t]*\r?\n((?:[ \t]+.*\n?)+)")
_YAML_VALUE = regex(r"(?m)^[ \t]++[\w.-]++: ++")
_BLOCK = regex(r"[|>][+-]?\r?\n[ \t]{1,80}(\S+)(?=\r?\n|$)")

_QUOTED = {
    "'": regex(r"'((?:[^'\n]|'\\''|'\"'\"'){0,8000}+)'"),
    '"': regex(r'"((?:[^"\\\n]|\\.){0,8000}+)"'),
    '\\"': regex(r'\\"((?:[^"\\\n]|\\[^"\n]){0,8000}+)\\"'),
    "\\'": regex(r"\\'([^'\n]{0,8000}?)\\'"),
    "$'": regex(r"\$'((?:[^'\\\n]|\\.){0,8000}+)'"),
    "“": regex(r"“([^”\n]{0,8000}+)”"),
    "\u2018": regex("\u2018([^\u2019\n]{0,8000}+)\u2019"),
}
_QUOTED_IN_QUOTES = regex(r"""(?:'"'"'|'\\'')([^'\n]{1,400})'""")
_PLAIN = r"""(?:[^\s'"&;|<>()\\]|\\[^\nn"']|\\n(?![\w-]*+[=:'"\s]))"""
# An operator inside a value is part of it only where no command or other field can follow.
_GOES_ON = (
    rf"""[&;|<>()](?![\w.\[\]-]++ ?=|[&|>]|\$)(?={_PLAIN}{{0,200}}?[A-Z\d!@#%^*]|{_PLAIN}{{1,200}}+['"])"""
)
_BARE = regex(rf"(?:{_PLAIN}|{_GOES_ON})++")
_QUOTED_PIECES = regex(rf"""(?:'[^'\s]{{1,200}}'|"[^"\s]{{1,200}}"|{_PLAIN}){{2,400}}+(?![^\s;&|)])""")
_TO_LINE_END = regex(r"""(?:[^\s'"]| (?![ #])){1,2000}+(?=[ \t]*(?:#.*)?\r?(?:\n|$))""")
_NEXT_FIELD = regex(r"[,?][\w.\[\]-]+=")
_CODE = regex(
    r"[A-Za-z_][A-Za-z_.]*(?:\(|\[[\w'\"-])|(?:self|this|cls|config|settings|args|opts|options|env)\.[A-Za-z_.]+,?$|[\[{(]|[A-Za-z_]+,$|[&*]\w+$|[A-Za-z_]+(?:\):|\[)$|[rbf]['\"]"
)
_DEFAULT = regex(r"\$\{\w+:?[-=]([^{}]+)\}")
_BEFORE_A_SETTING = regex(r"""(?:^[ \t#+>-]*|[{,'"] ?|\\n *|(?:-H|--header)[ =]?)$""")
_SED_EDIT = regex(r"""['" ]s([/|#,])[^'"]*\1[^'"]*$""")
_LOOK_BACK = 60


def find(text: str) -> Iterator[Secret]:
    position = 0
    for match in _FIELD.finditer(text):
        if match.end() > position and (
            secret := _in_field(text, match[1], match[2], match.start(), match.end())
        ):
            position = secret.span.end
            yield secret
    for pattern in _PAIRS:
        for match in pattern.finditer(text):
            if meaning := meaning_of(match[1]):
                yield from _at(text, match.end(), meaning)
    for pattern in (_SQL, _TUPLE):
        for match in pattern.finditer(text):
            yield from _at(text, match.end(), Meaning("a password", Evidence.NONE))
    for match in _HEADER.finditer(text):
        yield from _at(text, match.end(), Meaning("a token", Evidence.MIXED if match[1] else Evidence.NONE))
    for match in _EXPECT.finditer(text):
        if is_secret(match[1]):
            yield Secret("a password", Span(*match.span(1)))
    for pattern in (_COOKIE, _COOKIE_OPTION):
        for match in pattern.finditer(text):
            cookies = "".join(match.groups())
            if any(map(_is_login_cookie, cookies.split(";"))) and "$(" not in cookies and "`" not in cookies:
                yield Secret("a cookie", Span(*match.span(pattern.groups)))
    if "kind: Secret" in text:
        yield from _in_manifests(text)


def _is_login_cookie(cookie: str) -> bool:
    name, has_name, value = cookie.strip().rstrip("=").partition("=")
    if not has_name:
        return " " not in name and is_secret(name)
    return is_secret(value, Evidence.NONE if meaning_of(name[:120]) else Evidence.MIXED)


def _in_field(text: str, name: str, separator: str, start: int, end: int) -> Secret | None:
    before = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2] if meaning_of(name) else None
    if before is None or not (meaning := _meaning_here(name, separator, before, text[end : end + 1])):
        return None
    if separator.strip() == ":" and (block := _BLOCK.match(text, end)):
        span = Span(*block.span(1))
    elif found := _value(text, end, is_setting=separator != "=" and not before.strip(" \t-"), before=before):
        span = found
    else:
        return None
    value = text[span.start : span.end]
    is_member = name.startswith(("self.", "this."))
    if span.start == end and (
        is_member or _CODE.match(value) or text.startswith("(", span.end) or value == name
    ):
        return None
    if (
        len(words := words_of(value[:120])) > 1
        and words == words_of(name)
        and value.replace("_", "").isalpha()
    ):
        return None
    if default := _DEFAULT.fullmatch(value):
        span, value = Span(span.start + default.start(1), span.start + default.end(1)), default[1]
    if is_prose(value) and (span.start == end or separator != "="):
        return None
    is_literal = text[span.start - 1] == "'"
    return Secret(meaning.kind, span) if is_secret(value, meaning.evidence, literal=is_literal) else None


def _meaning_here(name: str, separator: str, before: str, first: str) -> Meaning | None:
    """What stands around a name can make it more telling, or less."""
    meaning = meaning_of(name)
    if meaning is None or (before.endswith("$") and "=" not in separator):
        return None
    if name == "passwd" and before.endswith("/"):
        return None
    if before.endswith(("?", "&")) and name.lower().rpartition("-")[2] in ("key", "sig", "signature"):
        return meaning._replace(evidence=Evidence.NONE)
    if separator in (":-", ":=") and before.endswith("${"):
        return meaning
    if separator == "=" and name.isupper() and meaning == ("a key", Evidence.NOT_WORDS):
        return meaning._replace(evidence=Evidence.NONE)  # in the environment, and so no constant in code
    if separator == "=":
        return _at_least(meaning, Evidence.NOT_WORDS) if name == "--secret" else meaning
    if separator.startswith("=") and first not in "'\"":  # `PASSWORD= make`
        return _at_least(meaning, Evidence.MIXED)
    if (name, separator) == ("pass", ":"):  # how OpenSSL takes one
        return meaning
    if separator == ":" and first not in "\\'\"" and "-" not in name.strip("-"):
        # No header, but perhaps an ARN, an image's tag or a line of grep's.
        return None if before.endswith((":", "/")) and name.islower() else _at_least(meaning, Evidence.MIXED)
    is_setting = _BEFORE_A_SETTING.search(before) or (first in "'\"" and "=" in separator)
    return meaning if is_setting else _at_least(meaning, Evidence.MIXED)


def _at_least(meaning: Meaning, evidence: Evidence) -> Meaning:
    return meaning._replace(evidence=max(meaning.evidence, evidence))


def _at(text: str, start: int, meaning: Meaning) -> Iterator[Secret]:
    if span := _value(text, start):
        value = text[span.start : span.end]
        if is_secret(value, meaning.evidence, literal=text[span.start - 1] == "'") and not is_prose(value):
            yield Secret(meaning.kind, span)


def _value(text: str, start: int, *, is_setting: bool = False, before: str = "") -> Span | None:
    """Without its quotes. A setting, as in YAML or an ini file, goes on to the end of its line."""
    quote = text[start : start + 2] if text[start : start + 2] in _QUOTED else text[start : start + 1]
    if quote in _QUOTED:
        return _quoted_value(text, start, quote)
    if text.startswith(("${", "{{", "$(", "<", "`"), start) and not _DEFAULT.match(text[start : start + 400]):
        return None
    if is_setting and (line := _TO_LINE_END.match(text, start)):
        return Span(start, start + len(line[0].rstrip(" ;")))
    if before.endswith(('-e "', "-e '", '="', "='", 'env "', "env '")):  # one argument holds name and value
        whole = _QUOTED[before[-1]].match(before[-1] + text[start : start + 400])
        if whole and "=" not in whole[1]:
            return Span(start, start + len(whole[1].rstrip(";")))
    if not (bare := _BARE.match(text, start, start + 8000)):
        return None
    if text.startswith(("'", '"'), bare.end()) and (pieces := _QUOTED_PIECES.match(text, start)):
        bare = pieces if before[-1:] not in ("'", '"') and pieces[0].endswith(("'", '"')) else bare
    value = bare[0]
    if next_field := _NEXT_FIELD.search(value):
        value = value[: next_field.start()]
    if edit := _SED_EDIT.search(before):
        value = value.partition(edit[1])[0]
    if "{" not in value and "{" in before:
        value = value.partition("}")[0].rstrip(",")
    return Span(start, start + len(value))


def _quoted_value(text: str, start: int, quote: str) -> Span | None:
    if nested := _QUOTED_IN_QUOTES.match(text, start):
        return Span(*nested.span(1))
    match = _QUOTED[quote].match(text, start)
    if match is None:
        bare = _BARE.match(text, start + len(quote), start + 8000)
        return Span(*bare.span()) if bare and bare[0][0].isalnum() else None
    # In `read -p "Password: " a; echo "b"`, the quote ends a string.
    if match[1][:1].isspace() or (match[1].startswith(tuple(";),|&.+")) and " " in match[1]):
        return None
    if match[1].startswith(("'$", '"$')) or text[match.end() : match.end() + 1] == "$":
        return None
    pieces = _QUOTED_PIECES.match(text, start) if text[start - 1] == "=" else None
    is_one_word = pieces and pieces.end() > match.end() and text[match.end()] not in ",}]/>"
    return Span(*pieces.span()) if pieces and is_one_word else Span(*match.span(1))


def _in_manifests(text: str) -> Iterator[Secret]:
    """In a Kubernetes Secret every value is one, whatever its name."""
    offset = 0
    for document in text.split("\n---"):
        for data in _KUBERNETES_DATA.finditer(document) if "\nkind: Secret\n" in f"\n{document}\n" else ():
            for field in _YAML_VALUE.finditer(text, offset + data.start(1), offset + data.end(1)):
                yield from _at(text, field.end(), Meaning("a secret", Evidence.NONE))
        offset += len(document) + len("\n---")
