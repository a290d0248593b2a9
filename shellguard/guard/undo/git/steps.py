"""Changes to a repository's refs, settings, stashes and index, and making them with git's own plumbing."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence

from shellguard.guard.undo.git.repository import (
    HEAD,
    INTENDED,
    STASH,
    SYMBOLIC,
    Repository,
    as_input,
    commit_of,
    lines_of,
)
from shellguard.lazy import Literal, NamedTuple

Kind = Literal["ref", "section", "stashes", "entry"]
KINDS: tuple[Kind, ...] = ("ref", "section", "stashes", "entry")  # in the order of writing
_REASON = "shellguard undo"


class Step(NamedTuple):
    kind: Kind
    name: str
    now: str | None  # as `Repository` reads it
    wanted: str | None
    is_newer: bool = False


def value_of(repository: Repository, kind: Kind, name: str) -> str | None:
    if kind == "stashes":
        return repository.stashes
    if kind == "entry":
        return repository.index.get(name)
    return (repository.refs if kind == "ref" else repository.sections).get(name)


def hindrances(repository: Repository, steps: Sequence[Step]) -> Iterator[str]:
    """Why git would refuse."""
    own, common = repository.own_folder, repository.common_folder
    files = set()
    for kind, name, *_ in steps:
        if kind in ("ref", "stashes"):
            tables = (f"{common}/packed-refs", f"{common}/reftable/tables.list")
            files.update([repository.ref_file(name), repository.ref_file(HEAD), *tables])
        else:
            files.add(f"{own}/index" if kind == "entry" else f"{common}/config")
    for lock in sorted(f"{each}.lock" for each in files if os.path.lexists(f"{each}.lock")):
        yield f"git has left {lock}. Remove it if no git is running"
    for folder in sorted({own, common, *map(os.path.dirname, files)}):
        if steps and os.path.isdir(folder) and not os.access(folder, os.W_OK):
            yield f"{folder} cannot be written in"


def write(repository: Repository, kind: Kind, steps: Sequence[Step]) -> None:
    """Steps of one kind. Raises `NoAnswer`, `TimeoutError` or OSError."""
    if kind == "ref":
        _write_refs(repository, steps)
    elif kind == "entry":
        _write_entries(repository, steps)
    else:
        for step in steps:
            (_write_section if kind == "section" else _write_stashes)(repository, step)


def index_info(name: str, entries: str | None) -> list[str]:
    """As `update-index --index-info` reads them."""
    return [f"{each[2:]}\t{name}" for each in (entries or "").split(",") if each and each[0] != INTENDED]


def _write_refs(repository: Repository, steps: Sequence[Step]) -> None:
    """Each is checked against what it was. Deletions go first, since `a/b` stands in the way of `a`."""
    update = ("update-ref", "-m", _REASON, "--no-deref")
    refs = [each for each in steps if each.name != HEAD]
    deletions = [f"delete {name} {now}" for _, name, now, wanted, _ in refs if not wanted]
    others = [
        f"update {name} {wanted} {now}" if now else f"create {name} {wanted}"
        for _, name, now, wanted, _ in refs
        if wanted
    ]
    for lines in filter(None, (deletions, others)):
        repository.git.run(*update, "--stdin", given=as_input(lines))
    for wanted in (each.wanted for each in steps if each.name == HEAD and each.wanted):
        if wanted.startswith(SYMBOLIC):
            repository.git.run("symbolic-ref", "-m", _REASON, HEAD, wanted.removeprefix(SYMBOLIC))
        else:
            repository.git.run(*update, HEAD, wanted)


def _write_section(repository: Repository, step: Step) -> None:
    if step.now:
        repository.git.run("config", "--local", "--remove-section", step.name)
    for key, value in json.loads(step.wanted or "[]"):
        repository.git.run("config", "--local", "--add", "--", f"{step.name}.{key}", value)


def _write_stashes(repository: Repository, step: Step) -> None:
    """A reflog grows only at the top. The old entries go last, so that a failure loses none."""
    old, wanted = lines_of(step.now), lines_of(step.wanted)
    if not (old and wanted):  # the ref may have outlived its log
        repository.git.run("update-ref", "--no-deref", "-d", STASH)
    # git logs no move of a ref to where it is, so that entry serves as the lowest.
    is_begun = bool(old and wanted) and commit_of(old[0]) == commit_of(wanted[-1])
    for line in reversed(wanted[:-1] if is_begun else wanted):
        commit, name, address, selector, message = line.split("\t", 4)
        author = {"NAME": name, "EMAIL": address, "DATE": "@" + re.sub(r".*\{|\}", "", selector)}
        variables = {f"GIT_COMMITTER_{key}": value for key, value in author.items()}
        reason = ("-m", message) if message else ()
        repository.git.run("update-ref", "--create-reflog", *reason, STASH, commit, variables=variables)
    positions = range(len(wanted), len(wanted) + len(old) - is_begun) if wanted else ()
    if below := [f"{STASH}@{{{each}}}" for each in reversed(positions)]:
        repository.git.run("reflog", "delete", "--rewrite", *below)


def _write_entries(repository: Repository, steps: Sequence[Step]) -> None:
    """They are left without file times, which git's next look fills in. To do that would run filters."""
    git = repository.git
    removals = [f"0 {each.now.split()[2]}\t{each.name}" for each in steps if each.now]
    additions = [line for each in steps for line in index_info(each.name, each.wanted)]
    git.run("update-index", "-z", "--index-info", given=as_input([*removals, *additions], "\0"))
    for option, tags in (("--assume-unchanged", "hs"), ("--skip-worktree", "sS")):
        if names := [each.name for each in steps if each.wanted and each.wanted[0] in tags]:
            git.run("update-index", option, "-z", "--stdin", given=as_input(names, "\0"))
    if intended := [each for each in steps if each.wanted and each.wanted[0] == INTENDED]:
        _intend_to_add(repository, intended)


def _intend_to_add(repository: Repository, steps: Sequence[Step]) -> None:
    """Only `git add -N` makes such an entry. It needs a file, and the real one may have been deleted."""
    with tempfile.TemporaryDirectory() as tree:
        for step in steps:
            path, mode = f"{tree}/{step.name}", (step.wanted or "").split()[1]
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if mode == "120000":
                os.symlink(".", path)
            else:
                os.close(os.open(path, os.O_CREAT, int(mode[3:], 8)))
        repository.git.run(
            f"--work-tree={tree}", "add", "--intent-to-add", "--force", "--ignore-removal", ":/"
        )
