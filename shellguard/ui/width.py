"""How many columns a text takes on screen."""

from shellguard.lazy import regex

# Latin, Cyrillic, dashes, quotes and box lines: one column each, and no need to load wcwidth's tables.
NARROW = regex("[ -~\xa0-\xac\xae-\u02ff\u0400-\u0482\u2010-\u2027\u2212\u2500-\u257f]*")


def width_of(text: str) -> int:
    """Character by character, as prompt_toolkit lays it out."""
    if NARROW.fullmatch(text):
        return len(text)
    from wcwidth import wcwidth

    return sum(max(wcwidth(char), 0) for char in text)
