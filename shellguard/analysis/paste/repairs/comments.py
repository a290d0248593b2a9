"""Where comments are off, as in a stock zsh, a comment's words are arguments and its quotes are quotes."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.draft import COMMENT, Draft, regions, remove
from shellguard.analysis.text import Edit


def live_comments(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    for kind, start, end in regions(text):
        if kind != COMMENT:
            continue
        line_start = text.rfind("\n", 0, start) + 1
        before = text[line_start:start]
        if not before.strip():
            yield remove(line_start, min(end + 1, len(text)))
        elif not _may_be_an_argument(draft, before, start, end):
            yield remove(line_start + len(before.rstrip()), end)


def _may_be_an_argument(draft: Draft, before: str, start: int, end: int) -> bool:
    """Someone who has comments off may write `#12`, `grep # file` or zsh's `(#i)`."""
    comment, words = draft.text[start:end], draft.command_at(start)
    if before.endswith(("(", "\\ ")) or not re.match(r"#+(?:\s|$)|#+[A-Za-z]\S* +\S", comment):
        return True
    wants_a_pattern = words[0] in ("grep", "rg") and all(word.startswith("-") for word in words[1:])
    wants_a_delimiter = words[0] in ("cut", "tr", "awk", "sort") and words[-1] in ("-d", "-F", "-t")
    return wants_a_delimiter or (wants_a_pattern and not {"--version", "--help"} & set(words))
