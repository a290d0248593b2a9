"""The values of a justfile's expressions. What cannot be known is a hole."""

import posixpath
import re
from collections.abc import Callable, Mapping

from shellguard.analysis.effects.values import HOLE, HOME, has_hole, hole, without_holes
from shellguard.analysis.effects.vocabulary import Inside
from shellguard.analysis.limits import LimitReached
from shellguard.analysis.tasks.just.syntax import Expression
from shellguard.analysis.tasks.project import SYSTEM, Project, below
from shellguard.lazy import regex

_DEEPEST = 100
_FACTS = {"os": SYSTEM, "os_family": "unix", "home_dir": HOME, "just_executable": "just"}
_STYLES = frozenset(
    "CLEAR NORMAL BOLD ITALIC UNDERLINE INVERT HIDE STRIKETHROUGH"
    " BLACK RED GREEN YELLOW BLUE MAGENTA CYAN WHITE".split()
)
_REFERENCE = regex(r"\$\{(\w+)(?::-([^}$]*))?\}|\$(\w+)")
_PLAIN_PATTERN = regex(r"[\w |^$./-]{0,200}")  # no repeats, so it cannot take long
# These give the right answer with a hole in their arguments too.
_ON_ANY_TEXT: dict[str, Callable[..., str]] = {
    "quote": lambda text: "'" + text.replace("'", "'\\''") + "'",
    "join": posixpath.join,
    "clean": posixpath.normpath,
    "trim": str.strip,
    "trim_start": str.lstrip,
    "trim_end": str.rstrip,
    "assert": lambda *_: "",
    "style": lambda _: "",
}
_ON_KNOWN_TEXT: dict[str, Callable[..., str]] = {
    "lowercase": str.lower,
    "uppercase": str.upper,
    "capitalize": str.capitalize,
    "trim_start_match": str.removeprefix,
    "trim_end_match": str.removesuffix,
    "file_name": lambda path: posixpath.basename(path.rstrip("/")),
    "file_stem": lambda path: posixpath.splitext(posixpath.basename(path))[0],
    "extension": lambda path: posixpath.splitext(path)[1][1:],
    "without_extension": lambda path: posixpath.splitext(path)[0],
    "parent_dir": lambda path: posixpath.dirname(path.rstrip("/")) or HOLE,
}


class Stop(Exception):
    """just gives up here."""


class Evaluator:
    def __init__(
        self,
        project: Project,
        variables: Mapping[str, Expression],
        facts: Mapping[str, str],
        shell: Callable[[Inside, list[str]], str],
    ) -> None:
        """`facts` are the results of functions such as `justfile()`. `shell` walks a backtick."""
        self.values: dict[str, str] = {}
        self.takes_else = False  # where a condition is not known
        self.doubts = 0  # how many such conditions have been met
        self._project = project
        self._variables = variables
        self._facts = facts
        self._shell = shell
        self._doubtful: set[str] = set()
        self._depth = 0

    def variable(self, name: str) -> str:
        if name not in self.values or name in self._doubtful:
            if name not in self._variables:
                return "" if name.removeprefix("BG_") in _STYLES else hole(name)
            self._doubtful.discard(name)
            self.values[name], doubts = hole(name), self.doubts  # for one that names itself
            text = self.evaluate(self._variables[name], {})
            self.values[name] = hole(name) if text == HOLE else text
            if self.doubts > doubts:
                self._doubtful.add(name)
        return self.values[name]

    def both_ways(self, action: Callable[[], str]) -> list[str]:
        """Its result if each unknown condition holds, and if none does."""
        doubts, results = self.doubts, [action()]
        if self.doubts > doubts:
            self.takes_else = True
            try:
                results.append(action())
            finally:
                self.takes_else = False
        return list(dict.fromkeys(results))

    def evaluate(self, expression: Expression, parameters: Mapping[str, str]) -> str:
        self._project.step()
        if self._depth > _DEEPEST:
            raise LimitReached(f"its variables nest more than {_DEEPEST} levels deep")
        self._depth += 1
        try:
            return self._project.checked(self._evaluate(expression, parameters))
        finally:
            self._depth -= 1

    def _evaluate(self, expression: Expression, parameters: Mapping[str, str]) -> str:
        kind, text, operands, file, line = expression
        match kind:
            case "text":
                return text
            case "expanded":
                return self._project.with_home(_REFERENCE.sub(self._from_environment, text))
            case "variable":
                return parameters[text] if text in parameters else self.variable(text)
            case "backtick":
                return self._shell(Inside("file", file, text, line), [])
            case "if":
                left, right = (self.evaluate(each, parameters) for each in operands[:2])
                if (holds := _compared(left, text, right)) is not None:
                    return self.evaluate(operands[2 if holds else 3], parameters)
                self.doubts += 1
                chosen = operands[3 if self.takes_else else 2]
                return HOLE if chosen[:2] == ("call", "error") else self.evaluate(chosen, parameters) or HOLE
            case "call":
                return self._call(expression, [self.evaluate(each, parameters) for each in operands])
        result = ""
        for operand in operands:
            value = self.evaluate(operand, parameters)
            result = self._project.checked(result + value) if kind == "+" else value
            if kind == ("||" if value else "&&"):
                break
        return result

    def _from_environment(self, reference: re.Match[str]) -> str:
        name = reference[1] or reference[3]
        return self._project.variable(name) or reference[2] or hole(name)

    def _call(self, call: Expression, arguments: list[str]) -> str:
        project, name = self._project, call.text.removesuffix("_native").replace("directory", "dir")
        match name, arguments:
            case _, []:
                return self._facts.get(name) or _FACTS.get(name, HOLE)
            case "env" | "env_var" | "env_var_or_default", [key, *default]:
                if (value := project.variable(key)) is not None:
                    return value
                return default[0] if default and (default[0] or project.knows_environment) else hole(key)
            case "shell", [code, *rest]:
                return self._shell(Inside("file", call.file, code, call.line), rest)
            case "error", _:
                raise Stop
            case "absolute_path" | "canonicalize", [path]:
                return project.absolute(below(self._facts["working_dir"], path))
            case "path_exists", [path]:
                kind = project.kind(below(self._facts["working_dir"], path))
                return HOLE if kind is None else "false" if kind == "missing" else "true"
            case "require", [program]:
                return program
            case "replace", [text, old, new] if not has_hole(text + old):
                project.check_length(text.count(old) * len(new))
                return text.replace(old, new)
            case "append" | "prepend", [affix, text]:
                project.check_length(len(affix) * len(words := text.split()))
                return " ".join(each + affix if name == "append" else affix + each for each in words)
        function = _ON_ANY_TEXT.get(name) or (not any(map(has_hole, arguments)) and _ON_KNOWN_TEXT.get(name))
        try:
            return function(*arguments) if function else HOLE
        except TypeError:  # the wrong number of arguments
            return HOLE


def _compared(left: str, comparison: str, right: str) -> bool | None:
    if has_hole(left + right):
        is_plainly_filled = comparison[1] == "=" and not (left and right) and without_holes(left + right)
        return comparison == "!=" if is_plainly_filled else None
    if comparison[1] == "=":
        return (left == right) == (comparison == "==")
    return bool(re.search(right, left)) == (comparison == "=~") if _PLAIN_PATTERN.fullmatch(right) else None
