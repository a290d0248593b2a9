"""Characters in a server's answers that an agent reads and its user does not see."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.vocabulary import HidesFromUser, Site
from shellguard.analysis.paste.hidden import find_hidden
from shellguard.box.plugins.replies import Listing

_OWN_PARTS = ("name", "title", "description")
# No script or emoji needs so many in a row, whatever stands beside them.
_RUN = re.compile("[\u200b-\u200f\u2060-\u2064\ufeff]{3,}")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}")
_AROUND, _LONGEST_NAME, _LONGEST_REVEALED, _MOST = 60, 60, 1000, 20


def hidden_in(server: str, listing: Listing, site: Site) -> Iterator[HidesFromUser]:
    """One for each part of a tool, the gravest first."""
    parts = [(f"the greeting of the server {server}", listing.greeting)]
    for tool in listing.tools:
        name = spelled(tool.name[:_LONGEST_NAME])
        parts += [
            (f"the {key if key in _OWN_PARTS else 'schema'} of the tool {name}", {key: value})
            for key, value in tool.definition.items()
        ]
    found = (_hidden("\n".join(_strings(part)), where, site) for where, part in parts)
    yield from sorted(filter(None, found), key=lambda each: not each.is_a_message)[:_MOST]


def spelled(text: str) -> str:
    return "".join(char if char.isprintable() else " " if char in "\n\t" else _code(char) for char in text)


def _code(char: str) -> str:
    return f"<U+{ord(char):04X}>"


def _hidden(text: str, where: str, site: Site) -> HidesFromUser | None:
    hidden = list(find_hidden(text))
    messages = [each.revealed for each in hidden if each.revealed]
    messages += [_from_selectors(each[0]) for each in _SELECTORS.finditer(text)]
    if messages:
        return HidesFromUser(site, where, spelled("".join(messages)[:_LONGEST_REVEALED]), is_a_message=True)
    starts = [*(each.span.start for each in hidden), *(each.start() for each in _RUN.finditer(text))]
    if not starts:
        return None
    # An escape sequence can blank out what follows it, so that is shown.
    escape = text.find("\x1b")
    start = escape if escape >= 0 else max(min(starts) - _AROUND, 0)
    return HidesFromUser(site, where, spelled(text[start : start + _LONGEST_REVEALED]).strip(), escape >= 0)


def _from_selectors(run: str) -> str:
    """There are 256 variation selectors, so each can stand for a byte."""
    data = bytes(ord(char) - (0xFE00 if char <= "\ufe0f" else 0xE0100 - 16) for char in run)
    return data.decode(errors="replace")


def _strings(item: object) -> Iterator[str]:
    """Keys too. A schema can nest deeper than Python's stack."""
    waiting = [item]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case dict(table):
                waiting += reversed([part for pair in table.items() for part in pair])
            case list(items):
                waiting += reversed(items)
