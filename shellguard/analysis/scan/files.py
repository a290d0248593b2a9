"""Which files hold shell code, and reading them however they were saved."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from shellguard.analysis.limits import LimitReached
from shellguard.analysis.scan.markdown import blocks
from shellguard.analysis.scan.snippets import Snippet
from shellguard.analysis.text import Shell
from shellguard.files import decode_saved
from shellguard.gitignore import walk

MAX_MIB = 8

Tracked = Callable[[Path], Iterable[str]]  # git's files below a folder, as paths from it

_MARKDOWN = (".md", ".markdown", ".mdown", ".mkd", ".mdx")
_SCRIPTS: dict[str, Shell] = {
    **dict.fromkeys(".sh .bash .ksh .bats .command .envrc direnvrc pkgbuild".split(), "bash"),
    **dict.fromkeys(".bashrc .bash_profile .bash_aliases .bash_logout .profile".split(), "bash"),
    **dict.fromkeys(".zsh .zshrc .zshenv .zprofile .zlogin .zlogout".split(), "zsh"),
    ".fish": "fish",
}
_SHEBANG = re.compile(r"#![^\n]*?[/ ](?:(zsh|fish)|(?:ba|da|k|mk|a)?sh|bats)(?:\s|\Z)")
_START_BYTES = 512


class Unreadable(Exception):
    def __init__(self, path: Path | str, cause: str | None) -> None:
        super().__init__(f"cannot read {path}: {cause}")
        self.path = str(path)


def files_in(
    paths: Sequence[Path], on_error: Callable[[Unreadable], None], tracked_in: Tracked
) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether it was named rather than found in a folder."""
    seen: set[Path] = set()
    named = {path.absolute() for path in paths}
    for path in paths:
        found = [path]
        if path.is_dir():
            below = dict(walk(path, lambda error: on_error(Unreadable(error.filename, error.strerror))))
            found = [path / inner for inner, kind in below.items() if kind == "file"]
            if ignored := {
                inner for inner, kind in below.items() if kind == "ignored" and inner.name != ".git"
            }:
                found += _tracked_among(ignored, path, tracked_in)
        for file in found:
            if file.absolute() not in seen:
                seen.add(file.absolute())
                yield file, file.absolute() in named


def _tracked_among(ignored: set[Path], folder: Path, tracked_in: Tracked) -> Iterator[Path]:
    """git ignores no file that it tracks, so a repository cannot hide one by its .gitignore."""
    top = folder.resolve()
    for inner in map(Path, tracked_in(folder)):
        is_ignored = inner in ignored or not ignored.isdisjoint(inner.parents)
        if is_ignored and (top / inner).is_file() and (top / inner).resolve() == top / inner:
            yield folder / inner


def snippets_in(path: Path, *, is_named: bool) -> list[Snippet] | None:
    """None for a file of another kind that was only come across."""
    ending = (path.suffix or path.name).lower()
    try:
        if path.exists() and not path.is_file():
            raise Unreadable(path, "it is not a plain file")
        if ending in _MARKDOWN:
            return list(blocks(_text_of(path)))
        if shell := _shell_in_first_line(path) or _SCRIPTS.get(ending):
            return [Snippet(_text_of(path), 1, shell)]
    except OSError as error:
        raise Unreadable(path, error.strerror) from None
    except LimitReached as limit:
        raise Unreadable(path, str(limit)) from None
    if is_named:
        raise Unreadable(
            path, "neither its name nor its first line says that it is Markdown or a shell script"
        )
    return None


def _shell_in_first_line(path: Path) -> Shell | None:
    with path.open("rb") as file:
        found = _SHEBANG.match(decode_saved(file.read(_START_BYTES), errors="replace"))
    return _SCRIPTS[f".{found[1] or 'sh'}"] if found else None


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read((MAX_MIB << 20) + 1)
    if len(data) > MAX_MIB << 20:
        raise Unreadable(path, f"it is larger than {MAX_MIB} MiB")
    try:
        text = decode_saved(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            path, f"line {line} is not {error.encoding.upper()}; save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise Unreadable(path, "it holds NUL bytes, as UTF-16 without its mark does; save it as UTF-8")
    # A carriage return alone ends a line only where nothing else does. Elsewhere it can hide text.
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
