"""What a fetched script would do. It is read twice: with all its branches, and as the paste runs it here.

The second reading gives the findings, since it knows the arguments, the platform and the user's files. A
danger that only the first finds still counts: a box may be another system, and so may a colleague's machine.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shellguard.analysis.effects import predict_script
from shellguard.analysis.effects.fetched import SAVED_COPY, predict_fetched
from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import (
    Conceals,
    Deletes,
    Effect,
    Runs,
    RunsCode,
    Sets,
    Site,
    Unread,
    Writes,
    verb_of,
)
from shellguard.analysis.effects.walker import Parsed
from shellguard.analysis.limits import MAX_BYTES, Budget, ScriptTime
from shellguard.analysis.paste.hidden import find_hidden
from shellguard.analysis.place import Kind, Machine, Names, Place
from shellguard.analysis.programs import knows
from shellguard.analysis.programs.handlers.shells import SHELLS
from shellguard.analysis.rules import Tag, gravest_first, has_tag, unread
from shellguard.analysis.text import Dialect, Shell, Span
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.guard.machine import has_a_target, with_targets
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.disk import LocalDisk
from shellguard.guard.scripts.plan import Download, Plan, rewrite
from shellguard.guard.scripts.request import CLIENTS
from shellguard.guard.team.in_force import Policies

_NO_PLACE = Span(0, 0)  # the mark of a finding that is about no line of the script
_IN_THE_SHELL_ITSELF = ("source", ".", "eval")
_NOT_TEXT = re.compile("[\0-\b\x0e-\x1a\udc80-\udcff]")
_SAMPLE = 4096
_MOST_STEPS_READ_TWICE = 50_000  # twice a large installer's. A generated `configure` takes more
_LOOK_SECONDS = 3.0  # for the disk's answers, and again for what would be lost


class Reading(NamedTuple):
    text: str | None  # as much as is read and shown; None for an archive or a compiled program
    language: str  # a shell's name, or that of another interpreter
    findings: tuple[Finding, ...]
    effects: tuple[Effect, ...]  # of the script and the rest of the paste; on this machine, if that was told
    as_shell_code: Analysis | None = None  # with all its branches
    here: tuple[Effect, ...] | None = None  # the script's own on this machine; None if that was not told
    elsewhere: tuple[Finding, ...] = ()  # what would stop a paste, in branches that are not taken here
    gives_up_at: Span | None = None  # where it is sure to exit with an error here


def text_of(data: bytes) -> str | None:
    """Judged by its start: an installer may be a script with an archive behind it."""
    text = data[:MAX_BYTES].decode(errors="surrogateescape")
    start = text[:_SAMPLE]
    return None if "\0" in start and len(_NOT_TEXT.findall(start)) > len(start) // 10 else text


def shell_of(language: str) -> Shell | None:
    if language not in SHELLS.split():
        return None
    return "zsh" if language == "zsh" else "fish" if language == "fish" else "bash"


def read_script(data: bytes, plan: Plan, downloads: Sequence[Download], policies: Policies) -> Reading:
    """`downloads` are those of the plan that it stands in for."""
    text = text_of(data)
    language = _language(text or "", downloads[0].interpreter, plan.paste.dialect.shell)
    shell, run = shell_of(language), _Run(data, plan, downloads)
    with ScriptTime():
        budget = Budget()
        own = _on_its_own(text or "", shell, budget, run.parsed)
        if budget.steps > _MOST_STEPS_READ_TWICE and not any(map(_gives_it_something, plan.paste.effects)):
            run = _Run(b"", plan, downloads)
        here, gives_up_at = run.at(plan.place._replace(names=Names(), disk=LocalDisk(lambda: _LOOK_SECONDS)))
    found, anywhere = _findings_here(here, run, policies), _own_findings(own, len(text or ""), policies)
    reading = Reading(text, language, (), (*own, *here.effects))
    if _was_followed(here) and run.script == text:
        kept, elsewhere = _folded(anywhere, here.effects, found, run)
        its_own = tuple(filter(_is_the_scripts, here.effects))
        reading = Reading(text, language, (), here.effects, None, its_own, tuple(elsewhere), gives_up_at)
    else:
        # A script that tidies up after itself is not worth a note for each file.
        kept = [each for each in anywhere if each.level > Level.NOTE or not has_tag(each, Tag.LOSES_FILES)]
        found = [
            each._replace(marks=(_NO_PLACE,)) for each in found if not any(_covers(k, each) for k in kept)
        ]
    if text is None or len(data) > MAX_BYTES:
        why = "it is not text" if text is None else f"it is larger than {MAX_BYTES >> 20} MiB"
        kept.append(unread(why, _NO_PLACE))
    reading = reading._replace(findings=gravest_first([*found, *kept]))
    if not (text and shell):
        return reading
    analysis = Analysis(text, Dialect(shell), tuple(own), reading.findings)
    if has_a_target([*own, *here.effects]):
        reading = reading._replace(findings=_in_view_of_production(analysis, policies, plan.place))
    return reading._replace(as_shell_code=analysis)


class _Run:
    """The paste, with the script in place of its download. Shells skip NUL bytes, and so does this."""

    def __init__(self, data: bytes, plan: Plan, downloads: Sequence[Download]) -> None:
        self.script = data[:MAX_BYTES].replace(b"\0", b"").decode(errors="surrogateescape")
        self.plan = plan
        self.parsed: Parsed = {}
        copies = [(each, SAVED_COPY if each in downloads else "/dev/null") for each in plan.downloads]
        self._line = rewrite(plan, copies).text

    def at(self, place: Place) -> tuple[Analysis, Span | None]:
        """Also where the script is sure to give up there."""
        dialect = self.plan.paste.dialect
        effects, gives_up_at = predict_fetched(self.script, self._line, dialect, place, self.parsed)
        return Analysis(f"{self.script}\n{self._line}", dialect, tuple(effects), place=place), gives_up_at


def _is_the_scripts(effect: Effect) -> bool:
    return effect.site.inside is not None


def _was_followed(analysis: Analysis) -> bool:
    """As shell code, to its end, and on this machine."""
    sites = (each.site for each in analysis.effects if _is_the_scripts(each))
    is_here = any(not (each.remote or each.later) for each in sites)
    return is_here and not any(isinstance(each, Unread) for each in analysis.effects)


class _SystemFiles(LocalDisk):
    """Tells which system this is, and nothing of the user."""

    def kind(self, path: str) -> Kind | None:
        return super().kind(path) if path.endswith("/os-release") else None


def _gives_it_something(effect: Effect) -> bool:
    """An argument, a variable or a decoder. Without one, a second reading finds no further danger."""
    if not isinstance(effect, Runs):
        return isinstance(effect, Sets)
    if effect.program not in SHELLS.split():
        return effect.program not in (*CLIENTS, "sudo")
    words = [each.text for each in effect.arguments]
    return "-s" in words or sum(not each.startswith("-") for each in words) > 1


def _findings_here(here: Analysis, run: _Run, policies: Policies) -> list[Finding]:
    """Less those of the paste itself. Their marks are in the script."""
    findings = policies.judge_strictly(here.effects)
    if any(verb_of(each) and _is_the_scripts(each) for each in here.effects):
        from shellguard.guard.machine.losses import weigh_losses

        findings = weigh_losses(findings, here, policies, Deadline.after(_LOOK_SECONDS), may_lower=True)
    of_the_paste = policies.judge(run.plan.paste.effects)

    def is_told(finding: Finding) -> bool:
        is_a_guess = has_tag(finding, Tag.LOSES_FILES) and finding.level < Level.DANGER
        if any(map(_is_the_scripts, finding.effects)):
            return not (is_a_guess and finding.level is Level.NOTE and all(map(_is_vague, finding.effects)))
        return not (
            is_a_guess
            or any(each.message == finding.message and _covers(each, finding) for each in of_the_paste)
        )

    return [
        each._replace(
            marks=tuple(mark for mark in each.marks if mark.end <= len(run.script)) or (_NO_PLACE,),
            through=(),
        )
        for each in policies.relevel(findings)
        if is_told(each)
    ]


def _folded(
    anywhere: Sequence[Finding], here: Sequence[Effect], found: Sequence[Finding], run: _Run
) -> tuple[list[Finding], list[Finding]]:
    """Of what all the branches hold: what counts beside what was `found` here, and what is elsewhere."""
    reached = {each.site.span for each in here}
    vague = {each.site.span for each in here if _is_vague(each)}
    kept: list[Finding] = []
    elsewhere = []
    for finding in anywhere:
        spans = {each.site.span for each in finding.effects if _is_reached(each, reached)}
        if any(
            _covers(each, finding) and (each.message == finding.message or _overlap(each, finding))
            for each in found
        ):
            continue
        if not spans and finding.level >= Level.CAUTION:
            elsewhere.append(finding)
        if finding.policy or isinstance(finding.effects[0], Conceals | Unread):
            kept.append(finding)
        elif finding.level is Level.DANGER:
            kept += [finding] * (bool(spans) or not _only_hides_on_another_platform(finding, run))
        elif finding.level is Level.CAUTION and spans & vague:
            kept.append(finding)
    return kept, [each for each in elsewhere if not isinstance(each.effects[0], Conceals | Unread)]


def _is_vague(effect: Effect) -> bool:
    """Whether it has a part that this reading could not work out."""
    if isinstance(effect, Runs):
        return any(each.known is None for each in effect.arguments)
    if isinstance(effect, RunsCode):
        return effect.code.known is None
    return isinstance(effect, Deletes | Writes) and has_hole(effect.path)


def _is_reached(effect: Effect, reached: set[Span]) -> bool:
    """Along with the download or the decoding that its code comes from."""
    origins = effect.code.origins if isinstance(effect, RunsCode) else ()
    return effect.site.span in reached and all(any(map(each.span.touches, reached)) for each in origins)


def _only_hides_on_another_platform(finding: Finding, run: _Run) -> bool:
    """A script that looks for the user's files or variables before it hides something gets no excuse."""
    machine = run.plan.place.machine
    if not (machine and has_tag(finding, Tag.ONLY_HIDES)):
        return False
    platform = Place(None, None, {}, disk=_SystemFiles(lambda: _LOOK_SECONDS), machine=Machine(*machine[:3]))
    with ScriptTime():
        anyones, _ = run.at(platform)
    reached = {each.site.span for each in anyones.effects}
    return _was_followed(anyones) and not any(
        each.site.span in reached or each.site.on_request for each in finding.effects
    )


def _own_findings(effects: Iterable[Effect], length: int, policies: Policies) -> list[Finding]:
    findings = policies.judge(effects)
    everything = (Span(0, length),)  # carets under every line would point at nothing
    return [
        each._replace(marks=(_NO_PLACE,)) if each.marks == everything and has_tag(each, Tag.UNREAD) else each
        for each in findings
    ]


def _in_view_of_production(script: Analysis, policies: Policies, place: Place) -> tuple[Finding, ...]:
    """What would hit production is as grave in a script as in a paste."""
    verdict = with_targets(script.verdict, policies, place)
    if not verdict.may_hit_production or verdict.level is Level.DANGER:
        return verdict.findings
    # So it is not remembered, and does not run unasked.
    doubt = unread("whether it would hit production could not be told", _NO_PLACE)
    return gravest_first([*verdict.findings, doubt])


def _language(text: str, interpreter: str | None, shell: Shell) -> str:
    if interpreter in _IN_THE_SHELL_ITSELF:
        return shell
    if interpreter and knows(interpreter.rstrip("0123456789.")):
        return interpreter
    named = text[2:200].partition("\n")[0].split() if text.startswith("#!") else []
    programs = (posixpath.basename(word) for word in named if word[0] != "-" and "=" not in word)
    return next((program for program in programs if program != "env"), "sh")


def _on_its_own(text: str, shell: Shell | None, budget: Budget, parsed: Parsed) -> list[Effect]:
    if shell is None:
        hidden = find_hidden(text, is_a_file=True)
        return [Conceals(Site(span), trick, revealed) for trick, span, revealed in hidden]
    return predict_script(text, Dialect(shell), budget, parsed)


def _covers(known: Finding, finding: Finding) -> bool:
    """The two readings of one script may word a finding differently, as with "as root"."""
    return known.rule == finding.rule and known.level >= finding.level


def _overlap(one: Finding, other: Finding) -> bool:
    return any(mark.touches(each) for mark in one.marks for each in other.marks)
