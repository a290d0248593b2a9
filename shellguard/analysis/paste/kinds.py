"""What is a command and what is not, and commands with blanks left to fill in."""

import re
from collections.abc import Iterator

from shellguard.analysis.programs.spec import common_names
from shellguard.analysis.text import Span
from shellguard.lazy import regex

COMMANDS = common_names()
SQL = "SQL"
# What it is, a clue that spares most pastes the pattern, and how it starts.
_KINDS = (
    ("a private key", "PRIVATE KEY", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    ("a certificate", "CERTIFICATE", r"-----BEGIN CERTIFICATE"),
    ("a diff", "@@ ", r"diff --git a/|--- \S.*\n\+\+\+ |@@ -\d"),
    ("a diff", "\n", r"\d+(?:,\d+)?[acd]\d+(?:,\d+)?\n[<>] "),
    ("npm's output", "> ", r"> \S+@\d\S* \S+.*\n> "),
    ("a stack trace", "Traceback", r"Traceback \(most recent call last\)"),
    ("a stack trace", " at ", r"[\w.]*(?:Error|Exception)\b.*\n\s+at "),
    ("a stack trace", "\tat ", r"[\w.]*(?:Error|Exception)\b.*\n\s+at "),
    ("a stack trace", "goroutine", r"panic: |goroutine \d+ \["),
    ("a log", ":", r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[ T]|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d"),
    ("JSON", '":', r'[{\[][\s{]*"[^"\n]*":'),
)
# How SQL can start: a verb, a code fence or a client's prompt.
_SQL_STARTS = frozenset(
    "select insert update delete create drop alter truncate grant revoke with explain begin start set use"
    " show describe desc copy merge replace upsert rename lock optimize analyze reindex refresh vacuum pragma"
    " flush commit rollback call exec declare ```sql mysql> sqlite> sql> mariadb".split()
)
_PLACEHOLDER = regex(r"(?i)(?<![a-z])(?:your|replace|insert)[_-](?:[a-z]+[_-]?){1,6}+|<your[\w -]{0,40}>")


def kind_of_text(text: str) -> str | None:
    """What the text is, if it is plainly something else than a command."""
    start = text.lstrip()[:1000]
    if _may_be_sql(start):
        from shellguard.analysis.paste.sql import is_sql

        if is_sql(text):
            return SQL
    return next((kind for kind, clue, pattern in _KINDS if clue in start and re.match(pattern, start)), None)


def _may_be_sql(start: str) -> bool:
    first, second, *_ = *start[:80].lower().split(None, 2), "", ""
    if first.startswith(("--", "/*")) or first.endswith(("=#", "=>")):
        return True
    return first.partition(";")[0] in _SQL_STARTS and not second.startswith("-")  # as in `set -e`


def named_placeholders(text: str) -> Iterator[Span]:
    """`YOUR_API_KEY` and the like. The parser finds those in angle brackets."""
    for match in _PLACEHOLDER.finditer(text) if re.search("(?i)your|REPLACE_|INSERT_", text) else ():
        is_an_option_or_variable = text[max(match.start() - 1, 0) : match.start()] in ("-", "$", "{", "<")
        if not is_an_option_or_variable and (match[0].isupper() or "your" in match[0]):
            yield Span(*match.span())


def starts_like_a_command(line: str) -> bool:
    first_word = next(iter(line.split()), "")
    return first_word in COMMANDS or first_word.startswith("./")
