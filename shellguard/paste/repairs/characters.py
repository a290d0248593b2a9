"""Single characters that were swapped for others, or slipped in."""

import re
import unicodedata
from collections.abc import Iterator

from shellguard.paste.hidden import stray_invisibles
from shellguard.paste.repairs.common import COMMANDS
from shellguard.paste.repairs.draft import Draft, remove, replace
from shellguard.paste.repairs.layout import CODE, COMMENT, CURLY, DOCUMENT, QUOTED
from shellguard.verdict import Edit

_ODD_SPACE = "[\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_LOOK_ALIKES = {
    "\u02dc": "~",
    "\u223c": "~",
    "\u02c6": "^",
    "\u2217": "*",
    "\u2044": "/",
    "\u2215": "/",
    "\u2223": "|",
    "\u01c0": "|",
    "\u2236": ":",
    "\u037e": ";",
    "\u2026": "...",
    "\u00d7": "x",
}
_LOOK_ALIKE = (
    "[\u02dc\u223c\u02c6\u2217\u2044\u2215\u2223\u01c0\u2236\u037e\uff01-\uff5e]"
    r"|(?<=[\w/])\u2026(?=\w)|(?<=/)\u2026|(?<=\d)\u00d7(?=[\da-f])"
)
_TAKES_A_PROGRAM = r"[gmn]?awk|[jy]q|g?sed|(?:python[\d.]*|node|perl|ruby|(?:ba|z)?sh|psql|mysql) .*-\w*[ce]"
_ENGLISH_TOO = (
    "go",
    "make",
    "source",
    "export",
    "touch",
    "echo",
    "cat",
    "python",
    "java",
    "ruby",
    "node",
    "bundle",
)


def invisible(draft: Draft) -> Iterator[Edit]:
    if draft.text.startswith("\ufeff"):
        yield remove(0, 1)
    for start, end in () if draft.text.isascii() else stray_invisibles(draft.text):
        if _is_read_as_code(draft, start):
            yield remove(start, end)


def odd_spaces(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else re.finditer(_ODD_SPACE, draft.text):
        # In Japanese text the wide space is meant, and macOS puts a narrow one in a screenshot's name.
        is_meant = (match[0] == "\u3000" and not _among_ascii(draft, match)) or (
            match[0] == "\u202f" and draft.text.startswith(("AM.", "PM."), match.end())
        )
        if not is_meant and _is_read_as_code(draft, match.start()):
            yield replace(match, "\n" if match[0] in "\u2028\u2029" else " ")


def ligatures(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else draft.find("[\ufb00-\ufb06]", CODE + CURLY):
        yield replace(match, unicodedata.normalize("NFKC", match[0]))


def look_alikes(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else draft.find(_LOOK_ALIKE):
        if _among_ascii(draft, match):
            yield replace(match, _LOOK_ALIKES.get(match[0]) or unicodedata.normalize("NFKC", match[0]))


def capital(draft: Draft) -> Iterator[Edit]:
    """A word processor takes the command for the start of a sentence."""
    match = re.match(r"([A-Z])([a-z3-]+) [a-z-][^\n]*(?<![.:?!])\n?\Z", draft.text)
    name = match and match[1].lower() + match[2]
    if (
        match
        and name in COMMANDS
        and name not in _ENGLISH_TOO
        and not re.search(r" (?:is|has|was) ", match[0])
    ):
        yield replace(match, match[1].lower(), 1)


def _among_ascii(draft: Draft, match: re.Match[str]) -> bool:
    neighbours = draft.text[max(match.start() - 1, 0) : match.end() + 1]
    return unicodedata.normalize("NFKC", neighbours.replace(match[0], "")).isascii()


def _is_read_as_code(draft: Draft, position: int) -> bool:
    """An awk or jq program is code although it is quoted. The strings inside it are not."""
    kind = draft.layout[position]
    if kind != QUOTED:
        return kind not in (COMMENT, DOCUMENT)
    opened = len(draft.layout[:position].rstrip(QUOTED))
    in_a_string = draft.text.count('"' if draft.text[opened] == "'" else "'", opened, position) % 2
    words = draft.command_at(opened)
    return not in_a_string and any(
        re.fullmatch(_TAKES_A_PROGRAM, each) for each in (words[0], " ".join(words))
    )
