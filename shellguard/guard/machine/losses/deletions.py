"""What a delete would take, whether it names its files, has wildcards, or gets them from `find`."""

import os

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.values import HOLE, has_hole
from shellguard.analysis.effects.vocabulary import Deletes, Finds, Runs, Site
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.evidence import Evidence, Item
from shellguard.guard.machine.losses.look import Look

_FILTERS = ("grep", "head", "tail", "[", "test")


class Deletions:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._searches: dict[str, Finds] = {}  # by the paths that stand for what they find
        self._searched: dict[tuple[Finds, Site], Evidence] = {}
        self._is_filtered = False  # whether what the last search found may have been thinned out

    def note_search(self, finds: Finds) -> None:
        self._searches.update(dict.fromkeys(finds.patterns, finds))
        # How the analyser spells `folder/*` once `grep` or `tail` has thinned it out.
        self._searches.update(
            {f"{each.rstrip('*')}**/{HOLE}": finds for each in finds.patterns if each[-1:] == "*"}
        )
        self._is_filtered = False

    def note_program(self, name: str) -> None:
        self._is_filtered |= name in _FILTERS

    def weigh(self, effect: Deletes, runs: Runs | None, evidence: Evidence) -> None:
        if effect.selective:
            raise Unknown
        if "*" in effect.path and _names_only_output(os.path.basename(effect.path)):
            return
        if finds := self.search_for(effect.path, effect.site):
            self._weigh_search(effect, finds, runs, evidence)
            evidence.has_gaps |= effect.fallback is not None
            return
        self._weigh_path(effect, effect.path, evidence)
        if effect.fallback and not evidence.has_loss:  # the `cd` was to a folder that is not there now
            evidence.condition = "if the cd before it fails"
            for folder in effect.fallback.folders:
                self._weigh_path(effect, resolve(effect.fallback.name, folder), evidence)

    def _weigh_path(self, effect: Deletes, path: str, evidence: Evidence) -> None:
        look, paths = self._look, self._look.paths(path, effect.site)
        named = None if look.is_wild(path, effect.site) else look.layout.real(paths[0])
        taken = paths if effect.recursive else self._files_among(paths)
        look.take(taken, evidence, lambda item: item.path == named and not _holds_much(item))

    def search_for(self, path: str, site: Site) -> Finds | None:
        """The `find` whose results the path stands for. A wildcard of its own can look the same."""
        if not (finds := self._searches.get(path)):
            return None
        source = self._look.source(site)
        return finds if "find " in source or "*" not in source or has_hole(path) else None

    def _weigh_search(self, effect: Deletes, finds: Finds, runs: Runs | None, evidence: Evidence) -> None:
        from shellguard.guard.machine.losses.search import found

        # A search for two names comes as two effects.
        if (first := self._searched.setdefault((finds, effect.site), evidence)) is not evidence:
            evidence.files, evidence.history, evidence.is_certain = (
                first.files,
                first.history,
                first.is_certain,
            )
            evidence.has_gaps = not first.is_complete
            return
        is_by_find = runs is not None and runs.program.endswith("find")
        is_piped = not is_by_find and finds.site != effect.site and "-exec" not in dict(finds.terms)
        evidence.is_certain = finds.is_exact and not (is_piped and self._is_filtered)
        # With no name to go by, a test that cannot be worked out would put every file in doubt.
        has_a_name = not (has_hole(effect.path) or effect.path.endswith("*")) or not finds.is_exact
        paths = []
        for path, is_sure in found(
            finds, "-delete" if is_by_find else "-print" if is_piped else "-exec", self._look
        ):
            if is_sure or has_a_name:
                evidence.is_certain &= is_sure
                paths.append(path)
            else:
                evidence.has_gaps = True
        histories = [os.path.dirname(each) for each in paths if each.endswith("/.git/HEAD")]
        if is_by_find or not effect.recursive:  # `-delete` takes a folder only once that is empty
            paths = self._files_among(paths)
        self._look.take([*paths, *histories], evidence, lambda item: False)

    def _files_among(self, paths: list[str]) -> list[str]:
        files = []
        for path in paths:
            self._look.deadline.check()
            if not self._look.layout.is_folder(path) or os.path.islink(path):
                files.append(path)
        return files


def _holds_much(item: Item) -> bool:
    return item.is_precious or worth.is_a_data_set(os.path.basename(item.path))


def _names_only_output(pattern: str) -> bool:
    """Then there is no need to search."""
    return worth.is_generated_folder(pattern) or worth.is_rebuilt(pattern)
