"""Which of the downloads that a paste runs a saved copy can stand in for, and why not the others."""

import os
import posixpath
import re
from collections.abc import Iterator

from shellguard.effects import predict
from shellguard.effects.assignments import as_assignment
from shellguard.effects.values import From, Origin, shown
from shellguard.effects.vocabulary import Effect, Runs, RunsCode, Sets, Unread, Writes
from shellguard.lazy import NamedTuple, regex
from shellguard.limits import Budget, LimitReached
from shellguard.pins.commands import Outline, Placed, as_argument, literal
from shellguard.pins.request import CLIENTS, Transfer, Unfaithful, read_transfer
from shellguard.syntax import tree
from shellguard.syntax.source import Dialect
from shellguard.verdict import Level, Span, Verdict

DOWNLOAD_AND_RUN = "download-and-run"  # the rule whose findings a plan is about

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# These start the program after them on this machine, in this folder, with its arguments untouched.
_WRAPPERS = regex(r"(?:(?:sudo|doas)(?: -[EHn]+| -u [\w-]+)* |env |command |timeout \d+[smh]? |\w+=\S* )*")
_CHANGES_THE_FETCH = regex(r"(?i:\w+_proxy)|CURL_(?:HOME|CA_BUNDLE)|SSL_CERT_\w+|WGETRC|HOME")
_NOT_STARTERS = frozenset({*CLIENTS, "echo", "printf", "…"})
_RELIED_ON = frozenset({*CLIENTS, "command", "sudo", "doas", "env", "timeout"})


class Download(NamedTuple):
    transfer: Transfer
    span: Span  # from the word `curl` or `wget` to the last of its arguments
    redirects: tuple[Span, ...]  # those among its arguments
    wrapped: bool  # by sudo or the like
    output_is_used: bool  # by a pipe or a redirection
    interpreter: str | None  # None if it is run by its own name
    as_root: bool


class Unpinned(NamedTuple):
    address: str
    reason: str  # a clause


class Plan(NamedTuple):
    text: str
    dialect: Dialect
    downloads: tuple[Download, ...]  # in the order of the text
    unpinned: tuple[Unpinned, ...]


class _Use(NamedTuple):
    origin: Origin
    interpreter: str | None
    as_root: bool


def plan_pins(text: str, dialect: Dialect, *, settled: int = 0) -> Plan:
    """Fetches nothing. The first `settled` characters cannot be changed."""
    effects = predict(text, dialect, Budget())
    uses = list(_uses(effects))
    downloads: dict[Span, Download] = {}
    unpinned: list[Unpinned] = []
    try:
        outline = _outline(text, dialect, effects)
    except Unfaithful as reason:
        unpinned, uses = [Unpinned(shown(use.origin.detail), str(reason)) for use in uses], []
    for use in uses:
        try:
            download = _download(use, text, outline, settled)
            _check_room(download, effects)
            downloads.setdefault(download.span, download)
        except Unfaithful as reason:
            unpinned.append(Unpinned(shown(use.origin.detail), str(reason)))
    in_order = tuple(downloads[span] for span in sorted(downloads))
    return Plan(text, dialect, in_order, tuple(dict.fromkeys(unpinned)))


def stops_for_scripts_alone(plan: Plan, verdict: Verdict) -> bool:
    stops = {finding.rule for finding in verdict.findings if finding.level >= Level.CAUTION}
    return stops == {DOWNLOAD_AND_RUN} and bool(plan.downloads) and not (plan.unpinned or verdict.repair)


def _uses(effects: list[Effect]) -> Iterator[_Use]:
    programs: dict[Span, Runs] = {}  # the innermost, where one starts another
    for effect in effects:
        if isinstance(effect, Runs):
            programs[effect.site.span] = effect
        elif isinstance(effect, RunsCode):
            runs = programs.get(effect.site.span)
            by_own_name = runs is None or (
                runs.path and posixpath.dirname(runs.path) not in _SYSTEM_FOLDERS[1:]
            )
            for origin in effect.code.origins:
                if origin.kind is From.DOWNLOAD:
                    yield _Use(origin, runs.program if runs and not by_own_name else None, effect.site.root)


def _outline(text: str, dialect: Dialect, effects: list[Effect]) -> Outline:
    for effect in effects:
        if isinstance(effect, Unread):
            raise Unfaithful("the paste could not be read in full")
        if isinstance(effect, Sets) and _CHANGES_THE_FETCH.fullmatch(effect.name):
            raise Unfaithful(f"the paste sets {effect.name}, which changes how it is fetched")
    try:
        outline = Outline(text, dialect)
    except (LimitReached, RecursionError):
        raise Unfaithful("the paste could not be read in full") from None
    if redefined := outline.defined & _RELIED_ON:
        raise Unfaithful(f"the paste redefines {min(redefined)}")
    return outline


def _download(use: _Use, text: str, outline: Outline, settled: int) -> Download:
    command, inside, piped = _command_at(use.origin.span, outline)
    program, *arguments = _from_the_client_on(command)
    if inside:
        raise Unfaithful(f"it is inside {inside}")
    span = Span(program.span.start, command.words[-1].span.end)
    if span.start < settled:
        raise Unfaithful("the shell has already read that line")
    if not _stands_where_it_says(program, command.words[-1], text):
        raise Unfaithful("it is inside nested backquotes")
    name = posixpath.basename(literal(program) or "")
    transfer = read_transfer(name, [as_argument(word, text) for word in arguments])
    return Download(
        transfer,
        span,
        tuple(each.span for each in command.redirects if span.start < each.span.start < span.end),
        wrapped=any(not as_assignment(word) for word in command.words[: -len(arguments) - 1]),
        output_is_used=piped or any(each.descriptor != "2" for each in command.redirects),
        interpreter=use.interpreter,
        as_root=use.as_root,
    )


def _check_room(download: Download, effects: list[Effect]) -> None:
    """Where wget leaves a file as it is, that file would run, and not the copy. The paste may `cd` first."""
    if download.transfer.overwrites or download.transfer.target is None:
        return
    for effect in effects:
        if (
            isinstance(effect, Writes)
            and effect.site.span.start <= download.span.start < effect.site.span.end
        ):
            is_target = posixpath.basename(effect.path) == posixpath.basename(
                download.transfer.target.value or ""
            )
            if is_target and os.path.lexists(os.path.expanduser(effect.path)):
                raise Unfaithful(f"{effect.path} is already here, and wget would not replace it")


def _command_at(span: Span, outline: Outline) -> Placed:
    around = [
        each
        for each in outline.commands
        if each.command.span.start <= span.start and span.end <= each.command.span.end
    ]
    if not around:
        raise Unfaithful("it is inside text that another program runs")
    return max(around, key=lambda each: each.command.span.start)


def _from_the_client_on(command: tree.Command) -> tuple[tree.Word, ...]:
    before: list[str] = []
    for index, word in enumerate(command.words):
        spelled = "name=" if as_assignment(word) else literal(word) or "…"
        folder, name = posixpath.split(spelled)
        if name in CLIENTS and _WRAPPERS.fullmatch("".join(f"{each} " for each in before)):
            if folder not in _SYSTEM_FOLDERS:
                raise Unfaithful(f"{spelled} may not be the usual {name}")
            if any(each.operator.startswith("<") for each in command.redirects):
                raise Unfaithful(f"{name} is given input")
            return command.words[index:]
        before.append(spelled)
    programs = [each for each in before if not _WRAPPERS.fullmatch(f"{each} ") and each[:1] != "-"]
    starter = programs[0] if programs and programs[0] not in _NOT_STARTERS else "another program"
    raise Unfaithful(f"the download is left to {starter[:40]}")


def _stands_where_it_says(first: tree.Word, last: tree.Word, text: str) -> bool:
    """Between backquotes a shell takes backslashes out before it reads, which shifts the places of words."""
    opened = text.rfind("`", 0, first.span.start)
    closed = text.find("`", last.span.start)
    return opened < 0 or closed < 0 or not re.search(r'\\[$`\\"]', text[: closed + 1])
