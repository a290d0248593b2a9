"""What a chat or a web page puts around a command, or into it."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.kinds import COMMANDS, starts_like_a_command
from shellguard.analysis.paste.repairs.draft import CODE, CURLY, Draft, remove, replace
from shellguard.analysis.text import Edit

_CLOCK = r"\d{1,2}:\d\d"
_TIME = rf"(?:(?:Today|Yesterday) at )?{_CLOCK}(?: ?[AaPp][Mm])?"
_NAME = r"[^\W\da-z_][\w'-]*(?: [^\W\da-z_][\w'-]*\.?){0,3}?"
# A handle could be a program's name, so the time after it must be one that no program takes.
_HANDLE = rf"[\w.-]+(?=\s+(?:\[|{_CLOCK} [AP]M))"
_HEADING = rf"\s*+(?:({_NAME}|{_HANDLE})[ ,\u2014-]*\s+\[?{_TIME}\]?|\[{_TIME}\] {_NAME}:?) *\n++(?=\s*\S)"
_FENCE = r"(?m)^[ \t]*(?:```+|~~~+)[ \t]*(?:[\w+-]+(?:[ \t]+\w+=[^\n`]*)?)?[ \t]*$\n?"
_ENTITY = r"&(?:amp|lt|gt|quot|apos|nbsp|[nm]dash|[lr][sd]quo|#\d{2,4}|#x[0-9a-fA-F]{2,4});"
_LINK = r"<((?:https?://|mailto:|tel:)[^\s<>|]+)(?:\|([^<>\n]*))?>|\[([^\s\[\]]+)\]\((https?://[^\s()]+)\)"
_MARKERS = (
    "\u00b7\u2022\u2023\u2043\u2192\u21b3\u2219\u23bf\u23f5\u23fa\u2514\u25a0\u25aa\u25b6\u25b8\u25ba"
    "\u25c6\u25c7\u25cb\u25cf\u25e6\u2726\u27a4\uf0b7"
)
_ITEM = rf"(?m)^([ \t]*+(?:(?P<marker>[{_MARKERS}])[\ufe0e\ufe0f]?|[-*]|\d\d?[.)]) +)(?P<line>\S.*)"
# How assistants show a command that they ran, with its output under a hook.
_TOOL_CALL = r"(?s)(?:Bash\((.+?)\)|Ran ([^\n]+))(?:\s*\Z| *\n *[\u23bf\u2514](?!.*\n\S).*)"
# These print commands, which backquotes then run.
_RUN_THEIR_OUTPUT = r"get-login\b|ssh-agent|shellenv"


def chat_heading(draft: Draft) -> Iterator[Edit]:
    match = re.match(_HEADING, draft.text[:200]) if re.search(r"\d:\d\d", draft.text[:100]) else None
    if match and match[1] not in (*COMMANDS, "at", "shutdown", "sleep"):
        yield replace(match, "")


def fences(draft: Draft) -> Iterator[Edit]:
    """Outside the blocks is prose, which goes too, apart from lines that are plainly commands."""
    if "```" not in draft.text and "~~~" not in draft.text:
        return
    marks = list(re.finditer(_FENCE, draft.text))
    if not marks or draft.layout[marks[0].start()] != CODE:
        return
    if len(marks) == 1:
        yield replace(marks[0], "")
        return
    prose_start = 0
    for opening, closing in zip(marks[::2], [*marks[1::2], None], strict=False):
        yield from _prose(draft.text, prose_start, opening.end())
        if closing is None:
            return
        prose_start = closing.start()
    yield from _prose(draft.text, prose_start, len(draft.text))


def _prose(text: str, start: int, end: int) -> Iterator[Edit]:
    for line in re.compile(r"[^\n]*\n|[^\n]+").finditer(text, start, end):
        if not starts_like_a_command(line[0]) or line[0].rstrip().endswith(":"):
            yield replace(line, "")


def wrapping_backticks(draft: Draft) -> Iterator[Edit]:
    if "`" not in draft.text:
        return
    match = re.fullmatch(r"\s*+(```)(.+)(```)\s*|\s*+(`)([^`]+)(`)\s*", draft.text, re.DOTALL)
    if match and not re.search(_RUN_THEIR_OUTPUT, draft.text):
        first = 1 if match[1] else 4
        yield from (replace(match, "", first), replace(match, "", first + 2))


def bullets(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    for item in draft.find(_ITEM):
        if text.endswith("\\\n", 0, item.start()):
            continue
        if not item["marker"]:
            if _lists_a_command(text, item):
                yield replace(item, "", 1)
        elif call := re.compile(_TOOL_CALL).match(text, item.start("line")):
            start, end = call.span(call.lastindex or 0)
            yield from (remove(item.start(), start), remove(end, call.end()))
            return
        elif heading_end := _end_of_heading(text, item):
            yield from (remove(0, heading_end), *_hanging_indent(text, item))
        elif _marks_a_command(item["line"]):
            yield from (replace(item, "", 1), *_hanging_indent(text, item))


def _lists_a_command(text: str, item: re.Match[str]) -> bool:
    """Of a plain `-`, `*` or number, which also start an item of YAML or a branch of `case`."""
    from shellguard.analysis.paste.repairs.commands import is_english, is_program

    if text.endswith(":\n", 0, item.start()) or (")" in item[1] and ";;" in text):
        return False
    first, *rest = item["line"].split()
    is_a_step = item[1].strip()[0].isdigit() and bool(rest) and not is_english(item["line"])
    return first in COMMANDS or (is_a_step and is_program(first))


def _marks_a_command(line: str) -> bool:
    from shellguard.analysis.paste.repairs.commands import could_be_a_command

    if re.match(r"\S+\.(?:service|socket|timer)\b", line):  # from `systemctl status`
        return False
    return could_be_a_command(line) or re.fullmatch(r"[a-z][\w-]*", line) is not None


def _end_of_heading(text: str, item: re.Match[str]) -> int | None:
    """Of an assistant's "Run this:", with a command below it."""
    if text[: item.start()].strip() or not re.fullmatch(r"[A-Z].*: *", item["line"]):
        return None
    below = len(text) - len(text[item.end() :].lstrip())
    is_a_command = starts_like_a_command(text[below : below + 100].removeprefix("$ "))
    return text.rfind("\n", 0, below) + 1 if is_a_command else None


def _hanging_indent(text: str, item: re.Match[str]) -> Iterator[Edit]:
    """The lines under a marker start in the column of its text."""
    width = len(item[1].replace("\ufe0e", "").replace("\ufe0f", ""))
    block = re.compile(rf"(?:\n(?: {{{width}}}(?! *[{_MARKERS}] ).*|(?=\n)))*").match(text, item.end())
    assert block, "it can be empty"
    # Alone, the indent after a backslash may as well be the command's own.
    if not (item[0].endswith("\\") and re.match(rf"\n {{{width}}}\S", block[0])):
        for indent in re.compile(rf"(?<=\n) {{{width}}}").finditer(text, *block.span()):
            yield replace(indent, "")


def entities(draft: Draft) -> Iterator[Edit]:
    if "&" not in draft.text:
        return
    for match in draft.find(_ENTITY, CODE + CURLY):
        from html import unescape

        if (char := unescape(match[0])).isprintable() or char.isspace():
            yield replace(match, char)


def links(draft: Draft) -> Iterator[Edit]:
    if ":" not in draft.text or ("<" not in draft.text and "](" not in draft.text):
        return
    for match in draft.find(_LINK, CODE + CURLY):
        target, label = (1, 2) if match[1] else (4, 3)
        # A chat makes a link of a bare name, and then the label is what was written.
        was_bare = match[label] and re.sub(r"^\w+:(?://)?", "", match[target]).rstrip("/") == match[
            label
        ].rstrip("/")
        start, end = match.span(label if was_bare else target)
        yield remove(match.start(), start + len("mailto:") * draft.text.startswith("mailto:", start))
        yield remove(end, match.end())
