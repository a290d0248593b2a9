"""Goes through the effects of a paste in order, and gathers evidence on each that may lose something."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.values import HOLE, Value, has_hole
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Copies,
    Deletes,
    Effect,
    Finds,
    Reads,
    Runs,
    Site,
    Writes,
)
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import resolve as resolve_program
from shellguard.guard.machine.git import NoAnswer
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.evidence import Evidence, Item, Unknown, Verb
from shellguard.guard.machine.losses.layout import Saving
from shellguard.guard.machine.losses.look import Look

# All that these do to files shows in their effects. After any other, files may not be as they are now.
_FORESEEN = frozenset(
    "[ test true false : echo printf cd pushd popd pwd set unset export local declare typeset readonly shift"
    " command builtin which type dirname basename realpath readlink cat grep rg ls tree uname id whoami env"
    " trap shopt setopt read return exit getopts alias sleep date head tail wc du df stat file diff cmp sort"
    " uniq cut tr jq clear sudo time xargs find rm rmdir unlink rimraf mkdir mktemp touch cp mv ln rsync scp"
    " tee sed truncate chmod chown curl wget zip trash trash-put git".split()
)
UNFORESEEN = "An earlier step may change these files first, so a look at them now does not settle it."


def verb_of(effect: Effect) -> Verb | None:
    """None if it can lose nothing here and now."""
    if effect.site.remote or effect.site.later:
        return None
    if isinstance(effect, Deletes):
        return None if effect.asks else "delete"
    if isinstance(effect, Changes):
        return "discard" if effect.kind is Change.LOCAL_WORK else None
    if isinstance(effect, Writes) and effect.replaces and not effect.path.startswith("/dev/"):
        return "overwrite"
    return "overwrite" if isinstance(effect, Copies) else None


class Steps:
    def __init__(self, effects: Sequence[Effect], look: Look) -> None:
        covered = {id(each) for effect in effects if isinstance(effect, Copies) for each in effect.covers}
        here = (each for each in effects if not (each.site.remote or each.site.later))
        self._effects = [each for each in here if id(each) not in covered]
        self._look = look
        self._runs: dict[Site, Runs] = {}
        self._searches: dict[str, Finds] = {}  # by the paths that stand for what they find
        self._unforeseen: list[Site] = []
        self._has_written = False
        self._is_filtered = False  # whether what the last search found may have been thinned out
        self.evidence = {
            id(effect): Evidence((effect, *getattr(effect, "covers", ())), verb)
            for effect in self._effects
            if (verb := verb_of(effect))
        }

    def follow(self) -> None:
        """Ends at the deadline, or after the last step that may lose something."""
        left = len(self.evidence)
        for effect in self._effects:
            if not (left and self._look.deadline.left):
                return
            if evidence := self.evidence.get(id(effect)):
                self._gather(effect, evidence)
                left -= 1
            try:
                self._note(effect)
            except (Unknown, NoAnswer, OSError):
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
        except Exception:  # a path that is not known or cannot be read costs only its own evidence
            evidence.has_gaps = True
            if isinstance(effect, Copies):
                self._unforeseen.append(site)
        if (is_outdated or (evidence.verb == "discard" and self._has_written)) and not evidence.has_gaps:
            evidence.has_gaps = True
            if not evidence.has_loss:
                evidence.remark(UNFORESEEN)
        evidence.failure = None

    def _weigher(self, effect: Effect) -> Callable[[Evidence], None]:
        if isinstance(effect, Deletes):
            return partial(self._delete, effect)
        if isinstance(effect, Writes):
            return partial(self._write, effect)
        if isinstance(effect, Copies):
            from shellguard.guard.machine.losses.copies import weigh_copy

            return partial(weigh_copy, self._look, effect)
        from shellguard.guard.machine.losses.lost_work import weigh_git

        return partial(weigh_git, self._look, self._runs.get(effect.site))

    def _note(self, effect: Effect) -> None:
        if isinstance(effect, Runs):
            self._runs[effect.site] = effect
            self._note_program(effect)
        elif isinstance(effect, Finds):
            self._searches.update(dict.fromkeys(effect.patterns, effect))
            self._is_filtered = False
        elif isinstance(effect, Reads):
            self._look.read.add(effect.path)
        elif isinstance(effect, Writes | Copies):
            self._has_written |= self._may_write_in_a_repository(effect)

    def _may_write_in_a_repository(self, effect: Writes | Copies) -> bool:
        path = effect.path if isinstance(effect, Writes) else effect.target
        if path is None or path.startswith("/dev/") or worth.is_rebuilt(os.path.basename(path)):
            return False
        return has_hole(path) or self._look.survey.tree(self._look.located(path)) is not None

    def _note_program(self, runs: Runs) -> None:
        program, words = resolve_program(runs.program)[0], [each.text for each in runs.arguments]
        self._is_filtered |= program in ("grep", "head", "tail", "[", "test")
        if program == "git":
            from shellguard.guard.machine.losses.journal import note_git

            note_git(self._look, runs)
        elif program == "mkdir":
            for name in Invocation(program, runs.arguments).words:
                with suppress(Unknown):
                    self._look.layout.make_folder(self._look.located(resolve(name, runs.folder)))
        elif program in ("shopt", "setopt", "set") and "-u" not in words:
            options = {word.lower().replace("_", "") for word in words}
            self._look.takes_hidden |= bool(options & {"dotglob", "globdots"})
        elif program == "tar" and words and words[0].lstrip("-").startswith("c"):
            return
        elif program not in _FORESEEN or (runs.path and not runs.path.startswith(("/bin/", "/usr/"))):
            self._unforeseen.append(runs.site)

    def _delete(self, effect: Deletes, evidence: Evidence) -> None:
        if effect.selective:
            raise Unknown
        if worth.is_generated_folder(name := os.path.basename(effect.path)) or (
            name.startswith("*.") and worth.is_rebuilt(name) and not effect.fallback
        ):
            return  # there is no need to search for them
        self._delete_at(effect, effect.path, evidence)
        if not effect.fallback or evidence.has_loss:
            return
        # The `cd` before it was to a folder that is not there now.
        evidence.condition = "if the cd before it fails"
        if self._search_for(effect):
            raise Unknown
        for folder in effect.fallback.folders:
            self._delete_at(effect, resolve(effect.fallback.name, folder), evidence)

    def _delete_at(self, effect: Deletes, path: str, evidence: Evidence) -> None:
        look, recursive, named = self._look, effect.recursive, None
        if finds := self._search_for(effect):
            paths, recursive = self._found(effect, finds, evidence)
        else:
            paths = look.paths(path, effect.site)
            named = None if look.is_wild(path, effect.site) else look.layout.real(paths[0])
        if not recursive:
            paths = [each for each in paths if os.path.islink(each) or not look.layout.is_folder(each)]
        look.take(paths, evidence, lambda item: item.path == named and not item.is_precious)

    def _search_for(self, effect: Deletes) -> Finds | None:
        """The `find` whose results it deletes. A wildcard of its own can look the same."""
        finds, source = self._searches.get(effect.path), self._look.source(effect.site)
        return finds if finds and ("find " in source or "*" not in source) else None

    def _found(self, effect: Deletes, finds: Finds, evidence: Evidence) -> tuple[list[str], bool]:
        """And whether a folder goes with all that is in it."""
        from shellguard.guard.machine.losses.search import found

        look, runs = self._look, self._runs[effect.site]
        is_by_find = resolve_program(runs.program)[0] == "find"
        is_piped = finds.site != effect.site and "-exec" not in dict(finds.terms)
        action = "-delete" if is_by_find else "-print" if is_piped else "-exec"
        if is_piped:
            evidence.is_certain = not self._is_filtered
        paths = []
        for start in look.paths(finds.start, finds.site):
            if look.is_wild(finds.start, finds.site):
                finds = finds._replace(
                    spelled=os.path.join(os.path.dirname(finds.spelled), os.path.basename(start))
                )
            for path, is_sure in found(finds, start, action, look.layout, look.deadline):
                evidence.is_certain &= is_sure
                paths.append(path.removesuffix("/HEAD") if path.endswith("/.git/HEAD") else path)
        if is_by_find:  # it deletes a folder only once that is empty
            return [each for each in paths if each.endswith("/.git") or not look.layout.is_folder(each)], True
        return paths, effect.recursive

    def _write(self, effect: Writes, evidence: Evidence) -> None:
        look, content = self._look, effect.content
        runs = self._runs.get(effect.site)
        if runs and runs.program == "sponge" and effect.path in look.read:
            return  # an edit in place
        is_a_copy = content.file and content.text == f"{HOLE}\n" and content.file != effect.path
        for path in map(os.path.realpath, look.paths(effect.path, effect.site)):
            real = look.layout.real(path)
            if real and os.path.isfile(real) and not _holds(real, content):
                look.take([path], evidence, partial(_is_output, content=content))
            look.layout.written.add(path)
            if is_a_copy and content.file:
                may_fail = not look.layout.is_folder(os.path.dirname(path))
                look.layout.copy(
                    look.located(content.file, follows=True), path, Saving(effect.site, may_fail)
                )


def _is_output(item: Item, content: Value) -> bool:
    """What a program prints is output as a rule. Text of the paste's own can land on anything."""
    is_by_hand = worth.is_written_by_hand(os.path.basename(item.path))
    if item.is_precious or (item.standing == "changed" and (is_by_hand or content.known is not None)):
        return False
    return not (is_by_hand and content.known is not None and not content.text.strip())


def _holds(path: str, content: Value) -> bool:
    if content.known is None or os.path.getsize(path) != len(wanted := content.text.encode(errors="replace")):
        return False
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(len(wanted)) == wanted


def _leads_to(outer: Site, inner: Site) -> bool:
    """Whether the one is the other, or the `make` or `sh -c` that runs it."""
    if not (outer.span.start <= inner.span.start and inner.span.end <= outer.span.end):
        return False
    return not outer.inside or bool(inner.inside and outer.inside in inner.inside.chain)
