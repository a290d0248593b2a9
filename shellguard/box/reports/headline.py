"""A run's verdict in one sentence."""

from collections.abc import Collection, Sequence

from shellguard.analysis.verdict import Level
from shellguard.box.reports.doubts import NOUNS
from shellguard.box.reports.evidence import Evidence
from shellguard.box.reports.judgement import INCONCLUSIVE, Judged
from shellguard.box.reports.observations import fold, is_scratch, without_ancestors
from shellguard.box.reports.routine import package_lists
from shellguard.supervisor.protocol import OBSERVABLES
from shellguard.wording import count, listed

_LONGEST_NAME = 60
_VERBS = {"created": "added", "modified": "changed", "deleted": "deleted"}


def headline(findings: Sequence[Judged], evidence: Evidence, notable_files: Collection[str]) -> str:
    stops = [each for each in findings if each.finding.level >= Level.CAUTION]
    if not stops:
        return _quiet_run(evidence, notable_files)
    (finding, observed, predicted), *rest = stops
    if finding.rule == INCONCLUSIVE:
        return f"The run {finding.message}."
    if not observed:
        return f"Its text {finding.message}, though this run did not show it."
    surprise = "" if predicted else ", which its text does not show"
    is_cut = any(each.finding.rule == INCONCLUSIVE for each in rest)
    return f"It {finding.message}{surprise}{'; and it may do more than was seen' * is_cut}."


def _quiet_run(evidence: Evidence, notable_files: Collection[str]) -> str:
    unseen = [NOUNS[what] for what in OBSERVABLES if not evidence.sees(what)]
    if len(unseen) == len(OBSERVABLES):
        return "Only its output was observed, so this run does not show what it does."
    deeds = [*_package_deeds(evidence), *_file_deeds(evidence, notable_files), *_host_deeds(evidence)]
    if not deeds and evidence.programs:
        deeds = [f"ran {count(len(evidence.programs), 'program')}"]
        deeds += ["changed no file"] * evidence.sees("files")
    told = f"It {listed(deeds)}" if deeds else "It did nothing that the box could see"
    if unseen:
        return f"{told}, but {listed(unseen)} were not observed."
    return f"{told}; nothing alarming was seen." if deeds else f"{told}."


def _package_deeds(evidence: Evidence) -> list[str]:
    names = [*package_lists(evidence)]
    what = f"the package {names[0]}" if len(names) == 1 else count(len(names), "package")
    return [f"installed {what}"] if names else []


def _file_deeds(evidence: Evidence, notable_files: Collection[str]) -> list[str]:
    changes = without_ancestors(evidence.files.values())
    notable = [each for each in changes if each.path in notable_files]
    folds = fold((each for each in changes if each.path not in notable_files), rows=1000)
    deeds = []
    if lasting := [each for each in folds if not is_scratch(each.path)] or folds:
        largest = max(lasting, key=lambda each: each.counts.total())
        place = _brief(largest.path)
        total = sum(each.counts.total() for each in lasting)
        kinds = {kind for each in lasting for kind in each.counts}
        verb = _VERBS[kinds.pop()] if len(kinds) == 1 else "changed"
        if len(lasting) == 1:
            what = place if largest.single else f"{count(total, 'file')} under {place}"
        else:
            is_most = 2 * largest.counts.total() > total
            what = count(total, "file") + f" (most under {place})" * is_most
        deeds.append(f"{verb} {what}")
    if notable:
        others = f" (and {len(notable) - 1} more like it)" * (len(notable) > 1)
        deeds.append(f"{_VERBS[notable[0].change]} {_brief(notable[0].path)}{others}")
    return deeds


def _brief(name: str) -> str:
    """A paste chooses its names, and must not be able to write the verdict with one."""
    name = name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
    return f'"{name}"' if " " in name else name


def _host_deeds(evidence: Evidence) -> list[str]:
    names = list(dict.fromkeys(host.host for host in evidence.hosts.values()))
    return (
        [f"contacted {_brief(names[0]) if len(names) == 1 else count(len(names), 'host')}"] if names else []
    )
