"""What the analyser finds in a fetched script, and what the script would fetch in its turn."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shellguard.analysis.analyser import unread
from shellguard.analysis.effects import predict
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Conceals, Connects, Effect, Holds, Installs, Runs, Site
from shellguard.analysis.limits import MAX_BYTES, Budget, ScriptTime
from shellguard.analysis.paste.hidden import find_hidden
from shellguard.analysis.programs import knows
from shellguard.analysis.programs.handlers.shells import SHELLS
from shellguard.analysis.rules import gravest_first
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Shell, Span
from shellguard.guard.scripts.plan import Download, Plan, quoted, rewrite
from shellguard.guard.team.in_force import load_policies

UNREAD = "not-fully-read"
NOWHERE = (Span(0, 0),)  # the marks of a finding that has no place in the script

_IN_THE_SHELL_ITSELF = ("source", ".", "eval")
_NOT_TEXT = re.compile("[\0-\b\x0e-\x1a\udc80-\udcff]")
_SAMPLE = 4096


class Reading(NamedTuple):
    text: str | None  # as much as is read and shown; None for an archive or a compiled program
    language: str  # a shell's name, or that of another interpreter
    findings: tuple[Finding, ...]
    effects: tuple[Effect, ...]


def text_of(data: bytes) -> str | None:
    """Judged by its start: an installer may be a script with an archive behind it."""
    text = data[:MAX_BYTES].decode(errors="surrogateescape")
    start = text[:_SAMPLE]
    return None if "\0" in start and len(_NOT_TEXT.findall(start)) > len(start) // 10 else text


def shell_of(language: str) -> Shell | None:
    if language not in SHELLS.split():
        return None
    return "zsh" if language == "zsh" else "fish" if language == "fish" else "bash"


def read_script(data: bytes, plan: Plan, downloads: Sequence[Download]) -> Reading:
    """`downloads` are those of the plan that it stands in for."""
    text, judge = text_of(data), load_policies().judge
    language = _language(text or "", downloads[0].interpreter, plan.dialect.shell)
    with ScriptTime():
        effects = _on_its_own(text or "", shell_of(language))
        in_place = _in_its_place(data, plan, downloads)
    everything = (Span(0, len(text or "")),)  # carets under every line would point at nothing
    findings = [
        each._replace(marks=NOWHERE) if each.marks == everything and each.rule == UNREAD else each
        for each in judge(effects)
    ]
    if text is None or len(data) > MAX_BYTES:
        why = "it is not text" if text is None else f"it is larger than {MAX_BYTES >> 20} MiB"
        findings += unread(why, NOWHERE[0])
    known = [*findings, *judge(predict(plan.text, plan.dialect, Budget()))]
    findings += [
        finding._replace(marks=NOWHERE)
        for finding in judge(in_place)
        if not any(_covers(each, finding, in_script=each in findings) for each in known)
    ]
    return Reading(text, language, gravest_first(findings), (*effects, *in_place))


def further_downloads(effects: Iterable[Effect]) -> Iterator[str]:
    """Addresses, and the package managers that are asked for something."""
    programs: dict[Span, str] = {}
    for effect in effects:
        if isinstance(effect, Runs):
            programs[effect.site.span] = effect.program
        elif isinstance(effect, Connects):
            address = shown(effect.address)
            yield address if re.search(r"\w", address) else "an address that it works out"
        elif isinstance(effect, Installs):
            yield f"packages through {programs.get(effect.site.span, 'a package manager')}"


def _language(text: str, interpreter: str | None, shell: Shell) -> str:
    if interpreter in _IN_THE_SHELL_ITSELF:
        return shell
    if interpreter and knows(interpreter.rstrip("0123456789.")):
        return interpreter
    named = text[2:200].partition("\n")[0].split() if text.startswith("#!") else []
    programs = (posixpath.basename(word) for word in named if word[0] != "-" and "=" not in word)
    return next((program for program in programs if program != "env"), "sh")


def _on_its_own(text: str, shell: Shell | None) -> list[Effect]:
    """This reading gives each finding its place in the script."""
    if shell is None:
        return [Conceals(Site(span), trick, revealed) for trick, span, revealed in find_hidden(text)]
    # What only a paste can have, such as a placeholder to fill in, is no finding here.
    return [effect for effect in predict(text, Dialect(shell), Budget()) if not isinstance(effect, Holds)]


def _in_its_place(data: bytes, plan: Plan, downloads: Sequence[Download]) -> list[Effect]:
    """This one has the paste's arguments, variables and decoders. Shells skip NUL bytes, and so does it."""
    text = data[:MAX_BYTES].replace(b"\0", b"").decode(errors="replace")
    prelude = f"printf %s {quoted(text, plan.dialect.shell)} > /tmp/saved-copy\n"
    copies = [(each, "/tmp/saved-copy" if each in downloads else "/dev/null") for each in plan.downloads]
    line = rewrite(plan, copies).text
    effects = predict(prelude + line, plan.dialect, Budget())
    return [each for each in effects if each.site.span.end > len(prelude) and not isinstance(each, Holds)]


def _covers(known: Finding, finding: Finding, *, in_script: bool) -> bool:
    """The two readings of one script may word a finding differently, as with "as root"."""
    is_alike = known.rule == finding.rule and (in_script or known.message == finding.message)
    return is_alike and known.level >= finding.level
