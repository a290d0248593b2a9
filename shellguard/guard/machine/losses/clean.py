"""Which of the files that git does not have `git clean` would delete."""

import os
from collections.abc import Iterator

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import has_hole
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses.disk import name_in
from shellguard.guard.machine.losses.evidence import Item
from shellguard.guard.machine.losses.globs import fits
from shellguard.guard.machine.losses.journal import GitCommand
from shellguard.guard.machine.losses.look import Look


def cleaned(look: Look, command: GitCommand) -> Iterator[Item]:
    options, pathspecs, top = command.options, command.operands, command.top
    excluded = [each.text.strip("/") for each in options.values("--exclude")]
    if any(each.startswith("!") or has_hole(each) for each in excluded) or (excluded and options.has("-X")):
        raise Unknown
    standings = {"ignored", "outside"} if options.has("-x -X") else set()
    standings |= set() if options.has("-X") else {"untracked"}
    takes_repositories = sum("--force" in each.names for each in options.given) > 1
    start = top if ":/" in pathspecs else command.folder
    are_plain = pathspecs and not any(is_pattern(each) or each.startswith(":") for each in pathspecs)
    roots = [*map(command.path, pathspecs)] if are_plain else [start]
    names, is_chosen = [name_in(top, each) for each in roots], command.choice(pathspecs)
    index = look.survey.index(top, names)

    def is_reached(name: str) -> bool:
        """Without `-d`, a folder that would go as a whole is left alone."""
        folder = os.path.dirname(name)
        if options.has("-d") or pathspecs or folder == name_in(top, start) or index.has(folder):
            return True
        status = look.survey.status(top, names)
        return options.has("-X") and name in status and status.get(name.partition("/")[0]) == "??"

    for item in look.survey.in_tree(top, roots):
        name = name_in(top, item.path)
        if not is_chosen(item) or any(_excludes(pattern, name) for pattern in excluded):
            continue
        if item.top in (top, None):
            is_taken = item.standing in standings and is_reached(name)
        else:  # it is in a repository of its own, which may be a submodule
            is_taken = takes_repositories and not index.has(name_in(top, item.top or top))
        if is_taken:
            yield item


def _excludes(pattern: str, name: str) -> bool:
    if "/" in pattern:
        return fits(name, pattern) or fits(name, f"{pattern}/*")
    return any(fits(each, pattern) for each in name.split("/"))
