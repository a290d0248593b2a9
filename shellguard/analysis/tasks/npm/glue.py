"""The small programs with which scripts start each other, set variables and delete files."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from shellguard.analysis.effects.paths import matches
from shellguard.analysis.effects.values import EMPTY, Value, join, unknown
from shellguard.analysis.programs.call import Call
from shellguard.analysis.tasks.dotenv import load_dotenv
from shellguard.analysis.tasks.npm.package_json import Package, fields_of, strings, table
from shellguard.analysis.tasks.npm.scripts import Scripts, quoted
from shellguard.analysis.tasks.project import Project, below
from shellguard.lazy import regex

_SHORTHAND = regex(r"(?s)(npm|pnpm|yarn|bun|node):(\S+)(.*)")
_PLACEHOLDER = regex(r"\{(?:[@*]|([1-9]))(?::[-=]([^{}]*))?\}")
_SETTING = regex(r"\w+=")


def _with_scripts(call: Call, action: Callable[[Project, Scripts], None]) -> Value | None:
    project = Project(call)
    with project.process():
        if not (package := Package.nearest(project, ".")):
            return None
        manager = project.variable("npm_execpath") or ""
        scripts = Scripts(project, manager if manager in ("pnpm", "yarn", "bun") else "npm", package)

        def run() -> Value:
            action(project, scripts)
            return scripts.output

        return project.reading(package.file, run)


def _split_at_dashes(call: Call) -> tuple[list[Value], list[Value]]:
    operands, after = call.options.operands, call.options.after_dashes or []
    return operands[: len(operands) - len(after)], after


def _with_arguments(text: str, arguments: Sequence[Value]) -> str:
    def argument(found: re.Match[str]) -> str:
        chosen = arguments[int(found[1]) - 1 :][:1] if found[1] else arguments
        return " ".join(quoted(each.text) for each in chosen) or found[2] or ""

    return _PLACEHOLDER.sub(argument, text)


def run_all(call: Call) -> Value | None:
    """npm-run-all, where `*` stops at a colon and `**` does not."""
    tasks, arguments = _split_at_dashes(call)

    def fits(name: str, pattern: str) -> bool:
        if "**" in pattern:
            return matches(name, pattern)
        return name.count(":") == pattern.count(":") and matches(name, pattern)

    def run(project: Project, scripts: Scripts) -> None:
        for task in tasks:
            pattern, *words = _with_arguments(project.text(task), arguments).split() or [""]
            for name in scripts.package.scripts:
                project.step()
                if fits(name, pattern):
                    scripts.run(scripts.package, name, [each.strip("'\"") for each in words if each != "--"])

    return _with_scripts(call, run)


def concurrently(call: Call) -> Value:
    commands = call.options.operands
    arguments: list[Value] = []
    if call.options.has("--passthrough-arguments"):
        commands, arguments = _split_at_dashes(call)
    outputs = []
    for command in commands:
        texts = [_with_arguments(command.text, arguments) if arguments else command.text]
        if found := _SHORTHAND.fullmatch(texts[0]):
            manager, pattern, rest = found.groups()
            pattern, _, omitted = pattern.removesuffix(")").partition("(!")
            package = Package.nearest(Project(call), ".")
            names = [name for name in package.scripts if matches(name, pattern)] if package else []
            names = [name for name in names if not any(each and each in name for each in omitted.split("|"))]
            texts = [f"{manager} {'--' * (manager == 'node')}run {quoted(name)}{rest}" for name in names]
        outputs += [call.run_shell(command.with_text(text)) for text in texts]
    return unknown(*outputs)


def cross_env(call: Call) -> Value:
    settings = list(takewhile(lambda word: _SETTING.match(word.text), call.arguments))
    command = call.arguments[len(settings) :]
    if command and call.name == "cross-env-shell":
        command = [Value("sh"), Value("-c"), join(command, " ")]
    return call.run(command, settings=settings)


def with_dotenv(call: Call) -> Value:
    """dotenv-cli, Python's `dotenv run`, dotenvx and env-cmd."""
    options, project = call.options, Project(call)
    command = options.operands[options.words[:1] == ["run"] :]
    files = [project.text(each) for each in options.values("--file" + " -e" * (call.name == "dotenv"))] or [
        ".env"
    ]
    for stage in options.values("-c"):
        endings = f".{stage.text}.local", ".local", f".{stage.text}", ""
        files = [file + ending for file in files for ending in endings]
    overrides = options.has("--override") or (call.name == "env-cmd" and not options.has("--no-override"))
    with project.process():
        for file in files:
            load_dotenv(project, file, overrides=overrides)
        settings = options.values("-v --env") if call.name != "env-cmd" else []
        return call.run(command[1:] if command and command[0].text == "--" else command, settings=settings)


def delete(call: Call) -> Value:
    """del-cli. What a `!` pattern spares is not worked out."""
    patterns, folder = call.options.operands, call.options.value("--cwd")
    is_selective = any(each.text.startswith("!") for each in patterns)
    for pattern in () if call.options.only_looks else patterns:
        if not pattern.text.startswith("!"):
            path = pattern.with_text(below(folder.text, pattern.text)) if folder else pattern
            call.delete(path, recursive=True, selective=is_selective)
    return EMPTY


def shx(call: Call) -> Value:
    return call.run(call.options.operands)


def turbo(call: Call) -> Value | None:
    """Each task and those that it depends on, in every workspace that the filter leaves."""
    words, arguments = _split_at_dashes(call)
    asked = [each.text for each in words[call.options.words[:1] in (["run"], ["watch"]) :]]

    def run(project: Project, scripts: Scripts) -> None:
        root = scripts.package.root
        file = project.read_if_there(below(root.folder, "turbo.json"))
        fields = table(file and fields_of(file.text, has_comments=True))
        pipeline = table(fields.get("tasks") or fields.get("pipeline"))
        tasks = list(asked)
        for task in () if call.options.has("--only") else tasks:
            project.step()
            needed = strings(table(pipeline.get(task)).get("dependsOn"))
            tasks += [
                each for each in dict.fromkeys(each.lstrip("^") for each in needed) if each not in tasks
            ]
        selectors = [project.text(each) for each in call.options.values("--filter")]
        packages = scripts.select(selectors) if selectors or scripts.package is root else [scripts.package]
        for task in reversed(tasks):
            owner, _, name = task.rpartition("#")
            owners = [root] if owner == "//" else scripts.select([owner]) if owner else packages
            for package in [*owners, *[root] * (f"//#{task}" in pipeline)]:
                scripts.run(package, name, [project.text(each) for each in arguments] * (task in asked))

    return None if call.options.only_looks or not asked else _with_scripts(call, run)


def lerna(call: Call) -> Value | None:
    words, arguments = _split_at_dashes(call)

    def run(project: Project, scripts: Scripts) -> None:
        selectors = [project.text(each) for each in call.options.values("--scope")]
        selectors += [f"!{each.text}" for each in call.options.values("--ignore")]
        for package in scripts.select(selectors):
            if words[0].text == "exec":
                with project.process(package.folder):
                    call.run_shell(join(call.options.operands[1:], " "))
            for name in words[1].text.split(",") if words[0].text == "run" and words[1:] else ():
                scripts.run(package, name, [project.text(each) for each in arguments])

    return _with_scripts(call, run) if words and words[0].text in ("run", "exec") else None
