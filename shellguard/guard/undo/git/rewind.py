"""How a repository differs from its snapshot now, and which of that is newer work."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.git.repository import (
    HEAD,
    STASH,
    SUBMODULE_MODE,
    SYMBOLIC,
    Repository,
    as_input,
    changed_ns,
    commit_of,
    lines_of,
)
from shellguard.guard.undo.git.scope import Scope
from shellguard.guard.undo.git.snapshot import Snapshot
from shellguard.guard.undo.git.steps import Kind, Step, index_info
from shellguard.guard.undo.shelf import Draft
from shellguard.guard.undo.states import State, is_reached_by_a_link, read_state
from shellguard.guard.undo.timeline import SECOND_NS, Timeline

_BRANCH_SECTION = "branch."
# With these, an index of our own would put files into the repository, or leave some out.
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")


class Rewind:
    """Nothing is written in the repository before `bring_objects`. Raises `NoAnswer`, or OSError."""

    def __init__(self, snapshot: Snapshot, contents: Contents, timeline: Timeline, scratch: Draft) -> None:
        self.snapshot = snapshot
        self.repository = Repository.at(snapshot.top)
        self.obstacles: dict[str, str] = {}  # for a ref, why it cannot be put back
        self._contents = contents
        self._timeline = timeline
        self._scratch = scratch
        self._folder = tempfile.mkdtemp(dir=scratch.folder)
        refs = {each.name: each for each in self._ref_steps()}
        self.is_switched = self._is_switched(refs)
        self.steps = [
            *refs.values(),
            *self._section_steps(refs),
            *self._stash_steps(),
            *self._entry_steps(refs),
        ]
        if self.steps and self._lacks_objects and not self._has_objects(self._with_pack):
            raise NoAnswer("it no longer has commits that the copy builds on")

    def choose(self, is_left: Callable[[str], bool], *, overwrites_newer: bool) -> list[Step]:
        """Where a file is left as it is, so is its entry in the index."""
        steps = [each for each in self.steps if overwrites_newer or not each.is_newer]
        steps = [each for each in steps if each.kind != "entry" or not is_left(self.path_of(each.name))]
        refs = self.repository.refs | {each.name: each.wanted for each in steps if each.kind == "ref"}
        existing = [name for name, value in refs.items() if value]
        self.obstacles = {}
        for _, name, now, wanted, _ in (each for each in steps if each.kind == "ref"):
            if not wanted and refs[HEAD] == SYMBOLIC + name and self.snapshot.head:
                self.obstacles[name] = "it is checked out"
            elif not now and (other := next((each for each in existing if _clash(each, name)), None)):
                self.obstacles[name] = f"{other} is in its way"
        sections = {_BRANCH_SECTION + name.split("/", 2)[-1] for name in self.obstacles}
        blocked = {"ref": self.obstacles.keys(), "section": sections}
        return [each for each in steps if each.name not in blocked.get(each.kind, ())]

    def path_of(self, name: str) -> str:
        return f"{self.snapshot.top}/{name}"

    def files_from_git(self, is_recorded: Callable[[str], bool]) -> dict[str, State | None]:
        """Those that the run rewrote unforeseen, as the index had them. Their contents go to the scratch."""
        if not self.snapshot.rewrites_others:
            return {}
        foreseen = {*self.snapshot.names}
        steps = [
            each
            for each in self.steps
            if each.kind == "entry" and each.name not in foreseen and not is_recorded(self.path_of(each.name))
            if self._is_rewritten(each)
        ]
        variables = {**self._with_pack, "GIT_INDEX_FILE": f"{self._folder}/index"}
        if lines := [line for each in steps for line in index_info(each.name, each.wanted)]:
            run, tree = self.repository.git.run, f"--prefix={self._folder}/tree/"
            given = as_input(lines, "\0")
            run(*_PLAIN_INDEX, "update-index", "-z", "--index-info", given=given, variables=variables)
            run(*_PLAIN_INDEX, "checkout-index", "--all", tree, variables=variables)
        found: dict[str, State | None] = {}
        for step in steps:
            state = self._scratch.contents.keep(f"{self._folder}/tree/{step.name}") if step.wanted else None
            found[self.path_of(step.name)] = state and state._replace(owner=None, group=None)
        return found

    def bring_objects(self) -> None:
        """By themselves they change nothing that git shows."""
        if self._lacks_objects and self._pack:
            self._index_pack({})

    def scope_of(self, steps: Sequence[Step]) -> Scope:
        """What these steps put at stake in their turn."""
        scope = Scope(self.snapshot.top)
        scope.refs = {each.name: each.wanted for each in steps if each.kind == "ref"}
        scope.sections = {each.name for each in steps if each.kind == "section"}
        scope.has_stashes = any(each.kind == "stashes" for each in steps)
        scope.names = {each.name for each in steps if each.kind == "entry"}
        return scope

    # Refs

    def _ref_steps(self) -> Iterator[Step]:
        refs, wanted_refs = self.repository.refs, dict(self.snapshot.refs)
        branch = (wanted_refs.get(HEAD) or "").removeprefix(SYMBOLIC)
        if branch in self.snapshot.branches and branch not in refs:  # HEAD cannot go back without it
            wanted_refs.setdefault(branch, self.snapshot.branches[branch])
        for name, wanted in wanted_refs.items():
            if (now := refs.get(name)) == wanted:
                continue
            is_newer = self._has_moved_since(name) or (name == HEAD and self._has_head_new_commits())
            if is_newer and name in self.snapshot.bystanders:
                continue
            is_in_use = now and (branch if name == HEAD else name) in self._checked_out_elsewhere
            yield Step("ref", name, now, wanted, is_newer or bool(is_in_use))

    def _is_switched(self, refs: dict[str, Step]) -> bool:
        """Whether HEAD has gone elsewhere since the run, and stays there."""
        if HEAD in self.snapshot.refs:
            return HEAD in refs and self._has_moved_since(HEAD)
        branch = self.repository.branch
        return branch != self.snapshot.branch or (not branch and self.repository.head != self.snapshot.head)

    def _has_moved_since(self, name: str) -> bool:
        now = self.repository.refs.get(name)
        if name in self._after("ref"):
            return now != self._after("ref")[name]
        if now is None or not self._timeline.is_after_the_end(self.repository.moved_ns(name)):
            return False
        for later in self._later_snapshots:
            if later.refs.get(name) == now and not self._timeline.is_after_the_end(later.moved_ns[name]):
                return False
        if self._timeline.ended_ns is None:
            return now.startswith(SYMBOLIC) or self._has_commits_of_its_own(name)
        return self.repository.is_loose(name) or self._seems_newer(name, self._timeline.ended_ns // SECOND_NS)

    def _seems_newer(self, name: str, ended: int) -> bool:
        """`git gc` packs refs, and then only times in whole seconds are left."""
        log = ("log", "-1", "--no-show-signature", "--no-notes", "--date=unix")
        try:
            logged = self.repository.text(*log, "--walk-reflogs", "--format=%gd", name, "--")
            committed = int(self.repository.text(*log, "--format=%ct", name, "--"))
        except (NoAnswer, ValueError):  # it is no commit
            return True
        if max([committed, *map(int, re.findall(r"\{(\d+)\}$", logged))]) > ended:
            return True
        return committed == ended and self._has_commits_of_its_own(name)

    def _has_commits_of_its_own(self, name: str) -> bool:
        refs = self.repository.refs
        others = [value for each, value in refs.items() if each not in (name, HEAD)]
        known = [*others, *filter(None, [self.snapshot.head, *self.snapshot.refs.values()])]
        revisions = [name, *(f"^{each}" for each in known if not each.startswith(SYMBOLIC))]
        arguments = ("rev-list", "--max-count=1", "--ignore-missing", "--stdin")
        return bool(self.repository.git.run(*arguments, given=as_input(revisions)))

    def _has_head_new_commits(self) -> bool:
        branch = self.repository.branch
        if not branch:
            return self._has_moved_since(HEAD)
        before = self.snapshot.refs.get(branch, self.snapshot.branches.get(branch))
        return self.repository.head != before and self._has_moved_since(branch)

    @cached_property
    def _checked_out_elsewhere(self) -> set[str]:
        listing = self.repository.text("worktree", "list", "--porcelain").split("\n")
        branches = {line.removeprefix("branch ") for line in listing if line.startswith("branch ")}
        return branches - {self.repository.branch or ""}

    # Settings and stashes

    def _section_steps(self, refs: dict[str, Step]) -> Iterator[Step]:
        """A branch's settings go where the branch goes."""
        is_edited = self._timeline.is_after_the_end(changed_ns(f"{self.repository.common_folder}/config"))
        for name, wanted in self.snapshot.sections.items():
            if (now := self.repository.sections.get(name)) == wanted:
                continue
            branch = "refs/heads/" + name.removeprefix(_BRANCH_SECTION)
            if branch in refs:
                yield Step("section", name, now, wanted, refs[branch].is_newer)
            elif self.snapshot.after is not None:
                yield Step("section", name, now, wanted, now != self._after("section").get(name))
            elif branch not in self.snapshot.bystanders:
                yield Step("section", name, now, wanted, now is not None and is_edited)

    def _stash_steps(self) -> Iterator[Step]:
        """Stashes that were made since stay, each below the one that it is below now."""
        if self.snapshot.stashes is None:
            return
        wanted, position = list(self.snapshot.stashes), 0
        for line in (now := lines_of(self.repository.stashes)):
            commits = [*map(commit_of, wanted)]
            if commit_of(line) in commits:
                position = commits.index(commit_of(line)) + 1
            elif not self._is_own_stash(line):
                wanted.insert(position, line)
                position += 1
        if [*map(commit_of, wanted)] != [*map(commit_of, now)]:
            yield Step("stashes", STASH, self.repository.stashes, "\n".join(wanted) or None)

    def _is_own_stash(self, line: str) -> bool:
        if self.snapshot.after is not None:
            return commit_of(line) in map(commit_of, lines_of(self._after("stashes").get(STASH)))
        if (ended := self._timeline.ended_ns) is None:
            return False
        logged = changed_ns(f"{self.repository.common_folder}/logs/{STASH}") or self.repository.moved_ns(
            STASH
        )
        made = int(re.findall(r"\{(\d+)", line.split("\t")[3])[0])
        return logged <= ended or self._timeline.started_ns // SECOND_NS <= made < ended // SECOND_NS

    # The index

    def _entry_steps(self, refs: Collection[str]) -> Iterator[Step]:
        snapshot, repository = self.snapshot, self.repository
        if snapshot.listing is None:
            return
        entries, index, foreseen = snapshot.entries(self._contents), repository.index, {*snapshot.names}
        moves_head = repository.head != snapshot.head and (HEAD in refs or repository.branch in refs)
        has_new_commits = repository.head != snapshot.head and self._has_head_new_commits()
        is_whole = snapshot.has_all_names or (moves_head and snapshot.has_whole_index)
        for name in sorted({*entries, *index} if is_whole else foreseen):
            if (now := index.get(name)) == (wanted := entries.get(name)):
                continue
            is_staged = name in repository.staged
            if name in self._after("entry"):
                is_newer = now != self._after("entry")[name]
            elif name not in foreseen and not snapshot.has_all_names:  # it only follows HEAD
                is_newer = is_staged or has_new_commits
            else:
                is_newer = now is not None and (is_staged or has_new_commits) and self._is_staged_since(name)
            if name in foreseen or not (is_staged and is_newer):
                yield Step("entry", name, now, wanted, is_newer or self.is_switched)

    def _is_staged_since(self, name: str) -> bool:
        """Even `git status` writes the index anew. But nothing new was staged from a file that is old."""
        path, timeline = self.path_of(name), self._timeline
        if not timeline.is_after_the_end(changed_ns(f"{self.repository.own_folder}/index")):
            return False
        if changed_ns(path) and not timeline.is_after_the_end(changed_ns(path)):
            return False
        return not ((now := read_state(path)) and timeline.was_there_at_the_end(path, now))

    def _is_rewritten(self, step: Step) -> bool:
        """And it was a file or a link in the working tree, as the index had it."""
        if step.wanted and (step.wanted[0] != "H" or step.wanted[2:8] == SUBMODULE_MODE):
            return False
        if step.now and step.now[2:8] == SUBMODULE_MODE:
            return False
        path = self.path_of(step.name)
        return is_reached_by_a_link(path) or not 0 < changed_ns(path) < self._timeline.started_ns

    # Objects

    @cached_property
    def _lacks_objects(self) -> bool:
        return not self._has_objects({})

    def _has_objects(self, variables: dict[str, str]) -> bool:
        refs = (each.wanted for each in self.steps if each.kind == "ref" and each.wanted)
        tips = {*self.snapshot.tips, *(each for each in refs if not each.startswith(SYMBOLIC))}
        walk = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
        run, given = self.repository.git.run, as_input(tips)
        try:
            # Newer versions of git let that walk pass over a tip that is missing.
            if b" missing\n" in run("cat-file", "--batch-check", given=given, variables=variables):
                return False
            run(*walk, given=given, variables=variables)
        except NoAnswer:
            return False
        return True

    @cached_property
    def _pack(self) -> str | None:
        if not self.snapshot.pack:
            return None
        self._contents.copy_to(self.snapshot.pack, path := f"{self._folder}/kept.pack")
        return path

    @cached_property
    def _with_pack(self) -> dict[str, str]:
        """The variables under which git sees the kept objects, without their being in the repository."""
        if not (self._lacks_objects and self._pack):
            return {}
        os.makedirs(f"{self._folder}/objects/pack")
        self._index_pack({"GIT_OBJECT_DIRECTORY": f"{self._folder}/objects"})
        return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(f"{self._folder}/objects", ensure_ascii=False)}

    def _index_pack(self, variables: dict[str, str]) -> None:
        with open(self._pack or os.devnull, "rb") as file:
            self.repository.git.run("index-pack", "--stdin", given=file.fileno(), variables=variables)

    # What other records know

    def _after(self, kind: Kind) -> dict[str, str | None]:
        return (self.snapshot.after or {}).get(kind, {})

    @cached_property
    def _later_snapshots(self) -> list[Snapshot]:
        kept = (each for record in self._timeline.later_records for each in record.repositories)
        return [Snapshot(**each) for each in kept if each.get("top") == self.snapshot.top]


def _clash(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")
