"""What the name of a variable, option, header or field says about its value."""

from functools import lru_cache

from shellguard.lazy import NamedTuple, regex
from shellguard.paste.secrets.values import Evidence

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
