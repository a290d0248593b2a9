"""What the paste's text led one to expect, against which a run is held."""

import re
from functools import cached_property, partial
from typing import cast

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.paths import matches, resolve
from shellguard.analysis.effects.vocabulary import Connects, Deletes, Exposes, Reads, Runs, Sends
from shellguard.analysis.limits import MAX_BYTES
from shellguard.analysis.rules import Tag, any_tagged
from shellguard.analysis.text import Shell
from shellguard.analysis.verdict import Finding
from shellguard.box.reports.routine import in_the_box
from shellguard.guard.team.in_force import load_policies
from shellguard.locations import folders_above, is_within
from shellguard.supervisor.protocol import PINNED_FOLDER, Job


class Expectation:
    def __init__(self, job: Job, cache: EffectCache | None = None) -> None:
        self._cache = cache or EffectCache()
        self.effects = effects = self._cache.of(job.text, cast(Shell, job.shell))
        self._has_project = job.project is not None
        placed = partial(in_the_box, has_project=self._has_project)
        self.judge = load_policies().judge  # the text and the run are held to the same rules
        self.findings = self.judge(effects)
        pinned = [file.data for file in job.files if file.path.startswith(f"{PINNED_FOLDER}/")]
        self.runs_a_download = bool(pinned) or any_tagged(self.findings, Tag.RUNS_DOWNLOAD)
        self._pinned = pinned
        self.programs = {each.program for each in effects if isinstance(each, Runs)}
        self._hosts = {
            parse_address(each.address).host.strip("[]")
            for each in effects
            if isinstance(each, Connects | Sends)
        }
        # A host is named also where nothing uses it yet, as in a line for a file.
        self._hosts.update(re.findall(r"[\w.-]+", job.text.lower()))
        self._reads = {placed(each.path) for each in effects if isinstance(each, Reads)}
        self._operands = {
            placed(resolve(argument.text, each.folder))
            for each in effects
            if isinstance(each, Runs)
            for argument in each.arguments
        }

    def names(self, host: str) -> bool:
        return host.lower() in self._hosts

    def shows(self, effect: Exposes) -> bool:
        """Whether the text names each file that was read, and the host that came next."""
        is_named = not effect.host or self.names(parse_address(effect.host).host.strip("[]"))
        return effect.how != "sent" and is_named and all(map(self._names_file, effect.paths))

    def _names_file(self, path: str) -> bool:
        return path in self._operands or any(
            is_within(path, each) or matches(path, each) for each in self._reads
        )

    def takes_in(self, path: str) -> bool:
        """Whether a command of the text is given this file, a pattern for it or a folder above it."""
        return any(_covers(each, path) for each in self._operands | self._reads)

    def deletes(self, path: str) -> bool:
        """Of a path in a project."""
        deleted = (each.path for each in self.effects if isinstance(each, Deletes))
        return any(
            each == "." or _covers(each, path) or _covers(each.replace("**/", ""), path) for each in deleted
        )

    def is_in_a_script(self, observed: Finding) -> bool:
        """Whether a saved script, which the user has had before them, shows it."""
        return any(
            (each.rule, self._gist(each)) == (observed.rule, self._gist(observed))
            for each in self._of_scripts
        )

    @cached_property
    def _of_scripts(self) -> list[Finding]:
        texts = (data[:MAX_BYTES].decode(errors="surrogateescape") for data in self._pinned)
        return [each for text in texts for each in self.judge(self._cache.of(text, "bash"))]

    def counterpart(self, observed: Finding) -> Finding | None:
        """The text's finding that says the same, as far as the text could know."""
        alike = [each for each in self.findings if each.rule == observed.rule]
        exact = (each for each in alike if self._gist(each) == self._gist(observed))
        vague = (each for each in alike if "$" in each.message or "…" in each.message)
        return next(exact, None) or next(vague, None)

    def _gist(self, finding: Finding) -> str:
        """What sudo starts is seen again on its own. With no project, the paste starts in its home."""
        message = finding.message.removesuffix(" as root")
        return message if self._has_project else message.replace("~/", "")


def _covers(named: str, path: str) -> bool:
    return is_within(path, named) or any(matches(place, named) for place in (path, *folders_above(path)))
