"""Snippets of shell code: what counts as a command, and whether the words around one say to run it."""

import html
import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from shellguard.analysis import programs
from shellguard.analysis.paste.kinds import starts_like_a_command
from shellguard.analysis.text import Shell
from shellguard.lazy import regex

# What can stand before a program's name: a subshell, a backslash against aliases, and variables for it.
_LEAD = regex(
    r"\s*(?:\(\s*(?=(?:cd|curl|wget|sudo) )|\\)?"  # Lisp has brackets too
    r"""(?:[A-Z_][A-Z0-9_]*=(?:"[^"\n]*"|'[^'\n]*'|[^\s"'])*+[ \t]+)*"""
)
_PROGRAM_FOLDERS = ("/bin", "/sbin")


class Snippet(NamedTuple):
    """A stretch of shell code in a file."""

    text: str
    first_line: int  # in its file, from 1
    shell: Shell = "bash"
    # A block with no label may as well be a listing or a diagram. A mention is code in a sentence that does
    # not say to run it. What is foreign looks like a command in part, but may well be something else.
    form: Literal["script", "commands", "transcript", "unlabelled", "mention", "foreign"] = "script"
    excuse: str | None = None  # why nobody would paste it


def has_a_command(text: str) -> bool:
    return any(map(is_command, text.split("\n")))


def is_command(line: str) -> bool:
    """A word alone, such as `.` or `test`, is more likely a name or the top of a listing."""
    words = _LEAD.sub("", line, count=1).split(None, 1)
    if len(words) < 2:
        return False
    folder, name = posixpath.split(words[0])
    name = name if folder.endswith(_PROGRAM_FOLDERS) else words[0]
    return starts_like_a_command(name) or (programs.knows(name) and name != "-")  # zsh's, but mostly a list's


_CODE = re.compile(
    r"(?is)(?<![`\\])(?P<ticks>`{1,9})(?!`)(?P<span>.{1,4000}?)(?<!`)(?P=ticks)(?!`)"
    r"|<(?P<tag>code|kbd|tt)\b[^<>]{0,400}>(?P<element>(?:(?!<(?P=tag)).){1,4000}?)</(?P=tag)>"
    r"|(?<![^\n])[ \t]*(?P<line>(?:\$ )?[a-z/][^\n`<]{0,200}://[^\n`]{0,4000})(?![^\n])"  # unmarked
)
_DOWNLOADER = re.compile(r"\b(?:curl|wget)\b")  # it can follow a prompt, or a program that we do not know
_LONGEST_LEAD = 120
_VERB = r"(?:run(?:ning)?|enter(?:ing)?|(?:execut|typ|past|us)(?:e|ing)|do|try)"
_OBJECT = r"(?: (?:this|the|a|an|following|commands?|anything|something|like|such as|e\.g))*[:,]?"
_WARNING = re.compile(
    r"(?:\b(?:never|avoid|instead of|rather than)|(?<!if you )\b(?:do|must|should)(?: not|n['\u2019]t)(?= ))"
    rf"(?: (?:ever|just|blindly))*(?: {_VERB})?{_OBJECT}$"
)
_ORDER = re.compile(rf"(?:\b(?:run|execute|type|enter|paste|by running|then){_OBJECT}|:)$")
_EXAMPLE = re.compile(r"\b(?:like|such as|e\.g\.?,?)$")


def commands_in_prose(text: str, first_line: int) -> Iterator[Snippet]:
    line, position = first_line, 0
    for found in _CODE.finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        code = _code(found, text)
        is_known = is_command(code.removeprefix("$ "))
        if not is_known and (found["line"] or not _DOWNLOADER.search(code)):
            continue
        lead = _words(text[max(position - _LONGEST_LEAD, 0) : position])
        is_alone = not lead and not _words(text[found.end() : found.end() + _LONGEST_LEAD])
        if _WARNING.search(lead):
            yield Snippet(code, line, form="mention", excuse="the text warns against it")
        elif not is_known:
            yield Snippet(code, line, form="foreign")
        elif found["line"] is None and (is_alone or _ORDER.search(lead)):
            yield Snippet(code, line, form="commands")
        else:
            yield Snippet(code, line, form="foreign" if found["line"] or _EXAMPLE.search(lead) else "mention")


def without_tags(markup: str) -> str:
    """A tag can span lines, and those below it must keep their numbers."""
    text = re.sub(r"<[/A-Za-z][^<>]*>", lambda tag: "\n" * tag[0].count("\n"), _breaks_as_lines(markup))
    return html.unescape(text)


def _breaks_as_lines(markup: str) -> str:
    return re.sub(r"(?i)<br\s*/?>\n?", "\n", markup)


def _code(found: re.Match[str], text: str) -> str:
    """As it is shown, and so copied: on one line, and in a table without the escapes that its pipes need."""
    if found["line"]:
        return found["line"]
    code = (
        found["span"].replace("\n", " ")
        if found["span"]
        else without_tags(found["element"].replace("\n", " "))
    )
    before = text[max(found.start() - 4000, 0) : found.start()].rpartition("\n")[2]
    is_in_a_table = "|" in before or text[found.end() : found.end() + 10].lstrip(" ").startswith("|")
    return (code.replace("\\|", "|") if is_in_a_table else code).strip()


def _words(markup: str) -> str:
    return " ".join(re.sub(r"[*_]|<[^<>]*>", "", markup).lower().split()).strip(". ") if markup else ""
