"""Command lines from which the output's name is missing, so that an input stands in its place."""

import posixpath
import re
from collections.abc import Sequence

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import Value, shown, unknown
from shellguard.analysis.effects.vocabulary import Mistake
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

_CODE = frozenset(
    "c cc cpp cxx c++ h hh hpp m mm cu rs go swift java kt scala cs d zig nim hs ml pas f f77 f90 f95 for"
    " asm s v sv".split()
)
_CONTENT = _CODE | frozenset(
    "py rb js jsx ts tsx php pl sh lua r sql html css txt md rst tex bib csv tsv json xml yml yaml toml ini"
    " conf cfg env log pdf doc docx odt xls xlsx ods ppt pptx ipynb jpg jpeg png gif svg heic tif tiff psd"
    " raw mp3 wav flac mp4 mov mkv avi db sqlite sqlite3 parquet pem key crt class".split()
)
_ZIP_FORMATS = frozenset("docx odt xlsx ods pptx".split())
_ARCHIVE = regex(r"(?i)\.(?:tar(?:\.\w+)?|t[gbx]z2?|tzst|zip|jar|gz|bz2|xz|zst)$")
_PLAIN_TEXT = regex(r"[A-Z][a-z]+file|README|LICENSE|CHANGELOG")
_A_RESULT = regex(r"(?i)out|all|merge|combin|join|full|book|final|result|new|clean|fixed|copy")
# Where links are made, and where the files that they lead to are kept.
_LINKS_AND_ORIGINALS = (
    (r"^~/\.(?!dotfiles)|^/etc/", r"(?:^|/)\.?dotfiles/."),
    (r"-enabled/.", r"-available/."),
    (r"^/etc/localtime$", r"/zoneinfo/."),
    (r"^/etc/resolv\.conf$", r"^/run/"),
)


def _extension(name: Value) -> str:
    _, dot, extension = posixpath.basename(name.text).rpartition(".")
    if not dot:
        return "txt" if _PLAIN_TEXT.fullmatch(extension) else ""
    return extension.lower()


def is_wildcard(call: Call, name: Value) -> bool:
    """As written. A loop's variable holds a pattern too, and stands for one file."""
    if not is_pattern(posixpath.basename(name.text)) or name.span is None or call.frame.offset is None:
        return False
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'|\\.|\$\{[^}]*\}|\$\([^)]*\)", "", call.walker.text_at(name.span))
    return "*" in unquoted or "?" in unquoted


def _taken(call: Call, name: Value, role: str, advice: str) -> Mistake:
    path = shown(call.path(name))
    file = f"one of the files that match {path}" if is_wildcard(call, name) else path
    return call.mistake("output", f"takes {file} for {role}", advice)


def _is_one_of_a_series(name: Value, others: Sequence[Value]) -> bool:
    """As `ch3.pdf` is, after `ch1.pdf` and `ch2.pdf`."""
    shapes = {re.sub(r"\d+|(?<![^/])[a-z](?=\.\w+$)", "0", each.text) for each in (name, *others)}
    return len(shapes) == 1 and bool(others) and name.known is not None and name.text != others[0].text


def archive_name(call: Call, archive: Value, members: Sequence[Value]) -> Mistake | None:
    if _ARCHIVE.search(archive.text[-20:]) or not (members or is_wildcard(call, archive)):
        return None
    extension = _extension(archive)
    is_content = extension in _CONTENT and not (call.name == "zip" and extension in _ZIP_FORMATS)
    is_swapped = call.name != "zip" and len(members) == 1 and _ARCHIVE.search(members[0].text[-20:])
    is_a_name = archive.known and len(archive.text) > 1 and not archive.text.startswith("/dev/")
    if is_content or is_wildcard(call, archive) or (is_swapped and is_a_name and not extension):
        example = {"zip": "zip all.zip", "jar": "jar cf all.jar"}.get(call.name, "tar czf all.tgz")
        return _taken(call, archive, "the archive to write", f"Name the archive first: `{example} FILE...`.")
    return None


def program_name(call: Call, output: Value) -> Mistake | None:
    is_text = call.options.has("-E -M -MM -S --emit") and _extension(output) in (
        "c",
        "cpp",
        "h",
        "s",
        "asm",
        "d",
    )
    if (_extension(output) in _CODE and not is_text) or is_wildcard(call, output):
        advice = "Name the program after `-o`, and the source files after that."
        return _taken(call, output, "the program to write", advice)
    return None


def copy_target(call: Call, target: Value) -> Mistake | None:
    """`mv *.jpg` with two such files replaces one with the other."""
    is_of_files = _extension(target) in _CONTENT or (len(call.options.operands) == 1 and call.name != "ln")
    if is_of_files and is_wildcard(call, target):
        return _taken(call, target, "the destination", f"End with a folder: `{call.name} FILE... FOLDER/`.")
    return None


def reversed_link(call: Call, source: Value, target: Value) -> Mistake | None:
    original, link = call.path(source), call.path(target)
    if any(re.search(one, original) and re.search(other, link) for one, other in _LINKS_AND_ORIGINALS):
        what = f"replaces {shown(link)} with a link, as the two names seem swapped"
        return call.mistake("output", what, "The real file comes first: `ln -sf FILE LINK`.")
    return None


def build(call: Call) -> None:
    """A compiler of which nothing else is followed."""
    if (output := call.options.value("-o")) and (mistake := program_name(call, output)):
        call.write(output, unknown(), mistake=mistake)


def jar(call: Call) -> None:
    letters, *names = call.arguments or [Value("")]
    creates = re.fullmatch(r"-?cv?fv?", letters.text) and names
    if creates and (mistake := archive_name(call, names[0], names[1:])):
        call.write(names[0], unknown(), mistake=mistake)


def last_operand(call: Call) -> None:
    """For programs that write to their last operand, such as `pdfunite` and ImageMagick's `convert`."""
    operands = [each for each in call.arguments if _extension(each) in _CONTENT or is_wildcard(call, each)]
    if not operands or call.words[0] in ("mogrify", "identify", "display", "compare", "animate"):
        return
    if operands[-1] is not call.arguments[-1] and not call.words[-1].startswith(("-", "+")):
        return
    *inputs, output = operands
    is_one_short = call.name == "pdfunite" and len(inputs) == 1 and not is_pattern(inputs[0].text)
    is_a_series = len(inputs) > 1 and _is_one_of_a_series(output, inputs)
    if is_wildcard(call, output) or is_a_series or (is_one_short and not _A_RESULT.search(output.text)):
        advice = "End with the name of a new file."
        call.write(output, unknown(), mistake=_taken(call, output, "the file to write", advice))


def ffmpeg(call: Call) -> None:
    """Without `-y` it asks. Every name that follows no option is an output."""
    if "-y" not in call.words:
        return
    inputs = [name for option, name in zip(call.words, call.arguments[1:], strict=False) if option == "-i"]
    output = call.arguments[-1]
    if wild := next((each for each in (*inputs, output) if is_wildcard(call, each)), None):
        advice = "`-i` takes one file. Loop over them, and name a new file for each."
        call.write(wild, unknown(), mistake=_taken(call, wild, "the file to write", advice))
    elif call.words[-2:-1] != ["-i"] and output.text in [each.text for each in inputs]:
        call.stream(output, unknown(call.read(output)))


def pandoc(call: Call) -> None:
    """It reads all its input first, so to write onto that is a way to reformat a file."""
    output, inputs = call.options.value("--output"), call.options.operands
    if output is None or output.text in [each.text for each in inputs]:
        return
    is_a_source = _extension(output) in ("md", "rst", "tex", "txt") and not _A_RESULT.search(output.text)
    is_alike = all(_extension(each) == _extension(output) for each in inputs)
    comes_first = all(output.span and each.span and output.span < each.span for each in inputs)
    converts = call.options.has("--to --from") or call.stdin.text
    if is_wildcard(call, output) or (is_a_source and is_alike and comes_first and not converts):
        advice = "Name a new file after `-o`, and the sources after that."
        call.write(output, unknown(), mistake=_taken(call, output, "the file to write", advice))


def ghostscript(call: Call) -> None:
    named = [
        each.with_text(each.text.partition("=")[2]) for each in call.arguments if "-sOutputFile=" in each.text
    ]
    for output in (*named, *call.options.values("-o")):
        if output.text in call.options.words:
            call.stream(output, unknown(call.read(output)))
