"""Goes through the effects of a paste in order, and notes the paths that each may change.

Any step may fail or be skipped, so nothing that has been noted is ever taken back.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from shellguard.analysis.effects.paths import EVERYTHING_BELOW, resolve
from shellguard.analysis.effects.values import HOLE, HOME, has_hole, starts_with_hole
from shellguard.analysis.effects.vocabulary import (
    Changes,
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
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.losses.copies import Transfer
from shellguard.guard.machine.losses.deletions import Deletions
from shellguard.guard.machine.losses.disk import is_folder
from shellguard.guard.machine.losses.globs import has_wildcard
from shellguard.guard.machine.losses.look import Look
from shellguard.guard.machine.losses.search import found
from shellguard.guard.undo.plan import Gap, Why, beyond
from shellguard.guard.undo.plan.links import Links
from shellguard.guard.undo.plan.outputs import BACKING_UP, backups_of, makes_backups, options_of, side_outputs
from shellguard.guard.undo.plan.renames import renamed
from shellguard.guard.undo.plan.stakes import UNNAMED, Guess, How, Stake, Stakes, is_among, shelf_folder
from shellguard.lazy import regex
from shellguard.locations import is_within

_DATABASE_FILES = ("", "-wal", "-shm", "-journal", ".wal")
_ALL_FILES = "/"
_EDITED_VARIABLE = regex(r"\$\{\w+[^\w}]")
_RSYNC_DELETES = "--delete --del --delete-before --delete-delay --delete-after --delete-excluded"
_MOST_FOLLOWED = 100  # sources of one step. The layout takes longer with each


class Steps:
    def __init__(self, look: Look, effects: Sequence[Effect]) -> None:
        self._effects, self._links = effects, Links(look, effects)
        self._in_each_folder: dict[Site, Finds] = {}  # the runs of `find -execdir`
        self._look, self._layout = look, look.layout
        self._searches = Deletions(look)
        self._runs: dict[Site, Runs] = {}
        self._read: dict[Site, str] = {}
        self._is_outdated = False  # an earlier step may have made files that cannot be named
        self._moved: set[str] = set()
        self._in_bulk: list[tuple[str, list[str]]] = []  # each folder, with what has landed in it unfollowed
        self.stakes = Stakes()
        self.git_commands: list[Runs] = []

    def follow(self) -> None:
        """Raises `TimeoutError`."""
        effects = self._effects
        covered = {id(each) for effect in effects if isinstance(effect, Copies) for each in effect.covers}
        for position, effect in enumerate(effects):
            self._look.deadline.check()
            if id(effect) in covered or not beyond.happens_here(effect):
                continue
            try:
                for each in self._links.readings(effect):
                    if isinstance(each, Runs):
                        self._command(each, is_foreseen=beyond.is_foreseen(effects, position))
                        self._runs[each.site] = effect if isinstance(effect, Runs) else each
                    else:
                        self._note(each)
            except Unknown:
                self.stakes.gaps.add(Gap(Why.UNNAMED, UNNAMED))
            except PermissionError:
                self.stakes.gaps.add(Gap(Why.NO_ACCESS, "files in a folder that you may not read"))

    def _note(self, effect: Effect) -> None:
        if finds := self._in_each_folder.get(effect.site):
            self._note_in_each_folder(effect, finds)
        match effect:
            case Finds():
                self._searches.note_search(effect)
                if {"-execdir", "-okdir"} & {each.text for each in self._options_at(effect.site).arguments}:
                    self._in_each_folder[effect.site] = effect
            case Reads():
                self._read[effect.site] = effect.path
                self._note_source(effect.path, effect.site)
            case Deletes():
                self._delete(effect)
            case Writes() if not beyond.is_a_device(effect.path):
                paths = self._write(effect.path, effect.site, Why.UNREAD if effect.replaces else Why.UNNAMED)
                self.stakes.makes_others |= effect.replaces and not paths
            case Copies():
                self._copy(effect)
            case Unpacks():
                self._unpack(effect)
            case ChangesAccess():
                self._change_access(effect)
            case Changes() if self._program_at(effect.site) in beyond.EMBEDDED_DATABASES:
                self._change_database(self._runs[effect.site])

    def _note_in_each_folder(self, effect: Effect, finds: Finds) -> None:
        """The analyser reads a relative name as if from the folder that `find` is started in."""
        if not isinstance(effect, Copies | Writes | Deletes | ChangesAccess):
            return
        if (effect.target if isinstance(effect, Copies) else effect.path) in finds.patterns:
            return
        self.stakes.makes_others |= isinstance(effect, Copies | Writes)
        if any(".." in each.text.split("/") for each in self._options_at(effect.site).arguments):
            self.stakes.gaps.add(Gap(Why.UNNAMED, UNNAMED))
        starts = (each for start, _ in finds.starts for each in self._look.paths(start, finds.site))
        self._guess(map(os.path.realpath, starts), Why.UNNAMED)

    def _note_source(self, path: str, site: Site) -> None:
        if has_hole(path) or has_wildcard(path):
            self.stakes.read.update(self._around(path, site) or [_ALL_FILES])
        else:
            with suppress(Unknown):
                self.stakes.read.add(self._look.located(path, follows=True))

    # Commands whose effects do not name their files

    def _command(self, runs: Runs, *, is_foreseen: bool) -> None:
        self._runs[runs.site] = runs
        program, options = beyond.program_of(runs), Invocation(runs.program, runs.arguments)
        self._look.note(runs)
        for path in side_outputs(runs):
            self._change(self._paths(path, runs.site, Why.UNNAMED))
        if beyond.only_looks(runs):
            return
        self._is_outdated |= not is_foreseen or program == "git"
        paths = [resolve(word, runs.folder) for word in options.words]
        if program == "patch" or (program == "git" and options.words[:1] == ["apply"]):
            self._patch(runs, options)
        elif program == "git":
            self.git_commands.append(runs)
        elif program == "mkdir":
            for path in paths:
                with suppress(Unknown):
                    self.stakes.created.add(self._look.located(path))
        elif program == "rmdir":
            for path in paths:
                self._stake(self._paths(path, runs.site, Why.UNREAD), "delete", is_deep=False)
        elif program in beyond.SHREDDERS - {"shred", "srm", "wipe"}:  # those have effects of their own
            for path in paths:
                self._shred(path, runs.site)
        elif row := beyond.editing_row(runs):
            words = [each.text for each in row.values(str(row.usage.edits).strip("{}"))]
            self._edit(runs, words, is_a_formatter=row.usage.says is not None)
        elif not is_foreseen and beyond.may_mend_files(runs):
            self._edit(runs, options.words, is_a_formatter=True)

    def _edit(self, runs: Runs, words: list[str], *, is_a_formatter: bool) -> None:
        """A formatter that is given no file works on the folder."""
        paths = [resolve(word.removesuffix("..."), runs.folder) for word in words]
        files = [each for path in paths for each in self._paths(path, runs.site, Why.UNNAMED)]
        files = [each for each in files if os.path.lexists(each)]
        if is_a_formatter and not files and not any(map(has_hole, paths)):
            files = self._paths(runs.folder, runs.site, Why.UNNAMED)
        self._change((each for each in files if not os.path.isdir(each)), runs.site)
        if folders := [os.path.realpath(each) for each in files if os.path.isdir(each)]:
            self._guess(folders, Why.UNNAMED)

    def _patch(self, runs: Runs, options: Invocation) -> None:
        from shellguard.guard.undo.plan.patches import patched_names

        if options.has("--check --stat --numstat") and not options.has("--apply"):
            return
        is_git, stripped = options.program == "git", options.value("-p")
        folder = runs.folder
        for each in (*options.globals.values("-C"), *options.values("-d")):
            folder = resolve(each.text, folder)
        diffs = [*options.operands[1:], *options.values("-i")]
        if not is_git and options.operands:
            self._edit(runs, options.words[:1], is_a_formatter=False)
            return
        self._edit(runs, [each.text for each in options.values("-o")], is_a_formatter=False)
        start = self._look.located(folder, follows=True)
        start = (is_git and self._look.survey.tree(start)) or start
        given = [resolve(each.text, folder) for each in diffs] or [self._read.get(runs.site, HOLE)]
        try:
            if any(self._look.located(each) in self._layout.written for each in given):
                raise Unknown
            level = int(stripped.text) if stripped else 1 if is_git else None
            files = (path for each in given for path in self._look.paths(each, runs.site))
            names = {name for each in files for name in patched_names(os.path.realpath(each), level)}
        except (Unknown, ValueError, OSError):
            self._guess([start], Why.UNNAMED)
            return
        for base in {start, self._look.located(folder, follows=True)}:
            self._change((self._look.located(os.path.join(base, name)) for name in names), runs.site)

    def _change_database(self, runs: Runs) -> None:
        for name in Invocation(runs.program, runs.arguments).words[:1]:
            path = self._look.located(resolve(name, runs.folder), follows=True)
            self._change(path + ending for ending in _DATABASE_FILES)
            self.stakes.moved_to.update(path + ending for ending in _DATABASE_FILES[1:])

    # Effects

    def _delete(self, effect: Deletes) -> None:
        runs, site = self._runs.get(effect.site), effect.site
        program = self._program_at(site)
        is_shredded = program in beyond.SHREDDERS or bool(
            runs and program == "rm" and Invocation(runs.program, runs.arguments).has("-P")
        )
        is_deep = effect.recursive and program != "find"  # `-delete` takes a folder only once it is empty
        for path in self._with_fallbacks(effect):
            if is_shredded:
                self._shred(path, site)
            elif program == "truncate":
                self._write(path, site, Why.UNNAMED)
            else:
                paths = self._paths(path, site, Why.UNNAMED, spares_git=EVERYTHING_BELOW in path)
                if not is_deep and program != "find":
                    paths = [each for each in paths if not (is_folder(each) and os.listdir(each))]
                self._stake(paths, "delete", is_deep=is_deep)
                self._stake(self._moved_from(paths), "delete")

    def _shred(self, path: str, site: Site) -> None:
        """Also under the names that the files had before. If they cannot be told, they may be any."""
        try:
            paths = self._exact_paths(path, site)
        except Unknown:
            paths = self._around(path, site) or [_ALL_FILES]
        paths += map(os.path.realpath, paths[:])
        self.stakes.shredded.update(paths, self._origins(paths))
        self.stakes.gaps.add(Gap(Why.SHREDDED, "shredded files, which get no copy"))

    def _write(self, path: str, site: Site, otherwise: Why) -> list[str]:
        self._change(paths := self._paths(path, site, otherwise), site)
        return paths

    def _change(self, paths: Iterable[str], site: Site | None = None) -> None:
        """`>` writes through a link, and `sed -i` replaces it. The command at `site` may leave backups."""
        for path in paths:
            self._look.deadline.check()
            for each in {path, os.path.realpath(path) if os.path.islink(path) else path}:
                if not (is_folder(each) or beyond.is_a_device(each)):
                    self._stake([each], "change", is_deep=False)
                    self.stakes.created.add(each)
                    self._layout.written.add(each)
                    self._back_up(each, site)

    def _back_up(self, path: str, site: Site | None) -> None:
        if site in self._runs and self._program_at(site) in BACKING_UP:
            usual = self._look.place.variables.get("SIMPLE_BACKUP_SUFFIX") or "~"
            backups = backups_of(self._runs[site], path, usual)
            if any(map(has_hole, backups)):
                raise Unknown
            self._stake(backups, "delete")
            self.stakes.created.update(backups)

    def _change_access(self, effect: ChangesAccess) -> None:
        how: How = "owner" if effect.owner and effect.site.root else "mode"
        for path in self._with_fallbacks(effect):
            paths = map(os.path.realpath, self._paths(path, effect.site, Why.UNREAD))
            self._stake(paths, how, is_deep=effect.recursive)

    def _unpack(self, unpacks: Unpacks) -> None:
        from shellguard.guard.machine.losses.archives import landing

        self._is_outdated = True
        if not unpacks.replaces:
            return
        try:
            members = [each.path for each in landing(self._look, unpacks)]
        except Unknown:
            self._guess(self._paths(unpacks.folder, unpacks.site, Why.UNREAD), Why.UNREAD)
            return
        self._change(members)
        self.stakes.created.update(members)

    def _copy(self, copies: Copies) -> None:
        look, site = self._look, copies.site
        if copies.source:
            self._note_source(copies.source, site)
        if copies.how == "sync" and self._has_option(site, _RSYNC_DELETES):
            copies = copies._replace(how="mirror")
        if copies.target is None or copies.how == "archive":
            if copies.source and self._has_option(site, "--remove-source-files"):
                self._stake(self._paths(copies.source, site, Why.UNNAMED), "delete")
            return
        if beyond.is_a_device(copies.target):
            return
        is_move = copies.how == "move" or self._has_option(site, "--remove-source-files")
        sources = self._sources(copies, is_move=is_move)
        if is_move:
            self._stake(sources, "move")
            self._moved.update(sources)
        if has_hole(copies.target) or look.is_wild(copies.target, site):
            self._guess(self._paths(copies.target, site, Why.UNREAD), Why.UNREAD)
            self._copy_each(copies, sources, is_move=is_move)
            return
        named = look.located(copies.target, follows=copies.how not in ("move", "link"))
        if self._keeps_folders(site):
            if not (below := self._as_written(copies)):
                self._guess([named], Why.UNNAMED)
                self.stakes.makes_others = True
                return
            copies = copies._replace(target=os.path.join(named, below), goes_inside=False)
            named = look.located(os.path.join(named, below), follows=True)
        if self._replaces(copies) and not self._layout.is_folder(named):
            self._change([look.located(copies.target or "")] if copies.how not in ("move", "link") else [])
            self._stake([named], "delete")
        may_be_others = not sources or (self._is_outdated and has_wildcard(copies.source or ""))
        if may_be_others and self._replaces(copies) and self._layout.is_folder(named):
            self._copy_unseen(copies, os.path.realpath(named))
        is_followed = len(sources) <= _MOST_FOLLOWED
        for source in sources:
            look.deadline.check()
            self._transfer(copies, source, named, is_move=is_move, is_followed=is_followed)
        if not is_followed:
            self._in_bulk.append((os.path.realpath(named), sources))
            self._is_outdated = True

    def _copy_each(self, copies: Copies, sources: list[str], *, is_move: bool) -> None:
        """To a name that is made from its own."""
        source, target = (self._located_pattern(each or HOLE) for each in (copies.source, copies.target))
        # `${f// /_}` leaves the pattern as it is, though not the names.
        is_unchanged = os.path.basename(source) == os.path.basename(target)
        self.stakes.makes_others |= is_unchanged and bool(
            _EDITED_VARIABLE.search(self._look.source(copies.site))
        )
        is_followed = len(sources) <= _MOST_FOLLOWED
        for each in sources:
            self._look.deadline.check()
            if named := renamed(each, source, target):
                self._transfer(
                    copies, each, self._look.located(named), is_move=is_move, is_followed=is_followed
                )
            else:
                self.stakes.makes_others = True
        if not is_followed:
            self._in_bulk.append((os.path.dirname(target.partition("*")[0]), sources))
            self._is_outdated = True

    def _located_pattern(self, pattern: str) -> str:
        with suppress(Unknown):
            return self._look.located(pattern)
        return HOLE

    def _keeps_folders(self, site: Site) -> bool:
        """Whether the folders in a source's name are made again below the target."""
        names = {"cp": "--parents --parent", "rsync": "--relative --files-from"}
        return self._has_option(site, names.get(self._program_at(site), ""))

    def _as_written(self, copies: Copies) -> str | None:
        """The part of the source's name that `_keeps_folders` is about, if that is plain."""
        word = self._source_word(copies)
        if not word or has_hole(word) or has_wildcard(word) or self._has_option(copies.site, "--files-from"):
            return None
        if self._program_at(copies.site) == "rsync":
            word = word.split("/./", 1)[-1]
        return word.replace(HOME, self._look.place.home or "").strip("/")

    def _source_word(self, copies: Copies) -> str | None:
        folder = self._runs[copies.site].folder if copies.site in self._runs else "."
        words = self._options_at(copies.site).words
        return next((each for each in words if resolve(each, folder) == copies.source), None)

    def _note_link(self, copies: Copies, source: str, target: str) -> None:
        """A write through a hard link reaches the source too."""
        if copies.how == "link" or (copies.how == "copy" and self._has_option(copies.site, "-s -l --link")):
            options = self._options_at(copies.site)
            word = self._source_word(copies) if options.has("-s") and not options.has("-r") else None
            self._links.add(target, word if word and not has_wildcard(word) else source)
        elif os.path.islink(source):
            self._links.add(target, os.readlink(source))

    def _sources(self, copies: Copies, *, is_move: bool) -> list[str]:
        if copies.source is None:
            return []
        if is_move:
            return self._paths(copies.source, copies.site, Why.UNNAMED)
        with suppress(Unknown):
            return self._exact_paths(copies.source, copies.site)
        return []

    def _copy_unseen(self, copies: Copies, folder: str) -> None:
        """From another machine, or of files that are not there yet."""
        is_local = copies.source is not None and not has_hole(copies.source)
        if is_local and not self._is_outdated:  # its wildcard matches nothing
            return
        if copies.how == "mirror" and copies.goes_inside is False:
            self._stake([folder], "delete")
            return
        written = [each.path for each in copies.covers if isinstance(each, Writes)]
        paths = [each for path in written for each in self._paths(path, copies.site, Why.UNREAD)]
        self._guess(map(os.path.realpath, paths if written else [folder]), Why.UNREAD)

    def _transfer(self, copies: Copies, source: str, named: str, *, is_move: bool, is_followed: bool) -> None:
        can_compare = not self._is_outdated
        try:
            transfer = Transfer(self._look, copies, source)
        except Unknown:  # its filters
            transfer, can_compare = Transfer(self._look, copies._replace(filters=()), source), False
        if transfer.is_folder and not copies.recursive and copies.how != "link":
            return
        if (target := transfer.target(named)) == transfer.source:
            return
        self._note_link(copies, source, target)
        (self.stakes.moved_to if is_move else self.stakes.created).add(target)
        if os.path.lexists(target) and self._replaces(copies):
            self._land_on(target, copies, transfer, can_compare=can_compare)
        if is_followed and copies.how != "link":
            transfer.record(target, may_fail=False)
        if not transfer.is_folder:
            self._layout.written.add(target)

    def _land_on(self, target: str, copies: Copies, transfer: Transfer, *, can_compare: bool) -> None:
        if copies.how not in ("move", "link") and os.path.isdir(target):
            target = os.path.realpath(target)
        if not is_folder(target) or copies.how in ("move", "link"):
            self._replace(copies, transfer.source, target)
        elif transfer.is_folder and can_compare:
            for one, other in transfer.pairs(transfer.source, target):
                self._replace(copies, one, other)
            self.stakes.created.update(self._new_in(transfer.source, target))
        elif copies.how == "mirror":
            self._stake([target], "delete")
        else:
            self._guess([target], Why.UNNAMED)

    def _new_in(self, source: str, target: str) -> Iterator[str]:
        for name, is_a_folder in self._layout.entries(source):
            self._look.deadline.check()
            if not os.path.lexists(there := os.path.join(target, name)):
                yield there
            elif is_a_folder and is_folder(there) and not self._look.passes_over(there):
                yield from self._new_in(os.path.join(source, name), there)

    def _replace(self, copies: Copies, source: str | None, target: str) -> None:
        if source and copies.how in ("sync", "mirror") and self._is_up_to_date(source, target):
            return
        self._back_up(target, copies.site)
        if copies.how == "mirror" and is_folder(target) and self._has_option(copies.site, "--backup"):
            for folder, _, names in os.walk(target):  # rsync renames each file where it is
                for name in names:
                    self._look.deadline.check()
                    self._back_up(os.path.join(folder, name), copies.site)
        if source and copies.how == "copy":
            self._change([target])
        else:
            self._stake([target], "delete")

    def _is_up_to_date(self, source: str, target: str) -> bool:
        """As rsync tells."""
        if self._is_outdated or source in self._layout.written or not (real := self._layout.real(source)):
            return False
        with suppress(FileNotFoundError):
            one, other = ((it.st_size, it.st_mtime_ns, it.st_mode) for it in map(os.lstat, (real, target)))
            return one == other
        return False

    def _replaces(self, copies: Copies) -> bool:
        """The user may say yes to `cp -i`."""
        runs = self._runs.get(copies.site)
        if copies.replaces or copies.how == "mirror" or (runs and makes_backups(runs)):
            return True
        return self._has_option(copies.site, "--interactive")

    # Paths

    def _paths(self, path: str, site: Site, otherwise: Why, *, spares_git: bool = True) -> list[str]:
        """If they cannot be told there are none, and what they must be in is noted instead."""
        try:
            return self._exact_paths(path, site)
        except Unknown:
            if (around := self._around(path, site)) is None:
                self.stakes.gaps.add(Gap(otherwise, UNNAMED))
            else:
                self._guess(around, otherwise, spares_git=spares_git)
            return []

    def _exact_paths(self, path: str, site: Site) -> list[str]:
        if not (finds := self._searches.search_for(path, site)):
            return self._look.paths(path, site)
        actions = {"-delete", "-exec"} & {name for name, _ in finds.terms}
        paths = [each for action in actions or ["-print"] for each, _ in found(finds, action, self._look)]
        if path.endswith(EVERYTHING_BELOW):  # by then, that is the copies too
            starts = (each for start, _ in finds.starts for each in self._look.paths(start, site))
            paths += [f"{shelf_folder()}/*" for each in starts if is_within(shelf_folder(), each)]
        return paths

    def _around(self, path: str, site: Site) -> list[str] | None:
        """`logs/old-$DAY/x` is in one of `logs/old-*`. None if it may be anywhere."""
        if starts_with_hole(path):
            return None
        names = path.split("/")
        at = next((at for at, name in enumerate(names) if has_hole(name) or has_wildcard(name)), len(names))
        start = "".join(names[at : at + 1]).partition(HOLE[0])[0]
        known = [*names[:at], f"{start}*"] if start and not has_wildcard(start) else [*names[:at], "."]
        with suppress(Unknown):
            folder = self._look.located("/".join([*known[:-1], "."]), follows=True)
            if known[-1] == ".":
                return [folder]
            entries = self._layout.entries(folder)
            return [os.path.join(folder, name) for name, _ in entries if name.startswith(start)]
        return None

    def _with_fallbacks(self, effect: Deletes | ChangesAccess) -> list[str]:
        """Also where it would be if a `cd` fails."""
        name, folders = effect.fallback or ("", ())
        return [effect.path, *(resolve(name, folder) for folder in folders)]

    def _moved_from(self, paths: list[str]) -> list[str]:
        """Where the files are now that an earlier step will have moved there."""
        origins = self._origins(paths) if self._moved else ()
        return [each for each in origins if is_among(each, self._moved)]

    def _origins(self, paths: list[str]) -> list[str]:
        """Of all that may have been copied or moved there."""
        origins = [origin for path in paths for origin in self._layout.sources(path)[1:]]
        for folder, sources in self._in_bulk:
            if any(is_within(path, folder) or is_within(folder, path) for path in paths):
                origins += sources
        return origins

    def _stake(self, paths: Iterable[str], how: How, *, is_deep: bool = True) -> None:
        self.stakes.known.update(dict.fromkeys(Stake(path, how, is_deep) for path in paths))

    def _guess(self, paths: Iterable[str], otherwise: Why, *, spares_git: bool = True) -> None:
        self.stakes.guesses[Guess(tuple(paths), otherwise, spares_git)] = None

    def _program_at(self, site: Site) -> str:
        return beyond.program_of(self._runs[site]) if site in self._runs else ""

    def _has_option(self, site: Site, name: str) -> bool:
        return self._options_at(site).has(name)

    def _options_at(self, site: Site) -> Invocation:
        runs = self._runs.get(site)
        return options_of(runs) if runs else Invocation("true", ())
