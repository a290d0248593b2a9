"""Secrets with neither a name nor a known format, which only look random."""

import binascii
from collections.abc import Callable, Iterator

from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.paste.secrets.values import is_placeholder, is_words, words_of
from shellguard.analysis.text import Span
from shellguard.lazy import regex

_RUN = regex(r"(?a)[\w+/.~-]{20,}+={0,2}")
_WITH_SYMBOLS = regex(r"""(?a)(?<![^\s'"=])[\w!#$%&*@^+?-]{12,64}+(?![^\s'"])""")
_SYMBOL = regex(r"[!#%*@^]")
_SHELL_OR_FORMAT = regex(r"^[-+$*%]|^[a-z]+%|%.*%.*%|%[0-9A-F]{2}.*%[0-9A-F]{2}|&&|\$[A-Z_]{3}")
_PIECE = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX = regex(r"(?i)(?:[a-z]+\d*[_-])*(?:0x)?[0-9a-f_.-]+")
_BASE64_LINE = regex(r"[ \t]*[A-Za-z0-9+/]{60,}\r?")
_BASE64_END = regex(r"[ \t]*(?:[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+)[\r'\"]?")
_PATH = regex(
    r"[.~]|/?(?:[a-z][a-z_.-]+|Users|Library|Volumes)/|.*/[a-z_.-]{4,}(?:/|$)|.*\.[a-z][a-z0-9]{0,5}\.?$"
)
_PARAMETER = regex(r"[?&]\w+=$")
_LOGIN = regex(r"[\w.@-]{1,64}:(?!//)[!-~]{4,}\n?")
# Public keys, compressed or encrypted data, addresses, and the ids that services give to things.
_PUBLIC = regex(
    r"AAAA[BCEG]|MI[IG]|MFkw|MCow|H4sI|QlpoO|/Td6WF|KLUv/|UEsDB|eJ[w-z]|f0VMR|iVBOR|/9j/|R0lGO|U2FsdGVk|age1|Qm|baf[ky]"
    r"|bc1|12D3Koo|sha\d+[-/]|v\d+\.\d|0[0-9][0-9A-HJKMNP-TV-Z]{24}$|A[GINR][DOP]A[A-Z0-9]{16}|-[a-z]+-"
    r"|(?:pk|cus|price|prod|pi|pm|sub|ch|in|evt|acct|cs|txn|asst|thread|run|msg|req|resp|file|org|proj|prj"
    r"|team|user|dpl|chatcmpl|call|toolu|ftjob|batch)[_-]"
)
# A word before it that says what it is.
_PUBLIC_NAMES = frozenset(
    "id ids uuid guid sha md hash checksum sum digest integrity fingerprint thumbprint etag commit rev ref"
    " revision version v tag public pub pubkey publishable site peer nonce cursor page next continuation"
    " verification challenge address addr name file folder dir path list playlist channel gdown boundary h"
    " trace request cert certificate ca recv keys container image bucket account zone project tenant".split()
)
_SHORTEST, _LONGEST = 20, 400
_LOOK_BACK = 40


def find(text: str, search: Callable[[str], Iterator[Secret]]) -> Iterator[Secret]:
    """`search` looks through the text that Base64 stands for."""
    for match in _WITH_SYMBOLS.finditer(text):
        if _is_generated_password(match[0]):
            yield Secret("what looks like a password", Span(*match.span()))
    for match in _RUN.finditer(text):
        run, start = match[0].rstrip("./"), match.start()
        before = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2]
        if before.endswith("\\"):  # an escape, as in `\n`
            run, start, before = run[1:], start + 1, ""
        elif run.startswith("-") and before[-1:] in ("", " ", ":"):  # `-pVALUE`, or `${A:-VALUE}`
            skipped = 1 if before.endswith(":") or run.startswith("--") else 2
            run, start = run[skipped:], start + skipped
        if (decoded := _as_text(run)) is not None:
            holds_one = bool(_LOGIN.fullmatch(decoded) or any(search(decoded)))
            is_secret = holds_one and not _is_in_a_block(text, start, match.end())
        else:
            is_secret = _is_key(run, before, text) and not _is_in_a_block(text, start, match.end())
        if is_secret and not is_placeholder(run):
            yield Secret("what looks like a key", Span(start, start + len(run)))


def _is_generated_password(word: str) -> bool:
    """As a password manager makes them. Formats for `date`, globs and lists of options have symbols too."""
    if not all(any(map(test, word)) for test in (str.isupper, str.islower, str.isdigit)):
        return False
    if not _SYMBOL.search(word, 1) or _SHELL_OR_FORMAT.search(word):
        return False
    pieces = _PIECE.findall(word)
    return len(pieces) >= 7 and len("".join(pieces)) / len(pieces) < 2.2


def _looks_random(run: str) -> bool:
    """Random text changes between capitals, small letters and digits far more often than names do."""
    pieces = _PIECE.findall(run)
    letters = "".join(pieces)
    if len(letters) < _SHORTEST - 2 or len(set(letters)) < 10 or _HEX.fullmatch(run):
        return False
    lowered = letters.lower()
    if 4 * sum(map(str.__le__, lowered, lowered[1:])) > 3 * len(letters):  # an alphabet, or a list of options
        return False
    separators = len(run) - len(letters)
    if letters.islower() or letters.isupper():
        return max(map(len, run.replace("_", "-").split("-"))) >= 24 and len(letters) / len(pieces) < 3.6
    in_words = sum(len(piece) for piece in pieces if len(piece) > 3 and _is_pronounceable(piece))
    return separators * 6 < len(run) and len(letters) / len(pieces) < 3 and in_words * 2 < len(letters)


def _is_pronounceable(piece: str) -> bool:
    return piece.isdigit() or 4 * sum(letter in "aeiouy" for letter in piece.lower()) >= len(piece)


def _is_key(run: str, before: str, text: str) -> bool:
    if len(run) > _LONGEST or before.endswith(("$", "${", "@", "%", "#", "base64,")) or _PUBLIC.match(run):
        return False
    if run.startswith("//") or _PATH.match(run):
        return False
    is_named = before.rstrip("'\"\\ ").endswith(("=", ":")) or before.endswith(" ")
    if is_named and not _PUBLIC_NAMES.isdisjoint(words_of(before.rstrip("'\"\\ =:").rpartition(" ")[2])[-1:]):
        return False
    if _HEX.fullmatch(run):
        return _is_hex_key(run, before)
    if "://" in before.rpartition(" ")[2]:
        if _PARAMETER.search(before):
            return (
                len(run) >= 24
                and not run.isalpha()
                and not run.isdigit()
                and not is_words(run.replace("+", " "))
            )
        if "/" in run:
            return False
    return any(map(_looks_random, run.split(".")))


def _is_hex_key(run: str, before: str) -> bool:
    """Commit hashes and most checksums are 40 or 64 digits long. MD5's, of 32, are rarely given to a name."""
    name = before.rstrip("'\"").rpartition(" ")[2]
    if len(run) not in (32, 48) or not run.isalnum() or not name.endswith("="):
        return False
    return (name.isupper() or "?" in name or "&" in name) and _PUBLIC_NAMES.isdisjoint(words_of(name)[-2:])


def _as_text(run: str) -> str | None:
    """What Base64 stands for, if that is text. A hidden command is no secret: a box must get to run it."""
    try:
        text = binascii.a2b_base64(
            run.rstrip("=") + "=" * (-len(run.rstrip("=")) % 4), strict_mode=True
        ).decode()
    except ValueError:
        return None
    return text if "".join(text.replace("\0", "").split()).isprintable() else None


def _is_in_a_block(text: str, start: int, end: int) -> bool:
    """Lines of Base64 one below the other are a certificate or an archive."""
    above = text[max(start - 200, 0) : start].split("\n")
    below = text[end : end + 200].split("\n")
    starts_line, ends_line = not above[-1].strip(), not below[0].strip()
    follows_one = starts_line and len(above) > 1 and _BASE64_LINE.fullmatch(above[-2][-64:])
    leads_one = ends_line and end - start >= 60 and len(below) > 1 and _BASE64_END.fullmatch(below[1])
    return bool(follows_one or leads_one)
