"""Reads a Makefile into variables and rules, as make does before it runs any recipe."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import HOLE, has_hole, without_holes
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.limits import LimitReached, check_word_count
from shellguard.analysis.tasks.make.functions import stem_of
from shellguard.analysis.tasks.make.variables import Variable, Variables, closing, is_filled, split_arguments
from shellguard.analysis.tasks.project import SYSTEM, Project, below
from shellguard.lazy import NamedTuple, regex

_DEEPEST_INCLUDE = 12
_CONDITIONALS = ("ifeq", "ifneq", "ifdef", "ifndef")
_INCLUDES = ("include", "-include", "sinclude")
_MODIFIERS = ("export", "override", "private")
_HEADER_LISTS = (".d", ".dep", ".Po", ".Plo")  # compilers write these, one for each source file
_FIRST_WORD = regex(r"([a-z-]++)(?:[ \t]++|$|(?=\())(?![:+?!]*=|:)")
_SEPARATOR = regex(r"\$[({]|\\#|[#;=]|[+?!]=|:{1,3}+=?")
_COMMENT = regex(r"\$[({]|\\#|#")
_QUOTED_PAIR = regex(r"""(["'])([^"']*)\1\s*(["'])([^"']*)\3""")
# Makefiles branch on this more than on anything else.
_ASKS_FOR_THE_SYSTEM = regex(r"(?:sh -c ')?uname(?: -s)?(?: 2> ?/dev/null)?(?: \|\| echo \w+)?'?")
_KERNELS = {"linux": "Linux", "macos": "Darwin"}
_SUFFIX_RULE = regex(r"(\.\w+)(\.\w+)")


class Rule(NamedTuple):
    prerequisites: list[str]
    order_only: list[str]
    recipe: list[Inside]  # its lines, not yet expanded
    is_additional: bool  # it does not replace an earlier recipe: a double-colon rule, or one in doubt
    stem: str = ""


class Assignment(NamedTuple):
    name: str
    operator: str
    text: str
    modifiers: Sequence[str]


class Makefile:
    def __init__(self, project: Project, include_folders: Sequence[str]) -> None:
        self.variables = Variables(project, self._shell, self._evaluate)
        self.rules: dict[str, list[Rule]] = {}
        self.pattern_rules: list[tuple[str, Rule]] = []
        self.target_variables: dict[str, list[Assignment]] = {}  # by target or pattern
        self.variable_patterns: dict[str, None] = {}
        self.exports: dict[str, bool] = {}
        self.exports_all = False
        self.included: list[str] = []
        self.missing: list[str] = []  # included files that are needed and not there
        self.has_unknown_targets = False
        self.line = Inside("file", "", "")  # the one being read or expanded
        self._project = project
        self._include_folders = include_folders
        self._outputs: dict[str, str] = {}
        self._depth = 0

    def load(self, file: Inside, name: str) -> None:
        self.variables.assign("MAKEFILE_LIST", "+=", name)
        self.parse(file)

    def parse(self, file: Inside) -> None:
        if self._depth > _DEEPEST_INCLUDE:
            raise LimitReached(f"its includes nest more than {_DEEPEST_INCLUDE} levels deep")
        line, doubts = self.line, self.variables.doubts
        self._depth += 1
        try:
            _Parser(self, self._project, file).parse()
        finally:
            self._depth -= 1
            self.line, self.variables.doubts = line, doubts

    def include(self, name: str, *, is_optional: bool) -> None:
        project, name = self._project, self._project.with_home(name)
        if name.endswith(_HEADER_LISTS) or (is_optional and not without_holes(name)):
            return
        names = project.glob(name) if is_pattern(name) or has_hole(name) else [name]
        if names is None:
            self.variables.has_gaps = True
            project.unresolved(f"includes {name}, which was not read: its path is not known")
        for each in names or ():
            self.included.append(each)
            paths = (below(folder, each) for folder in ("", *self._include_folders))
            path = next((path for path in paths if project.kind(path) != "missing"), None)
            if path and (file := project.read(path)):
                self.load(file, each)
            elif path:
                self.variables.has_gaps = True
            elif not (is_optional or self.variables.doubts):
                self.missing.append(each)

    def _evaluate(self, text: str) -> None:
        self.parse(self.line._replace(text=text, position=-1))

    def _shell(self, code: str) -> str:
        if _ASKS_FOR_THE_SYSTEM.fullmatch(code.strip()) and SYSTEM in _KERNELS:
            return _KERNELS[SYSTEM]
        if code not in self._outputs:
            output = self._project.run(self.line._replace(text=code, position=0))
            text = output.text.rstrip("\n").replace("\n", " ")
            self._outputs[code] = self._project.text(output.with_text(text if without_holes(text) else HOLE))
        return self._outputs[code]


class _Parser:
    def __init__(self, makefile: Makefile, project: Project, file: Inside) -> None:
        self._makefile = makefile
        self._variables = makefile.variables
        self._project = project
        self._file = file
        self._lines = self._logical_lines()
        self._recipe: list[Inside] | None = None  # of the rule above
        # For each open conditional: whether this branch is taken, and whether an earlier one was.
        self._conditions: list[tuple[bool | None, bool | None]] = []
        self._is_skipping = False
        self._outer_doubts = self._variables.doubts
        self._prefix = "\t"

    def parse(self) -> None:
        for number, text in self._lines:
            if self._recipe is not None and text.startswith(self._prefix):
                if not self._is_skipping:
                    self._recipe.append(self._at(number, text[1:].replace(f"\n{self._prefix}", "\n")))
            elif (line := text.lstrip()) and line[0] != "#":
                self._makefile.line = self._at(number, "")
                self._statement(_on_one_line(line))

    def _at(self, number: int, text: str) -> Inside:
        is_evaluated = self._file.position < 0  # all of its lines are put down to that of the `$(eval)`
        return Inside("file", self._file.name, text, self._file.first_line if is_evaluated else number)

    def _logical_lines(self) -> Iterator[tuple[int, str]]:
        continued: list[str] = []
        for number, line in enumerate([*self._file.text.split("\n"), ""], 1):
            self._project.step()
            self._project.check_length(len(line))
            continued.append(line)
            if not line.endswith("\\") or (len(line) - len(line.rstrip("\\"))) % 2 == 0:
                yield number - len(continued) + 1, "\n".join(continued)
                continued = []

    def _statement(self, line: str) -> None:
        word, rest = _first_word(line)
        if word in (*_CONDITIONALS, "else", "endif"):
            return self._conditional(word, self._without_comment(rest).strip())
        modifiers, line = _split_modifiers(line)
        word, rest = _first_word(line)
        if word == "define":
            return self._define(self._without_comment(rest), modifiers)
        if self._is_skipping:
            return None
        self._recipe = None
        if word in (*_INCLUDES, "unexport", "undefine", "vpath"):
            return self._directive(word, self._variables.words(self._without_comment(rest)))
        left, separator, right = self._split(line)
        if separator.endswith("="):
            return self._assign(Assignment(left, separator, self._without_comment(right).lstrip(), modifiers))
        if separator.startswith(":"):
            return self._rule(left, separator, right)
        if "export" in modifiers:
            return self._directive("export", self._variables.words(left))
        for expanded in self._variables.choices(left):  # such as `$(eval ...)`, or a whole rule
            if ":" in expanded and "$" in left and "$" not in expanded:
                self._statement(expanded.strip())
        return None

    def _split(self, line: str, *, comments_only: bool = False) -> tuple[str, str, str]:
        """At the first separator that is not inside a reference."""
        pattern, position = _COMMENT if comments_only else _SEPARATOR, 0
        while found := pattern.search(line, position):
            self._project.step()
            if found[0] == "\\#":
                position = found.end()
            elif found[0][0] == "$":
                position = closing(line, found.end() - 1)
            else:
                return line[: found.start()], found[0], line[found.end() :]
        return line, "", ""

    def _without_comment(self, line: str) -> str:
        return self._split(line, comments_only=True)[0].replace("\\#", "#") if "#" in line else line

    def _conditional(self, word: str, rest: str) -> None:
        earlier: bool | None = False
        if word in ("else", "endif") and self._conditions:
            taken, earlier = self._conditions.pop()
            earlier = True if taken or earlier else None if None in (taken, earlier) else False
            self._update()
        if word != "endif":
            word, rest = _first_word(rest) if word == "else" else (word, rest)
            if self._is_skipping or earlier:
                self._conditions.append((False, True))
            else:
                holds = self._holds(word, rest) if word in _CONDITIONALS else True
                # After a branch in doubt, one that holds is in doubt too, and is still the last.
                self._conditions.append((None, True) if holds and earlier is None else (holds, earlier))
            self._update()

    def _update(self) -> None:
        taken = [each for each, _ in self._conditions]
        self._is_skipping = False in taken
        self._variables.doubts = self._outer_doubts + taken.count(None)

    def _holds(self, word: str, text: str) -> bool | None:
        if word.endswith("def"):
            answers = set(map(is_filled, self._variables.tested(f"$(value {text})")))
        else:
            if quoted := _QUOTED_PAIR.match(text):
                left, right = quoted[2], quoted[4]
            else:
                left, right = [*split_arguments(text[1 : text.rfind(")")], 2), ""][:2]
                left, right = left.rstrip(), right.lstrip()
            pairs = self._variables.tested(f"{left}\0{right}")
            answers = {_is_same(*pair.split("\0", 1)) if "\0" in pair else None for pair in pairs}
        answer = answers.pop() if len(answers) == 1 else None
        return None if answer is None else answer != word.startswith("ifn")

    def _define(self, header: str, modifiers: Sequence[str]) -> None:
        body, depth = [], 1
        for _, line in self._lines:
            word = "" if line.startswith(self._prefix) else _first_word(_split_modifiers(line.strip())[1])[0]
            depth += (word == "define") - (word == "endef")
            if not depth:
                break
            body.append(_on_one_line(line))
        if not self._is_skipping:
            name, operator, _ = self._split(header)
            self._assign(Assignment(name, operator or "=", "\n".join(body), modifiers))

    def _directive(self, word: str, names: list[str]) -> None:
        makefile = self._makefile
        # `export $(shell sed 's/=.*//' .env)` is taken to name them all.
        if word.endswith("export") and (not names or (word == "export" and HOLE in names)):
            makefile.exports_all = word == "export"
        for name in names:
            self._project.step()
            if word in _INCLUDES:
                makefile.include(name, is_optional=word != "include")
            elif word.endswith("export"):
                makefile.exports[name] = word == "export"
            elif word == "undefine" and not self._variables.doubts:
                self._variables.table.pop(name, None)

    def _assign(self, assignment: Assignment) -> None:
        name = self._variables.choices(assignment.name)[0].strip()
        apply(self._makefile, assignment._replace(name=name))
        if name == ".RECIPEPREFIX":
            self._prefix = self._variables.value(name)[:1] or "\t"

    def _rule(self, left: str, colons: str, right: str) -> None:
        makefile, words = self._makefile, self._variables.words
        targets = [each.removeprefix("./") for each in words(left.removesuffix("&"))]
        modifiers, rest = _split_modifiers(right.lstrip())
        middle, separator, rest = self._split(rest)
        if separator.endswith("="):
            text = self._without_comment(rest).lstrip()
            if separator.startswith(":"):
                text = self._variables.choices(text, middle.strip())[0].replace("$", "$$")
            assignment = Assignment("".join(words(middle)), separator, text, modifiers)
            for target in targets:
                self._project.step()
                makefile.target_variables.setdefault(target, []).append(assignment)
                if "%" in target:
                    makefile.variable_patterns[target] = None
            return
        pattern = ""
        if separator == ":":  # a static pattern rule
            pattern, (middle, separator, rest) = "".join(words(middle)), self._split(rest)
        elif not separator and modifiers:  # they were prerequisites, such as `export`
            middle = right
        self._recipe = [makefile.line._replace(text=rest)] if separator == ";" else []
        normal, _, order_only = " ".join(words(middle)).partition("|")
        is_additional = colons == "::" or bool(self._variables.doubts)
        rule = Rule(normal.split(), order_only.split(), self._recipe, is_additional)
        check_word_count(len(rule.prerequisites) + len(rule.order_only))
        for target in dict.fromkeys(targets):
            self._project.step()
            self._add(target, with_stem(rule, pattern, target) or rule if pattern else rule)

    def _add(self, target: str, rule: Rule) -> None:
        makefile = self._makefile
        makefile.has_unknown_targets |= has_hole(target) and not _is_a_path(without_holes(target))
        if "%" in target:
            makefile.pattern_rules.append((target, rule))
            return
        if not rule.prerequisites and (suffixes := _SUFFIX_RULE.fullmatch(target)):
            makefile.pattern_rules.append(
                (f"%{suffixes[2]}", rule._replace(prerequisites=[f"%{suffixes[1]}"]))
            )
        makefile.rules.setdefault(target, []).append(rule)
        goal = self._variables.table.get(".DEFAULT_GOAL")
        if not (goal and any(goal.choices)) and (target[:1] != "." or "/" in target):
            self._variables.table[".DEFAULT_GOAL"] = Variable((target,))


def apply(makefile: Makefile, assignment: Assignment) -> None:
    name, operator, text, modifiers = assignment
    makefile.variables.assign(name, operator, text, "override" if "override" in modifiers else "file")
    if "export" in modifiers:
        makefile.exports[name] = True


def with_stem(rule: Rule, pattern: str, target: str) -> Rule | None:
    """A pattern rule as it holds for one target. None if that does not fit."""
    folder = "" if "/" in pattern else target[: target.rfind("/") + 1]
    if not (stem := stem_of(target, pattern) if pattern.startswith("%") else None):
        stem = stem_of(target.removeprefix(folder), pattern)
    else:
        folder = ""
    if not stem:
        return None

    def filled(names: list[str]) -> list[str]:
        return [folder + each.replace("%", stem, 1) if "%" in each else each for each in names]

    return Rule(filled(rule.prerequisites), filled(rule.order_only), *rule[2:4], folder + stem)


def _is_a_path(text: str) -> bool:
    return "." in text or "/" in text


def _first_word(line: str) -> tuple[str, str]:
    """Unless it is the name of a variable or a target, as in `include = a`."""
    found = _FIRST_WORD.match(line)
    return (found[1], line[found.end() :]) if found else ("", line)


def _split_modifiers(line: str) -> tuple[list[str], str]:
    modifiers: list[str] = []
    while len(modifiers) < len(_MODIFIERS) and (first := _first_word(line))[0] in _MODIFIERS:
        modifiers.append(first[0])
        line = first[1]
    return modifiers, line


def _on_one_line(text: str) -> str:
    if "\n" not in text:
        return text
    first, *middle, last = text.split("\\\n")
    return " ".join([first.rstrip(), *filter(None, map(str.strip, middle)), last.lstrip()])


def _is_same(left: str, right: str) -> bool | None:
    if not (has_hole(left) or has_hole(right)):
        return left == right
    return False if not (left and right) and is_filled(left + right) else None
