"""Which of the downloads that a paste runs a saved copy can stand in for, and why not the others."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.values import From, Origin, shown
from shellguard.analysis.effects.variables import as_assignment
from shellguard.analysis.effects.vocabulary import Effect, Runs, RunsCode, Sets, Unread, Writes
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Dialect, Source
from shellguard.analysis.verdict import Edit, Level, Shell, Span, Verdict
from shellguard.guard.scripts.request import CLIENTS, Argument, Transfer, Unfaithful, read_transfer
from shellguard.lazy import NamedTuple, regex

# `?` is left out: in an address it matches no file, and so stays as it is.
_EXPANDS = regex(r"[*{(]|^~|(?<!//)\[")


class Placed(NamedTuple):
    command: tree.Command
    inside: str | None = None  # "a loop" or "a function", where it can run any number of times
    piped: bool = False  # whether its output goes into a pipe


class Outline:
    """Raises `LimitReached`."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.commands: list[Placed] = []
        self.defined: set[str] = set()  # the names of functions and aliases
        for statement in parse(Source(text, dialect, Budget())):
            self._visit(statement, None)

    def _visit(self, node: object, inside: str | None, *, piped: bool = False) -> None:
        match node:
            case tree.Command(words):
                self.commands.append(Placed(node, inside, piped))
                self.defined.update(_aliases([literal(word) or _start_of(word) for word in words]))
            case tree.Pipeline(stages):
                for stage in stages:
                    self._visit(stage, inside, piped=stage is not stages[-1])
                return
            case tree.Function(name):
                self.defined.add(name)
                inside = "a function"
            case tree.While() | tree.For():
                inside = "a loop"
        if isinstance(node, tuple):  # as is every node, word and part
            for child in node:
                self._visit(child, inside)


def literal(word: tree.Word) -> str | None:
    """The one argument that the word is, or None if the shell has to work it out."""
    texts = [part for part in word.parts if isinstance(part, tree.Text)]
    unquoted = "".join("_" if part.quoted else part.text for part in texts)
    if len(texts) < len(word.parts) or _EXPANDS.search(unquoted):
        return None
    return "".join(part.text for part in texts)


def as_argument(word: tree.Word, text: str) -> Argument:
    is_plain = all(
        (isinstance(part, tree.Text) and (part.quoted or not re.search(r"[*?{(\[]", part.text)))
        or (isinstance(part, tree.Parameter) and not part.operator and not part.subscript)
        for part in word.parts
    )
    return Argument(literal(word), text[slice(*word.span)] if is_plain else None)


def _start_of(word: tree.Word) -> str:
    return word.parts[0].text if word.parts and isinstance(word.parts[0], tree.Text) else ""


def _aliases(words: list[str]) -> Iterator[str]:
    if words[:1] in (["alias"], ["abbr"], ["hash"]):
        yield from (word.partition("=")[0] for word in words[1:])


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


class Rewritten(NamedTuple):
    text: str
    edits: tuple[Edit, ...]  # in order and apart

    def span_of(self, pasted: Span) -> Span:
        """Where a stretch of the paste stands now. Any part of a download has become all of its stand-in."""
        start, end, growth = *pasted, 0
        for (old_start, old_end), replacement in self.edits:
            new_start = old_start + growth
            growth += len(replacement) - (old_end - old_start)
            if pasted.start >= old_start:
                start = pasted.start + growth if pasted.start >= old_end else new_start
            if pasted.end > old_start:
                end = max(pasted.end, old_end) + growth
        return Span(start, max(start, end))


def rewrite(plan: Plan, copies: Iterable[tuple[Download, str]]) -> Rewritten:
    """Each download, in the order of the text, comes with the path of its copy as a word for the shell."""
    edits = tuple(Edit(download.span, _stand_in(plan, download, copy)) for download, copy in copies)
    text = plan.text
    for (start, end), replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return Rewritten(text, edits)


def path_word(path: Path, shell: Shell) -> str:
    """From `~` where that is plain. A paste that sets HOME is never rewritten."""
    if path.is_relative_to(Path.home()):
        below = str(path.relative_to(Path.home()))
        if quoted(below, shell) == below:
            return f"~/{below}"
    return quoted(str(path), shell)


def quoted(word: str, shell: Shell) -> str:
    if re.fullmatch(r"[\w./+-]+", word, re.ASCII):
        return word
    if shell == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"
    return shlex.quote(word) if shlex.quote(word) != word else f"'{word}'"  # zsh expands a leading `=`


def _stand_in(plan: Plan, download: Download, copy: str) -> str:
    shell, (_, target, overwrites) = plan.dialect.shell, download.transfer
    # `command` passes over the user's aliases. Under sudo, it is still the user's shell that opens the copy.
    if target is None:
        words = f"cat < {copy}" if download.wrapped else f"command cat {copy}"
    else:
        file = target.spelling or quoted(target.value or "", shell)
        if overwrites and not download.wrapped and not download.output_is_used:
            words = f"command cat {copy} {'>' if shell == 'fish' else '>|'} {file}"
        else:  # whoever curl would have run as writes the file, and standard output gets nothing
            writer = f"""sh {"-c" if overwrites else "-Cc"} 'cat > "$0"' {file} < {copy}"""
            words = writer if download.wrapped else f"command {writer}"
    return " ".join([words, *(plan.text[start:end] for start, end in download.redirects)])
