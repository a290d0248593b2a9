"""What we know of each program, as compiled from specs/. docs/programs.md describes the keys."""

import marshal
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from shellguard.lazy import Any, NamedTuple

FOLDER = os.path.join(os.path.dirname(__file__), "specs")
_BUILT = os.path.join(FOLDER, "compiled.marshal")  # in a wheel
_CACHED = os.path.join(FOLDER, "__pycache__", "compiled.marshal")  # in a checkout

Choices = Sequence[str]
# The options and subcommands at one depth of a command line, under their keys in the spec.
Level = dict[str, Any]


class Usage(NamedTuple):
    """One row. The first three fields are its pattern."""

    operands: Sequence[Choices]
    required: Sequence[Choices]
    forbidden: Sequence[Choices]
    unless: str = ""
    says: str | None = None
    changes: str | None = None
    undo: str | None = None
    prints_secret: str | None = None
    prints_credential: str | None = None
    runs: str | None = None
    shell: str | None = None
    where: str | None = None
    handler: str | None = None
    edits: str | None = None
    secret: Sequence[str] = ()
    impact: str | None = None
    named_by: dict[str, Sequence[str]] | None = None


class Spec(NamedTuple):
    root: Level
    usages: Sequence[Usage] = ()
    handler: str | None = None
    has_subcommands: bool = False
    single_dash: bool = False
    abbreviations: bool = False
    bundles: bool = False
    double_dash: bool = False
    guess_deletes: bool = False
    prefixes: Sequence[str] = ()
    target: str | None = None
    ecosystem: str | None = None

    def declared(self) -> dict[str, tuple[tuple[str, ...], str]]:
        """Each option's spellings and what it takes, whichever subcommand has it."""
        levels = [self.root]
        options: Level = {}
        for level in levels:
            levels += level["subcommands"].values()
            options |= level["global_options"] | level["options"]
        return options


UNKNOWN = Spec({"options": {}, "global_options": {}, "subcommands": {}}, guess_deletes=True)


def resolve(name: str) -> list[str]:
    """The program that a command's first word stands for, then any subcommand that it implies."""
    name = name.lower().removeprefix("=")  # macOS ignores case, and zsh looks `=name` up
    index = _index()
    if name in index["programs"]:
        return [name]
    if name in index["aliases"]:
        return list(index["aliases"][name])
    for program, suffix in index["suffixes"].items():
        if name.startswith(program) and (found := re.fullmatch(suffix, name[len(program) :])):
            return [program, *found.groups()]
    return resolve(name.removesuffix(".exe")) if name.endswith(".exe") else [name]  # as under WSL


def spec_of(program: str) -> Spec:
    """`program` is as `resolve` gives it."""
    packed = _index()["programs"].get(program)
    return _unpacked(packed) if packed else UNKNOWN


def knows(name: str) -> bool:
    """Whether the name has effects in its spec, and not only a description."""
    return name in judged_names()


@cache
def judged_names() -> Collection[str]:
    return dict.fromkeys(_index()["judged"])


@cache
def names_given_secrets() -> frozenset[str]:
    return frozenset(_index()["secret"])


@cache
def common_names() -> frozenset[str]:
    """Words that start a command far more often than they start a sentence or a line of output."""
    return frozenset(_index()["common"])


def load_all() -> None:
    """For a process that will check many texts."""
    for spec in map(spec_of, _index()["programs"]):
        for name in filter(None, (spec.handler, *(usage.handler for usage in spec.usages))):
            handler_named(name)


@cache
def handler_named(name: str) -> Any:
    module, _, function = name.partition(".")
    return getattr(__import__(f"{__package__}.handlers.{module}", fromlist=[function]), function)


def sources() -> list[str]:
    """The files that the specs come from."""
    if os.path.exists(_BUILT):
        return [_BUILT]
    files = [os.path.join(FOLDER, name) for name in sorted(os.listdir(FOLDER)) if name.endswith(".toml")]
    return [*files, os.path.join(os.path.dirname(__file__), "compiler.py")]


@cache
def _unpacked(packed: bytes) -> Spec:
    fields = marshal.loads(packed)
    return Spec(**fields | {"usages": [Usage(**row) for row in fields["usages"]]})


@cache
def _index() -> Any:
    try:
        with open(_BUILT, "rb") as file:
            return marshal.loads(file.read())
    except FileNotFoundError:
        return marshal.loads(_compiled_on_first_use())


def _compiled_on_first_use() -> bytes:
    stamp = [(each.st_mtime_ns, each.st_size) for each in map(os.stat, sources())]
    with suppress(OSError, EOFError, ValueError), open(_CACHED, "rb") as file:
        cached_stamp, cached = marshal.loads(file.read())
        if cached_stamp == stamp:
            return bytes(cached)
    from pathlib import Path

    from shellguard.analysis.programs.compiler import compile_specs

    compiled, draft = compile_specs(Path(FOLDER)), Path(f"{_CACHED}.{os.getpid()}")
    with suppress(OSError):  # a read-only checkout is only slower
        draft.parent.mkdir(exist_ok=True)
        draft.write_bytes(marshal.dumps((stamp, compiled)))
        draft.replace(_CACHED)
    return compiled
