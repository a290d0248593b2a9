"""What a terminal draws around a command: boxes, quote bars and line numbers."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from shellguard.analysis.paste.kinds import COMMANDS, starts_like_a_command
from shellguard.analysis.paste.repairs.commands import could_be_a_command, is_program
from shellguard.analysis.paste.repairs.draft import CODE, CURLY, QUOTED, Draft, layout_of, remove, replace
from shellguard.analysis.text import Edit, Span
from shellguard.lazy import regex

Line = re.Match[str]

_BARS = "\u2502\u2503\u2506\u2507\u250a\u250b\u254e\u254f\u2551\u2588-\u2590\u2595"
_DRAWING = "\u2500-\u259f"
_LEVEL = "\u2500\u2501\u2504\u2505\u2508\u2509\u254c\u254d\u2550\u2580\u2584"
# The top or bottom of a box, which may have a title in it. A branch of `tree` ends in a name.
_RULE = regex(
    rf"\s*(?:(?![{_BARS}])(?=.?[{_LEVEL}].)[{_DRAWING}]++(?:[^{_DRAWING}]++[{_DRAWING}]++){{0,2}}"
    r"|\+[-=]{2,}+(?: [^|+]+ [-=]+)?\+)\s*"
)
_LEFT = regex(rf"[ \t]*+(?:[{_BARS}]|\|(?= |$))")
_RIGHT = regex(rf"[{_BARS}][ \t\u2588]*$")
_ASCII_RIGHT = regex(r"(?<= )\|[ \t]*$")
_NUMBER = regex(rf"[ \t]*+(\d{{1,6}})(?:([ +~_]*+[{_BARS}]| *\|(?= |$)|\u2192|\t|:(?!\d))|(?= |$))")
_UNNUMBERED = regex(rf"[ \t]++[{_BARS}|]? ?")
_HEADER = regex(rf"\s*[{_BARS}]? *(?:File: |Size: |STDIN)")
_NOTICE = regex(r"""\s*(?:Run|To update, run):? +[`"']?([a-z].*?)[`"']?(?: to [a-z ]+)?[.!]?\s*""")
_PROSE = regex(r"\s*(?:[A-Z][a-z]+(?<!Rscript)(?:[ :!,.]|$)|[^\x00-\x7f]+ +[A-Z])")
_FILTER = regex(r"(?:sudo (?:-\S+ )*)?(?:grep|sed|cat|tee|(?:ba|z)?sh|python3?|kubectl apply)\b")
_TAKE_ANY_TEXT = ("echo", "printf", "grep", "rg", "tr")
_TERMINAL_WIDTH = 80


def borders(draft: Draft) -> Iterator[Edit]:
    lines = _lines(draft.text)
    first = lines[0]
    if not _is_framed(first) and _ends_in_a_border(draft, first):
        yield remove(first.start() + len(_RIGHT.sub("", first[0]).rstrip()), first.end())
    for is_framed, group in groupby(lines, _is_framed):
        rows = list(group)
        kind = draft.layout[rows[0].start() : rows[0].start() + 1]
        # A selection that starts inside the box leaves the first line bare, and that may open a document.
        is_all_but_first = rows == lines[1:] and kind not in (QUOTED, CURLY)
        if is_framed and (kind == CODE or is_all_but_first):
            yield from _unboxed(draft, rows, is_first=rows[0] is first)


def _lines(text: str) -> list[Line]:
    """Without the empty ones at either end."""
    start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    end = text.find("\n", len(text.rstrip()))
    return list(re.compile(r"(?m)^.*").finditer(text, start, end if end >= start else len(text)))


def _is_framed(line: Line) -> bool:
    return bool(_LEFT.match(line[0]) or _RULE.fullmatch(line[0]))


def _ends_in_a_border(draft: Draft, line: Line) -> bool:
    border = _RIGHT.search(line[0])
    if not border or draft.layout[line.start() + border.start()] != CODE:
        return False
    before = line[0][: border.start()]
    is_an_argument = not before.endswith("  ") and re.search(r" -\w ?$", before)
    is_apart = before.endswith(" ") and not is_an_argument and not re.search(f"[{_DRAWING}]", before)
    return is_apart and could_be_a_command(before) and before.split()[0] not in _TAKE_ANY_TEXT


def _unboxed(draft: Draft, rows: list[Line], *, is_first: bool) -> Iterator[Edit]:
    text = draft.text
    inside = [row for row in rows if not _RULE.fullmatch(row[0])]
    if not inside:  # rules above and below a command
        is_whole = not re.search(f"[{_DRAWING}|+]", _without_rules(text))
        if is_whole and any(map(could_be_a_command, text.split("\n", 5)[:5])):
            yield remove(rows[0].start(), min(rows[-1].end() + 1, len(text)))
        return
    is_ascii = inside[0][0].lstrip().startswith("|")
    right = _RIGHT
    if is_ascii and all(_ASCII_RIGHT.search(row[0]) for row in inside[:-1] or inside):
        right = _ASCII_RIGHT
    cells = _without_prose(text, [_cell(row, right) for row in inside])
    contents = [text[slice(*cell)] for cell in cells]
    if not _holds_commands(contents, continues=not is_first):
        return
    if is_ascii and not _is_an_ascii_box(contents, is_closed=right is _ASCII_RIGHT, is_first=is_first):
        return
    yield from _keeping(text, cells, Span(rows[0].start(), rows[-1].end()))


def _without_rules(text: str) -> str:
    return "\n".join(line for line in text.split("\n", 200) if not _RULE.fullmatch(line))


def _cell(row: Line, right: re.Pattern[str]) -> Span:
    left = _LEFT.match(row[0])
    start = left.end() if left else 0
    content = right.sub("", row[0][start:]).rstrip()
    return Span(row.start() + start, row.start() + start + len(content))


def _without_prose(text: str, cells: list[Span]) -> list[Span]:
    """An update notice has a headline, and its command in a sentence."""
    kept: list[Span] = []
    may_be_data = False
    for cell in cells:
        line = text[slice(*cell)]
        if may_be_data or not _PROSE.match(line):
            kept.append(cell)
            may_be_data = may_be_data or re.search(r"""<<|["'\\]""", line) is not None
        elif (notice := _NOTICE.fullmatch(text, *cell)) and is_program(notice[1].split()[0]):
            kept.append(Span(*notice.span(1)))
    return kept


def _holds_commands(contents: list[str], *, continues: bool) -> bool:
    """Not a table or a tree, which have lines inside them too."""
    unnumbered = [_NUMBER.sub("", line, count=1) if _NUMBER.match(line) else line for line in contents]
    inner = "\n".join(_LEFT.sub("", line, count=1) if _LEFT.match(line) else line for line in unnumbered)
    layout = layout_of(inner)
    if any(layout[found.start()] == CODE for found in re.finditer(f"[{_DRAWING}]", inner)):
        return False
    return any(could_be_a_command(line) or (continues and " -" in line) for line in inner.split("\n"))


def _is_an_ascii_box(contents: list[str], *, is_closed: bool, is_first: bool) -> bool:
    """And neither a table nor the rest of a pipeline."""
    first = next(line.strip() for line in contents if line.strip())
    if not is_closed:
        return is_first and first.split()[0] in (*COMMANDS, "$") and not _FILTER.match(first)
    stages = [line.split(" | ") for line in contents]
    return all(could_be_a_command(stage) for line in stages if len(line) > 1 for stage in line)


def _keeping(text: str, cells: list[Span], whole: Span) -> Iterator[Edit]:
    """Of `whole`, only the cells stay, each on its line and without the margin that they share."""
    filled = [cell for cell in cells if text[slice(*cell)].strip()]
    margin = min(len(text[slice(*cell)]) - len(text[slice(*cell)].lstrip(" ")) for cell in filled)
    position = whole.start
    for cell in cells[cells.index(filled[0]) : cells.index(filled[-1]) + 1]:
        start = min(cell.start + margin, cell.end)
        line_end = text.find("\n", position, start) if position > whole.start else -1
        if line_end >= 0:
            yield remove(position, line_end)
            position = line_end + 1
        yield remove(position, start)
        position = cell.end
    yield remove(position, whole.end)


def line_numbers(draft: Draft) -> Iterator[Edit]:
    """As bat, `cat -n`, `less -N`, `history` and some assistants print them."""
    text, lines = draft.text, _lines(draft.text)
    rows = [line for line in lines if not _RULE.fullmatch(line[0]) and not _HEADER.match(line[0])]
    numbers = [_NUMBER.match(text, *row.span()) for row in rows]
    found = [number for number in numbers if number]
    if not found or not _count_up(found) or not any(numbers[:2]):
        return
    has_bare_start = not numbers[0]
    if has_bare_start and not _follow_a_bare_line(draft, rows[0], found):
        return
    cells = [Span(number.end(), number.endpos) for number in found]
    contents = [text[slice(*cell)] for cell in cells]
    is_sure = any(number[2] and number[2] != ":" for number in found) or len(found) > 1
    if not _holds_commands(contents, continues=has_bare_start) or not (is_sure or _is_known(contents[0])):
        return
    unnumbered = [at for at in range(1, len(rows)) if not numbers[at] and rows[at][0].strip()]
    if unnumbered:  # the numbers go in the next round
        if all(_UNNUMBERED.match(rows[at][0]) for at in unnumbered):
            yield from (_joined(rows[at - 1], rows[at]) for at in unnumbered)
        return
    start = rows[1].start() if has_bare_start else lines[0].start()
    yield from _keeping(text, cells, Span(start, lines[-1].end()))


def _count_up(numbers: list[re.Match[str]]) -> bool:
    return all(int(one[1]) + 1 == int(other[1]) for one, other in pairwise(numbers))


def _follow_a_bare_line(draft: Draft, first: Line, numbers: list[re.Match[str]]) -> bool:
    """Whether the selection started after the first line's number."""
    is_quoted = draft.layout[numbers[0].start()] in (QUOTED, CURLY)
    is_plain = numbers[0][2] or (numbers[0][1] == "2" and (len(numbers) > 1 or "\\" not in first[0]))
    return bool(is_plain) and not is_quoted and could_be_a_command(first[0])


def _is_known(line: str) -> bool:
    words = line.split()
    has_options = could_be_a_command(line) and re.match(r"\s*(?:\S+ ){1,2}--?[a-z]", line) is not None
    return has_options or (len(words) > 1 and starts_like_a_command(line))


def _joined(above: Line, row: Line) -> Edit:
    """A row without a number is the rest of a wrapped line. bat cuts at the window's edge, even in a word."""
    rest = _UNNUMBERED.sub("", row[0], count=1)
    has_a_bar = rest != row[0].lstrip()
    is_cut = has_a_bar and len(above[0]) >= _TERMINAL_WIDTH and not rest.startswith("--")
    end = above.end() if is_cut else above.start() + len(above[0].rstrip())
    return Edit(Span(end, row.end() - len(rest)), "" if is_cut else " ")


def bars_for_pipes(draft: Draft) -> Iterator[Edit]:
    for match in draft.find(r"(?<=\S )(\u2502) +([a-z]\S*)(?![^\n]*\u2502 *(?:\n|\Z))"):
        words = draft.command_at(match.start())
        if is_program(match[2]) and is_program(words[0]) and words[0] not in _TAKE_ANY_TEXT:
            yield replace(match, "|", 1)
