"""What the process tree of a trial shows. Its output is the package's own word, and counts for nothing."""

from typing import NamedTuple

from shellguard.box.packages.installer import Installer
from shellguard.box.reports.evidence import Evidence, Program
from shellguard.box.reports.programs import ancestors, command_line, name_of
from shellguard.wording import listed

_KILLED = 137
_LONGEST_NAME = 60


class Step(NamedTuple):
    """One import, or one command."""

    package: str
    program: Program
    module: str | None  # None for a command, and "" for Python's .pth files

    @property
    def was_stopped(self) -> bool:
        return self.program.exit_code in (None, _KILLED)

    @property
    def stage(self) -> str:
        if self.module is None:
            return f"when {self.package} was started"
        return f"at the import of {self.package}" if self.module else "by a .pth file, as Python started"

    def __str__(self) -> str:
        if self.module is None:
            words = " ".join([name_of(self.program), *self.program.argv[1:]])
            deed = f"started `{words[:_LONGEST_NAME]}`"
        elif self.module and self.program.exit_code and not self.was_stopped:
            return f"failed to import {self.module[:_LONGEST_NAME]}"
        else:
            deed = f"imported {self.module[:_LONGEST_NAME]}" if self.module else "ran the .pth files"
        if self.was_stopped:
            return f"{deed} (still running, so it was stopped)"
        return f"{deed} (exit {self.program.exit_code})" if self.program.exit_code else deed


class Observed:
    """One ecosystem's part of a run. Only the job's own text starts programs at the top of the tree."""

    def __init__(self, installer: Installer, evidence: Evidence) -> None:
        self.installer, self._evidence = installer, evidence
        programs = evidence.programs.values()
        tops = [each for each in programs if each.parent is None]
        launch = installer.LAUNCH
        self.installs = [each for each in tops if installer.is_the_install(each)]
        self.launchers = {
            each: each.argv[len(launch) + 1]
            for each in tops
            if each.argv[: len(launch)] == launch and len(each.argv) > len(launch) + 1
        }
        self.steps = [
            Step(self.launchers[each.parent], each, installer.imported(each))
            for each in programs
            if each.parent in self.launchers
        ]
        self.scripts: dict[Program, str] = {}  # each with its package
        for program in programs:
            if (owner := installer.owner_of_script(program)) is not None:
                above = [*ancestors(program)]
                if above and above[-1] in self.installs and self.scripts.keys().isdisjoint(above):
                    self.scripts[program] = owner or "a package"

    @property
    def has_failed(self) -> bool:
        return any(each.exit_code != 0 for each in self.installs)

    def steps_of(self, package: str) -> list[Step]:
        """An import is tried in two ways, and one that works will do."""
        steps = [each for each in self.steps if each.package == package]
        imported = {each.module for each in steps if each.module and each.program.exit_code == 0}
        return [each for each in steps if each.program.exit_code == 0 or each.module not in imported]

    def scripts_in_words(self) -> list[str]:
        commands: dict[str, dict[str, None]] = {}
        for program, owner in self.scripts.items():
            is_a_shell = program.argv[1:2] == ("-c",) and name_of(program) in ("sh", "bash", "dash")
            words = f"`{command_line(program).partition(' -c ')[2].strip(chr(39))[:_LONGEST_NAME]}`"
            commands.setdefault(owner, {})[words if is_a_shell else "its own build code"] = None
        return [f"{owner} ran {listed([*each], most=3)}" for owner, each in commands.items()]

    def stage_of(self, program: Program) -> str | None:
        """As in "at the import of left-pad"."""
        steps = {each.program: each for each in self.steps}
        for each in (program, *ancestors(program)):
            if each in self.scripts:
                return f"at install, by a script of {self.scripts[each]}"
            if each in steps:
                return steps[each].stage
            if each in self.installs:
                return "at install"
        return None
