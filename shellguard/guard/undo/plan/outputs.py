"""Files that a command writes on the side, which its effects do not name: backups, logs and the like."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import resolve as resolve_program
from shellguard.lazy import regex

_OUTPUT_OPTIONS = {"rsync": "--log-file --write-batch --only-write-batch", "patch": "--reject-file"}
# With these, the files that a program writes are not worked out.
_NOT_MODELLED = {
    "sed": "--file",
    "rsync": "--backup-dir --partial-dir --keep-dirlinks",
    "patch": "--prefix -Y --basename-prefix",
    "tar": "--backup --suffix -P --absolute-names",
    "unzip": "-B -:",
}
_GIT_NOT_MODELLED = "sparse-checkout merge-file mergetool bisect symbolic-ref update-index".split()
_COPIERS = ("cp", "mv", "ln", "install", "rsync")
BACKING_UP = frozenset({*_COPIERS, "patch", "sed", "perl", "ruby", "awk", "gawk"})
# A substitution, an address, a label and added text are passed over, since any may hold a `w`.
_SED_PART = regex(
    r"[sy](.)(?:(?:\\.|(?!\1)[^\\])*\1){2}[gpiImMe\d]*|/(?:\\.|[^/\\])*/|[:btT][^;\n]*|[aicrR#].*"
    r"|[wW][ \t]*(?P<file>.+)"
)


@lru_cache(maxsize=4)  # it is asked for again with each file
def options_of(runs: Runs) -> Invocation:
    return Invocation(runs.program, runs.arguments)


def side_outputs(runs: Runs) -> list[str]:
    """As normal paths."""
    program = resolve_program(runs.program)[0]
    if program not in ("git", "sed", *_OUTPUT_OPTIONS):
        return []
    options, folder = options_of(runs), runs.folder
    if program == "git":
        for each in options.globals.values("-C"):
            folder = resolve(each.text, folder)
        words = [*_written_by_git(options)]
    elif program == "sed":
        scripts = options.values("--expression") or options.operands[:1]
        words = [part["file"] for each in scripts for part in _SED_PART.finditer(each.text) if part["file"]]
    else:
        words = [each.text for each in options.values(_OUTPUT_OPTIONS[program])]
    return [resolve(word, folder) for word in words if word != "-"]


def not_modelled(runs: Runs) -> str | None:
    """The program and its option, if with that it may write files that no plan has."""
    program = resolve_program(runs.program)[0]
    if program not in ("git", *_NOT_MODELLED):
        return None
    options = options_of(runs)
    if program == "git":
        names = [name for name in options.words[:1] if name in _GIT_NOT_MODELLED]
    else:
        names = [name for name in _NOT_MODELLED[program].split() if options.has(name)]
    return f"{program} {names[0]}" if names else None


def makes_backups(runs: Runs) -> bool:
    """Of a copy or a move."""
    options = options_of(runs)
    return options.program in _COPIERS and options.has("-b --backup --suffix --backup-dir")


def backups_of(runs: Runs, path: str, usual_suffix: str) -> list[str]:
    """The names under which the command may leave a file that it replaces."""
    options = options_of(runs)
    given = options.value("--suffix")
    if options.program == "patch":
        return [path + (given.text if given else ".orig"), _numbered(path), f"{path}.rej"]
    if makes_backups(runs):
        return [path + (given.text if given else usual_suffix), _numbered(path)]
    folder, name = os.path.split(path)
    names = (each.replace("*", name) if "*" in each else name + each for each in _edit_suffixes(options))
    return [os.path.normpath(os.path.join(folder, each)) for each in names]


def _edit_suffixes(options: Invocation) -> Iterator[str]:
    if options.program in ("sed", "perl", "ruby") and options.has("-i"):
        yield from (each.text for each in options.values("-i"))
        yield from (each for each in options.words[:1] if re.fullmatch(r"\.\w+", each))  # BSD's `-i .bak`
    elif options.program in ("awk", "gawk"):
        settings = (each.text.partition("=") for each in options.values("--assign"))
        yield from (value for name, _, value in settings if name in ("inplace::suffix", "INPLACE_SUFFIX"))


def _numbered(path: str) -> str:
    number = 1
    while os.path.lexists(f"{path}.~{number}~"):
        number += 1
    return f"{path}.~{number}~"


def _written_by_git(options: Invocation) -> Iterator[str]:
    if options.words[:2] == ["bundle", "create"]:
        yield from options.words[2:3]
    words = [each.text for each in options.arguments]
    names = ("--output", "-o") if options.words[:1] == ["archive"] else ("--output",)
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word in names:
            yield following
        elif word.startswith("--output=") or word[:2] in names:
            yield word.removeprefix("--output=").removeprefix("-o")
