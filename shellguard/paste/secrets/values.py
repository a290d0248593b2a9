"""Whether what stands in a secret's place is one, or only a placeholder, a reference or a path."""

from enum import IntEnum
from functools import lru_cache

from shellguard.lazy import regex


class Evidence(IntEnum):
    """How much a value must look like a secret. The vaguer its place, the more."""

    NONE = 0  # even `letmein`
    NOT_WORDS = 1  # `1234`, but not `name` or `db-login`
    MIXED = 2  # `hunter2`
    OPAQUE = 3  # `4f9c2a7be1d04c58`


_NOUN = r"password|passwd|passphrase|pass|secret|token|key|credentials?|value|string|hash|cookie|jwt|code"
_FILLER = (
    r"my|the|an?|some|new|old|real|actual|own|strong|secure|long|random|sample|dummy|fake|test|demo|here|goes"
    r"|put|enter|paste|set|to|of|from|api|access|auth|bearer|client|private|personal|app|db|database|root"
    r"|user|name|admin|id|pw|pwd|github|gitlab|aws|openai|npm|registry|license|session|refresh"
)
_PLACEHOLDER = regex(
    rf"(?i)(?:(?:{_FILLER})[ _-]?){{0,5}}(?:{_NOUN})(?:[ _-]?(?:{_FILLER}|{_NOUN})){{0,5}}"
    r"|[\w-]{0,16}(?:\*{3,}|\.{3,}|…|•+)[\w-]{0,4}|x+|\W+|todo|tbd|fixme|foo|bar|foobar|x-oauth-basic"
    r"|[\w-]{0,12}<[A-Za-z][^<>]*>|\[[A-Za-z _-]+\]|\{[A-Za-z_ .-]+\}|__[A-Z_]+__|@[A-Z_]+@"
)
_MARKED_AS_PLACEHOLDER = regex(
    r"(?i:x{5}|(?<![a-z0-9])xxx+(?![a-z0-9])|placeholder|(?:change|replace)[_-]?(?:me|this|it)(?![a-z0-9])"
    r"|(?<![a-z0-9])(?:your|example|insert|replace)(?:[ _-]|$|(?=[a-z]+$)))|EXAMPLE|REDACTED|^(?i:redacted)$"
)
_NAME_IN_CAPITALS = regex(r"(?:[A-Z]+_)+(?:PASSWORD|PASS|TOKEN|SECRET|KEY|HERE)")
# Settings, types, and the words with which a sentence goes on.
_KEYWORDS = frozenset(
    "true false yes no on off none null nil undefined empty unset auto default required optional enabled"
    " disabled always never prompt stdin ask include omit read write inherit 0 1 str bytes int bool boolean"
    " any text the a an to is are was be in of or and for if not with as from that this it must can will"
    " option flag here bearer basic then do done fi else".split()
)
_SUBSTITUTION = regex(r"\$\([^)]*\)|^\$\(|`[^`]*`|^`|\$\{[\w{#!]|\{\{|^%\w+%$|^%[(sq]|#\{|^\(.*\)$")
_VARIABLE = regex(r"(?:^|[-_/:.= ,\"'])\$(?:[A-Za-z_@*]|\d(?![\w$]))|\$[A-Z][A-Z_]{2,}|\$\(|`")
_WHOLE_VARIABLE = regex(r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]*(?:pass|token|secret|key)[a-z_]*|\d)")
_ELSEWHERE = regex(
    r"(?:env|file|fd|arn|vault|secretref|ref\+\w+|ssm|keyring):|[a-z][a-z0-9+]{1,15}://|projects/|id=|type="
    r"|@(?:-$|[\w./~-]*[./][a-z]+$)|![A-Za-z]+(?: |$)|process\.env|os\.environ|-----|[<>]\("
)
_PATH = regex(
    r"(?:~|\.\.?)(?:/.*)?|@?path/to/.*|[A-Z]:\\.*|/[a-z._][\w.@-]*/[\w./@ *-]*|/[a-z._-]+|/Users/.*"
    r"|[\w./*-]+\.(?:txt|json|ya?ml|toml|ini|conf|cfg|env|pem|key|crt|pub|p12|pfx|jks|gpg|asc|age|enc|log"
    r"|csv|xml|sql|db|md|sh|py|js|ts|gz|zip|html|php)"
)
_COMMAND = regex(r" (?:--?[A-Za-z]|[|>]|&&|[~/])|[;|] |://")
_SEARCH_PATTERN = regex(
    r"\^?(?:\\?\()?(?:\.[*+]|\[\^|\[[\w-]+\][*+{]|\\[KSsw1-9]\W|\\[1-9]$)|\$?/(?:$|[a-z]$)"
)
_PART = regex(r"[^-_./: ,@=]+")
_PLAIN_PART = regex(r"[A-Za-z]?[a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]+|\d{1,4}|[a-z]\d{1,2}|[a-z]\d+[a-z]")
_NUMBERED_WORD = regex(r"[A-Z]?[a-z]+\d{1,4}")
_LOGIN_OR_LEET = regex(r"\w+[@:]\w+")  # `me:letmein`, `P@ssword`
_VERSION = regex(r"[~^><=v]*\d+\.[\dx]+\.[\dx]+(?:[-+ ].*)?|-\d+")
_LONGEST_JUDGED = 300


@lru_cache(maxsize=256)
def is_secret(value: str, evidence: Evidence = Evidence.NONE, *, literal: bool = False) -> bool:
    """`literal` says that the value stands in single quotes, where a shell expands nothing."""
    value = value[:_LONGEST_JUDGED]
    if not value.strip() or value.lower() in _KEYWORDS or is_placeholder(value):
        return False
    if _is_reference(value, literal) or _PATH.fullmatch(value):
        return False
    if _VERSION.fullmatch(value) or _SEARCH_PATTERN.match(value):
        return False
    # Redacting a command would hide it from the box, and from whoever reads the log.
    return not _COMMAND.search(value) and _shows(value, evidence)


def is_placeholder(value: str) -> bool:
    value = value[:_LONGEST_JUDGED]
    is_filler = len(value.strip("0")) == 0 or (len(value) < 60 and _PLACEHOLDER.fullmatch(value))
    return bool(is_filler or _MARKED_AS_PLACEHOLDER.search(value) or _NAME_IN_CAPITALS.fullmatch(value))


def is_words(value: str) -> bool:
    """Such as `db-login-2`, `getUserName` or `us-east-1`."""
    parts = _PART.findall(value[:_LONGEST_JUDGED])
    if len(parts) == 1:
        return parts[0].isalpha() and len(parts[0]) < 24 and bool(_PLAIN_PART.fullmatch(parts[0]))
    return all(
        len(part) < 24 and (_PLAIN_PART.fullmatch(part) or _NUMBERED_WORD.fullmatch(part)) for part in parts
    )


def is_prose(value: str) -> bool:
    return " " in value and not _KEYWORDS.isdisjoint(value.lower().split())


def _is_reference(value: str, literal: bool) -> bool:
    if _SUBSTITUTION.search(value) or _ELSEWHERE.match(value):
        return True
    return bool(_WHOLE_VARIABLE.fullmatch(value) if literal else _VARIABLE.search(value))


def _shows(value: str, evidence: Evidence) -> bool:
    if evidence is Evidence.NONE:
        return True
    is_mixed = "." not in value and len(value) > 5 and _LOGIN_OR_LEET.fullmatch(value)
    if is_words(value) and not (is_mixed and evidence < Evidence.OPAQUE):
        return False
    if evidence is Evidence.NOT_WORDS:
        return len(value) > 3
    if " " in value or not any(map(str.isalpha, value)) or any(char in value for char in "[]{}(),|"):
        return False
    if evidence is Evidence.MIXED:
        return len(value) >= 6 and (len(value) >= 16 or not value.isalpha())
    return len(value) >= 12 and not _NUMBERED_WORD.fullmatch(value) and not value.replace("_", "").isalpha()
