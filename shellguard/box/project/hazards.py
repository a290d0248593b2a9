"""Which changes to a project can do harm by merely being there, before the user runs anything."""

import json
import os
import posixpath
import stat
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fnmatch import translate
from functools import cached_property
from itertools import pairwise

from shellguard.analysis.effects.sensitive_paths import secret_in
from shellguard.box.project.disk import Mounts, joined, names_in
from shellguard.files import decode_saved
from shellguard.guard.generated import is_generated_folder
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git, NoAnswer
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.states import Change, State, open_file
from shellguard.lazy import regex
from shellguard.locations import REPOSITORY_POLICY, folders_above, is_within

_VERSION_CONTROL = frozenset({".git", "git~1", ".hg", ".svn", ".jj"})
_GIT_RUNS_IT = "git runs or obeys it by itself"
_INSTALLS_RUN_IT = "a package manager runs or obeys it at each install"
# Names of files or folders at any depth, in lower case.
_RUN_BY_THEMSELVES = {
    ".envrc .envrc.* .autoenv* .rvmrc mise.toml mise.*.toml .mise .mise.* .config/mise .config/mise.toml"
    " .rtx.toml .shadowenv.d .bashrc .zshrc .profile": "a shell runs it when you enter the folder",
    ".vscode *.code-workspace .idea .run .zed .helix .fleet .devcontainer .devcontainer.json .gitpod.yml"
    " .exrc .vimrc .lvimrc .nvimrc .nvim.lua .lazy.lua .dir-locals.el .dir-locals-2.el .ycm_extra_conf.py"
    " *.sublime-project .cargo/config .cargo/config.toml": "an editor can run what it says",
    ".gdbinit .lldbinit .rprofile .irbrc .pryrc .pdbrc .ghci .iex.exs *.pth sitecustomize.py"
    " usercustomize.py": "an interpreter or a debugger runs it as it starts",
    ".github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci"
    " .circleci .buildkite .woodpecker .woodpecker.y*ml .drone.yml .travis.yml .cirrus.yml .semaphore"
    " .teamcity .tekton jenkinsfile azure-pipelines.y*ml bitbucket-pipelines.yml appveyor.yml"
    " .appveyor.yml cloudbuild.y*ml buildspec.yml": "CI runs it at the next push",
    ".husky .huskyrc* .githooks .git-hooks .pre-commit-config.y*ml lefthook*.y*ml .lefthook* .lintstagedrc*"
    " lint-staged.config.* .overcommit.yml .gitmodules .lfsconfig": _GIT_RUNS_IT,
    "setup.py build.rs binding.gyp extconf.rb hatch_build.py pdm_build.py .npmrc .yarnrc .yarnrc.yml"
    " .yarn/plugins .yarn/releases .pnpmfile.*js bunfig.toml .bundle/config": _INSTALLS_RUN_IT,
    ".claude .codex .gemini .cursor .windsurf .continue .roo .kiro .opencode .agents .mcp.json opencode.json*"
    " .aider.conf.yml .cursorrules .windsurfrules .clinerules claude.md claude.local.md agents.md gemini.md"
    " .github/hooks .github/copilot* .github/instructions": "a coding agent runs or obeys it",
    REPOSITORY_POLICY: "it is ShellGuard's own policy",
}
_PATTERNS = {
    regex("|".join(map(translate, names.split()))): reason for names, reason in _RUN_BY_THEMSELVES.items()
}
# A link of such a name would bring a whole folder of those into play.
_HOLDERS = {name.split("/")[0] for names in _RUN_BY_THEMSELVES for name in names.split() if "/" in name}
_INSTALL_SCRIPTS = regex(r"(?:pre|post)?(?:install|prepare|dependencies)|prepublish|pnpm:devPreinstall")
_COMPOSER_EVENTS = regex(r"(?:pre|post)-.*|init|command")
_WORD = regex(r"[\w:.-]+")
_HOOK_KEYS = ("husky", "simple-git-hooks", "lint-staged", "gitHooks", "pre-commit")
_LARGEST_MANIFEST = 4 * 1024 * 1024
_MOST_LINKS = 40
_SECONDS_FOR_GIT = 5


def is_version_control(path: str) -> bool:
    return not _VERSION_CONTROL.isdisjoint(_as_a_file_system_may_read(path))


def _as_a_file_system_may_read(path: str) -> list[str]:
    """On macOS and on Windows's disks, other spellings name the same file."""
    if not path.isascii():
        path = "".join(char for char in path if unicodedata.category(char) != "Cf")
    return [name.partition(":")[0].rstrip(". ") for name in path.casefold().replace("\\", "/").split("/")]


def _by_name(path: str) -> str | None:
    names = _as_a_file_system_may_read(path)
    for each in (*names, *map("/".join, pairwise(names))):
        for pattern, reason in _PATTERNS.items():
            if pattern.match(each):
                return reason
    return None


class Hazards:
    def __init__(self, top: str, changes: Mapping[str, Change], contents: Contents) -> None:
        self._top, self._changes, self._contents = top, changes, contents

    def of_a_link(self, change: Change) -> str | None:
        if not (change.after and change.after.kind == "link"):
            return None
        for with_changes in (True, False):  # since the user may pick only some
            end = self._follow(change.path, change.after.value, with_changes)
            if end is None:
                return "it is a link that leads out of the project"
            if is_version_control(end) or secret_in(f"./{end}"):
                return "it is a link to git's own files or to secrets"
        return None

    def of(self, change: Change) -> str | None:
        """Why it should land only if it is picked by name."""
        path, before, after = change
        if all(each is None or each.kind == "folder" for each in (before, after)):
            return None  # what is in it is judged
        name = _as_a_file_system_may_read(path)[-1]
        if after and after.kind == "file" and after.mode & (stat.S_ISUID | stat.S_ISGID):
            return "it would run with your rights for whoever starts it"
        if after and name == "head" and after.kind != "folder" and self._is_beside_refs(path):
            return "git would take its folder for a repository, and obey what is in it"
        if after and after.kind == "link" and name in {*_HOLDERS, "package.json", "composer.json"}:
            return "tools would obey what it leads to"
        if after and name in ("package.json", "composer.json") and self._changes_scripts(change, name):
            return "it changes scripts that run at each install or commit"
        in_use = (self._in_use.get(each) for each in (path, *folders_above(path)))
        return self.of_a_link(change) or _by_name(path) or next(filter(None, in_use), None)

    def _is_beside_refs(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        alike = (each.casefold() for each in self._changes if posixpath.dirname(each) == folder)
        beside = {posixpath.basename(each) for each in alike}
        return any(
            name in beside or os.path.lexists(os.path.join(self._top, folder, name))
            for name in ("refs", "commondir")
        )

    def _follow(self, link: str, target: str, with_changes: bool) -> str | None:
        """Where it leads in the project, or None for out of it."""
        reached, pending = link.split("/")[:-1], target.split("/")[::-1]
        links, has_descended = 0, False
        while pending and not target.startswith("/") and links <= _MOST_LINKS:
            name = pending.pop()
            if name == "..":
                if has_descended or not reached:  # where `a/..` leads depends on what `a` becomes
                    return None
                reached.pop()
            elif name not in ("", "."):
                if further := self._target_of("/".join([*reached, name]), with_changes):
                    target, links, has_descended = further, links + 1, False
                    pending += further.split("/")[::-1]
                else:
                    reached.append(name)
                    has_descended = True
        return None if pending else "/".join(reached)

    def _target_of(self, path: str, with_changes: bool) -> str | None:
        if with_changes and path in self._changes:
            after = self._changes[path].after
            return after.value if after and after.kind == "link" else None
        with suppress(OSError):
            return os.readlink(f"{self._top}/{path}")
        return None

    def _changes_scripts(self, change: Change, name: str) -> bool:
        def on_disk(_: str) -> bytes:
            with open_file(f"{self._top}/{change.path}") as file:
                return file.read(_LARGEST_MANIFEST)

        if change.before and change.after and change.before.value == change.after.value:
            return False
        try:
            old = _automatic_scripts(name, change.before, on_disk)
            return not _automatic_scripts(name, change.after, self._contents.read).items() <= old.items()
        except (OSError, ValueError, AttributeError, RecursionError):  # npm may make sense of it all the same
            return True

    @cached_property
    def _in_use(self) -> dict[str, str]:
        """Files of any name that tools run by themselves, through a link or one of git's settings."""
        found = {}
        for path, reason in self._entry_points():
            if is_within(real := os.path.realpath(path), self._top) and real != self._top:
                found[os.path.relpath(real, self._top)] = reason
        return found

    def _entry_points(self) -> Iterator[tuple[str, str]]:
        top = self._top
        for path in _links_in(top):
            if reason := _by_name(path):
                yield f"{top}/{path}", reason
        hooks = f"{top}/.git/hooks"
        for path in (hooks, *(f"{hooks}/{name}" for name in names_in(hooks))):
            yield path, _GIT_RUNS_IT
        wanted = r"^(core\.hookspath|core\.fsmonitor|include\.path|includeif\..*\.path)$"
        with suppress(NoAnswer, TimeoutError):
            git = Git(top, Deadline.after(_SECONDS_FOR_GIT))
            for record in git.records("config", "-z", "--get-regexp", wanted, may_find_nothing=True):
                key, _, value = record.partition("\n")
                yield os.path.join(top, ".git" if key.startswith("include") else "", value), _GIT_RUNS_IT


def _links_in(top: str) -> Iterator[str]:
    pending, mounts = [""], Mounts(top)
    while pending:
        with suppress(OSError), os.scandir(f"{top}/{(folder := pending.pop())}") as entries:
            for entry in entries:
                path = joined(folder, entry.name)
                if entry.is_symlink():
                    yield path
                elif entry.is_dir() and not (entry.name == ".git" or is_generated_folder(entry.name)):
                    pending += [path] * (path not in mounts)


def _automatic_scripts(name: str, state: State | None, read: Callable[[str], bytes]) -> dict[str, str]:
    if state is None or state.kind != "file":
        return {}
    if state.size > _LARGEST_MANIFEST:
        raise ValueError
    manifest = json.loads(decode_saved(read(state.value)))
    scripts = manifest.get("scripts") or {}
    events = _COMPOSER_EVENTS if name == "composer.json" else _INSTALL_SCRIPTS
    found = {key: json.dumps(value) for key, value in scripts.items() if events.fullmatch(key)}
    found |= {key: json.dumps(manifest[key]) for key in _HOOK_KEYS if key in manifest}
    while called := {key for key in scripts.keys() - found if _is_called(key, found)}:
        found |= {key: json.dumps(scripts[key]) for key in called}
    return found


def _is_called(script: str, by: Mapping[str, str]) -> bool:
    """As in `"prepare": "npm run build"`, which also runs `prebuild`."""
    names = {script, script.removeprefix("pre"), script.removeprefix("post")}
    return any(not names.isdisjoint(_WORD.findall(code)) for code in by.values())
