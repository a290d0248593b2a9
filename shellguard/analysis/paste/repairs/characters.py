"""Single characters that were swapped for others or slipped in: spaces, look-alikes, dashes and quotes."""

import re
import unicodedata
from collections.abc import Iterator

from shellguard.analysis.paste.hidden import stray_invisibles
from shellguard.analysis.paste.kinds import COMMANDS
from shellguard.analysis.paste.repairs.draft import (
    CODE,
    COMMENT,
    CURLY,
    CURLY_DOUBLE,
    CURLY_SINGLE,
    DOCUMENT,
    QUOTED,
    Draft,
    regions,
    remove,
    replace,
)
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.analysis.text import Edit, Span

_ODD_SPACE = "[\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_LOOK_ALIKES = {
    "\u02dc": "~",
    "\u223c": "~",
    "\u02c6": "^",
    "\u2217": "*",
    "\u2044": "/",
    "\u2215": "/",
    "\u2223": "|",
    "\u01c0": "|",
    "\u2236": ":",
    "\u037e": ";",
    "\u2026": "...",
    "\u00d7": "x",
}
_LOOK_ALIKE = (
    "[\u02dc\u223c\u02c6\u2217\u2044\u2215\u2223\u01c0\u2236\u037e\uff01-\uff5e]"
    r"|(?<=[\w/])\u2026(?=\w)|(?<=/)\u2026|(?<=\d)\u00d7(?=[\da-f])"
)
_TAKES_A_PROGRAM = r"[gmn]?awk|[jy]q|g?sed|(?:python[\d.]*|node|perl|ruby|(?:ba|z)?sh|psql|mysql) .*-\w*[ce]"
_ENGLISH_TOO = (
    "go",
    "make",
    "source",
    "export",
    "touch",
    "echo",
    "cat",
    "python",
    "java",
    "ruby",
    "node",
    "bundle",
)


def invisible(draft: Draft) -> Iterator[Edit]:
    if draft.text.startswith("\ufeff"):
        yield remove(0, 1)
    for start, end in () if draft.text.isascii() else stray_invisibles(draft.text):
        if _is_read_as_code(draft, start):
            is_hyphenated = draft.text.startswith("\u00ad\n", end - 1)  # the word goes on in the next line
            rest = draft.text[end:]
            yield remove(start, end + (len(rest) - len(rest.lstrip()) if is_hyphenated else 0))


def odd_spaces(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else re.finditer(_ODD_SPACE, draft.text):
        # In Japanese text the wide space is meant, and macOS puts a narrow one in a screenshot's name.
        is_meant = (match[0] == "\u3000" and not _among_ascii(draft, match)) or (
            match[0] == "\u202f" and draft.text.startswith(("AM.", "PM."), match.end())
        )
        if not is_meant and _is_read_as_code(draft, match.start()):
            yield replace(match, "\n" if match[0] in "\u2028\u2029" else " ")


def ligatures(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else draft.find("[\ufb00-\ufb06]", CODE + CURLY):
        yield replace(match, unicodedata.normalize("NFKC", match[0]))


def look_alikes(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else draft.find(_LOOK_ALIKE):
        if _among_ascii(draft, match):
            yield replace(match, _LOOK_ALIKES.get(match[0]) or unicodedata.normalize("NFKC", match[0]))


def capital(draft: Draft) -> Iterator[Edit]:
    """A word processor takes the command for the start of a sentence."""
    match = re.match(r"([A-Z])([a-z3-]+) [a-z-][^\n]*(?<![.:?!])\n?\Z", draft.text)
    name = match and match[1].lower() + match[2]
    if (
        match
        and name in COMMANDS
        and name not in _ENGLISH_TOO
        and not re.search(r" (?:is|has|was) ", match[0])
    ):
        yield replace(match, match[1].lower(), 1)


def _among_ascii(draft: Draft, match: re.Match[str]) -> bool:
    neighbours = draft.text[max(match.start() - 1, 0) : match.end() + 1]
    return unicodedata.normalize("NFKC", neighbours.replace(match[0], "")).isascii()


def _is_read_as_code(draft: Draft, position: int) -> bool:
    """An awk or jq program is code although it is quoted. The strings inside it are not."""
    kind = draft.layout[position]
    if kind != QUOTED:
        return kind not in (COMMENT, DOCUMENT)
    opened = len(draft.layout[:position].rstrip(QUOTED))
    in_a_string = draft.text.count('"' if draft.text[opened] == "'" else "'", opened, position) % 2
    words = draft.command_at(opened)
    return not in_a_string and any(
        re.fullmatch(_TAKES_A_PROGRAM, each) for each in (words[0], " ".join(words))
    )


_HYPHENS = "\u2010\u2011\u2212\ufe63"  # each stands for one `-`
_EN, _EM = "\u2012\u2013", "\u2014\u2015"
_RUN = f"-?[{_HYPHENS}{_EN}{_EM}][-{_HYPHENS}{_EN}{_EM}]?"

_WORDS = frozenset(
    "all yes dev env tag add get set url raw log bin lib dry out pre new now help data json color stats"
    " user head fail form force".split()
)


def dashes(draft: Draft) -> Iterator[Edit]:
    for match in () if draft.text.isascii() else draft.find(_RUN, CODE + CURLY):
        is_apart = re.match(r" [a-z]{2}", draft.text[match.end() : match.end() + 3])
        if is_apart and draft.command_at(match.start())[0] == "find" and draft.layout[match.start()] == CODE:
            yield Edit(Span(match.start(), match.end() + 1), "-")  # a typesetter spaced it as a dash in prose
        elif plain := _plain(draft, match):
            yield replace(match, plain)


def _plain(draft: Draft, match: re.Match[str]) -> str | None:
    run, words = match[0], draft.command_at(match.start())
    before = draft.text[max(match.start() - 1, 0) : match.start()]
    after = draft.text[match.end() : match.end() + 60]
    name = re.match(r"[A-Za-z0-9][\w=-]*", after, re.ASCII)
    in_quotes = draft.layout[match.start()] == CURLY
    if before.strip():
        # Inside a word an en dash may be part of a file's name, but not of an option's.
        is_hyphen = run in _HYPHENS or (words[-1][:1] in f"-{_HYPHENS}{_EN}{_EM}" and "=" not in words[-1])
        among_ascii = before.isascii() and after[:1].isascii()
        return "-" if is_hyphen and among_ascii and not in_quotes else None
    if not name and (after[:1].strip(" \t\n|;&)") or in_quotes or words[0] in ("echo", "printf", "")):
        return None
    if len(run) == 2 or run in _HYPHENS:
        return "-" * len(run)
    if not name:
        goes_on = re.match(r" +[^\s|;&]", after)
        return "--" if run in _EM or (goes_on and spec_of(resolve(words[0])[0]).double_dash) else "-"
    return "--" if _is_long_option(name[0], run, words[0]) else "-"


def _is_long_option(name: str, dash: str, program: str) -> bool:
    spec = spec_of(resolve(program)[0])
    if spec.single_dash or len(name) == 1:
        return False
    declared = spec.declared()
    if f"--{name}" in declared or re.match(r"[a-z][a-z0-9]+(?:-[a-z]|=)", name) or name in _WORDS:
        return True
    is_a_word = re.search("[aeiouy]", name) is not None
    if dash in _EM:  # it nearly always stands for two
        return is_a_word or not spec.bundles
    has_value_attached = spec.bundles and declared.get(f"-{name[0]}", ((), ""))[1] != ""
    shortest = 6 if spec.bundles else 4
    return name.islower() and len(name) >= shortest and is_a_word and not has_value_attached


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
