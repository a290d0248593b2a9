"""Where a path leads through links. The analyser folds `..` as text, and knows no link that a paste makes."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial

from shellguard.analysis.effects.paths import as_text, resolve
from shellguard.analysis.effects.values import HOME, starts_with_hole
from shellguard.analysis.effects.vocabulary import (
    ChangesAccess,
    Copies,
    Deletes,
    Effect,
    Finds,
    Reads,
    Runs,
    Site,
    Unpacks,
    Writes,
)
from shellguard.guard.machine.losses.layout import rebased
from shellguard.guard.machine.losses.look import Look
from shellguard.locations import is_within


class Links:
    def __init__(self, look: Look, effects: Sequence[Effect]) -> None:
        self._look = look
        self._runs: dict[Site, list[Runs]] = {}
        self._folders = {"."}  # wherever the shell may be
        self._made: dict[str, str] = {}  # each link that the paste makes, and where it leads
        self._detours: dict[Site, set[tuple[str, str]]] = {}
        for runs in (each for each in effects if isinstance(each, Runs)):
            self._runs.setdefault(runs.site, []).append(runs)
            if runs.program in ("cd", "pushd"):
                self._folders.update(resolve(each.text, runs.folder) for each in runs.arguments)

    def add(self, link: str, text: str) -> None:
        """`text` is what the link holds."""
        self._made[link] = self._walk(self._written(text, os.path.dirname(link)), follows=True)

    def readings(self, effect: Effect) -> Iterator[Effect]:
        """The effect, and then the same with the paths that it really reaches, if those are others."""
        yield effect
        if (self._made or self._detours_at(effect.site)) and (other := self._rerouted(effect)) != effect:
            yield other

    def _rerouted(self, effect: Effect) -> Effect:
        real = partial(self._real, effect.site)
        match effect:
            case Runs():
                words = (each.with_text(self._word(each.text, effect)) for each in effect.arguments)
                return effect._replace(arguments=tuple(words), folder=real(effect.folder))
            case Deletes(path=path):
                is_entered = f"{os.path.basename(path)}/" in self._look.source(effect.site)
                return effect._replace(path=real(path, follows=is_entered))
            case Reads() | Writes() | ChangesAccess():
                return effect._replace(path=real(effect.path))
            case Copies(source=source, target=target):
                source = source and real(source, follows=effect.how != "move")
                return effect._replace(source=source, target=target and real(target))
            case Finds():
                starts = tuple((real(path), written) for path, written in effect.starts)
                return effect._replace(starts=starts, patterns=tuple(map(real, effect.patterns)))
            case Unpacks(archive=archive):
                return effect._replace(archive=archive and real(archive), folder=real(effect.folder))
        return effect

    def _word(self, word: str, runs: Runs) -> str:
        """Only one with a `/` or a `..` is sure enough to be a path."""
        if word.startswith("-") or not ("/" in word or word == ".."):
            return word
        path = resolve(word, runs.folder)
        return word if (real := self._real(runs.site, path)) == path else real

    def _real(self, site: Site, path: str, *, follows: bool = True) -> str:
        """`path` itself, unless a plain look at it would go astray."""
        if starts_with_hole(path) or "\0" in path or not (plain := self._look.place.absolute(path)):
            return path
        for folded, real in sorted(self._detours_at(site), reverse=True):
            if is_within(plain, folded):
                return self._walk(rebased(plain, folded, real), follows=follows)
        real = self._walk(plain, follows=follows)
        return path if real == self._walk(plain, follows=follows, is_now=True) else real

    def _detours_at(self, site: Site) -> set[tuple[str, str]]:
        """For each word with a `..` after a link: the path that it folds to, and the one that it reaches."""
        if site in self._detours and not self._made:
            return self._detours[site]
        commands = self._runs.get(site, ())
        texts = [self._look.source(site), *(word.text for runs in commands for word in runs.arguments)]
        words = {word for text in texts if ".." in text for word in (text, *re.split(r"""[\s<>='"]""", text))}
        found = self._detours[site] = set()
        for word in (each for each in words if ".." in each.split("/") and "\0" not in each):
            for folder in {each.folder for each in commands} or self._folders:
                self._look.deadline.check()
                if not starts_with_hole(word) and (start := self._look.place.absolute(folder)):
                    written = self._written(word, start)
                    folded, real = os.path.normpath(written), self._walk(written, follows=False)
                    if real != self._walk(folded, follows=False):
                        found.add((folded, real))
        return found

    def _written(self, word: str, folder: str) -> str:
        """Absolute, and with each `..` still in it."""
        return os.path.join(as_text(folder), word.replace(HOME, self._look.place.home or "/"))

    def _walk(self, path: str, *, follows: bool, is_now: bool = False) -> str:
        """As the kernel goes, a name at a time."""
        here, names = "/", [each for each in path.split("/") if each not in ("", ".")]
        for position, name in enumerate(names, 1):
            here = os.path.dirname(here) if name == ".." else os.path.join(here, name)
            if follows or position < len(names):
                if here in self._made and not is_now:
                    here = self._made[here]
                elif os.path.islink(here):
                    here = os.path.realpath(here)
        return here
