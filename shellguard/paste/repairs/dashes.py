"""Typographic dashes where `-` or `--` stood."""

import re
from collections.abc import Iterator

from shellguard.paste.repairs.draft import Draft, replace
from shellguard.paste.repairs.layout import CODE, CURLY
from shellguard.verdict import Edit, Span

_HYPHENS = "\u2010\u2011\u2212\ufe63"  # each stands for one `-`
_EN, _EM = "\u2012\u2013", "\u2014\u2015"
_RUN = f"-?[{_HYPHENS}{_EN}{_EM}][-{_HYPHENS}{_EN}{_EM}]?"

_ONE_DASH_PROGRAMS = frozenset(
    "find java javac go terraform tofu openssl ffmpeg ffprobe xcodebuild gcc g++ clang keytool convert magick"
    " qemu-system-x86_64 packer vault consul sqlite3 xclip test [".split()
)
_CLUSTERING_PROGRAMS = frozenset("tar netstat ss ls ps rsync grep curl rm cp du df set sed lsof nc".split())
_WORDS = frozenset(
    "all yes dev env tag add get set url raw log bin lib dry out pre new now help data json color stats"
    " user head fail form force".split()
)
# For these, a dash alone between words ends the options.
_PASS_ARGUMENTS_ON = frozenset("git npm pnpm yarn cargo kubectl oc dotnet rm set sh bash uv poetry".split())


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
        return "--" if run in _EM or (goes_on and words[0] in _PASS_ARGUMENTS_ON) else "-"
    return "--" if _is_long_option(name[0], run, words[0]) else "-"


def _is_long_option(name: str, dash: str, program: str) -> bool:
    if program in _ONE_DASH_PROGRAMS or len(name) == 1:
        return False
    if re.match(r"[a-z][a-z0-9]+(?:-[a-z]|=)", name) or name in _WORDS or (program, name) == ("docker", "rm"):
        return True
    is_a_word = re.search("[aeiouy]", name) is not None
    if dash in _EM:  # it nearly always stands for two
        return is_a_word or program not in _CLUSTERING_PROGRAMS
    has_value_attached = program in ("mysql", "mysqldump") and name[0] in "uph"
    shortest = 6 if program in _CLUSTERING_PROGRAMS else 4
    return name.islower() and len(name) >= shortest and is_a_word and not has_value_attached
