"""From make's command line to the recipes that it runs, in their order."""

import posixpath
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise

from shellguard.analysis.effects.values import Value, has_hole, unknown, without_holes
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.limits import LimitReached, check_word_count
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.shells import errexit_in
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.tasks.make.functions import stem_of
from shellguard.analysis.tasks.make.makefile import Assignment, Makefile, Rule, apply, with_stem
from shellguard.analysis.tasks.make.variables import Stop, Variable
from shellguard.analysis.tasks.project import Project, below, shell_in
from shellguard.lazy import regex

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_ONLY_LOOKS = "--dry-run --question --touch"
_SETTING = regex(r"(?s)([^\s:#=+?!]+)\s*([:+?!]*=)\s*(.*)")
_INHERITED_WORD = regex(r"(?s)(?:\\.|[^\s\\])+")
_ESCAPE = regex(r"(?s)\\(.)")
_NEEDS_ESCAPE = regex(r"[\s\\]")
_PREFIXES = regex(r"(?:[\s@+-]|\ufdd0[.\w]*\ufdd1(?=@))*")  # a hole, as `$(QUIET)` may be
_COMMAND_END = regex(r"(?<!\\)\n")
_NEVER_EXPORTED = ("SHELL", "MAKEFLAGS", "PWD")
_ONLY_PRINTS = regex(r"(?:echo|printf) [^$`<>|&;\n\ufdd0]*")
_COMPILED = (".o", ".lo", ".obj", ".a", ".so", ".dylib", ".d", ".class", ".pyc")
_DEEPEST = 60
_FILES_IN_ORDER = 16  # further files wait until the tasks have been read
_FILES_A_RULE = 2  # the thousandth object file says no more than the first


def run_make(call: Call, options: Invocation) -> Value | None:
    if options.asks_for_help or options.has("--version"):
        return None
    project = Project(call)
    with project.process(reduce(below, map(project.text, options.values("--directory")), ".")):
        named = [project.text(each) for each in options.values("--file")]
        if named == ["-"]:
            return None
        usual = None if named else project.find(_NAMES)
        if usual and project.kind(usual) is None:  # for the note, the name that it most likely has
            usual = _NAMES[-1]
        names = [usual] if usual else named
        files = {name: file for name in names if (file := project.read(name))}
        if not files or project.is_running(f"make {project.path('.')} {call.words} {_inherited(project)}"):
            return None
        run = _Run(project, options)
        return project.reading(next(iter(files.values())), lambda: run.start(files))


def _inherited(project: Project) -> list[str]:
    """The flags and variables that a make hands to those that it starts."""
    return [_ESCAPE.sub(r"\1", each) for each in _INHERITED_WORD.findall(project.variable("MAKEFLAGS") or "")]


def _is_a_file_name(target: str) -> bool:
    return "/" in target or "." in target or has_hole(target)


class _Run:
    def __init__(self, project: Project, options: Invocation) -> None:
        self._project = project
        self._options = options
        self._makefile = Makefile(project, [each.text for each in options.values("--include-dir")])
        self._variables = self._makefile.variables
        self._only_looks = options.has(_ONLY_LOOKS)
        self._phony: set[str] = set()
        self._remade: dict[str, bool] = {}
        self._waiting: deque[tuple[str, Sequence[Assignment]]] = deque()
        self._files_seen = 0
        self._uses: Counter[int] = Counter()  # of each recipe
        self._environments: dict[str, dict[str, list[str]]] = {}
        self._outputs: list[Value] = []

    def start(self, files: Mapping[str, Inside]) -> Value:
        with suppress(Stop):
            self._makefile.line = next(iter(files.values()))._replace(text="")
            goals = self._read_command_line()
            for text in self._options.values("--eval"):
                self._makefile.parse(self._makefile.line._replace(text=text.text, position=-1))
            for name, file in files.items():
                self._makefile.load(file, name)
            for rule in self._makefile.rules.get(".PHONY", ()):
                self._project.step()
                self._phony.update(rule.prerequisites)
            self._update_included()
            for goal in goals or self._variables.words("$(.DEFAULT_GOAL)")[:1]:
                self._update_goal(goal.removeprefix("./"), self._makefile.line.name)
            while self._waiting:
                self._update(*self._waiting.popleft(), depth=1, may_wait=False)
        return unknown(*self._outputs)

    def _read_command_line(self) -> list[str]:
        project, variables, inherited = self._project, self._variables, _inherited(self._project)
        self._only_looks |= inherited[:1] == ["n"]
        variables.prefers_environment = self._options.has("--environment-overrides")
        words = [project.text(each) for each in self._options.operands]
        settings = [found for word in (*inherited, *words) if (found := _SETTING.fullmatch(word))]
        goals = [word for word in words if not _SETTING.fullmatch(word)]
        for name, operator, text in (each.groups() for each in settings):
            variables.assign(name, operator, text, "command line")
            self._makefile.exports[name] = True
        escaped = dict.fromkeys(_NEEDS_ESCAPE.sub(r"\\\g<0>", each[0]) for each in settings)
        project.export("MAKEFLAGS", " ".join(["n" * self._only_looks, *["--"] * bool(escaped), *escaped]))
        variables.table["CURDIR"] = Variable((project.absolute("."),))
        variables.table[".DEFAULT_GOAL"] = Variable(("",))
        if goals:
            variables.table["MAKECMDGOALS"] = Variable((" ".join(goals),), origin="default")
        return goals

    def _update_included(self) -> None:
        """make first brings the files that it includes up to date, even in a dry run."""
        only_looks, self._only_looks = self._only_looks, False
        for name in self._makefile.included:
            if name in self._makefile.rules and name not in self._phony and not self._exists(name):
                self._update(name, (), depth=0, may_wait=False)
                self._variables.has_gaps = True
        self._only_looks = only_looks
        for name in self._makefile.missing[:1]:
            self._variables.has_gaps = True
            self._project.unresolved(f"includes {name}, which was not read: it is not there now")

    def _update_goal(self, goal: str, file: str) -> None:
        if has_hole(goal) and "." not in without_holes(goal):  # or else a file, such as `libz.so.$(VERSION)`
            self._project.unresolved(
                f"runs the target {goal} of {file}, which was not read: its name is not known"
            )
        elif self._makefile.has_unknown_targets and not (self._rules_for(goal) or self._exists(goal)):
            self._project.unresolved(f"runs the target {goal}, which was not found in {file}")
        else:
            self._update(goal, (), depth=0, may_wait=False)

    def _update(self, target: str, inherited: Sequence[Assignment], *, depth: int, may_wait: bool) -> bool:
        """Whether it is made anew."""
        self._project.step()
        if target in self._remade:
            return self._remade[target]
        if depth > _DEEPEST:
            raise LimitReached(f"its prerequisites nest more than {_DEEPEST} levels deep")
        is_file = _is_a_file_name(target) and target not in self._phony
        if is_file and target.endswith(_COMPILED) and self._project.is_short_of_time:
            return True
        rules = self._rules_for(target)
        if is_file and rules and may_wait and self._files_seen >= _FILES_IN_ORDER:
            self._waiting.append((target, inherited))
            return True
        self._files_seen += is_file and bool(rules)
        self._remade[target] = False  # make drops a prerequisite that leads back here
        assignments = [*inherited, *self._assignments_for(target)]
        passed_on = [each for each in assignments if "private" not in each.modifiers]

        def update(names: list[str]) -> bool:
            names = [each.removeprefix("./") for each in names]
            remade = [self._update(each, passed_on, depth=depth + 1, may_wait=True) for each in names]
            return True in remade

        is_remade = target in self._phony
        for rule in rules:
            is_outdated = update(rule.prerequisites)
            update(rule.order_only)
            if is_file and depth and self._is_worn(rule):
                is_remade = True
            elif is_outdated or target in self._phony or self._is_outdated(target, rule):
                is_remade = True
                self._uses[id(rule.recipe)] += bool(rule.recipe)
                self._run_recipe(target, rule, assignments)
        self._remade[target] = is_remade
        return is_remade

    def _is_worn(self, rule: Rule) -> bool:
        return self._uses[id(rule.recipe)] >= _FILES_A_RULE

    def _rules_for(self, target: str) -> list[Rule]:
        """One for each recipe that may run. The first has the prerequisites of the rules without one."""
        explicit = self._makefile.rules.get(target, [])
        rules = [each for each in explicit if each.recipe]
        last = max((at for at, each in enumerate(rules) if not each.is_additional), default=0)
        chosen = rules[last:] or ([] if target in self._phony else self._pattern_rule_for(target))
        kept = set(map(id, chosen))
        others = [each for each in explicit if id(each) not in kept]
        if not others:
            return chosen
        first = chosen[0] if chosen else Rule([], [], [], False)
        check_word_count(sum(len(each.prerequisites) + len(each.order_only) for each in others))
        normal = [name for each in (first, *others) for name in each.prerequisites]
        order_only = [name for each in (first, *others) for name in each.order_only]
        return [first._replace(prerequisites=normal, order_only=order_only), *chosen[1:]]

    def _pattern_rule_for(self, target: str) -> list[Rule]:
        fitting = []
        for pattern, rule in self._makefile.pattern_rules:
            self._project.step()
            if rule.recipe and (found := with_stem(rule, pattern, target)):
                fitting.append(found)
        for rule in sorted(fitting, key=lambda each: len(each.stem)):
            is_worn = _is_a_file_name(target) and self._is_worn(rule)
            if is_worn or all(map(self._can_be_made, rule.prerequisites)):
                return [rule._replace(prerequisites=[]) if is_worn else rule]
        default = [] if target in self._makefile.rules else self._makefile.rules.get(".DEFAULT", [])
        return default[-1:]

    def _can_be_made(self, name: str) -> bool:
        if name in self._makefile.rules or name in self._phony:
            return True
        patterns = (pattern for pattern, _ in self._makefile.pattern_rules if not pattern.startswith("%"))
        return any(stem_of(name, each) for each in patterns) or self._project.kind(name) != "missing"

    def _assignments_for(self, target: str) -> list[Assignment]:
        table = self._makefile.target_variables
        fitting = [each for each in self._makefile.variable_patterns if stem_of(target, each)]
        return [assignment for key in (*fitting, target) for assignment in table.get(key, ())]

    def _exists(self, name: str) -> bool:
        name = self._project.with_home(name)
        return self._project.kind(name) not in (None, "missing") and not self._project.was_deleted(name)

    def _is_outdated(self, target: str, rule: Rule) -> bool:
        if self._options.has("--always-make") or not self._exists(target):
            return True
        if not rule.prerequisites:
            return rule.is_additional
        made = self._project.modified(target)
        sources = (self._project.modified(each) for each in rule.prerequisites)
        return made is None or any(each is None or each > made for each in sources)

    def _run_recipe(self, target: str, rule: Rule, assignments: Sequence[Assignment]) -> None:
        if not rule.recipe:
            return
        makefile, variables = self._makefile, self._variables
        table, exports = variables.table, makefile.exports
        if assignments:
            variables.table, makefile.exports = dict(table), dict(exports)
        try:
            for each in assignments:
                apply(makefile, each._replace(operator="=") if each.operator[0] == ":" else each)
            with self._project.process():
                self._run_lines(rule.recipe, _automatic(target, rule), repr(assignments))
        finally:
            variables.table, makefile.exports = table, exports

    def _run_lines(self, recipe: list[Inside], automatic: Mapping[str, str], context: str) -> None:
        makefile, variables = self._makefile, self._variables
        commands = []
        for line in [_as_one(recipe)] if ".ONESHELL" in makefile.rules else recipe:
            makefile.line = line
            is_recursive = "$(MAKE)" in line.text or "${MAKE}" in line.text
            for text in variables.choices(line.text, automatic=automatic):
                commands += self._commands(line._replace(text=text), is_recursive)
        if context not in self._environments:
            self._environments[context] = self._environment()
        for name, choices in self._environments[context].items():
            self._project.export(name, *choices)
        words = variables.words("$(SHELL) $(.SHELLFLAGS)")
        if not (shell := shell_in(words) or (None if words and not has_hole(words[0]) else "bash")):
            self._project.unknown_shell(recipe[0].name, words[0])
            return
        exits_on_error = bool(errexit_in([each for each in words if each.startswith("-")]))
        for command in commands:
            self._outputs.append(self._project.run(command, shell=shell, exits_on_error=exits_on_error))

    def _commands(self, line: Inside, is_recursive: bool) -> list[Inside]:
        """A variable can hold several lines, and each gets a shell of its own."""
        texts = _COMMAND_END.split(line.text)
        prefixes = [found[0] if (found := _PREFIXES.match(text)) else "" for text in texts]
        commands = [text[len(prefix) :] for text, prefix in zip(texts, prefixes, strict=True)]
        if ".ONESHELL" in self._makefile.rules:
            commands = ["\n".join(commands)]
        return [
            line._replace(text=command)
            for command, prefix in zip(commands, prefixes, strict=False)
            if command.strip() and not _ONLY_PRINTS.fullmatch(command)
            if (not self._only_looks or is_recursive or "+" in prefix + prefixes[0])
        ]

    def _environment(self) -> dict[str, list[str]]:
        makefile, variables = self._makefile, self._variables
        exports_all = makefile.exports_all or ".EXPORT_ALL_VARIABLES" in makefile.rules

        def is_exported(name: str) -> bool:
            if name in makefile.exports:
                return makefile.exports[name]
            return exports_all or (name.isupper() and self._project.variable(name) is not None)

        names = [name for name in variables.table if name.isidentifier() and name not in _NEVER_EXPORTED]
        return {name: variables.choices(f"$({name})") for name in names if is_exported(name)}


def _as_one(recipe: list[Inside]) -> Inside:
    """With each line still at its number."""
    pieces = [recipe[0].text]
    for before, line in pairwise(recipe):
        gap = line.first_line - before.first_line - before.text.count("\n")
        pieces.append("\n" * max(gap, 1) + line.text)
    return recipe[0]._replace(text="".join(pieces))


def _automatic(target: str, rule: Rule) -> dict[str, str]:
    distinct = list(dict.fromkeys(rule.prerequisites))
    stem = rule.stem or posixpath.splitext(target)[0]
    lists = {"@": [target], "<": distinct[:1], "^": distinct, "?": distinct, "+": rule.prerequisites}
    automatic = {}
    for name, words in (lists | {"|": rule.order_only, "*": [stem]}).items():
        automatic[name] = " ".join(words)
        automatic[f"{name}D"] = " ".join(posixpath.dirname(each) or "." for each in words)
        automatic[f"{name}F"] = " ".join(map(posixpath.basename, words))
    return automatic
