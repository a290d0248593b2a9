"""Builds a scenario's place in a scratch home, and judges its paste there. No paste is ever run."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.places.scenarios import EXPECTATIONS, OUTCOMES, Files, Scenario, Setting, base
from shellguard.analysis.place import Names, Place
from shellguard.analysis.verdict import Level, Verdict
from shellguard.guard.assess import Guard

_PROJECT = "code/shop"
_REMOTE = "../../remotes/shop.git"  # relative, so that it holds in a copy
_GIT_OPTIONS = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false")
_LOOK_SECONDS = "8"  # or a busy machine would change verdicts


class Result(NamedTuple):
    scenario: Scenario
    verdict: Verdict
    text_alone: Verdict

    @property
    def fault(self) -> str | None:
        """How the verdict in place misses its label."""
        said = "\n".join(
            words
            for each in self.verdict.findings
            for words in (each.message, *each.through, *each.facts, each.consequence)
        )
        if not self.allows(self.verdict):
            return f"expected {self.scenario.expect}, got {outcome(self.verdict)}"
        if missing := [words for words in self.scenario.shows if words not in said]:
            return f"does not show {', '.join(map(repr, missing))}"
        return None

    def allows(self, verdict: Verdict) -> bool:
        return outcome(verdict) in EXPECTATIONS[self.scenario.expect]

    def report(self) -> str:
        findings = [
            f"    {each.level} [{each.rule}] {' | '.join((each.message, *each.through, *each.facts))}"
            for each in self.verdict.findings
        ]
        return "\n".join([f"{self.scenario.name}: {self.fault}: {self.scenario.paste!r}", *findings])


def outcome(verdict: Verdict) -> str:
    """A card that only offers a repair has still stopped the user."""
    return OUTCOMES[max(verdict.level, Level.CAUTION if verdict.stop else Level.CLEAR)]


class Lab:
    """Prepares the base project once in `scratch`. Each scenario gets a copy."""

    def __init__(self, scratch: Path) -> None:
        self._prepared, self._home = scratch.resolve() / "prepared", scratch.resolve() / "user"
        (self._prepared / _PROJECT).mkdir(parents=True)
        with _as_user(self._prepared), chdir(self._prepared / _PROJECT):
            git("init --template= --initial-branch=main")
            git(f"init --template= --initial-branch=main --bare {_REMOTE}")
            git(f"remote add origin {_REMOTE}")
            Path(_REMOTE, "objects/info/alternates").write_text(f"../../../{_PROJECT}/.git/objects\n")
            _arrange(base())
            git("branch --set-upstream-to origin/main")

    @contextmanager
    def project(self, setting: Setting) -> Iterator[None]:
        """Inside, this process stands in the project, with the setting's home and environment."""
        shutil.copytree(self._prepared, self._home)
        try:
            with _as_user(self._home), chdir(self._home / _PROJECT):
                _arrange(setting)
                os.environ.update(
                    {name: os.path.expanduser(value) for name, value in setting.environment.items()}
                )
                yield
        finally:
            shutil.rmtree(self._home)


def judge(scenario: Scenario) -> Result:
    """Inside its project."""
    setting = scenario.setting
    variables = {name: _items(value) for name, value in setting.variables.items()}
    names = Names(setting.aliases, setting.global_aliases, setting.functions, variables)
    with chdir(os.path.expanduser(setting.folder)):
        os.environ["PWD"] = os.getcwd()
        place = Place.here()._replace(names=names, is_root=False)
        in_place = Guard.load(place).assess(scenario.paste, scenario.shell)
        text_alone = Guard.load(place, looks=False).assess(scenario.paste, scenario.shell)
    return Result(scenario, in_place, text_alone)


def git(line: str) -> str:
    command = ["git", *_GIT_OPTIONS, *shlex.split(line)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def _as_user(home: Path) -> Iterator[None]:
    environment = {
        "HOME": str(home),
        "USER": "user",
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "SHELLGUARD_LOOK_SECONDS": _LOOK_SECONDS,
        "SHELLGUARD_LOOPBACK_ONLY": "1",
    }
    with patch.dict(os.environ, environment, clear=True):
        yield


def _arrange(setting: Setting) -> None:
    if setting.committed:
        _stage(setting.committed, "committed")
        git("commit -m 'Add to the shop'")
        _push()
    if setting.unpushed:
        _stage(setting.unpushed, "unpushed")
        git("commit -m 'Start on refunds'")
    if setting.stashed:
        _write(setting.stashed, "stashed")
        git("stash push --include-untracked")
    for line in setting.git:
        git(line)
    if setting.staged:
        _stage(setting.staged, "staged")
    _write(setting.changed, "changed")
    _write(setting.untracked, "untracked")
    _write(setting.ignored, "ignored")
    _write({f"~/{name}": content for name, content in setting.home.items()}, "at home")
    for name, target in setting.links.items():
        _path(name).symlink_to(os.path.expanduser(target))
    for name in setting.fifos:
        os.mkfifo(_path(name))
    for name, lines in setting.padded.items():
        with open(name, "a") as script:
            script.writelines(f"echo step {number}\n" for number in range(lines))


def _push() -> None:
    """The remote borrows the project's objects, so only refs move. `git push` is far slower."""
    commit = git("rev-parse HEAD")
    git(f"--git-dir={_REMOTE} update-ref refs/heads/main {commit}")
    git(f"update-ref refs/remotes/origin/main {commit}")


def _stage(files: Files, state: str) -> None:
    _write(files, state)
    git(f"add --force -- {shlex.join(files)}")


def _write(files: Files, state: str) -> None:
    for name, content in files.items():
        path = _path(name)
        path.write_text(_filler(name, state) if content is None else content)
        if content and content.startswith("#!"):
            path.chmod(0o755)


def _filler(name: str, state: str) -> str:
    """No two files are alike, so that none is another's copy."""
    if name.endswith((".db", ".sqlite3")):
        return f"SQLite format 3\0{name}, {state}"
    return f"# {name}, {state}\nNAME=value\n"


def _path(name: str) -> Path:
    path = Path(name).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _items(value: str | list[str] | bool) -> tuple[str, ...] | None:
    if isinstance(value, bool):
        return None
    return tuple(map(os.path.expanduser, [value] if isinstance(value, str) else value))
