"""What a name says of its value, and whether a value is a secret or a placeholder, a reference or a path."""

from enum import IntEnum
from functools import lru_cache

from shellguard.lazy import NamedTuple, regex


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


_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# These count at the end of a longer word too, as in PGPASSWORD and authtoken.
_ENDINGS = {
    "a password": ("password", "passwd", "passphrase", "passcode", "pass", "pwd"),
    "a token": ("token",),
    "a secret": ("secret",),
    "a key": tuple(
        f"{use}key" for use in "api access secret private auth app master license account".split()
    ),
}
_WHOLE_WORDS = {
    "a password": "pw psk pin otp totp rootpw bindpw masterauth".split(),
    "a token": "pat jwt bearer".split(),
    "a secret": "credential credentials creds mnemonic".split(),
}
_VAGUE_WORDS = frozenset(
    "key auth sig signature salt pepper session sessionid cookie seed license appid login".split()
)
_LOOK_ALIKES = frozenset(
    "bypass compass surpass nopass nopasswd askpass oldpwd lowpass highpass multipass".split()
)
# A word after the secret's own that leaves it a secret, as in SECRET_KEY_BASE.
_SUFFIXES = frozenset(
    "base b value string str text plain hash hex data prod production dev staging test live old new"
    " again confirm confirmation".split()
)
# A last word that makes it a name for something about the secret, as in PASSWORD_FILE.
_ABOUT = frozenset(
    "file files path dir directory folder name names id ids arn ref url uri endpoint host server port user"
    " username email type kind method mode format algorithm alg length len size bits count limit ttl timeout"
    " expiry expires expiration lifetime age days policy prompt command cmd helper provider stdin fd env var"
    " header field prefix suffix version region store manager sock socket pattern regex label alias pair"
    " fingerprint ring scope scopes issuer audience domain template location source backend plugin".split()
)
# A word before it that makes it a switch or no credential: always, or unless the value shows otherwise.
_NOT_AFTER = frozenset(
    "no ask without max min num next page starting continuation pagination idempotency cancel eos bos pad unk"
    " sep mask cls".split()
)
_DOUBTFUL_AFTER = frozenset(
    "use with show hide prompt skip allow disable enable require generate random reset change has is"
    " existing pull tls".split()
)
_NOT_PASS_AFTER = frozenset("proxy fastcgi uwsgi scgi grpc first second one two single multi render".split())
_NOT_KEY_AFTER = frozenset(
    "public pub publishable site gpg pgp recv sign signing ssh host sort cache primary foreign partition"
    " range hash row object s bucket tag label meta hot short lookup map group index config project parameter"
    " issue kms state topology idempotency routing lock unique search bind prefix start end".split()
)
_KEY_AFTER = frozenset(
    "api access secret private auth app application master license licence account encryption subscription"
    " consumer shared preshared admin service functions unseal write".split()
)


class Meaning(NamedTuple):
    kind: str
    evidence: Evidence  # what a value must show as well


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=1024)
def meaning_of(name: str) -> Meaning | None:
    """None if the name does not speak of a secret."""
    words = words_of(name)
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    if not words or words[-1] in _ABOUT or name == "PWD":
        return None
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if words[0] in ("no", "ask"):
        return None
    if before in _NOT_AFTER:
        return None
    if before in _DOUBTFUL_AFTER and (kind := _kind(last)):
        return Meaning(kind, Evidence.MIXED)
    if last == "key":
        return _of_key(name, before)
    if kind := _kind(last):
        if last == "pass" and before in _NOT_PASS_AFTER:
            return None
        is_also_a_plain_word = last in ("pin", "pat", "otp", "totp", "credential", "credentials", "creds")
        return Meaning(kind, Evidence.NOT_WORDS if is_also_a_plain_word else Evidence.NONE)
    if last == "auth":
        return Meaning("a password", Evidence.NONE if name in ("_auth", "REDISCLI_AUTH") else Evidence.MIXED)
    if last in _VAGUE_WORDS:
        return Meaning("a secret", Evidence.OPAQUE)
    words = words_of(name.rpartition(".")[2])
    kind = next(filter(None, map(_kind, words)), None) or ("a key" if "key" in words else None)
    return Meaning(kind, Evidence.MIXED if kind != "a key" else Evidence.OPAQUE) if kind else None


def _kind(word: str) -> str | None:
    if word in _LOOK_ALIKES:
        return None
    by_ending = (kind for kind, endings in _ENDINGS.items() if word.endswith(endings))
    return next(by_ending, None) or next((kind for kind, own in _WHOLE_WORDS.items() if word in own), None)


def _of_key(name: str, before: str) -> Meaning | None:
    if before in _KEY_AFTER:
        return Meaning("a key", Evidence.NONE)
    if before in _NOT_KEY_AFTER:
        return Meaning("a key", Evidence.MIXED) if before == "signing" and name.isupper() else None
    # A variable such as STRIPE_KEY is named for who issued it. A field or option may be any kind of key.
    if before and name.isupper():
        return Meaning("a key", Evidence.NOT_WORDS)
    return Meaning("a key", Evidence.MIXED if before else Evidence.OPAQUE)
