"""Puts a plan together. It only reads."""

import os
from collections.abc import Iterable, Iterator

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.verdict import Analysis
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses.disk import size_of
from shellguard.guard.machine.losses.survey import Survey
from shellguard.guard.machine.processes import Processes
from shellguard.guard.undo.plan import Gap, Plan, Why, beyond
from shellguard.guard.undo.plan.inventory import Inventory, TooMuch
from shellguard.guard.undo.plan.rebuildable import ThoroughLook
from shellguard.guard.undo.plan.stakes import UNNAMED, Stake, Stakes, is_among, shelf_folder
from shellguard.guard.undo.plan.steps import Steps
from shellguard.locations import from_home, is_within
from shellguard.wording import size

MOST_ENTRIES = 100_000
MOST_IN_CASE = 5_000, 100 << 20  # entries and bytes, of a folder that is kept for the files somewhere in it


def make_plan(analysis: Analysis, most_bytes: int, deadline: Deadline) -> Plan:
    """For the text as it stands, and not its repair. Raises `TimeoutError` or OSError."""
    processes, place = Processes(), analysis.place
    look = ThoroughLook(analysis.text, analysis.dialect, place, Survey(place, processes, deadline), deadline)
    try:
        steps = widest = Steps(look, analysis.effects)
        steps.follow()
        if look.depends_on_options:
            widest = Steps(look.widened(), analysis.effects)
            widest.follow()
            steps.stakes.shredded |= widest.stakes.shredded
        steps.stakes.gaps.update(beyond.gaps_in(analysis.effects))
        return _Planner(look, steps.stakes, widest.stakes, most_bytes).plan(steps.git_commands)
    finally:
        processes.close()


class _Planner:
    def __init__(self, look: ThoroughLook, stakes: Stakes, widest: Stakes, most_bytes: int) -> None:
        """`widest` is what is at stake if the shell's options make wildcards take all that they can."""
        self._widest = widest
        self._not_kept: set[str] = set()  # without a gap: caches, and folders that a tool fills
        self._look, self._stakes, self._most_bytes = look, stakes, most_bytes
        self._gaps = stakes.gaps
        self._shelf = shelf_folder()
        self._shredded_files = {_identity(os.lstat(each)) for each in stakes.shredded if size_of(each)}

    def plan(self, git_commands: list[Runs]) -> Plan:
        plan, git_paths = self._of_git(git_commands)
        stakes = [*self._stakes.known, *(Stake(path, "delete") for path in git_paths)]
        if any(map(self._takes_the_copies, stakes)):
            self._gaps.add(Gap(Why.NO_ACCESS, "it would delete ShellGuard's copies too"))
            return Plan(gaps=self._sorted_gaps())
        caches = {each.path for each in stakes if self._is_dispensable(each) and os.path.lexists(each.path)}
        stakes = [each for each in stakes if not self._is_dispensable(each)]
        try:
            inventory = self._inventory(stakes)
        except TooMuch:
            inventory = self._without_other_copy(stakes)
        self._add_guesses(inventory)
        sure_files = len(inventory.files)
        in_case = self._add_in_case(inventory)
        left_out = [*inventory.left_out, *sorted(caches)]
        self._not_kept.update(left_out)
        if out_of_reach := [*inventory.out_of_reach, *self._look.closed]:
            first = self._shown(min(out_of_reach))
            self._gaps.add(Gap(Why.NO_ACCESS, f"files that you may not read or write back, such as {first}"))
        return plan._replace(
            files=tuple(inventory.files),
            folders=tuple(inventory.folders),
            absent=tuple(sorted(self._absent(git_paths))),
            left_out=tuple(left_out),
            in_case=tuple(in_case),
            files_in_case=len(inventory.files) - sure_files,
            leaves_new_files=self._stakes.makes_others or self._may_hold_the_only_copy(),
            gaps=self._sorted_gaps(),
        )

    def _of_git(self, commands: list[Runs]) -> tuple[Plan, list[str]]:
        if not commands:
            return Plan(), []
        from shellguard.guard.undo.git import git_stakes

        try:
            stakes = self._widest
            touched = {each.path for each in stakes.known if each.how not in ("mode", "owner")}
            touched |= stakes.created | stakes.moved_to
            found = git_stakes(commands, self._look.place, self._look.deadline, touched)
        except NoAnswer:
            self._gaps.add(Gap(Why.NO_ACCESS, "what git does, since git could not be asked"))
            return Plan(), []
        self._gaps.update(Gap(Why.NO_FILE, each) for each in found.beyond)
        return Plan(repositories=tuple(found.repositories), of_git=tuple(found.in_words)), found.paths

    def _is_dispensable(self, stake: Stake) -> bool:
        """What is moved out of a cache is wanted."""
        return stake.how != "move" and self._look.is_a_cache(stake.path)

    def _inventory(self, stakes: Iterable[Stake]) -> Inventory:
        inventory = Inventory(self._look, self._is_barred, (MOST_ENTRIES, self._most_bytes))
        for stake in stakes:
            inventory.add(stake)
        return inventory

    def _without_other_copy(self, stakes: list[Stake]) -> Inventory:
        """What git has not got, less any file that is too large by itself. A move loses nothing."""
        roots = [each.path for each in stakes if each.how in ("delete", "change")]
        roots = [*{*roots} - {each.path for each in stakes if not each.is_deep and os.path.isdir(each.path)}]
        limit = f"files too large to copy (over {size(self._most_bytes)}, or {MOST_ENTRIES:,} files)"
        for with_history in (True, False):
            try:
                inventory = self._inventory(self._only_here(roots, with_history=with_history))
            except (TooMuch, NoAnswer, PermissionError):
                continue
            if inventory.files:
                self._gaps.add(Gap(Why.TOO_LARGE, "the rest, which is too large to copy"))
                return inventory
        self._gaps.add(Gap(Why.TOO_LARGE, limit))
        return self._inventory(())

    def _only_here(self, roots: list[str], *, with_history: bool) -> Iterator[Stake]:
        for item in self._look.survey.under(roots):
            is_wanted = with_history if item.standing == "history" else not item.is_doubtful
            if is_wanted and size_of(item.path) <= self._most_bytes:
                yield Stake(item.path, "delete")

    def _add_guesses(self, inventory: Inventory) -> None:
        for guess in self._stakes.guesses:
            in_case = Inventory(self._look, self._is_barred, MOST_IN_CASE)
            try:
                for path in guess.paths:
                    if not guess.spares_git and is_within(self._shelf, path):
                        raise TooMuch
                    in_case.add(Stake(path, "change"), spares_git=guess.spares_git)
                if in_case.out_of_reach:
                    raise TooMuch
                inventory.take_over(in_case)
            except TooMuch:
                self._gaps.add(Gap(guess.otherwise, UNNAMED))

    def _add_in_case(self, inventory: Inventory) -> list[str]:
        """What only the widest reading takes. Returns the paths of which nothing else was at stake."""
        stakes = [each for each in self._widest.known if each not in self._stakes.known]
        guesses = (each for each in self._widest.guesses if each not in self._stakes.guesses)
        stakes += (Stake(path, "change") for each in guesses for path in each.paths)
        added, (entries, room) = [], MOST_IN_CASE
        for stake in sorted(stakes, key=lambda each: os.path.isdir(each.path)):
            if self._is_dispensable(stake):
                self._not_kept.add(stake.path)
                continue
            in_case = Inventory(self._look, self._is_barred, (entries, room))
            try:
                in_case.add(stake)
                if in_case.out_of_reach or is_within(self._shelf, stake.path):
                    raise TooMuch
                is_apart = inventory.files.keys().isdisjoint(in_case.files)
                inventory.take_over(in_case)
            except TooMuch:
                inventory.left_out[stake.path] = None
                continue
            self._not_kept.update(in_case.left_out)
            added += [stake.path] * is_apart
            entries -= len(in_case.files) + len(in_case.folders)
            room -= sum(in_case.files.values())
        return added

    def _may_hold_the_only_copy(self) -> bool:
        """Whether the paste moves or copies something of which no copy is kept here."""
        stakes = self._widest
        sources = {each.path for each in stakes.known if each.how == "move"} | stakes.read
        overlaps = any(is_among(each, sources) for each in self._not_kept) or any(
            is_among(each, self._not_kept) for each in sources
        )
        return overlaps and not all(map(os.path.lexists, stakes.created | stakes.moved_to))

    def _absent(self, git_paths: list[str]) -> set[str]:
        """An undo removes what the paste puts there. So not if that may be all that is left of something."""
        has_no_gap = all(each.why >= Why.NO_FILE for each in self._gaps)
        is_all_kept = has_no_gap and not self._may_hold_the_only_copy()
        paths = self._stakes.moved_to | self._widest.moved_to if is_all_kept else set()
        paths |= self._stakes.created | self._widest.created if is_all_kept and not self._gaps else set()
        # git's files must agree with its index again.
        return {path for path in (*map(_topmost_absent, paths), *git_paths) if not os.path.lexists(path)}

    def _takes_the_copies(self, stake: Stake) -> bool:
        is_around = stake.is_deep and is_within(self._shelf, stake.path)
        return stake.how in ("delete", "move") and (is_around or is_within(stake.path, self._shelf))

    def _is_barred(self, path: str, status: os.stat_result) -> bool:
        shredded = self._stakes.shredded
        if shredded and (_identity(status) in self._shredded_files or is_among(path, shredded)):
            return True
        return path == self._shelf

    def _shown(self, path: str) -> str:
        here = self._look.survey.here
        return os.path.relpath(path, here) if is_within(path, here) and here != "/" else from_home(path)

    def _sorted_gaps(self) -> tuple[Gap, ...]:
        return tuple(sorted(self._gaps))


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _topmost_absent(path: str) -> str:
    while not os.path.lexists(above := os.path.dirname(path)):
        path = above
    return path
