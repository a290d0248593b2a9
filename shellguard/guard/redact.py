"""Redaction for what we keep on disk.

`paste.secrets` finds the secrets. This hides them too where they come back with nothing to give them away, as
in a run's output, and cuts text to size without leaving a piece of one.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from urllib.parse import quote, unquote

from shellguard.analysis.paste.secrets import REDACTED, each_secret, find_secrets, redact
from shellguard.analysis.text import Span

_SHORTEST_KNOWN = 6  # anything shorter turns up by chance
_SHORTEST_AS_A_WORD = 4
_MOST_KNOWN = 1000
_LARGEST_FILE, _MOST_FILES = 64 << 10, 50  # files of credentials are small
_MARGIN = 16_384  # read beyond a cut, so that a secret that it goes through is still known for one


class Redactor:
    """For strings that belong together: a secret can come back without the name that gave it away."""

    def __init__(self, sources: Iterable[str]) -> None:
        secrets = (text[start:end] for text in sources for start, end in _secrets_in(text))
        lines = (line.strip() for secret in secrets for line in secret.splitlines())
        spellings = (spelling for line in lines for spelling in _spellings(line))
        known = list(islice(dict.fromkeys(filter(_is_telling, spellings)), _MOST_KNOWN))
        self._known = [secret for secret in known if len(secret) >= _SHORTEST_KNOWN]
        short = "|".join(re.escape(secret) for secret in known if len(secret) < _SHORTEST_KNOWN)
        self._short = re.compile(rf"(?<![\w.-])(?:{short})(?![\w-])") if short else None

    def whole(self, text: str) -> str:
        return self._part(text, 0, len(text))

    def arguments(self, argv: Sequence[str]) -> list[str]:
        """It can take one argument to know the next for a secret."""
        hidden = redact(shlex.join(argv))
        with suppress(ValueError):  # the redaction took a quote with it
            if len(words := shlex.split(hidden) if REDACTED in hidden else argv) == len(argv):
                argv = words
        return [self.whole(word) for word in argv]

    def start_of(self, text: str, longest: int) -> str:
        return self._part(text, 0, longest) + "…" * (len(text) > longest)

    def ends_of(self, text: str, longest: int) -> str:
        if len(text) <= longest:
            return self.whole(text)
        half = longest // 2
        gap = f"\n[{len(text) - 2 * half:,} characters not kept]\n"
        return self._part(text, 0, half) + gap + self._part(text, len(text) - half, len(text))

    def _part(self, text: str, start: int, end: int) -> str:
        offset = max(start - _MARGIN, 0)
        text, position, end = text[offset : end + _MARGIN], start - offset, end - offset
        pieces: list[str] = []
        for span in sorted([*_secrets_in(text), *self._known_in(text)]):
            if span.start < end and span.end > position:
                if span.start > position or not pieces:
                    pieces += [text[position : span.start], REDACTED]
                position = span.end
        return "".join(pieces) + text[position:end]

    def _known_in(self, text: str) -> Iterator[Span]:
        if self._short:
            yield from (Span(*match.span()) for match in self._short.finditer(text))
        for secret in self._known:
            start = text.find(secret[:_SHORTEST_KNOWN])
            while start >= 0:
                found = text[start : start + len(secret)].partition("…")[0]  # a message may have cut it short
                if found == secret or (secret.startswith(found) and text.startswith("…", start + len(found))):
                    yield Span(start, start + len(found))
                start = text.find(secret[:_SHORTEST_KNOWN], start + _SHORTEST_KNOWN)


def texts_of(files: Iterable[bytes]) -> list[str]:
    """Of the files that went to a box, those to take known secrets from."""
    small = sorted((data for data in files if len(data) <= _LARGEST_FILE), key=len)
    texts = (data.decode(errors="replace") for data in small)
    return list(islice((text for text in texts if any(each_secret(text))), _MOST_FILES))


def without_tokens(url: str) -> str:
    """A signed or private address is a secret with no name: only its plain parts are kept."""
    url = re.sub(r"(?<=://)[^/]*@", f"{REDACTED}@", re.sub(r"(?s)([?#]).+", rf"\1{REDACTED}", url))
    return re.sub(r"(?<=[^/]/)(?=[\w-]*\d)[\w-]{20,}", REDACTED, url)


def _secrets_in(text: str) -> list[Span]:
    return [secret.span for secret in find_secrets(text)]


def _is_telling(secret: str) -> bool:
    is_mixed = not secret.isalpha() and not secret.isdigit()
    return len(secret) >= (_SHORTEST_AS_A_WORD if is_mixed else _SHORTEST_KNOWN)


def _spellings(secret: str) -> Iterator[str]:
    """As it is written, as a shell or a URL gives it to a program, and as a program puts it in a URL."""
    yield secret
    yield re.sub(r"\\(.)|['\"]", r"\1", secret)
    yield secret.lower()  # in a host's name
    yield unquote(secret)
    yield quote(secret, safe="", errors="replace")
