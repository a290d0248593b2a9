"""A stretch of shell code in a file."""

from typing import Literal, NamedTuple

from shellguard.analysis.verdict import Shell


class Snippet(NamedTuple):
    text: str
    first_line: int  # in its file, from 1
    shell: Shell = "bash"
    # A block with no label may as well be a listing or a diagram. A mention is code in a sentence that does
    # not say to run it. What is foreign looks like a command in part, but may well be something else.
    form: Literal["script", "commands", "transcript", "unlabelled", "mention", "foreign"] = "script"
    excuse: str | None = None  # why nobody would paste it
