"""Goes through the effects of a paste in order, and gathers evidence on each that may lose something."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import (
    Copies,
    Deletes,
    Effect,
    Finds,
    MovesBranch,
    Reads,
    Runs,
    Site,
    Unpacks,
    Writes,
    verb_of,
)
from shellguard.analysis.programs.spec import resolve
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.deletions import Deletions
from shellguard.guard.machine.losses.evidence import Evidence
from shellguard.guard.machine.losses.look import Look
from shellguard.guard.machine.losses.overwrites import weigh_write

# All that these do to files shows in their effects. After any other, files may not be as they are now.
FORESEEN = frozenset(
    "[ test true false : echo printf cd pushd popd pwd set unset export local declare typeset readonly shift"
    " command builtin which type dirname basename realpath readlink cat grep rg ls tree uname id whoami env"
    " trap shopt setopt read return exit getopts alias sleep date head tail wc du df stat file diff cmp sort"
    " uniq cut tr jq clear sudo time xargs find rm rmdir unlink rimraf mkdir mktemp touch cp mv ln rsync scp"
    " tee sed truncate chmod chown curl wget zip trash trash-put git".split()
)
UNFORESEEN = "An earlier step may change these files first, so a look at them now does not settle it."


class Steps:
    def __init__(self, effects: Sequence[Effect], look: Look) -> None:
        covered = {id(each) for effect in effects if isinstance(effect, Copies) for each in effect.covers}
        here = (each for each in effects if not (each.site.remote or each.site.later))
        self._effects = [each for each in here if id(each) not in covered]
        self._look = look
        self._runs: dict[Site, Runs] = {}
        self._deletions = Deletions(look)
        self._git: Runs | None = None  # it is noted once its own loss has been weighed
        self._unforeseen: list[Site] = []
        self._has_written = False
        self.evidence = {
            id(effect): Evidence(_spoken_for(effect), verb)
            for effect in self._effects
            if (verb := verb_of(effect))
        }

    def follow(self) -> None:
        """Ends at the deadline, or after the last step that may lose something."""
        left = len(self.evidence)
        for effect in self._effects:
            if not (left and self._look.deadline.left):
                return
            if self._git and isinstance(effect, Runs | Deletes | Writes | Copies):
                self._note_git(self._git)
            if evidence := self.evidence.get(id(effect)):
                self._gather(effect, evidence)
                left -= 1
            try:
                self._note(effect)
            except (Unknown, OSError):
                self._unforeseen.append(effect.site)

    def _gather(self, effect: Effect, evidence: Evidence) -> None:
        site = effect.site
        is_outdated = any(not _leads_to(each, site) for each in self._unforeseen)
        try:
            self._weigher(effect)(evidence)
        except TimeoutError:
            return
        except NoAnswer:
            evidence.failure = "git could not tell what that would lose"
            return
        except Exception as error:  # a path that is not known or cannot be read costs only its own evidence
            evidence.has_gaps = True
            if isinstance(effect, Copies):
                self._unforeseen.append(site)
            if not isinstance(error, Unknown | OSError | ValueError):  # a fault of ours must clear nothing
                evidence.failure = "what that would lose could not be told"
                return
        if (is_outdated or (evidence.verb == "discard" and self._has_written)) and not evidence.has_gaps:
            evidence.has_gaps = True
            if not evidence.has_loss:
                evidence.remark(UNFORESEEN)
        evidence.failure = None

    def _weigher(self, effect: Effect) -> Callable[[Evidence], None]:
        if isinstance(effect, Deletes):
            return partial(self._deletions.weigh, effect, self._runs.get(effect.site))
        if isinstance(effect, Writes):
            if self._deletions.search_for(effect.path, effect.site):
                emptied = Deletes(effect.site, effect.path, recursive=False)
                return partial(self._deletions.weigh, emptied, None)  # `find -exec truncate`
            return partial(weigh_write, self._look, effect, self._runs.get(effect.site))
        if isinstance(effect, Copies):
            from shellguard.guard.machine.losses.copies import weigh_copy

            return partial(weigh_copy, self._look, effect)
        if isinstance(effect, Unpacks):
            from shellguard.guard.machine.losses.archives import weigh_unpacking

            return partial(weigh_unpacking, self._look, effect)
        from shellguard.guard.machine.losses.lost_work import weigh_git

        moved = effect if isinstance(effect, MovesBranch) else None
        return partial(weigh_git, self._look, self._runs.get(effect.site), moved)

    def _note(self, effect: Effect) -> None:
        if isinstance(effect, Runs):
            self._runs[effect.site] = effect
            self._note_program(effect)
        elif isinstance(effect, Finds):
            self._deletions.note_search(effect)
        elif isinstance(effect, Reads):
            self._look.read.add(effect.path)
        elif isinstance(effect, Writes | Copies):
            self._has_written = self._has_written or self._may_write_in_a_repository(effect)
            if isinstance(effect, Copies) and effect.how == "move" and has_hole(effect.source or ""):
                raise Unknown
            if isinstance(effect, Copies) and not verb_of(effect):  # it can only save files
                self._weigher(effect)(Evidence((effect,), "overwrite"))

    def _note_git(self, runs: Runs) -> None:
        from shellguard.guard.machine.losses.journal import note_git

        self._git = None
        try:
            note_git(self._look, runs)
        except (Unknown, OSError):
            self._unforeseen.append(runs.site)

    def _may_write_in_a_repository(self, effect: Writes | Copies) -> bool:
        path = effect.path if isinstance(effect, Writes) else effect.target
        if path is None or path.startswith("/dev/") or worth.is_rebuilt(os.path.basename(path)):
            return False
        return has_hole(path) or self._look.survey.tree(self._look.located(path)) is not None

    def _note_program(self, runs: Runs) -> None:
        program, words = resolve(runs.program)[0], [each.text for each in runs.arguments]
        self._deletions.note_program(program)
        self._look.note(runs)
        if program == "git":
            self._git = runs
        elif program == "tar" and words and words[0].lstrip("-").startswith("c"):
            return
        elif program not in FORESEEN or (runs.path and not runs.path.startswith(("/bin/", "/usr/"))):
            self._unforeseen.append(runs.site)


def _spoken_for(effect: Effect) -> tuple[Effect, ...]:
    """To move /etc/passwd away loses nothing, and is no better for that."""
    covers = effect.covers if isinstance(effect, Copies) else ()
    is_a_move = isinstance(effect, Copies) and effect.how == "move"
    return effect, *(each for each in covers if isinstance(each, Writes) or not is_a_move)


def _leads_to(outer: Site, inner: Site) -> bool:
    """Whether the one is the other, or the `make` or `sh -c` that runs it."""
    if not (outer.span.start <= inner.span.start and inner.span.end <= outer.span.end):
        return False
    return not outer.inside or bool(inner.inside and outer.inside in inner.inside.chain)
