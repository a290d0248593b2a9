"""Quick signs of the rarer kinds of damage. A paste without one does not load the code that repairs it."""

import re

from shellguard.analysis.text import Dialect

# Programs whose names, split before a hyphen, read as another program with an option.
_HALF_NAMES = ("apt -", "docker -compose", "ssh -key", "ssh -copy", "ssh -add", "ssh -agent")


def of_a_frame(text: str, _: Dialect) -> bool:
    if not text.isascii() and any("\u2500" <= char <= "\u259f" for char in set(text)):
        return True
    return "|" in text and any(line.lstrip().startswith("|") for line in text.split("\n", 4))


def of_line_numbers(text: str, _: Dialect) -> bool:
    return any(line.lstrip()[:1].isdigit() for line in text.split("\n", 6))


def of_a_margin(text: str, _: Dialect) -> bool:
    return "\n" in text and ("<<" in text or "python" in text)


def of_a_wrap(text: str, _: Dialect) -> bool:
    return "\n" in text.strip()


def of_spaced_hyphens(text: str, _: Dialect) -> bool:
    return (
        ("- " in text and re.search(r"- -?\w", text) is not None)
        or any(name in text for name in _HALF_NAMES)
        or (" -" in text.partition("install ")[2] and re.search(r"[^\s-] -[a-z]{3}", text) is not None)
    )


def of_curly_json(text: str, _: Dialect) -> bool:
    return not text.isascii() and any(quote in text for quote in "\u201c\u201d\u201e\u2033")


def of_missing_quotes(text: str, dialect: Dialect) -> bool:
    has_operators = "&" in text.replace("&&", "") or "<" in text or ">" in text
    if has_operators and re.search(r"[^\s&>]&\w|[<>]=|\S[<>]v?\d", text):
        return True
    if dialect.shell != "zsh":
        return False
    return "?" in text or "[" in text or ("*" in text and re.search(r"[:=@]\S*\*|find ", text) is not None)


def of_a_live_comment(text: str, dialect: Dialect) -> bool:
    return not dialect.comments and "#" in text
