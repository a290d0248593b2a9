"""Runs a package's scripts as npm, pnpm, Yarn, Bun or `node --run` would."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property

from shellguard.analysis.effects.paths import is_pattern, matches
from shellguard.analysis.effects.values import Value, has_hole, shown, unknown
from shellguard.analysis.tasks.npm.package_json import Package, table
from shellguard.analysis.tasks.project import Project, below
from shellguard.lazy import regex

_NEEDS_QUOTES = regex(r"[^\w@%+=:,./*?\ufdd0-\ufdd2-]|^$")
_IGNORES_SCRIPTS = regex(r"(?m)^[ \t]*+ignore-scripts[ \t]*+=[ \t]*+true\b")
_OLD_YARN = regex(r"yarn@[01]\.")
_SELECTOR_MARKS = regex(r"^\.\.\.\^?|\^?\.\.\.$|\[.*|[{}]")


def quoted(word: str) -> str:
    """A wildcard stays bare, since the user's shell may have expanded it."""
    return "'" + word.replace("'", "'\\''") + "'" if _NEEDS_QUOTES.search(word) else word


class Scripts:
    def __init__(self, project: Project, manager: str, package: Package) -> None:
        self.package = package
        self._project = project
        self._manager = manager
        self._outputs: list[Value] = []

    @property
    def output(self) -> Value:
        return unknown(*self._outputs)

    @cached_property
    def manager(self) -> str:
        """Yarn from version 2 on is `berry`."""
        if self._manager != "yarn":
            return self._manager
        root = self.package.root
        named = root.text("packageManager")
        is_berry = not _OLD_YARN.match(named) if named.startswith("yarn@") else root.has_file(".yarnrc.yml")
        return "berry" if is_berry else "yarn"

    @cached_property
    def ignores_hooks(self) -> bool:
        options = self._project.call.options
        if any(each.names[0].endswith("ignore-scripts") for each in options.given):
            return options.has("--ignore-scripts")
        if self.manager == "berry":
            return any(each.text == "skip-build" for each in options.values("--mode"))
        if self.manager not in ("npm", "pnpm"):
            return False
        if told := self._project.variable("npm_config_ignore_scripts"):
            return told == "true"
        settings = self._project.read_if_there(below(self.package.folder, ".npmrc"))
        return bool(settings and _IGNORES_SCRIPTS.search(settings.text))

    def run(self, package: Package, name: str, arguments: Sequence[str] = ()) -> None:
        """With its pre and post scripts."""
        if has_hole(name):
            self._project.unresolved(
                f"runs the script {shown(name)}, which was not read: its name is not known"
            )
        elif name in package.scripts:
            self.run_hook(package, f"pre{name}")
            self.run_alone(package, name, arguments)
            self.run_hook(package, f"post{name}")

    def run_hook(self, package: Package, name: str) -> None:
        if name not in package.scripts or self.manager in ("berry", "node"):
            return
        if not (self.manager == "npm" and self.ignores_hooks):
            self.run_alone(package, name)

    def run_alone(self, package: Package, name: str, arguments: Sequence[str] = ()) -> None:
        project = self._project
        if name not in package.scripts:
            return
        start = project.absolute(".")
        with project.process(package.folder):
            if project.is_running(f"script {package.folder} {name}"):
                return
            project.export("INIT_CWD", start)
            project.export("npm_execpath", self._manager)
            project.export("npm_lifecycle_event", name)
            for keys in (
                ["name"],
                ["version"],
                *(["config", key] for key in table(package.fields.get("config"))),
            ):
                if text := package.text(*keys):
                    project.export("_".join(["npm_package", *keys]), text)
            code = package.script(name)
            self._outputs.append(
                project.run(code._replace(text=" ".join([code.text, *map(quoted, arguments)])))
            )

    def select(self, selectors: Sequence[str], *, with_root: bool = False) -> list[Package]:
        """The workspaces with these names or in these folders, or else all."""
        root = self.package.root
        wanted = [each for each in selectors if not each.startswith("!")]
        unwanted = [each[1:] for each in selectors if each.startswith("!")]
        names = [_SELECTOR_MARKS.sub("", each) for each in wanted]
        has_relatives = any("..." in each for each in wanted)
        are_plain = wanted and names == wanted and not any(map(is_pattern, wanted))
        if any(map(has_hole, wanted)):
            self._project.unresolved(
                "runs a script of a workspace, which was not read: its name is not known"
            )
        seen = [root] if with_root or not root.patterns else []
        for package in root.workspaces(() if has_relatives else names):
            seen.append(package)
            if are_plain and all(any(self._is_named(each, name) for each in seen) for name in wanted):
                break
        chosen = [each for each in seen if not wanted or self._fits(each, names)]
        if has_relatives:
            chosen = _with_relatives(chosen, seen, needs=any(each.endswith("...") for each in wanted))
        return [each for each in chosen if not self._fits(each, unwanted)]

    def _is_named(self, package: Package, pattern: str) -> bool:
        """pnpm and turbo do without the scope."""
        return matches(package.name, pattern) or matches(package.name.rpartition("/")[2], pattern)

    def _fits(self, package: Package, selectors: Iterable[str]) -> bool:
        # npm also takes the folder that holds several.
        folders = [package.folder, *[posixpath.dirname(package.folder)] * (self.manager == "npm")]
        return any(
            not selector  # it was one on changes, as in `[main]`
            or self._is_named(package, selector)
            or any(matches(folder, self._project.absolute(selector)) for folder in folders)
            for selector in selectors
        )


def _with_relatives(chosen: list[Package], packages: list[Package], *, needs: bool) -> list[Package]:
    """Also those that they depend on, or else those that depend on them."""
    found = list(chosen)
    for package in found:
        found += [
            other
            for other in packages
            if other not in found
            and (other.name in package.dependencies if needs else package.name in other.dependencies)
        ]
    return found


def is_local_program(project: Project, name: str) -> bool:
    """Whether the project has it installed, so that `npx` downloads nothing."""
    paths = (below(folder, f"node_modules/.bin/{name}") for folder in project.upwards("."))
    return "/" not in name and any(project.kind(path) == "file" for path in paths)
