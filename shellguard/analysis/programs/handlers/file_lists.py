"""The files that `grep -l` and its like would list, as the terms of a `find`."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.values import HOLE, Value, has_hole, join, unknown
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation

_Term = tuple[str, str]
_OR = ("-o", "")
# These mean the same in every dialect of regular expressions, and cannot make a match slow.
_PLAIN = r"(?:[^\\*+?^$|(){}\[\]\n]|\\[./*$\[\]])+"


def matching_files(call: Call, operands: list[Value], *, recursive: bool) -> Value:
    options = call.options
    patterns, starts = options.values("-e"), operands
    if not (patterns or options.has("-f")):
        patterns, starts = operands[:1], operands[1:]
    starts = starts or [Value(".")] * recursive
    if starts and all("**" in each.text for each in starts):  # from another search, which it thins out
        return join([each.with_text(re.sub(r"\*\*$", f"**/{HOLE}", each.text) + "\n") for each in starts])
    if not starts or any(has_hole(each.text) for each in starts):
        return unknown()
    terms = [*_skipped(options, recursive), ("-type", "f"), *_named(options), *_content(options, patterns)]
    found = [each.with_text(f"{each.text}/**/{HOLE}") for each in starts]
    return call.listing(starts, [*terms, ("-print", "")], found)


def _skipped(options: Invocation, recursive: bool) -> Iterator[_Term]:
    if not recursive:
        yield "-maxdepth", "0"
    names = [each.text for each in options.values("--exclude-dir")] + [".git"] * (options.program != "grep")
    for name in names:
        yield from (("-type", "d"), ("-name", name), ("-prune", ""), _OR)


def _named(options: Invocation) -> Iterator[_Term]:
    if names := options.values("--include"):
        yield from (("(", ""), ("-false", ""))
        yield from (term for each in names for term in (_OR, ("-name", each.text)))
        yield ")", ""


def _content(options: Invocation, patterns: list[Value]) -> list[_Term]:
    """No term where the pattern is beyond us, so that any file may be listed."""
    is_inverted = options.has("--files-without-match")
    if len(patterns) != 1 or not (text := patterns[0].known) or options.has("-f --invert-match"):
        return []
    if is_inverted and (options.has("-w -x -I") or options.program != "grep"):
        return []
    if options.has("--fixed-strings") and "\n" not in text:
        text = re.escape(text)
    elif not re.fullmatch(_PLAIN, text):
        return []
    ignores_case = options.has("--ignore-case") or options.program in ("rg", "ag")  # by their settings
    return [*[("!", "")] * is_inverted, ("-contains", "(?i)" * ignores_case + text)] if text.isascii() else []
