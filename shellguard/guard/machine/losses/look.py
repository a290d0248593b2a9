"""What all the steps of one paste share: their paths, and what the steps before them have done."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

from shellguard.analysis.effects.paths import EVERYTHING_BELOW, resolve
from shellguard.analysis.effects.values import has_hole
from shellguard.analysis.effects.vocabulary import Runs, Site
from shellguard.analysis.place import Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import resolve as resolve_program
from shellguard.analysis.text import Dialect
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.losses.disk import as_git_spells, mode
from shellguard.guard.machine.losses.evidence import MOST_FILES, Evidence, Item
from shellguard.guard.machine.losses.globs import Globbing, expand, has_wildcard
from shellguard.guard.machine.losses.layout import Layout, Saving
from shellguard.guard.machine.losses.survey import Survey
from shellguard.guard.machine.losses.worth import is_generated_folder
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.guard.machine.losses.journal import Journal
    from shellguard.guard.machine.losses.order import Order

MAY_NOT_SAVE = "An earlier step saves some of this only if it runs and succeeds. Join the two with `&&`."
_QUOTED = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*\""""


class Look:
    compares_histories = False  # file by file, where one `.git` is copied over another

    def __init__(self, text: str, dialect: Dialect, place: Place, survey: Survey, deadline: Deadline) -> None:
        self.place = place
        self.deadline = deadline
        self.layout = Layout()
        self.journals: dict[str, Journal] = {}  # by the top of the working tree
        self.clones: set[str] = set()  # the folders that the paste has cloned into
        self.takes_hidden = False  # whether wildcards do, as after `shopt -s dotglob`
        self.ignores_case = False
        self.read: set[str] = set()  # the paths of effects, as they are given
        self._text = text
        self._dialect = dialect
        self.survey = survey
        self._lost: set[str] = set()

    @cached_property
    def _order(self) -> "Order":
        from shellguard.guard.machine.losses.order import Order

        return Order(self._text, self._dialect)

    def note(self, runs: Runs) -> None:
        """Of a command that changes what later paths stand for."""
        program, words = resolve_program(runs.program)[0], [each.text for each in runs.arguments]
        if program == "mkdir":
            for name in Invocation(program, runs.arguments).words:
                with suppress(Unknown):
                    self.layout.make_folder(self.located(resolve(name, runs.folder)))
        elif program in ("shopt", "setopt", "set") and "-u" not in words:
            options = {word.lower().replace("_", "") for word in words}
            self.takes_hidden |= bool(options & {"dotglob", "globdots"})

    def passes_over(self, folder: str) -> bool:
        """Nothing in these is of worth, and the first level of `.git` tells whether it is harmed."""
        return is_generated_folder(os.path.basename(folder)) or os.path.dirname(folder).endswith("/.git")

    def source(self, site: Site) -> str:
        """How a command was written, as nearly as can be told."""
        pasted, inside = self._text[slice(*site.span)], site.inside
        if not inside:
            return pasted
        line = re.split(r"(?<!\\)\n", inside.text[inside.position :], maxsplit=1)[0]
        return f"{line} {pasted}" if inside.kind == "alias" else line

    def located(self, path: str, *, follows: bool = False) -> str:
        """The real path for that of an effect. Unless it `follows`, a last name that is a link stays."""
        if has_hole(path) or "\0" in path or not (absolute := self.place.absolute(path)):
            raise Unknown
        folder, name = os.path.split(absolute)
        real = os.path.realpath(absolute) if follows else os.path.join(os.path.realpath(folder), name)
        top = self.survey.tree(os.path.dirname(real))
        return as_git_spells(top, real) if top else real

    def paths(self, path: str, site: Site) -> list[str]:
        """As `located`, for all that its wildcards stand for."""
        source = self.source(site)
        if not self.is_wild(path, site):
            if os.path.islink(plain := self.located(path)):
                return [self.located(path, follows=f"{os.path.basename(plain)}/" in source)]
            return [plain]
        if has_hole(path) or (EVERYTHING_BELOW in path and EVERYTHING_BELOW not in source):
            raise Unknown  # the analyser's own pattern for what some program lists
        names = path.split("/")
        first = next(at for at, name in enumerate(names) if has_wildcard(name))
        start = self.located("/".join([*names[:first], "."]), follows=True)
        is_script = site.inside and site.inside.kind == "file"
        how = Globbing("bash" if is_script else self._dialect.shell, self.takes_hidden, self.ignores_case)
        found = dict.fromkeys(expand(start, "/".join(names[first:]), how, self.layout, self.deadline))
        if re.search(rf"(?<![^\s/]){re.escape(names[-1])}/(?!\S)", source):  # `*/` takes only folders
            return [os.path.realpath(each) for each in found if self.layout.is_folder(each)]
        return [*found]

    def is_wild(self, path: str, site: Site) -> bool:
        """Quotes are gone from an effect's path. Only a plain command is sure to expand nothing itself."""
        if not has_wildcard(path) or (
            path.startswith(("/", "~")) and os.path.lexists(self.place.absolute(path) or "")
        ):
            return False
        source = self.source(site)
        is_plain = re.match(r"(?:sudo )?(?:rm|cp|mv) ", source) and has_wildcard(source)
        return not is_plain or has_wildcard(re.sub(_QUOTED, "", source))

    def can_count_on(self, step: Saving, site: Site) -> bool:
        from shellguard.guard.machine.losses.order import Has

        if not step.may_fail and (step.is_certain or step.site == site):
            return True
        return self._order.between(step.site, site) >= (Has.SUCCEEDED if step.may_fail else Has.RUN)

    def take(self, paths: Iterable[str], evidence: Evidence, is_minor: Callable[[Item], bool]) -> None:
        """These go, with all that is below them."""
        roots: dict[str, None] = {}
        for path in paths:
            self.deadline.check()
            roots.update(dict.fromkeys(filter(mode, self.layout.sources(path))))
            self.layout.remove(path)
        if roots:
            self.weigh(
                (each._replace(is_minor=is_minor(each)) for each in self.survey.under(roots)), evidence
            )

    def weigh(self, items: Iterable[Item], evidence: Evidence) -> None:
        """Adds those that will have no copy. The layout must no longer have them where they are taken."""
        for item in items:
            if self._is_saved(item, evidence):
                continue
            if item.is_doubtful or item.path in self._lost:
                evidence.has_gaps = True
                continue
            self._lost.add(item.path)
            if item.standing == "history":
                from shellguard.guard.machine.losses.history import weigh_clone

                weigh_clone(self, os.path.dirname(item.path), evidence)
            elif len(evidence.files) < MOST_FILES:
                evidence.files.append(item)
            else:
                evidence.is_cut_short = True
                return

    def _is_saved(self, item: Item, evidence: Evidence) -> bool:
        ways = self.layout.copies_of(item.path)
        if journal := self.journals.get(item.top or ""):
            ways += journal.ways_to_save(item)
        site = evidence.effects[0].site
        if any(all(self.can_count_on(step, site) for step in way) for way in ways):
            return True
        if ways and not item.is_doubtful:
            evidence.remark(MAY_NOT_SAVE)
        return False
