"""Secrets that reach their place through a variable, as in `P=hunter2; mysql -p"$P"`."""

from collections.abc import Callable, Iterator

from shellguard.analysis.paste.secrets.secret import Secret
from shellguard.analysis.paste.secrets.values import is_secret
from shellguard.analysis.paste.secrets.words import Word, unquoted
from shellguard.analysis.text import Span
from shellguard.lazy import regex

_ASSIGNMENT = regex(
    r"""(?:(?<![^\s;&(])(\w{1,80}+)=|\bset (?:-\w{1,9} ){0,3}(\w{1,80}+) )"""
    r"""('[^'\n]{1,400}'|"[^"\n]{1,400}"|[^\s'";&|<>()]{1,400}+)(?![^\s;&|)])"""
)
_LINE = regex(r"(?:[^\n]++|(?<=[\\|])\n)++")  # with those that continue it
_USE = regex(r"\$(?:(\w+)|\{(\w+)\})")


def find(text: str, search: Callable[[str], Iterator[Secret]]) -> Iterator[Secret]:
    """Each use becomes a plain word of the same length, and `search` says which of those are secrets."""
    values: dict[str, list[Span]] = {}
    for match in _ASSIGNMENT.finditer(text):
        value = unquoted(Word(match[3], match.start(3)))
        if is_secret(value.text, literal=match[3].startswith("'")):
            values.setdefault(match[1] or match[2], []).append(
                Span(value.start, value.start + len(value.text))
            )
    for line in _LINE.findall(text) if values else ():
        uses = {use.span(): name for use in _USE.finditer(line) if (name := use[1] or use[2]) in values}
        if not uses:
            continue
        letters = list(line)
        for start, end in uses:
            letters[start:end] = "q" * (end - start)
        for kind, span in search("".join(letters)):
            for assigned in values.pop(uses.get(span, ""), ()):
                yield Secret(kind, assigned)
