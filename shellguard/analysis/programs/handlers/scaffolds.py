"""Scaffolds and builds that empty the folder that they are given, or write over what is in it."""

import posixpath
import re

from shellguard.analysis.effects.values import Value, has_hole, shown
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

# A folder of such a name is there to be made again.
_MADE_AGAIN = regex(
    r"(?i)^/(?:private/|var/)?tmp/|env|(?:^|/)[._]?(?:build|dist|out|output|target|public|static|site|www"
    r"|assets|docs?|html|te?mp|cache|tox|generated|gen|lib|bin|py\d[\d.]*|ve)(?:[-_][^/]*)?(?:/|$)"
)


def _empty(call: Call, folder: Value, option: str) -> None:
    path = call.path(folder)
    if not (_MADE_AGAIN.search(path) or has_hole(posixpath.basename(path))):
        what = f"deletes everything in {_name_of(path)}, because of {option}"
        _delete_all(call, folder, what, f"Leave out `{option}`, or name a new folder.")


def _delete_all(call: Call, folder: Value, what: str, advice: str) -> None:
    everything = folder.with_text(folder.text.rstrip("/") + "/*")
    call.delete(everything, recursive=True, mistake=call.mistake("scaffold", what, advice))


def _name_of(path: str) -> str:
    return {".": "this folder", "..": "the folder above"}.get(path, shown(path))


def _given(call: Call) -> str:
    """The option that takes away the question."""
    return next(
        (each for each in call.words if re.match(r"--(?:overwrite|force|clear|empty)|-[fc]$", each)),
        "--force",
    )


def cleared(call: Call) -> None:
    """Each operand is a folder for a Python environment."""
    for folder in () if call.options.only_looks else call.rest:
        _empty(call, folder, "--clear")


def emptied_project(call: Call) -> None:
    """The first operand is the project's folder."""
    if call.rest and not call.options.only_looks:
        _empty(call, call.rest[0], _given(call))


def emptied_output(call: Call) -> None:
    """Only a folder that plainly holds more than output counts."""
    folder = call.options.value("--outDir --out-dir --destination")
    if folder and not call.options.only_looks:
        path = call.path(folder)
        if not path.strip("./") or path == "~" or re.fullmatch(r"(?:\.\./)*src|~/[^/]+|\.\./[^/]+", path):
            what = f"deletes everything in {_name_of(path)}, which it takes for its output folder"
            _delete_all(call, folder, what, "Name a folder that holds only output, such as `dist`.")


def overwritten_project(call: Call) -> None:
    """It replaces the files that it would make, and leaves the others. A new folder has none."""
    path = call.path(call.rest[0]) if call.rest else "."
    is_there = path == "." or call.walker.local.kind(path, call.frame) == "folder"
    if is_there and not call.options.only_looks:
        call.walker.local.made_a_difference |= path != "."
        what = f"writes a new project over the files in {_name_of(path)}, without asking"
        call.emit(call.mistake("scaffold", what, f"Leave out `{_given(call)}`, or name a new folder."))


def overwritten_output(call: Call) -> None:
    """The folder is named by the template, and the option is only needed if it is there."""
    if not call.options.only_looks:
        what = "writes a new project over an existing folder's files, without asking"
        call.emit(call.mistake("scaffold", what, f"Leave out `{_given(call)}`, or name a new folder."))
