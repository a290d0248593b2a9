"""Curly quotes that stand where shell quotes stood."""

import re
from collections.abc import Iterator

from shellguard.paste.repairs.draft import Draft
from shellguard.paste.repairs.layout import CURLY, CURLY_DOUBLE, CURLY_SINGLE, regions
from shellguard.verdict import Edit, Span

# An apostrophe stays curly: a straight one could end the quote that it is in.
_QUOTE = rf"[{CURLY_DOUBLE}]|(?<![a-z])[{CURLY_SINGLE}]|[{CURLY_SINGLE}](?![a-z])"
# Manual pages print a backquote as an opening quote.
_BACKQUOTED = r"\u2018[a-z][^\n]*\S\u2018"


def curly_quotes(draft: Draft) -> Iterator[Edit]:
    if draft.text.isascii() or CURLY not in draft.layout:
        return
    for kind, start, end in regions(draft.text):
        if kind != CURLY or (end - start == 2 and draft.command_at(start)[0] == "tr"):  # it deletes them
            continue
        quoted = draft.text[start:end]
        single = "`" if re.fullmatch(_BACKQUOTED, quoted) else "'"
        for match in re.finditer(_QUOTE, quoted):
            span = Span(start + match.start(), start + match.end())
            yield Edit(span, '"' if match[0] in CURLY_DOUBLE else single)
