"""Whether a paste is among the commands that a policy approves."""

import re
from collections.abc import Iterable

_BLANKS = re.compile(r"[ \t\n]*")


def is_approved(text: str, commands: Iterable[str]) -> bool:
    """To the letter, blanks at the ends aside. Several, each on lines of its own, are no more than
    they would be if pasted one by one.
    """
    by_first_line: dict[str, list[str]] = {}
    for command in commands:
        by_first_line.setdefault(command.partition("\n")[0], []).append(command)
    text = text.strip(" \t\n") + "\n"
    starts, seen = [0], {0}
    while starts:
        start = starts.pop()
        for command in by_first_line.get(text[start : text.index("\n", start)], ()):
            if text.startswith(f"{command}\n", start) and (gap := _BLANKS.match(text, start + len(command))):
                if gap.end() == len(text):
                    return True
                if gap.end() not in seen:
                    seen.add(gap.end())
                    starts.append(gap.end())
    return False
