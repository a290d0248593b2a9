"""Whether a file that is opened for output has yet to be read, as in `sort a.txt > a.txt`."""

import re
from collections.abc import Sequence

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import Value, has_hole, shown
from shellguard.analysis.effects.vocabulary import Deletes, Effect, Mistake, Reads, Runs
from shellguard.analysis.programs.spec import knows, resolve, spec_of
from shellguard.analysis.text import Span
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

# Their handlers do not tell of every file that they read.
_READ_THEIR_ARGUMENTS = frozenset(
    "python pypy perl ruby php node lua rscript sed openssl wc md5sum sha1sum sha256sum sha512sum".split()
)
_FILTERS = frozenset("comm expand fmt join pr shuf unexpand".split())  # any operand is a file
_FILE_OPTIONS = ("-f", "--file", "--filename", "--values", "--from-file", "--env-file")
# After one of these, a name is of something that is not the file here.
_NAMES_SOMETHING_ELSE = frozenset(
    "cat get show read print export dump save download fetch pull exec run shell ssh extract output"
    " generate gen init new create template completion touch stat file du df tree whereis type".split()
)
_ONTO_THE_ITEM = regex(r"> *\"?(?:\{\}|%)\"?(?![\w./{%-])")
_HAS_EXTENSION = regex(r"\.(?!(?:com|org|net|io|dev|app|local)$)[A-Za-z]\w{0,9}$|[A-Z][a-z]+file$")


def overwritten_input(
    walker: "Walker", name: Value, frame: Frame, meanwhile: Sequence[Effect]
) -> Mistake | None:
    """`meanwhile` is what happens once the file has been opened, or alongside."""
    path, site = walker.files.path(name, frame), frame.site
    start, end = site.span
    is_read = False
    for effect in meanwhile:
        if (effect.site.remote, effect.site.later) != (site.remote, site.later):
            continue
        if isinstance(effect, Deletes) and effect.path == path:
            return None  # `(rm a; sort > a) < a` writes a new file
        if isinstance(effect, Reads):
            reads = effect.path == path
        else:
            reads = isinstance(effect, Runs) and _is_given(walker, effect, path, frame)
        if reads:
            is_read, start, end = True, min(start, effect.site.span.start), max(end, effect.site.span.end)
    if not is_read or not _is_one_file(walker, name, frame, Span(start, end)):
        return None
    file = shown(path)
    advice = f"Write to another file and move that into place, or end the pipeline with `| sponge {file}`."
    return Mistake(site, "input", f"empties {file} before it is read, by writing the output onto it", advice)


def _is_given(walker: "Walker", runs: Runs, path: str, frame: Frame) -> bool:
    """Whether the file is among the arguments of a program that is likely to read it."""
    program, before = resolve(runs.program)[0], ""
    if runs.folder != walker.files.folder:
        return False
    compiles = any(each.text == "compile" for each in runs.arguments[:2])
    reads_any = program in _READ_THEIR_ARGUMENTS or compiles or not knows(program)
    for argument in runs.arguments:
        option, equals, attached = argument.text.partition("=")
        text, before = (attached, option) if equals and option.startswith("-") else (argument.text, before)
        if text and walker.files.path(Value(text), frame) == path:
            if before in _FILE_OPTIONS and spec_of(program).target:
                return True
            is_a_file = "/" in text or is_pattern(text) or _HAS_EXTENSION.search(text[-20:]) is not None
            is_a_file |= program in _FILTERS or (has_hole(text) and not spec_of(program).target)
            return reads_any and is_a_file and not {program, before} & _NAMES_SOMETHING_ELSE
        reads_any &= program in _READ_THEIR_ARGUMENTS or text not in _NAMES_SOMETHING_ELSE
        before = text
    return False


def _is_one_file(walker: "Walker", name: Value, frame: Frame, command: Span) -> bool:
    """In a loop, `$f` and `${f/old/new}` can come to the same pattern. Then the spelling must be the same."""
    if not (has_hole(name.text) or is_pattern(name.text)):
        return True
    if frame.offset is None or name.span is None:  # the code was put together, as by `xargs sh -c`
        return "…" not in shown(name.text) or _ONTO_THE_ITEM.search(walker.text_at(command)) is not None
    spelled, text = (re.sub(r"[\"'{}]", "", walker.text_at(span)) for span in (name.span, command))
    as_a_word = rf"(?<![^\s<>=])(?:\./)?{re.escape(spelled.removeprefix('./'))}(?![^\s|;&)<>])"
    return len(re.findall(as_a_word, text)) > 1
