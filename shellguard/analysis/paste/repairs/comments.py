"""Where comments are off, as in a stock zsh, a comment's words are arguments and its quotes are quotes."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.repairs.draft import COMMENT, Draft, regions, remove
from shellguard.analysis.text import Edit


def live_comments(draft: Draft) -> Iterator[Edit]:
    """A plain comment on a line of its own costs only a "command not found", which is not worth a stop."""
    edits = list(_comments(draft))
    if any(_does_harm(draft.text, edit) for edit in edits):
        yield from edits


def _does_harm(text: str, edit: Edit) -> bool:
    start, end = edit.span
    before = text[:start]
    is_in_a_command = before.rstrip().endswith(("\\", "&&", "|", "(")) or before.count("(") > before.count(
        ")"
    )
    has_syntax = re.search(r"""['"`;&|<>(){}\\!]""", text[start:end])
    return bool(before.rpartition("\n")[2] or is_in_a_command or has_syntax or "set -e" in before)


def _comments(draft: Draft) -> Iterator[Edit]:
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
