"""Parses a justfile. An item that is not understood is skipped, since the language is still growing."""

import textwrap
from collections.abc import Iterator

from shellguard.analysis.limits import LimitReached
from shellguard.analysis.tasks.project import SYSTEM, Project
from shellguard.lazy import NamedTuple, regex

_TOKEN = regex(
    r"(?:[ \t]|\\\n)*+(?:#.*)?+("
    r"[xf]?(?:'''(?s:.*?)'''|\"\"\"(?s:\\.|[^\\])*?\"\"\"|'[^']*'|\"(?s:\\.|[^\\\"])*+\")"
    r"|```(?s:.*?)```|`[^`]*`|[A-Za-z_][\w-]*|:=|::|==|!=|=~|!~|&&|\|\||\}\}|(?s:.)|\Z)"
)
_NAME = regex(r"[A-Za-z_][\w-]*")
_BODY_LINE = regex(r"(?:[ \t].*)?(?:\n|\Z)")
_ESCAPE = regex(r"(?s)\\(u\{[0-9a-fA-F]{1,6}\}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_COMPARISONS = ("==", "!=", "=~", "!~")
_OPERATORS = (("||",), ("&&",), ("+", "/"))  # the loosest first
_SYSTEMS = frozenset("android dragonfly freebsd linux macos netbsd openbsd unix windows".split())
_LONGEST_BODY = 64 << 10
_DEEPEST = 40


class NotUnderstood(Exception):
    pass


class Expression(NamedTuple):
    kind: str  # text, expanded (as in x'~/a'), variable, backtick, call, if, or an operator
    text: str = ""
    operands: "tuple[Expression, ...]" = ()
    file: str = ""
    line: int = 0


class Parameter(NamedTuple):
    name: str
    default: Expression | None
    variadic: str  # `*`, `+` or nothing
    is_exported: bool


class Dependency(NamedTuple):
    path: list[str]
    arguments: tuple[Expression, ...]


class Recipe(NamedTuple):
    name: str
    attributes: dict[str, list[tuple[str, ...]]]  # each with the arguments of each use
    parameters: list[Parameter]
    before: list[Dependency]
    after: list[Dependency]
    body: str
    file: str
    line: int  # the body's first


class Justfile:
    def __init__(self) -> None:
        self.recipes: list[Recipe] = []
        self.variables: dict[str, Expression] = {}
        self.exported: set[str] = set()
        self.aliases: dict[str, list[str]] = {}
        self.settings: dict[str, tuple[Expression, ...]] = {}
        self.imports: list[tuple[Expression, bool]] = []  # with whether each is optional
        self.modules: dict[str, Expression | None] = {}
        self.skipped: list[int] = []  # lines


class Parser:
    def __init__(self, text: str, file: str, project: Project, line: int = 1) -> None:
        self._text = text
        self._file = file
        self._project = project
        self._token = ""
        self._start = self._end = 0  # of that token
        self._counted = 0, line
        self._brackets = 0
        self._depth = 0

    def justfile(self) -> Justfile:
        justfile = Justfile()
        attributes: dict[str, list[tuple[str, ...]]] = {}
        self._next()
        while self._token:
            start, line = self._start, self._line()
            try:
                if self._token == "[":
                    self._attributes(attributes)
                elif not self._accept("\n"):
                    given, attributes = attributes, {}
                    systems = _SYSTEMS & given.keys()
                    is_for_others = systems and not systems & {SYSTEM, "unix"}
                    self._item(Justfile() if is_for_others else justfile, given)
            except NotUnderstood:
                justfile.skipped.append(line)
                self._brackets = self._depth = 0
                self._end = self._text.find("\n", max(start, self._start)) + 1 or len(self._text)
                self._body()
        return justfile

    def fragments(self) -> Iterator[Expression]:
        """Of a text with `{{ }}` in it."""
        position = 0
        while (start := self._text.find("{{", position)) >= 0:
            self._project.step()
            yield Expression("text", self._text[position:start])
            if self._text.startswith("{{{{", start):
                yield Expression("text", "{{")
                position = start + 4
                continue
            self._end, self._brackets = start + 2, 1
            self._next()
            yield self._expression()
            if self._token != "}}":
                raise NotUnderstood
            position = self._end
        yield Expression("text", self._text[position:])

    def _line(self) -> int:
        position, line = self._counted
        self._counted = self._start, line + self._text.count("\n", position, self._start)
        return self._counted[1]

    def _next(self) -> str:
        """Gives the token that it leaves behind."""
        token = self._token
        self._brackets += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        while found := _TOKEN.match(self._text, self._end):
            self._project.step()
            self._token, self._start, self._end = found[1], found.start(1), found.end()
            if self._token != "\n" or self._brackets <= 0:
                break
        return token

    def _accept(self, token: str) -> bool:
        return self._token == token and bool(self._next())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise NotUnderstood

    def _name(self) -> str:
        if not _NAME.fullmatch(self._token):
            raise NotUnderstood
        return self._next()

    def _path(self) -> list[str]:
        path = [self._name()]
        while self._accept("::"):
            path.append(self._name())
        return path

    def _attributes(self, attributes: dict[str, list[tuple[str, ...]]]) -> None:
        self._next()
        while not self._accept("]"):
            name, arguments = self._name(), []
            if self._accept(":"):
                arguments.append(self._value().text)
            elif self._accept("("):
                while not self._accept(")"):  # `long='x'` gives `long`, `=` and `x`
                    arguments.append(self._next() if self._token == "=" else self._value().text)
                    self._accept(",")
            attributes.setdefault(name, []).append(tuple(arguments))
            self._accept(",")

    def _item(self, justfile: Justfile, attributes: dict[str, list[tuple[str, ...]]]) -> None:
        self._accept("@")
        line = self._text[self._start : self._text.find("\n", self._start) + 1 or None].partition("#")[0]
        name = self._name()
        is_statement = ":=" in line or ":" not in line  # or else `set` and the like name a recipe
        while name in ("export", "eager") and is_statement and self._token != ":=":
            keyword, name = name, self._name()
            justfile.exported |= {name} if keyword == "export" else set()
        if self._accept(":="):
            justfile.variables[name] = self._expression()
        elif name == "alias" and is_statement:
            alias = self._name()
            self._expect(":=")
            justfile.aliases[alias] = self._path()
        elif name == "set" and is_statement:
            setting = self._name()
            justfile.settings[setting] = (
                self._setting() if self._accept(":=") else (Expression("text", "true"),)
            )
        elif name == "import" and (self._token == "?" or self._token[-1:] in ("'", '"')):
            is_optional = self._accept("?")
            justfile.imports.append((self._value(), is_optional))
        elif name == "mod" and is_statement:
            self._accept("?")
            module = self._name()
            justfile.modules[module] = None if self._token in ("\n", "") else self._value()
        elif name == "unexport" and is_statement:
            self._name()
        else:
            justfile.recipes.append(self._recipe(name, attributes))
            return
        if self._token:
            self._expect("\n")

    def _setting(self) -> tuple[Expression, ...]:
        if self._accept("["):
            return self._list("]")
        return (Expression("text", self._next()) if self._token in ("true", "false") else self._expression(),)

    def _recipe(self, name: str, attributes: dict[str, list[tuple[str, ...]]]) -> Recipe:
        parameters = []
        while not self._accept(":"):
            variadic = self._next() if self._token in ("*", "+") else ""
            is_exported = self._accept("$")
            parameter = self._name()
            default = self._value() if self._accept("=") else None
            parameters.append(Parameter(parameter, default, variadic, is_exported))
        before = self._dependencies()
        after = self._dependencies() if self._accept("&&") else []
        line = self._line() + 1
        return Recipe(name, attributes, parameters, before, after, self._body(), self._file, line)

    def _dependencies(self) -> list[Dependency]:
        dependencies = []
        while self._token not in ("&&", "\n", ""):
            has_arguments, arguments = self._accept("("), []
            path = self._path()
            while has_arguments and not self._accept(")"):
                arguments.append(self._expression())
            dependencies.append(Dependency(path, tuple(arguments)))
        return dependencies

    def _body(self) -> str:
        start = self._end
        while (line := _BODY_LINE.match(self._text, self._end)) and line[0]:
            self._project.step()
            self._end = line.end()
            if self._end - start > _LONGEST_BODY:
                raise LimitReached(f"a recipe is longer than {_LONGEST_BODY >> 10} KiB")
        body, self._token = self._text[start : self._end], ""
        self._next()
        return body

    def _expression(self, level: int = 0) -> Expression:
        if level == len(_OPERATORS):
            return self._conditional() if self._accept("if") else self._value()
        operands = [
            Expression("text") if self._token == "/" == _OPERATORS[level][-1] else self._expression(level + 1)
        ]
        while self._token in _OPERATORS[level]:
            operands += [Expression("text", "/")] * (self._next() == "/")
            operands.append(self._expression(level + 1))
        return Expression(_OPERATORS[level][0], "", tuple(operands)) if operands[1:] else operands[0]

    def _nested(self) -> Expression:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise LimitReached(f"it nests more than {_DEEPEST} levels deep")
        expression = self._expression()
        self._depth -= 1
        return expression

    def _conditional(self) -> Expression:
        left = self._nested()
        if (comparison := self._next()) not in _COMPARISONS:
            raise NotUnderstood
        right, then = self._nested(), self._block()
        while self._accept("\n"):
            pass
        self._expect("else")
        otherwise = self._nested() if self._token == "if" else self._block()
        return Expression("if", comparison, (left, right, then, otherwise))

    def _block(self) -> Expression:
        self._expect("{")
        expression = self._nested()
        if self._token == "}}":  # as in `{'b'}}}`
            self._token, self._end = "}", self._end - 1
        self._expect("}")
        return expression

    def _list(self, closing: str) -> tuple[Expression, ...]:
        items = []
        while not self._accept(closing):
            items.append(self._nested())
            self._accept(",")
        return tuple(items)

    def _value(self) -> Expression:
        line = self._line()
        if self._accept("("):
            return Expression("+", "", self._list(")"))
        if len(self._token) > 1 and self._token[-1] in "'\"`":
            return self._string(self._next(), line)
        name = self._name()
        if name == "assert" and self._accept("("):
            while self._token and self._token != ",":
                self._next()
            self._expect(",")
            return Expression("call", name, self._list(")"))
        if self._text[self._start - 1 : self._end] != " (" and self._accept("("):
            return Expression("call", name, self._list(")"), self._file, line)
        return Expression("variable", name)

    def _string(self, token: str, line: int) -> Expression:
        quote, prefix = token[-1], token[0] * token[0].isalpha()
        text = token.removeprefix(prefix)
        if len(text) >= 6 and text.startswith(quote * 3):
            line += text[3] == "\n"
            text = textwrap.dedent(text[3:-3]).removeprefix("\n")
        else:
            text = text[1:-1]
        if quote == '"':
            text = _ESCAPE.sub(lambda found: _unescaped(found[1]), text)
        if prefix == "f":
            return Expression("+", "", tuple(Parser(text, self._file, self._project, line).fragments()))
        kind = "backtick" if quote == "`" else "expanded" if prefix else "text"
        return Expression(kind, text, (), self._file, line)


def _unescaped(escape: str) -> str:
    if len(escape) == 1:
        return _ESCAPED.get(escape, escape)
    code = int(escape[2:-1], 16)
    return chr(code) if code < 0xD800 else "\ufffd"
