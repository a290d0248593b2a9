"""Curly quotes in real quotes are text, except where they stand for JSON's own."""

import json
import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.draft import CURLY_DOUBLE, DOCUMENT, QUOTED, Draft
from shellguard.analysis.text import Edit, Span
from shellguard.lazy import regex

_ANY = f'"{CURLY_DOUBLE}'
# A straight string keeps the curly quotes in it. Any other ends at a quote before JSON's punctuation.
_STRING = regex(
    rf'"(?:[^"\\\n]|\\.)*+"(?=\s*[:,}}\]])|([{_ANY}])(?:[^"\\\n]|\\.){{0,500}}?([{_ANY}])(?=\s*[:,}}\]])'
)
_IN_JQ = regex(rf'"(?:[^"\\]|\\.)*+"|([{CURLY_DOUBLE}])[^{_ANY}\n]*+([{CURLY_DOUBLE}])')


def curly_json(draft: Draft) -> Iterator[Edit]:
    for region in re.finditer(f"{QUOTED}+|{DOCUMENT}+", draft.layout):
        text = draft.text[slice(*region.span())]
        if not re.search(f"[{CURLY_DOUBLE}]", text):
            continue
        is_a_document = region[0][0] == DOCUMENT
        start = region.start() + (not is_a_document)
        body = text.rpartition("\n")[0] if is_a_document else text[1:-1]
        if text.startswith('"') and not is_a_document:
            yield from _in_double_quotes(body, start)
        elif not is_a_document and draft.command_at(region.start())[0] in ("jq", "yq"):
            yield from (_straight(start + at) for at in _curly_ends(_IN_JQ, body))
        else:
            yield from (_straight(start + at) for at in _in_json(body))


def _in_double_quotes(body: str, start: int) -> Iterator[Edit]:
    """There each quote needs a backslash, and may have one."""
    unescaped = re.sub(rf"\\(?=[{_ANY}])", " ", body)
    for at in _in_json(unescaped):
        yield _straight(start + at, '"' if body[at - 1] == "\\" else '\\"')


def _in_json(body: str) -> list[int]:
    """Where the quotes are that keep it from being JSON."""
    if not re.match(rf"\s*(?:\{{|\[(?![{CURLY_DOUBLE}]+\]))", body) or _is_json(body):
        return []
    ends, straightened = _curly_ends(_STRING, body), list(body)
    for at in ends:
        straightened[at] = '"'
    return ends if _is_json("".join(straightened)) else []


def _curly_ends(strings: re.Pattern[str], body: str) -> list[int]:
    ends = (match.start(end) for match in strings.finditer(body) if match[1] for end in (1, 2))
    return [at for at in ends if body[at] != '"']


def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\$\w+|\$\{\w+\}", "0", text), strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _straight(position: int, quote: str = '"') -> Edit:
    return Edit(Span(position, position + 1), quote)
