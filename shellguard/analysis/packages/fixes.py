"""Puts misspelt package names right, on top of whatever else is repaired."""

import re
from collections.abc import Iterable, Iterator

from shellguard.analysis.effects.vocabulary import Effect, Installs
from shellguard.analysis.limits import Budget, LimitReached
from shellguard.analysis.paste.repairs import LONGEST_REPAIRED
from shellguard.analysis.paste.repairs.draft import Draft
from shellguard.analysis.rules.packages import slip_in
from shellguard.analysis.text import Edit, Repair, Span
from shellguard.analysis.verdict import Analysis

DAMAGE = "a misspelt package name"


def with_names_fixed(analysis: Analysis, misspelt: Iterable[Effect]) -> Repair | None:
    """Only where the paste itself spells the name out: not in a script, an alias or a variable."""
    text, effects = analysis.versions[0]
    if len(text) > LONGEST_REPAIRED:
        return analysis.repair
    slips = {(each.site, slip_in(each)) for each in misspelt if isinstance(each, Installs)}
    edits = {
        edit
        for each in effects
        if isinstance(each, Installs) and (slip := slip_in(each)) and (each.site, slip) in slips
        for edit in _edits(text, each, *slip)
    }
    if not edits:
        return analysis.repair
    earlier = analysis.repair or Repair(text, (), ())
    draft = Draft(analysis.text, analysis.dialect, Budget())
    try:
        draft.apply(list(earlier.edits))
        draft.apply(list(edits))
    except LimitReached:
        return analysis.repair
    return Repair(draft.text, (*earlier.damage, DAMAGE), draft.edits(), only_fixes=not analysis.repair)


def _edits(text: str, install: Installs, written: str, meant: str) -> Iterator[Edit]:
    behind = install.site.inside.chain if install.site.inside else []
    if any(code.kind != "alias" or code.name == written for code in behind):
        return
    if written not in install.package.text:  # `npm create vite` names create-vite
        if "create-" not in meant:
            return
        written, meant = (name.replace("create-", "", 1) for name in (written, meant))
    word = re.compile(rf"(?<![\w@/.$-]){re.escape(written)}(?![\w/.-])")
    # In nested code, such as that of `sh -c`, only the span of the whole command is known.
    for span in filter(None, (install.package.span, install.site.span)):
        if len(found := list(word.finditer(text, *span))) == 1:
            yield Edit(Span(*found[0].span()), meant)
            return
