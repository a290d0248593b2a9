"""Which scripts a command of npm, pnpm, Yarn or Bun runs.

The hooks are as npm 11, pnpm 10, Yarn 1.22, Yarn 4 and Bun 1.3 were seen to run them.
"""

from collections.abc import Sequence

from shellguard.analysis.effects.paths import matches
from shellguard.analysis.effects.values import Value
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import matching
from shellguard.analysis.tasks.npm.package_json import Package
from shellguard.analysis.tasks.npm.scripts import Scripts, is_local_program
from shellguard.analysis.tasks.project import Project

_INSTALL = "preinstall install postinstall"
_PREPARE = "preprepare prepare postprepare"
_VERSION = "preversion version postversion"
_PACK = "prepack prepare postpack"
_HOOKS = {
    "npm": {
        "install": f"{_INSTALL} prepublish {_PREPARE} dependencies",
        "add": "dependencies",
        "rebuild": _INSTALL,
        "pack": _PACK,
        "publish": f"prepublishOnly {_PACK} publish postpublish",
        "version": _VERSION,
    },
    "pnpm": {
        **dict.fromkeys(("install", "update"), f"pnpm:devPreinstall {_INSTALL} {_PREPARE}"),
        "add": "pnpm:devPreinstall",
        "rebuild": f"{_INSTALL} prepublish prepare",
        "pack": _PACK,
        "publish": f"prepublishOnly prepublish {_PACK} publish postpublish",
        "version": _VERSION,
    },
    "yarn": {
        **dict.fromkeys(("install", "add", "update"), f"{_INSTALL} prepublish prepare"),
        "pack": "prepack postpack",
        "publish": f"prepublish prepare prepublishOnly prepack postpack publish postpublish {_VERSION}",
        "version": _VERSION,
    },
    "berry": {
        **dict.fromkeys(("install", "add", "update", "rebuild"), _INSTALL),
        "pack": "prepack postpack",
        "publish": "prepublish prepack postpack",
    },
    "bun": {
        **dict.fromkeys(("install", "add", "update"), f"{_INSTALL} {_PREPARE}"),
        "pack": _PACK,
        "publish": f"prepublishOnly {_PACK} publish postpublish",
        "version": _VERSION,
    },
}
_SPELLINGS = {
    **dict.fromkeys(
        "i in ins inst insta instal isnt isnta isntal isntall it install-test".split(), "install"
    ),
    **dict.fromkeys("ci cit clean-install install-ci-test install-clean add a".split(), "install"),
    **dict.fromkeys("up upgrade".split(), "update"),
    **dict.fromkeys("run-script rum urn".split(), "run"),
    "t": "test",
    "tst": "test",
    "rb": "rebuild",
}
_THEN_TESTS = ("it", "cit", "install-test", "install-ci-test")
_SHARED = "add audit create exec help info init install link outdated publish remove run unlink why"
# Any other word is taken for a script. npm takes none for one.
_SUBCOMMANDS = {
    "pnpm": f"{_SHARED} approve-builds bin c config dedupe dlx doctor env fetch i import install-test it"
    " licenses list ln ls pack patch patch-commit prune rb rebuild rm root run-script self-update server"
    " store t tst un uninstall up update upgrade version",
    "yarn": f"{_SHARED} autoclean bin cache check config global import licenses list login logout node"
    " owner pack policies tag team unplug upgrade upgrade-interactive version versions workspace workspaces",
    "berry": "add bin cache config constraints dedupe dlx exec explain info init install link node npm pack"
    " patch plugin rebuild remove run set unlink unplug up version why workspace workspaces",
    "bun": f"{_SHARED} a build c ci i patch pm repl rm test update upgrade x",
}


def run_manager(call: Call) -> Value | None:
    project, (own, words) = Project(call), _split(call)
    if own.asks_for_help or own.has("--version --eval --print --global"):
        return None
    folder = own.value("--prefix --dir --cwd")
    with project.process(project.text(folder) if folder else None):
        if not (package := Package.nearest(project, ".")):
            return None
        scripts = Scripts(project, call.name, package)
        return project.reading(package.file, lambda: _Command(project, scripts, own).run(words))


def run_with_node(call: Call, script: Value) -> Value | None:
    project = Project(call)
    with project.process():
        if not (package := Package.nearest(project, ".")):
            return None
        scripts = Scripts(project, "node", package)
        scripts.run(package, project.text(script), [project.text(each) for each in call.options.operands])
        return scripts.output


def _split(call: Call) -> tuple[Invocation, list[Value]]:
    """The manager's own options, and the rest. Only npm takes options after a script's name."""
    words = _from_first_operand(call.options)
    first = words[0].text if words else ""
    if call.name == "npm":
        return call.options, call.options.operands
    if first in ("run", "run-script"):
        script = _from_first_operand(Invocation(call.name, words[1:]))
        return Invocation(call.name, call.arguments[: -len(script) or None]), [words[0], *script]
    if first in ("install", "i", "add", "update", "up", "pack", "publish", "version"):
        return call.options, words
    return Invocation(call.name, call.arguments[: -len(words) or None]), words


def _from_first_operand(options: Invocation) -> list[Value]:
    first = options.operands[0] if options.operands else None
    return next((options.arguments[at:] for at, each in enumerate(options.arguments) if each is first), [])


class _Command:
    def __init__(self, project: Project, scripts: Scripts, options: Invocation) -> None:
        self._project = project
        self._call = project.call
        self._scripts = scripts
        self._options = options
        self._manager = scripts.manager
        self._is_recursive = options.has("--workspaces --recursive")

    def run(self, words: Sequence[Value]) -> Value:
        first, rest = words[0].text if words else "", words[1:]
        if self._manager == "pnpm" and first in ("recursive", "multi", "m") and not self._is_recursive:
            self._is_recursive = True
            return self.run(rest)
        subcommand = _SPELLINGS.get(first, first)
        if self._manager != "npm" and first and first not in _SUBCOMMANDS[self._manager].split():
            self._run_script(words)
        elif subcommand == "run":
            self._run_script(rest)
        elif subcommand in ("test", "start", "stop", "restart") and self._manager != "bun":
            self._run_script([Value(subcommand), *rest])
        elif first == "workspace" and rest:
            for package in self._scripts.select([rest[0].text], with_root=True)[:1]:
                self._call.run([Value("yarn"), *rest[1:]], folder=Value(package.folder))
        elif first == "workspaces" and rest:
            self._in_each_workspace(rest)
        elif first or self._call.name == "yarn":
            self._run_hooks(self._call.options.words or ["install"])
        return self._scripts.output

    def _packages(self) -> list[Package]:
        options, package = self._options, self._scripts.package
        selectors = [
            self._project.text(each) for each in options.values("--workspace --filter --filter-prod")
        ]
        if selectors or self._is_recursive:
            with_root = options.has("--include-workspace-root --workspace-root")
            return self._scripts.select(selectors, with_root=with_root)
        return [package.root if options.has("--workspace-root") else package]

    def _run_script(self, words: Sequence[Value]) -> None:
        if not words:
            return
        scripts, (name, *arguments) = self._scripts, map(self._project.text, words)
        if self._manager in ("yarn", "bun") and arguments[:1] == ["--"]:
            del arguments[0]
        for option in self._options.given if self._manager == "npm" else ():
            setting = option.names[-1].lstrip("-").replace("-", "_")
            self._project.export(f"npm_config_{setting}", self._project.text(option.value or Value("true")))
        packages = self._packages()
        for package in packages:
            for each in self._named(package, name):
                scripts.run(package, each, arguments)
        if (
            self._manager == "npm"
            or packages != [scripts.package]
            or self._named(scripts.package, name) != [name]
        ):
            return
        if name not in scripts.package.scripts:
            self._run_other(name, words)

    def _named(self, package: Package, name: str) -> list[str]:
        if name == "restart" and (self._manager == "pnpm" or name not in package.scripts):
            return ["stop", name, "start"]
        if self._manager == "pnpm" and len(name) > 2 and name[0] == name[-1] == "/":
            return [each for each in package.scripts if matches(each, _as_wildcards(name[1:-1]))]
        return [name]

    def _run_other(self, name: str, words: Sequence[Value]) -> None:
        """A name that is not one of the package's scripts."""
        scripts, package = self._scripts, self._scripts.package
        if self._manager == "berry" and ":" in name:  # such a script can be run from any workspace
            for each in scripts.select([], with_root=True):
                scripts.run(each, name, [self._project.text(each) for each in words[1:]])
        elif self._manager == "bun" and name.endswith(".sh"):
            self._call.run([Value("sh"), *words])
        elif any(
            each.usage.handler == "wrappers.project_program"
            for each in matching(self._call.options, "handler")
        ):
            return
        elif name in package.dependencies | package.root.dependencies or is_local_program(
            self._project, name
        ):
            self._call.run(words)

    def _in_each_workspace(self, words: Sequence[Value]) -> None:
        """`yarn workspaces run` and `yarn workspaces foreach`."""
        if words[0].text not in ("run", "foreach"):
            return
        options = Invocation("yarn", [Value("workspaces"), *words])
        command = list(words) if words[0].text == "run" else options.operands[2:]
        selectors = [each.text for each in options.values("--include --from")]
        selectors += [f"!{each.text}" for each in options.values("--exclude")]
        name = [each.text for each in command if each.text != "run"][:1]
        for package in self._scripts.select(selectors, with_root=words[0].text == "foreach"):
            if name and (name[0] in package.scripts or name[0] == "exec"):
                self._call.run([Value("yarn"), *command], folder=Value(package.folder))

    def _run_hooks(self, words: list[str]) -> None:
        scripts, options = self._scripts, self._call.options
        first, *operands = words[1:] if words[0] in ("pm", "npm") and words[1:] else words
        event = _SPELLINGS.get(first, first)
        if event == "install" and operands:
            event = "add"
        only_looks = options.asks_for_help or (options.is_dry_run and event not in ("pack", "publish"))
        only_looks |= event == "version" and not operands and self._manager != "yarn"
        only_looks |= options.has("--package-lock-only --lockfile-only")
        hooks = [] if only_looks else _HOOKS[self._manager].get(event, "").split()
        packages = self._packages() if hooks else []
        if event == "install" and packages == [scripts.package]:
            packages = [*scripts.package.root.workspaces(quietly=True), scripts.package.root]
        for package in packages:
            for hook in hooks:
                if hook in package.scripts and not scripts.ignores_hooks:
                    scripts.run_alone(package, hook)
        if first in _THEN_TESTS:
            self._run_script([Value("test")])


def _as_wildcards(expression: str) -> str:
    """pnpm's `/^build:/`. One that is more than that is cut short, so that it fits more scripts."""
    start, end = expression.startswith("^"), expression.endswith("$")
    middle = expression.strip("^$").replace(".*", "*").replace(".+", "*").replace("\\:", ":")
    if any(mark in middle for mark in "\\(|[{+"):
        middle, end = middle[: min(middle.find(mark) for mark in "\\(|[{+" if mark in middle)], False
    return "*" * (not start) + middle.replace(".", "?") + "*" * (not end)
