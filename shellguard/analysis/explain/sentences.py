"""The effects of one command as sentences: what its program is for, and what else it does."""

import os
import posixpath
from collections.abc import Iterator
from itertools import groupby

from shellguard.analysis import programs
from shellguard.analysis.effects.vocabulary import (
    Changes,
    Connects,
    Deletes,
    Effect,
    Runs,
    RunsCode,
    Sends,
    Sets,
    Site,
    Writes,
)
from shellguard.analysis.explain.clauses import Clause, Undo, clause_for, resolved
from shellguard.analysis.explain.manual import manual_folders, summary_of
from shellguard.analysis.explain.purposes import purpose_of
from shellguard.analysis.place import Place
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.wording import listed

_MOST_CLAUSES = 8
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
# Whatever these start is explained in their place.
_WRAPPERS = frozenset(
    "sudo doas env command builtin exec time nice nohup timeout xargs watch stdbuf setsid caffeinate".split()
)
# Their effects say all that they do.
_TOLD_BY_EFFECTS = frozenset(
    "rm unlink shred curl wget chmod chown chgrp dd truncate nc export unset".split()
)
_FEEDERS = frozenset("echo printf cat tee find".split())  # likewise, once they write or delete
_SETTERS = frozenset("export declare typeset local readonly unset set read eval source .".split())


def tell(effects: list[Effect], place: Place) -> tuple[list[str], Undo]:
    """No sentence if there is nothing to say."""
    told = list(dict.fromkeys(_clauses(effects, place)))
    undo = max((clause.undo for _, clause in told), default=Undo.NEEDLESS)
    named = [name for _, clause in told for name in clause.named]
    said = [(condition, clause) for condition, clause in told if not clause.repeats(named)]
    sentences = [
        _sentence(condition, [clause.words for _, clause in alike])
        for (condition, _), alike in groupby(said[:_MOST_CLAUSES], lambda pair: (pair[0], pair[1].is_alone))
    ]
    if len(said) > _MOST_CLAUSES:
        sentences.append(f"It does {len(said) - _MOST_CLAUSES} more such things.")
    if taken := list(dict.fromkeys(_files_written_over(effects, place)))[:_MOST_CLAUSES]:
        sentences.append(f"There is already a file at {listed(taken)}.")
    return sentences, undo


def _clauses(effects: list[Effect], place: Place) -> Iterator[tuple[str, Clause]]:
    """Each with the condition under which it happens."""
    clauses = [clause_for(effect, place) for effect in effects]
    deeds = {type(effect) for effect, clause in zip(effects, clauses, strict=True) if clause}
    started = {effect.program for effect in effects if isinstance(effect, Runs)}
    sends = any(isinstance(effect, Sends) and effect.role == "content" for effect in effects)
    named: list[str] = []
    for effect, clause in zip(effects, clauses, strict=True):
        told = clause
        if isinstance(effect, Runs):
            is_wrapper = effect.program in _WRAPPERS and started - _WRAPPERS
            told = None if is_wrapper else _program(effect, place, deeds, named)
            named += told.named if told else ()
        elif told and isinstance(effect, Sets) and started and not started & _SETTERS:
            told = Clause(f"{told.words} for this command alone", Undo.NEEDLESS)
        elif told and isinstance(effect, Connects) and sends:
            told = told._replace(words=told.words.replace("fetches", "makes a request to", 1))
        if told:
            yield _condition(effect.site), told._replace(undo=_undo_at(effect.site, told.undo))


def _undo_at(site: Site, undo: Undo) -> Undo:
    """A line in an rc file changes every shell from now on, and one on another machine none here."""
    if undo is not Undo.THIS_SHELL:
        return undo
    return Undo.POSSIBLE if site.later and not site.on_request else Undo.NEEDLESS if site.remote else undo


def _program(command: Runs, place: Place, deeds: set[type[Effect]], named: list[str]) -> Clause | None:
    """None where the kinds of effect that are told, its `deeds`, or what `named` it, say it better."""
    name = command.program
    if RunsCode in deeds or (deeds and name in _TOLD_BY_EFFECTS):
        return None
    if name in _FEEDERS and deeds & {Writes, Deletes}:
        return None
    was_named = any(posixpath.basename(each) == name for each in named)
    if command.path and posixpath.dirname(command.path) not in _SYSTEM_FOLDERS:
        where = resolved(command.path, command.site, place)
        return (
            None
            if was_named
            else Clause(f"runs the file {where}, which ShellGuard has not read", Undo.UNKNOWN)
        )
    purpose = purpose_of(command, lambda operand: _operand(operand, command, place))
    if purpose and purpose.words:
        return Clause(purpose.words, purpose.undo, named=purpose.named)
    if Changes in deeds or (named and (was_named or "." in name)):  # a script or a module
        return None
    return Clause(_unknown(command, place), Undo.UNKNOWN, is_alone=True)


def _operand(word: str, command: Runs, place: Place) -> str:
    """A word as it is shown, so one that starts with a variable or a host is left as it is."""
    if word.startswith(("$", "…")) or ":" in word.partition("/")[0]:
        return word
    whole = word if word.startswith("~") else posixpath.join(command.folder, word)
    return resolved(posixpath.normpath(whole), command.site, place)


def _unknown(command: Runs, place: Place) -> str:
    name, first = command.program, next((each.text for each in command.arguments), "")
    folders = manual_folders(place)
    own_page = summary_of(f"{name}-{first}", folders)  # as `git bisect` has
    has_subcommands = any(each.undo and each.operands for each in spec_of(resolve(name)[0]).usages)
    if own_page or (has_subcommands and first.replace("-", "").isalpha() and first[0] != "-"):
        summary, extent = own_page, "does not know"
        name += f" {first}"
    else:
        summary = summary_of(name, folders)
        extent = "knows only in part" if programs.knows(name) else "does not know"
    page = f'its manual page says "{summary}"' if summary else "it has no manual page here"
    return f"runs {name}, which ShellGuard {extent}; {page}"


def _files_written_over(effects: list[Effect], place: Place) -> Iterator[str]:
    for effect in effects:
        if not isinstance(effect, Writes) or effect.site.remote or effect.site.later:
            continue
        if effect.replaces and os.path.isfile(place.absolute(effect.path) or ""):
            yield resolved(effect.path, effect.site, place)


def _condition(site: Site) -> str:
    return ", ".join(filter(None, [site.later, site.remote, "as root" * site.root]))


def _sentence(condition: str, clauses: list[str]) -> str:
    deeds = ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    words = ", ".join(filter(None, [condition, deeds]))
    return f"{words[0].upper()}{words[1:]}."
