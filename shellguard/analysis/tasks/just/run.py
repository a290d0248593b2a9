"""From just's command line to the recipes that it runs, in their order."""

import posixpath
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from shellguard.analysis.effects.values import HOLE, Value, has_hole, hole, unknown, without_holes
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.limits import LimitReached
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import errexit_in
from shellguard.analysis.tasks.dotenv import load_dotenv
from shellguard.analysis.tasks.just.expressions import Evaluator, Stop
from shellguard.analysis.tasks.just.syntax import Dependency, Expression, NotUnderstood, Parser, Recipe
from shellguard.analysis.tasks.project import Project, below, shell_in
from shellguard.lazy import regex

_NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE", ".Justfile")
_GLOBAL_FOLDERS = ("~/.config/just", "~")
_RUNS_NOTHING = (
    "--dry-run --list --show --summary --dump --json --edit --fmt --init --variables --groups --usage"
    " --changelog --completions --man --version"
)
_OVERRIDE = regex(r"(?s)([A-Za-z_][\w-]*)=(.*)")
_DEEPEST = 30


def run_just(call: Call) -> Value | None:
    options, project = call.options, Project(call)
    if options.asks_for_help or options.has(_RUNS_NOTHING):
        return None
    words = [project.text(each) for each in options.operands]
    overrides = {
        name.text: project.text(value)
        for flag, name, value in zip(call.arguments, call.arguments[1:], call.arguments[2:], strict=False)
        if flag.text == "--set"
    }
    while words and (found := _OVERRIDE.fullmatch(words[0])):
        overrides[found[1]] = found[2]
        del words[0]
    start = "."
    if words and "/" in words[0]:  # as in `just web/build`
        start, _, recipe = words[0].rpartition("/")
        words[:1] = [recipe] if recipe else []
    with project.process():
        path = _find(project, start or "/")
        file = project.read(path) if path else None
        if not (path and file) or project.is_running(f"just {file.name} {call.words}"):
            return None
        run = _Run(project, overrides)
        return project.reading(file, lambda: run.start(path, file, words))


def _find(project: Project, start: str) -> str | None:
    options = project.call.options
    if named := options.value("--justfile"):
        return project.absolute(project.text(named))
    is_global = options.has("--global-justfile")
    folders = map(project.with_home, _GLOBAL_FOLDERS) if is_global else project.upwards(start)
    return project.find(below(folder, name) for folder in folders for name in _NAMES)


class _Module:
    """A justfile with all that it imports."""

    def __init__(
        self, project: Project, path: str, file: Inside, folder: str, facts: Mapping[str, str]
    ) -> None:
        self.file = file
        self.recipes: dict[str, Recipe] = {}
        self.aliases: dict[str, list[str]] = {}
        self.modules: dict[str, tuple[str, Expression | None]] = {}  # with the folder that names each
        self.variables: dict[str, Expression] = {}
        self.exported: set[str] = set()
        self.skipped: list[str] = []
        self.facts = {**facts, "source_dir": posixpath.dirname(path), "module_dir": posixpath.dirname(path)}
        self.facts["working_dir"] = folder
        self.evaluator = Evaluator(project, self.variables, self.facts, self._backtick)
        self._project = project
        self._settings: dict[str, tuple[Expression, ...]] = {}
        self._outputs: dict[tuple[str, ...], str] = {}
        self._load(path, file, [])
        self.facts["working_dir"] = below(folder, "".join(self.setting("working-directory")) or ".")

    def setting(self, name: str) -> list[str]:
        return [self.evaluator.evaluate(each, {}) for each in self._settings.get(name, ())]

    def is_set(self, name: str) -> bool:
        return self.setting(name) == ["true"]

    def _load(self, path: str, file: Inside, importers: list[str]) -> None:
        project = self._project
        if len(importers) > _DEEPEST:
            raise LimitReached(f"its imports nest more than {_DEEPEST} levels deep")
        justfile = Parser(file.text, file.name, project).justfile()
        for expression, is_optional in justfile.imports:
            name = project.with_home(self.evaluator.evaluate(expression, {}))
            name = project.absolute(below(posixpath.dirname(path), name))
            imported = project.read_if_there(name) if is_optional else project.read(name)
            if imported and name not in (path, *importers):
                self._load(name, imported, [*importers, path])
        # Its own come first, for the default, and replace those that it imports.
        own = {each.name: each for each in justfile.recipes}
        self.recipes = own | self.recipes | own
        self.aliases |= justfile.aliases
        self.modules |= {name: (posixpath.dirname(path), each) for name, each in justfile.modules.items()}
        self.variables |= justfile.variables
        self.exported |= justfile.exported
        self.skipped += [f"line {line} of {file.name}" for line in justfile.skipped]
        self._settings |= justfile.settings

    def _backtick(self, code: Inside, arguments: list[str]) -> str:
        if (key := (code.text, *arguments)) not in self._outputs:
            output = self._project.run(code, arguments, folder=self.facts["working_dir"])
            text = output.text.removesuffix("\n")
            self._outputs[key] = self._project.text(output.with_text(text if without_holes(text) else HOLE))
        return self._outputs[key]


class _Run:
    def __init__(self, project: Project, overrides: Mapping[str, str]) -> None:
        self._project = project
        self._options = project.call.options
        self._overrides = overrides
        self._here = project.absolute(".")
        self._modules: dict[str, _Module] = {}
        self._done: set[tuple[str, ...]] = set()
        self._outputs: list[Value] = []

    def start(self, path: str, file: Inside, words: list[str]) -> Value:
        with suppress(Stop):
            root = self._root(path, file)
            while root.is_set("fallback") and words and not self._knows(root, words[0]):
                folder = posixpath.dirname(root.facts["justfile_dir"])
                above = _find(self._project, folder)
                if not (above and above != path and (outer := self._project.read(above))):
                    break
                path, root = above, self._root(above, outer)
            self._prepare(root)
            if self._options.has("--command"):
                command = [*self._options.values("--command"), *self._options.operands]
                return self._project.call.run(command, folder=Value(root.facts["working_dir"]))
            if self._options.has("--choose"):
                self._project.unresolved(
                    f"runs a recipe of {file.name}, which was not read: it is yet to be chosen"
                )
            elif not self._options.has("--evaluate"):
                self._run_next(root, words)
                while words:
                    self._run_next(root, words)
        return unknown(*self._outputs)

    def _root(self, path: str, file: Inside) -> _Module:
        folder, given = posixpath.dirname(path) or "/", self._options.value("--working-directory")
        facts = {"justfile": path, "justfile_dir": folder, "invocation_dir": self._here}
        folder = self._project.absolute(given.text) if given else folder
        root = _Module(self._project, path, file, folder, facts)
        root.evaluator.values |= self._overrides
        return root

    def _knows(self, module: _Module, word: str) -> bool:
        return word.partition("::")[0] in (*module.recipes, *module.aliases, *module.modules)

    def _prepare(self, module: _Module) -> None:
        """just works out every variable first, and so runs every backtick."""
        self._load_dotenv(module)
        for name in () if module.is_set("lazy") else module.variables:
            module.evaluator.variable(name)

    def _load_dotenv(self, module: _Module) -> None:
        def given(name: str) -> str:
            return self._project.text(self._options.value(f"--{name}") or Value("")) or "".join(
                module.setting(name)
            )

        path, name, folder = given("dotenv-path"), given("dotenv-filename"), module.facts["working_dir"]
        is_wanted = (
            path or name or any(map(module.is_set, ("dotenv-load", "dotenv-required", "dotenv-override")))
        )
        if not is_wanted or self._options.has("--no-dotenv"):
            return
        above = (below(each, name or ".env") for each in self._project.upwards(folder))
        for each in [below(folder, path)] if path else above:
            if load_dotenv(self._project, each, overrides=module.is_set("dotenv-override")):
                break

    def _submodule(self, parent: _Module, name: str) -> _Module:
        project, (folder, expression) = self._project, parent.modules[name]
        if expression:
            path = below(folder, project.with_home(parent.evaluator.evaluate(expression, {})))
            paths = [path]
        else:
            path = below(folder, name)
            paths = [f"{path}.just"]
        paths += [below(path, each) for each in ("mod.just", *_NAMES)]
        path = project.absolute(project.find(paths) or paths[0])
        if path not in self._modules:
            if not (file := project.read(path)):
                raise Stop
            self._modules[path] = _Module(project, path, file, posixpath.dirname(path), parent.facts)
            self._prepare(self._modules[path])
        return self._modules[path]

    def _recipe_at(self, module: _Module, path: list[str]) -> tuple[_Module, Recipe]:
        """Takes the names that it needs off `path`."""
        while path:
            self._project.step()
            name = path.pop(0)
            name, *rest = module.aliases.get(name) or name.split("::")
            path[:0] = filter(None, rest)
            if name in module.recipes:
                return module, module.recipes[name]
            if name not in module.modules:
                if has_hole(name) or module.skipped:
                    reason = (
                        "its name is not known"
                        if has_hole(name)
                        else f"{module.skipped[0]} is not understood"
                    )
                    self._project.unresolved(f"runs the recipe {name}, which was not read: {reason}")
                raise Stop
            module = self._submodule(module, name)
        recipes = list(module.recipes.values())
        if not (default := [each for each in recipes if "default" in each.attributes] or recipes):
            raise Stop
        return module, default[0]

    def _run_next(self, root: _Module, words: list[str]) -> None:
        """Takes a recipe and its arguments off `words`."""
        module, recipe = self._recipe_at(root, words)
        named = _take_options(recipe, words)
        parameters = [each for each in recipe.parameters if each.name not in named]
        count = len(words) if parameters and parameters[-1].variadic else len(parameters)
        arguments, words[:] = words[:count], words[count:]
        self._run(module, recipe, arguments, named, 0)

    def _run(
        self,
        module: _Module,
        recipe: Recipe,
        arguments: list[str],
        named: Mapping[str, str | None],
        depth: int,
    ) -> None:
        if (key := (recipe.file, recipe.name, str(named), *arguments)) in self._done:
            return
        if depth > _DEEPEST:
            raise LimitReached(f"its dependencies nest more than {_DEEPEST} levels deep")
        self._done.add(key)
        parameters, positional = _bind(module.evaluator, recipe, arguments, named)

        def run_each(dependencies: list[Dependency]) -> None:
            for path, expressions in () if self._options.has("--no-deps") else dependencies:
                values = [module.evaluator.evaluate(each, parameters) for each in expressions]
                self._run(*self._recipe_at(module, list(path)), values, {}, depth + 1)

        run_each(recipe.before)
        with self._project.process():
            self._export(module, recipe, parameters)
            self._run_body(module, recipe, parameters, positional)
        done, self._done = self._done, {key}  # these run even if they have run before
        run_each(recipe.after)
        self._done = done

    def _export(self, module: _Module, recipe: Recipe, parameters: Mapping[str, str]) -> None:
        exports_all, evaluator = module.is_set("export"), module.evaluator
        for name in module.variables if exports_all else module.exported:
            self._project.export(name, *evaluator.both_ways(partial(evaluator.variable, name)))
        for each in recipe.parameters:
            if exports_all or each.is_exported:
                self._project.export(each.name, parameters[each.name])
        for setting in recipe.attributes.get("env", ()):
            self._project.export("".join(setting[:1]), "".join(setting[1:]))

    def _run_body(
        self, module: _Module, recipe: Recipe, parameters: Mapping[str, str], positional: list[str]
    ) -> None:
        attributes, body = recipe.attributes, textwrap.dedent(recipe.body).rstrip()
        whole = Inside("file", recipe.file, body, recipe.line)
        if "script" in attributes:
            program = [*attributes["script"][0]] or module.setting("script-interpreter") or ["sh", "-eu"]
            commands = [whole]
        elif body.lstrip().startswith("#!"):
            program, commands = body.lstrip().partition("\n")[0][2:].split(), [whole]
        else:
            given = [each.text for each in self._options.values("--shell")]
            program, commands = given or module.setting("shell") or ["sh"], list(_lines(whole))
            if commands and not shell_in(program):
                self._project.unknown_shell(recipe.file, program[0])
        if not (shell := shell_in(program)):
            return
        folder = (
            self._here if "no-cd" in attributes or module.is_set("no-cd") else module.facts["working_dir"]
        )
        folder = below(folder, "".join(attributes.get("working-directory", [(".",)])[0]))
        is_positional = "positional-arguments" in attributes or module.is_set("positional-arguments")
        exits_on_error = bool(errexit_in([each for each in program if each.startswith("-")]))
        for command in commands:
            for text in self._interpolated(module.evaluator, command, parameters):
                code, arguments = command._replace(text=text), positional * is_positional
                self._outputs.append(
                    self._project.run(
                        code, arguments, folder=folder, shell=shell, exits_on_error=exits_on_error
                    )
                )

    def _interpolated(self, evaluator: Evaluator, code: Inside, parameters: Mapping[str, str]) -> list[str]:
        try:
            parts = tuple(Parser(code.text, code.name, self._project, code.first_line).fragments())
        except NotUnderstood:
            self._project.unresolved(f"runs line {code.first_line} of {code.name}, which is not understood")
            return []
        return evaluator.both_ways(lambda: evaluator.evaluate(Expression("+", "", parts), parameters))


def _lines(body: Inside) -> Iterator[Inside]:
    """Each gets a shell of its own."""
    continued: list[str] = []
    for number, line in enumerate([*body.text.split("\n"), ""], body.first_line):
        continued.append(line.lstrip() if continued else line.lstrip("@-?"))
        if not line.endswith("\\") or line.startswith("#"):
            if (text := "\n".join(continued)).strip() and not text.startswith("#"):
                yield body._replace(text=text, first_line=number - len(continued) + 1)
            continued = []


def _take_options(recipe: Recipe, words: list[str]) -> dict[str, str | None]:
    """The parameters that `[arg]` makes options of, with None for those that are not given."""
    named: dict[str, str | None] = {}
    for name, *keys in filter(None, recipe.attributes.get("arg", ())):
        told = {key: value for key, sign, value in zip(keys, keys[1:], keys[2:], strict=False) if sign == "="}
        flags = [f"--{told.get('long', name)}"] * ("long" in keys) + [f"-{told.get('short')}"] * (
            "short" in keys
        )
        if not flags:
            continue
        named[name] = None
        at = next((at for at, word in enumerate(words) if word.partition("=")[0] in flags), None)
        if at is not None:
            _, sign, attached = words.pop(at).partition("=")
            named[name] = told.get("value") or (attached if sign or at == len(words) else words.pop(at))
    return named


def _bind(
    evaluator: Evaluator, recipe: Recipe, arguments: Sequence[str], named: Mapping[str, str | None]
) -> tuple[dict[str, str], list[str]]:
    """The value of each parameter, and the words of `$@`."""
    parameters: dict[str, str] = {}
    positional, waiting = [], list(arguments)
    for name, default, variadic, _ in recipe.parameters:
        if name in named:
            given = [each for each in [named[name]] if each is not None]
        else:
            given, waiting = (waiting, []) if variadic else (waiting[:1], waiting[1:])
        if not given and default:
            given = [evaluator.evaluate(default, parameters)]
        elif not given and variadic != "*":
            if not any(map(has_hole, arguments)):  # which may be several words
                raise Stop
            given = [hole(name)]
        parameters[name] = " ".join(given)
        positional += given
    return parameters, positional
