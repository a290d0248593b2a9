"""Where a loop puts each file: the analyser has `mv $f ${f%.py}.txt` as a move of `*.py` to `*.txt`."""

import re

from shellguard.analysis.effects.values import has_hole

_WILDCARD = r"(\*\*/|\*+|\?|\[[^]/]+\])"
_AS_REGEX = {"**/": "((?:.*/)?)", "**": "(.*)", "*": "([^/]*)"}
_MOST_WILDCARDS = 4  # a match cannot be interrupted


def renamed(path: str, source: str, target: str) -> str | None:
    """For a path that fits the absolute pattern `source`. None unless `target` has the same wildcards.

    It may lack the first ones, as after `basename`.
    """
    old, new = re.split(_WILDCARD, source), re.split(_WILDCARD, target)
    had, wanted = old[1::2], new[1::2]
    if has_hole(source + target) or not wanted or len(had) > _MOST_WILDCARDS or had[-len(wanted) :] != wanted:
        return None
    pieces = (_AS_REGEX.get(each, "([^/])") if at % 2 else re.escape(each) for at, each in enumerate(old))
    if not (found := re.fullmatch("".join(pieces), path, re.DOTALL)):
        return None
    new[1::2] = found.groups()[-len(wanted) :]
    return "".join(new)
