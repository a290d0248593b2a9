"""What the hook would say of the shell code in a project's guides and scripts, by file and line."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple

from shellguard.analysis.analyser import check
from shellguard.analysis.limits import ScriptTime
from shellguard.analysis.paste.kinds import kind_of_text
from shellguard.analysis.paste.repairs import without_prompts
from shellguard.analysis.paste.secrets import line_at
from shellguard.analysis.rules import Tag, has_tag
from shellguard.analysis.scan.files import Tracked, Unreadable, files_in, snippets_in
from shellguard.analysis.scan.snippets import Snippet, has_a_command
from shellguard.analysis.text import Repair, Shell, Span, before_and_after
from shellguard.analysis.verdict import Finding, Level, Verdict
from shellguard.wording import listed

MANGLED = "mangled-text"
MANGLED_CONSEQUENCE = "A shell reads it differently from how it was meant, so pasting it opens the card."
MANGLED_ADVICE = "Put the repaired text in its place."

_LONGEST_QUOTE = 200
_EXITS_ON_ERROR = re.compile(r"#!.*sh[ \t]+-[A-Za-z]*e")

Assess = Callable[[str, Shell], Verdict]


class Remark(NamedTuple):
    """The strings can quote the file: make them printable before showing them."""

    path: Path
    line: int
    finding: Finding
    quote: str  # that line of the code
    repaired: str | None = None  # the same as it was likely meant
    excuse: str | None = None  # why it passes

    @property
    def is_mangled(self) -> bool:
        return self.finding.rule == MANGLED

    @property
    def label(self) -> str:
        return "repair" if self.is_mangled else str(self.finding.level)

    @property
    def stops(self) -> bool:
        return self.excuse is None and (self.is_mangled or self.finding.level >= Level.CAUTION)


def remarks_on(snippet: Snippet, path: Path, assess: Assess) -> list[Remark]:
    """By line. A line that can do one thing in several ways is told of once."""
    distinct: dict[tuple[int, str], Remark] = {}
    # A guide's block is pasted, so it gets the time that the hook would give it.
    with ScriptTime() if snippet.form == "script" else nullcontext():
        remarks = list(_remarks(snippet, path, assess))
    for remark in remarks:
        known = distinct.setdefault((remark.line, remark.finding.rule), remark)
        if remark.stops and not known.stops:
            distinct[remark.line, remark.finding.rule] = remark
    return sorted(distinct.values(), key=lambda remark: remark.line)


def _remarks(snippet: Snippet, path: Path, assess: Assess) -> Iterator[Remark]:
    commands = _commands_in(snippet)
    # A transcript without a prompt can be output alone.
    may_be_other = snippet.form == "unlabelled" or (snippet.form == "transcript" and not commands.edits)
    if snippet.form == "unlabelled" and kind_of_text(commands.text):  # a log or a diff, by its start
        snippet = snippet._replace(form="foreign")
    verdict = assess(commands.text, snippet.shell)
    is_code = has_a_command(verdict.repaired or commands.text) if may_be_other else True
    is_code &= snippet.form not in ("mention", "foreign")
    excuse = snippet.excuse or _excuse(verdict)
    quote, assess_alone = cache(_quote), cache(assess)  # one long line can have many findings

    def remark(finding: Finding, position: int, excuse: str | None, repaired: str | None = None) -> Remark:
        start = commands.span_in_paste(Span(position, position)).start
        line = snippet.first_line + snippet.text.count("\n", 0, start)
        quoted = quote(commands.text, commands.text.rfind("\n", 0, position) + 1)
        return Remark(path, line, finding, quoted, repaired, excuse)

    for finding in verdict.findings:
        if is_code or _is_no_accident(finding, snippet):
            for position in _first_mark_of_each_command(finding, commands.text):
                yield remark(
                    finding, position, excuse or _excuse_alone(snippet, finding, position, assess_alone)
                )
    if is_code and (repair := verdict.analysis.repair):
        message = f"has {listed(repair.damage)}"
        for span, repaired in _damaged_lines(commands.text, repair):
            if not may_be_other or has_a_command(repaired):
                finding = Finding(MANGLED, Level.NOTE, message, MANGLED_CONSEQUENCE, MANGLED_ADVICE, (span,))
                yield remark(finding, span.start, excuse, repaired)


def _is_no_accident(finding: Finding, snippet: Snippet) -> bool:
    """Whether it is worth reporting of a text that may not be meant for a shell."""
    if has_tag(finding, Tag.NEVER_BY_CHANCE):
        # `curl | sh` names a habit, and fetches nothing.
        return finding.level is Level.DANGER or bool(re.search(r"\w\.[a-z]{2}|://\w", snippet.text))
    return finding.level is Level.DANGER and snippet.form != "foreign"


def _excuse_alone(snippet: Snippet, finding: Finding, position: int, assess: Assess) -> str | None:
    """A block is pasted whole. A script is not, so there a policy's approval of one line counts."""
    if snippet.form != "script" or finding.level is not Level.CAUTION:
        return None
    alone = assess(_line_at(snippet.text, position), snippet.shell)
    is_the_same = any((each.rule, each.message) == (finding.rule, finding.message) for each in alone.findings)
    return _excuse(alone) if is_the_same else None


def _excuse(verdict: Verdict) -> str | None:
    """A scan fetches nothing, so it passes what is approved with a hash, and names that."""
    if verdict.approved_script:
        return verdict.approved_script.in_words
    return None if verdict.stop else verdict.excuse


def _damaged_lines(text: str, repair: Repair) -> Iterator[tuple[Span, str]]:
    """The first edit on each line, and that line as it was likely meant."""
    line_end = -1
    for span, replacement in before_and_after(repair.edits):
        if span.start > line_end:
            line_end = found if (found := text.find("\n", span.start)) >= 0 else len(text)
            yield span, _quote(repair.text, replacement.start)


def _commands_in(snippet: Snippet) -> Repair:
    """A guide shows prompts and output on purpose, so they are neither damage nor code."""
    text = snippet.text
    if snippet.form == "script" and _EXITS_ON_ERROR.match(text):  # a comment in a paste, but not in a file
        first, newline, rest = text.partition("\n")
        text = "set -e".ljust(len(first)) + newline + rest
    if snippet.form == "transcript":  # where `#` is root's prompt, unless words follow it
        text = re.sub(r"(?m)^# (?=(.+))", lambda found: "$ " if has_a_command(found[1]) else "# ", text)
    return (snippet.form != "script" and without_prompts(text)) or Repair(text, (), ())


def _first_mark_of_each_command(finding: Finding, text: str) -> list[int]:
    """The same thing found in two places is one finding, and each place needs its line."""
    firsts, previous_end = [], None
    for start, end in finding.marks:
        if previous_end is None or re.search(r"(?<![\\|&])\n", text[previous_end:start]):
            firsts.append(start)
        previous_end = end
    return firsts


def _line_at(text: str, position: int) -> str:
    end = text.find("\n", position)
    return text[text.rfind("\n", 0, position) + 1 : end if end >= 0 else None].strip(" \t")


def _quote(text: str, position: int) -> str:
    return line_at(text, position, _LONGEST_QUOTE)


class Scan:
    def __init__(
        self, assessor_for: Callable[[Path], Assess] = lambda _: check, tracked_in: Tracked = lambda _: ()
    ) -> None:
        """`assessor_for` gives the judge of the files in a folder, which knows its policies."""
        self._assessor_for = assessor_for
        self._tracked_in = tracked_in
        self.files = 0
        self.snippets = 0
        self.stopped = 0  # snippets
        self.unreadable: list[Unreadable] = []

    def of(self, paths: Sequence[Path]) -> Iterator[Remark]:
        """A file that cannot be read is noted, and the rest go on."""
        for path, is_named in files_in(paths, self.unreadable.append, self._tracked_in):
            try:
                snippets = snippets_in(path, is_named=is_named)
            except Unreadable as error:
                self.unreadable.append(error)
                continue
            if snippets is not None:
                self.files += 1
                assess = self._assessor_for(path.parent)
                for snippet in sorted(snippets, key=lambda snippet: snippet.first_line):
                    remarks = remarks_on(snippet, path, assess)
                    self.snippets += 1
                    self.stopped += any(remark.stops for remark in remarks)
                    yield from remarks
