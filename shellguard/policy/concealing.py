"""Redaction for what we keep on disk.

`paste.secrets` raises alarms and edits text that will run, so it has to be sure. Here a word too many costs
next to nothing, so whatever stands where a password would is hidden too, however short or plain.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from shellguard.paste.secrets import REDACTED, find_secrets
from shellguard.verdict import Span

_NAME = (
    r"(?:token|secret|pass(?:word|wd|phrase)|[_-]pwd?|credentials?|(?<![a-z])(?:pass|auth|sig|signature)"
    r"|(?:api|access|secret|private|account|license|auth)[_-]?key|[a-z]_key|[?&]key)"
)
_VALUE = (
    r"""(?:\\?'([^'\n]{1,4000}?)\\?'|\\?"((?:[^"\\\n]|\\[^"\n]|\\"(?=\w)){1,4000}+)\\?"|“([^”\n]{1,4000})”"""
    r"""|['"]?((?:[^\s'"&;|<>)\\]|\\[^\n"'])++))"""
)
_GAP = r"(?:[ \t]|\\\n){1,80}+"
_WORD = r"""(?:[^\s|;'"\\]++|\\\S|'[^'\n]{0,2000}+'|"[^"\n]{0,2000}+"|['"])++"""
_ARGUMENTS = rf"{_GAP}(?:{_WORD}{_GAP}){{0,40}}?"
# In each, the secret is the last group that matched.
_PLACES = (
    rf"(?i){_NAME}(?:\\?[\"'])?(?:=|[ \t]=[ \t]|:[ \t]+|(?<=[\"']):){_VALUE}",
    rf"(?i)(?<![\w-])--?+(?!no-|ask-)[\w-]{{0,40}}?{_NAME}{_GAP}(?!-){_VALUE}",
    rf"(?i)\bset{_GAP}(?:-\w+ ){{0,3}}\S{{0,80}}?{_NAME}{_GAP}{_VALUE}",
    r"(?i)\b(?:authorization:(?: *+(?:bearer|basic|token)\b)?+|cookie:) *+([^\n'\"]+)",
    r"://[^\s/:@]{0,200}:([^\s/]{1,400})@",
    r"://([^\s/:@]{16,400})@",
    rf"(?i)\b(?:identified by|password) +(?=['\"]){_VALUE}",
    rf"\bcurl{_ARGUMENTS}(?:-[a-zA-Z]{{0,8}}[uU] *|--(?:proxy-)?user[ =])['\"]?[^\s:]{{0,200}}:{_VALUE}",
    rf"\b(?:mysql\w{{0,8}}|mariadb|7z){_ARGUMENTS}-p{_VALUE}",
    rf"\b(?:sshpass|login|mongo\w{{0,8}}){_ARGUMENTS}-p *{_VALUE}",
    rf"\bredis-cli{_ARGUMENTS}-a +{_VALUE}",
    rf"\b(?:zip|unzip|sqlcmd){_ARGUMENTS}-P *{_VALUE}",
    rf"\bldap\w{{3,8}}{_ARGUMENTS}-w *{_VALUE}",
    rf"\bopenssl{_ARGUMENTS}-[kK] +{_VALUE}",
    rf"\bsmbclient{_ARGUMENTS}-U *[^\s%]{{1,200}}%{_VALUE}",
    rf"\bhtpasswd +-\w{{0,4}}b\w{{0,4}}{_GAP}{_WORD}{_GAP}{_WORD}{_GAP}{_VALUE}",
    rf"\bvault login{_GAP}(?!-){_VALUE}",
    rf"\bgh secret set{_ARGUMENTS}(?:-b|--body)[ =]*{_VALUE}",
    rf"\bcurl{_ARGUMENTS}(?:-b|--cookie) +['\"]?[\w.-]{{1,200}}=([^\s'\"]++(?:; [^\s'\"]++)*+)",
    rf"(?i)(?:-H|--header)[ =]?['\"]?[\w-]{{0,40}}?{_NAME}:{_VALUE}",
    rf"--from-literal[ =]['\"]?[\w.-]{{1,200}}={_VALUE}",
    rf"\b(?:sudo -S|chpasswd|-password-stdin|-with-token)\b[^\n|;<]{{0,200}}<<< *{_VALUE}",
    r"/webhooks?/(?:[\w-]{1,40}/){0,3}([\w-]{24,400})",
    r"[?&]\w{1,40}=(?=[\w%-]{0,400}\d)([\w%-]{24,4000})",
    rf"\b(?:echo|printf) +(?:-n +|['\"]?%s\S{{0,3}} +)?{_VALUE} *\|[^\n|;]{{0,200}}?"
    r"(?:sudo -S|chpasswd|--password-stdin|--with-token)",
)
_NO_SECRET = r"""(?i)true|false|yes|no|none|null|redacted|\$\w+|\$\{\w+\}|\$\(.*|`.*|~?\.{0,2}/[a-z_./-]*"""
_SHORTEST_KNOWN = 6  # anything shorter turns up by chance
_MOST_KNOWN = 500
_MARGIN = 16_384  # read beyond a cut, so that a secret that it goes through is still known for one


class Concealer:
    """For strings that belong together: a secret can come back without the name that gave it away."""

    def __init__(self, sources: Iterable[str]) -> None:
        secrets = (text[start:end] for text in sources for start, end in _secrets_in(text))
        lines = (line.strip() for secret in secrets for line in secret.splitlines())
        self._known = list(islice(dict.fromkeys(filter(_is_telling, lines)), _MOST_KNOWN))

    def whole(self, text: str) -> str:
        return self._part(text, 0, len(text))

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
        for secret in self._known:
            start = text.find(secret[:_SHORTEST_KNOWN])
            while start >= 0:
                found = text[start : start + len(secret)].partition("…")[0]  # a message may have cut it short
                if found == secret or (secret.startswith(found) and text.startswith("…", start + len(found))):
                    yield Span(start, start + len(found))
                start = text.find(secret[:_SHORTEST_KNOWN], start + _SHORTEST_KNOWN)


def without_tokens(url: str) -> str:
    """A signed or private address is a secret with no name: only its plain parts are kept."""
    url = re.sub(r"(?<=://)[^/]*@", f"{REDACTED}@", re.sub(r"(?s)([?#]).+", rf"\1{REDACTED}", url))
    return re.sub(r"(?<=[^/]/)(?=[\w-]*\d)[\w-]{20,}", REDACTED, url)


def _secrets_in(text: str) -> Iterator[Span]:
    yield from (secret.span for secret in find_secrets(text))
    for place in _PLACES:
        for match in re.finditer(place, text):
            span = Span(*match.span(match.lastindex or 0))
            is_literal = text[span.start - 1 : span.start + 1] == "'$"
            if is_literal or not re.fullmatch(_NO_SECRET, text[span.start : span.end]):
                yield span


def _is_telling(secret: str) -> bool:
    return len(secret) >= _SHORTEST_KNOWN
