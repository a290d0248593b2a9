"""Which of the downloads that a paste runs a saved copy can stand in for, and why not the others."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shellguard.analysis.effects.values import From, Origin, shown
from shellguard.analysis.effects.variables import as_assignment
from shellguard.analysis.effects.vocabulary import Effect, Runs, RunsCode, Sets, Unread, Writes
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.place import Place
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.text import Dialect, Edit, Span, before_and_after, moved
from shellguard.analysis.verdict import Analysis
from shellguard.guard.scripts.request import CLIENTS, Argument, CannotPin, Transfer, read_transfer
from shellguard.lazy import NamedTuple, regex
from shellguard.wording import shell_quoted

# `?` is left out: in an address it matches no file, and so stays as it is.
_EXPANDS = regex(r"[*{(]|^~|(?<!//)\[")
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# These start the program after them on this machine, in this folder, with its arguments untouched.
_WRAPPERS = regex(r"(?:(?:sudo|doas)(?: -[EHn]+| -u [\w-]+)* |env |command |timeout \d+[smh]? |\w+=\S* )*")
_CHANGES_THE_FETCH = regex(r"(?i:\w+_proxy)|CURL_(?:HOME|CA_BUNDLE)|SSL_CERT_\w+|WGETRC|HOME")
_NOT_STARTERS = frozenset({*CLIENTS, "echo", "printf", "…"})
_RELIED_ON = frozenset({*CLIENTS, "command", "sudo", "doas", "env", "timeout"})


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

    def __str__(self) -> str:
        return f"{self.address} is not pinned: {self.reason}"


class Plan(NamedTuple):
    paste: Analysis
    place: Place
    downloads: tuple[Download, ...] = ()  # in the order of the text
    unpinned: tuple[Unpinned, ...] = ()


class _Use(NamedTuple):
    origin: Origin
    interpreter: str | None
    as_root: bool


def plan_pins(paste: Analysis, place: Place, *, settled: int = 0) -> Plan:
    """Fetches nothing. The first `settled` characters cannot be changed."""
    uses = list(_uses(paste.effects))
    downloads: dict[Span, Download] = {}
    unpinned: list[Unpinned] = []
    try:
        outline = _outline(paste)
    except CannotPin as reason:
        unpinned, uses = [Unpinned(shown(use.origin.detail), str(reason)) for use in uses], []
    for use in uses:
        try:
            download = _download(use, paste.text, outline, settled)
            _check_room(download, paste.effects, place)
            downloads.setdefault(download.span, download)
        except CannotPin as reason:
            unpinned.append(Unpinned(shown(use.origin.detail), str(reason)))
    in_order = tuple(downloads[span] for span in sorted(downloads))
    return Plan(paste, place, in_order, tuple(dict.fromkeys(unpinned)))


def _uses(effects: Iterable[Effect]) -> Iterator[_Use]:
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


def _outline(paste: Analysis) -> Outline:
    for effect in paste.effects:
        if isinstance(effect, Unread):
            raise CannotPin("the paste could not be read in full")
        if isinstance(effect, Sets) and _CHANGES_THE_FETCH.fullmatch(effect.name):
            raise CannotPin(f"the paste sets {effect.name}, which changes how it is fetched")
    try:
        outline = Outline(paste.text, paste.dialect)
    except (LimitReached, RecursionError):
        raise CannotPin("the paste could not be read in full") from None
    if redefined := outline.defined & _RELIED_ON:
        raise CannotPin(f"the paste redefines {min(redefined)}")
    return outline


def _download(use: _Use, text: str, outline: Outline, settled: int) -> Download:
    command, inside, piped = _command_at(use.origin.span, outline)
    program, *arguments = _from_the_client_on(command)
    if inside:
        raise CannotPin(f"it is inside {inside}")
    span = Span(program.span.start, command.words[-1].span.end)
    if span.start < settled:
        raise CannotPin("the shell has already read that line")
    if not _stands_where_it_says(program, command.words[-1], text):
        raise CannotPin("it is inside nested backquotes")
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


def _check_room(download: Download, effects: Iterable[Effect], place: Place) -> None:
    """Where wget leaves a file as it is, that file would run, and not the copy. The paste may `cd` first."""
    if download.transfer.overwrites or download.transfer.target is None:
        return
    name = posixpath.basename(download.transfer.target.value or "")
    for effect in effects:
        start, end = effect.site.span
        if isinstance(effect, Writes) and start <= download.span.start < end:
            path = place.absolute(effect.path)
            if posixpath.basename(effect.path) == name and path and os.path.lexists(path):
                raise CannotPin(f"{effect.path} is already here, and wget would not replace it")


def _command_at(span: Span, outline: Outline) -> Placed:
    around = [
        each
        for each in outline.commands
        if each.command.span.start <= span.start and span.end <= each.command.span.end
    ]
    if not around:
        raise CannotPin("it is inside text that another program runs")
    return max(around, key=lambda each: each.command.span.start)


def _from_the_client_on(command: tree.Command) -> tuple[tree.Word, ...]:
    before: list[str] = []
    for index, word in enumerate(command.words):
        spelled = "name=" if as_assignment(word) else literal(word) or "…"
        folder, name = posixpath.split(spelled)
        if name in CLIENTS and _WRAPPERS.fullmatch("".join(f"{each} " for each in before)):
            if folder not in _SYSTEM_FOLDERS:
                raise CannotPin(f"{spelled} may not be the usual {name}")
            if any(each.operator.startswith("<") for each in command.redirects):
                raise CannotPin(f"{name} is given input")
            return command.words[index:]
        before.append(spelled)
    programs = [each for each in before if not _WRAPPERS.fullmatch(f"{each} ") and each[:1] != "-"]
    starter = programs[0] if programs and programs[0] not in _NOT_STARTERS else "another program"
    raise CannotPin(f"the download is left to {starter[:40]}")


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
        return moved(pasted, before_and_after(self.edits))


def rewrite(plan: Plan, copies: Iterable[tuple[Download, str]]) -> Rewritten:
    """Each download, in the order of the text, comes with the path of its copy as a word for the shell."""
    edits = tuple(Edit(download.span, _stand_in(plan, download, copy)) for download, copy in copies)
    text = plan.paste.text
    for (start, end), replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return Rewritten(text, edits)


def path_word(path: Path, plan: Plan) -> str:
    """From `~` where that is plain. A paste that sets HOME is never rewritten."""
    shell, home = plan.paste.dialect.shell, plan.place.home
    if home and path.is_relative_to(home):
        below = str(path.relative_to(home))
        if shell_quoted(below, shell) == below:
            return f"~/{below}"
    return shell_quoted(str(path), shell)


def _stand_in(plan: Plan, download: Download, copy: str) -> str:
    shell, (_, target, overwrites) = plan.paste.dialect.shell, download.transfer
    # `command` passes over the user's aliases. Under sudo, it is still the user's shell that opens the copy.
    if target is None:
        words = f"cat < {copy}" if download.wrapped else f"command cat {copy}"
    else:
        file = target.spelling or shell_quoted(target.value or "", shell)
        if overwrites and not download.wrapped and not download.output_is_used:
            words = f"command cat {copy} {'>' if shell == 'fish' else '>|'} {file}"
        else:  # whoever curl would have run as writes the file, and standard output gets nothing
            writer = f"""sh {"-c" if overwrites else "-Cc"} 'cat > "$0"' {file} < {copy}"""
            words = writer if download.wrapped else f"command {writer}"
    return " ".join([words, *(plan.paste.text[start:end] for start, end in download.redirects)])
