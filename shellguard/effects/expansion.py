"""Words to values, as a shell expands them. Commands met on the way are walked."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from shellguard.effects.braces import expand_braces
from shellguard.effects.frame import Frame
from shellguard.effects.operators import apply_operator
from shellguard.effects.places import names_a_credential
from shellguard.effects.scope import NO_UNSET
from shellguard.effects.values import (
    EMPTY,
    HOLE,
    HOME,
    From,
    Origin,
    Value,
    emptied,
    has_hole,
    hole,
    join,
    never_empty,
)
from shellguard.effects.vocabulary import RunsCode
from shellguard.lazy import TYPE_CHECKING, regex
from shellguard.limits import check_word_count
from shellguard.syntax import parse_expansions
from shellguard.syntax.source import Source
from shellguard.syntax.tree import Arithmetic, Array, Parameter, Part, Substitution, Text, Word

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

# What these hold on nearly every machine, as far as it matters here.
_ENVIRONMENT = {
    "HOME": HOME,
    "PWD": ".",
    "IFS": " \t\n",
    "SHELL": "/bin/sh",
    "BASH": "/bin/bash",
    "0": hole("sh"),
    "ZDOTDIR": HOME,
    "HISTFILE": f"{HOME}/.shell_history",
    "KUBECONFIG": f"{HOME}/.kube/config",
    "XDG_CONFIG_HOME": f"{HOME}/.config",
    "XDG_CACHE_HOME": f"{HOME}/.cache",
    "XDG_DATA_HOME": f"{HOME}/.local/share",
}
_ALWAYS_SET = frozenset(
    {"USER", "LOGNAME", "UID", "RANDOM", "PATH", "HOSTNAME", "OLDPWD", "$", "!", "?", "#"}
)
_TILDE = regex(r"~(\+|[a-z_][\w.-]*)?(?=/|$)")


class Expander:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._being_evaluated: set[str] = set()

    def fields(self, words: Iterable[Word], frame: Frame) -> list[Value]:
        fields: list[Value] = []
        for word in words:
            span = frame.locate(word.span)
            if len(word.parts) == 1 and (text := _literal(word.parts[0])):
                fields.append(Value(text, (), span))
            else:
                for parts in expand_braces(word.parts, self._walker.budget):
                    for field in self._split(parts, frame):
                        fields.append(Value(field.text, field.origins, span))
            check_word_count(len(fields))
        return fields

    def value(self, word: Word | None, frame: Frame) -> Value:
        """One value with no splitting, as on the right of an assignment."""
        if word is None:
            return EMPTY
        value = join([join(self._items(part, frame), " ") for part in self._with_home(list(word.parts))])
        return Value(value.text, value.origins, frame.locate(word.span))

    def evaluate(self, text: Value, frame: Frame) -> Value:
        """Expand text a second time, as a prompt or a subscript is."""
        if "$" not in text.text and "`" not in text.text:
            return text
        with self._walker.budget:
            word = parse_expansions(Source(text.text, frame.dialect, self._walker.budget))
            return self.value(word, frame._replace(offset=None, hole_origins=text.origins))

    def arithmetic(self, expression: Value, frame: Frame) -> None:
        """A name in arithmetic is evaluated in turn, and a subscript in it can run commands."""
        if "[" in expression.text:
            self.evaluate(expression, frame)
        for name in set(re.findall(r"[A-Za-z_]\w*", expression.text)) - self._being_evaluated:
            if items := self._scope.items(name):
                self._being_evaluated.add(name)
                with self._walker.budget:
                    self.arithmetic(join(items, " "), frame)
                self._being_evaluated.remove(name)

    def variable(self, name: str, frame: Frame) -> tuple[Value, ...]:
        if _is_position(name) and (arguments := self._scope.items("@")) is not None:
            position = int(name[:9])
            # An unknown argument may stand for several.
            return arguments[position - 1 : position] or tuple(a for a in arguments[-1:] if a.known is None)
        if (items := self._scope.items("@" if name == "*" else name)) is not None:
            return items
        if name in _ENVIRONMENT:
            return (Value(_ENVIRONMENT[name]),)
        is_checked = name in _ALWAYS_SET or self._scope.items(NO_UNSET) is not None
        origins = (Origin(From.CREDENTIAL, name, frame.site.span),) if names_a_credential(name) else ()
        return (Value(hole(name, may_be_empty=not is_checked), origins),)

    def note_tested(self, words: list[Value]) -> None:
        """A paste that tests whether a variable is empty is taken to act on the answer."""
        for operator, operand in pairwise(words):
            rest, names = emptied(operand.text)
            if operator.text in ("-n", "-z", "-d", "-e") and not rest and len(names) == 1:
                held = self._scope.items(names[0])  # it may have been set anew in the meantime
                if held is None or join(held).text == operand.text:
                    self._scope.set(names[0], operand.with_text(never_empty(operand.text)))

    def _set(self, name: str, *items: Value) -> None:
        arguments = self._scope.items("@")
        if not _is_position(name) or arguments is None:
            self._scope.set(name, *items)
        elif (position := int(name[:9])) <= len(arguments):
            self._scope.set("@", *arguments[: position - 1], join(items), *arguments[position:])

    def _split(self, parts: list[Part], frame: Frame) -> Iterator[Value]:
        field: list[Value] = []
        for part in self._with_home(parts):
            items = self._items(part, frame)
            quoted = getattr(part, "quoted", True)
            if isinstance(part, Text) or quoted:
                pieces = items
            else:
                pieces = [piece for item in items for piece in self._pieces(item, part, frame)]
            for index, piece in enumerate(pieces):
                if index and field:
                    yield join(field)
                    field = []
                if piece.text or quoted:
                    field.append(piece)
        if field:
            yield join(field)

    def _pieces(self, item: Value, part: Part, frame: Frame) -> list[Value]:
        """An unquoted expansion, split. zsh and fish leave variables whole."""
        shell = frame.dialect.shell
        if isinstance(part, Parameter) and shell != "bash" and not ("=" in part.prefix or "(" in part.prefix):
            return [item]
        separators = "\n" if shell == "fish" else join(self.variable("IFS", frame)).text[:32]
        if not separators or has_hole(separators):
            return [item]
        texts = re.split(f"[{re.escape(separators)}]+", item.text)
        check_word_count(len(texts))
        return [item.with_text(text) for text in texts]

    def _with_home(self, parts: list[Part]) -> list[Part]:
        first = parts[0] if parts else None
        if not isinstance(first, Text) or first.quoted or "~" not in first.text:
            return parts
        # bash also expands it after the `=` of a word such as `if=~/disk.img`.
        name = re.match(r"\w+=|", first.text)
        tilde = name and _TILDE.match(first.text, name.end())
        if not tilde:
            return parts
        user = tilde[1]
        home: Part = (
            Parameter("PWD" if user else "HOME", True) if user in (None, "+") else Text(f"/home/{user}")
        )
        return [Text(first.text[: tilde.start()]), home, Text(first.text[tilde.end() :]), *parts[1:]]

    def _items(self, part: Part, frame: Frame) -> list[Value]:
        self._walker.budget.step()
        if isinstance(part, Text):
            if part.encoded:
                return [Value(part.text, (Origin(From.DECODING, "escapes", frame.site.span, part.text),))]
            return [Value(part.text, frame.hole_origins if has_hole(part.text) else ())]
        if isinstance(part, Parameter):
            return self._parameter(part, frame)
        if isinstance(part, Substitution):
            return [self._substitution(part, frame)]
        if isinstance(part, Arithmetic):
            expression = self.value(part.expression, frame)
            self.arithmetic(expression, frame)
            return [Value(expression.text if expression.text.isdecimal() else HOLE)]
        return [join(self.fields(part.items, frame), " ")] if isinstance(part, Array) else []

    def _substitution(self, part: Substitution, frame: Frame) -> Value:
        def run(stdin: Value) -> Value:
            with self._scope.subshell():
                return self._walker.walk(part.body, frame._replace(stdin=stdin))

        output = run(EMPTY if part.kind == ">" else frame.stdin)
        if part.kind == "$":
            return output.with_text(output.text.rstrip("\n"))
        return Value(self._walker.files.pipe(output, reader=run if part.kind == ">" else None))

    def _parameter(self, part: Parameter, frame: Frame) -> list[Value]:
        subscript, operand = self.value(part.subscript, frame), self.value(part.operand, frame)
        if subscript.text:
            self.arithmetic(subscript, frame)
        items = list(self.variable(part.name, frame)) if part.name else [operand]
        if part.prefix == "!" and items and (target := items[0].text).isidentifier():
            items = list(self.variable(target, frame))
        elif part.prefix in ("!", "#"):
            return [Value(HOLE)]
        items = self._selected(items, part, subscript.text, frame)
        if "e" in part.prefix or (part.operator, operand.text) == ("@", "P"):
            self._walker.emit(RunsCode(frame.site, join(items)))
            return [self.evaluate(item, frame) for item in items]
        return self._operated(items, part, operand, frame) if part.name and part.operator else items

    def _selected(self, items: list[Value], part: Parameter, subscript: str, frame: Frame) -> list[Value]:
        shell = frame.dialect.shell
        if part.name == "*" or subscript == "*" or (part.quoted and shell != "bash" and not subscript):
            return items if part.name == "@" and shell != "fish" else [join(items, " ")]
        if subscript.isdecimal() and items:
            index = int(subscript[:9]) - (shell != "bash")
            return items[index : index + 1] or [join(items).with_text(HOLE)]
        if subscript not in ("", "@"):
            return [join(items, " ")] if len(items) < 2 else items  # any of them
        return items if subscript or part.name == "@" or shell != "bash" else items[:1] or [EMPTY]

    def _operated(self, items: list[Value], part: Parameter, operand: Value, frame: Frame) -> list[Value]:
        whole, operator = join(items, " "), part.operator.removeprefix(":") or ":"
        if operator in ("-", "="):
            # Of a variable from outside nothing is known, and the default is what the author expects.
            if emptied(whole.text)[0] or not operand.text:
                return items
            if operator == "=":
                self._set(part.name, operand)
            return [operand.with_origins(*whole.origins)]
        if operator == "+":
            return [operand if whole.text else EMPTY]
        if operator == "?":
            checked = [item.with_text(never_empty(item.text) or HOLE) for item in items]
            self._set(part.name, *checked)
            return checked
        if operator == ":":
            self.arithmetic(operand, frame)
            if len(items) > 1:
                return (
                    items[int(operand.text[:9]) - (part.name == "@") :] if operand.text.isdecimal() else items
                )
        return [self._edited(item, operator, operand) for item in items]

    def _edited(self, item: Value, operator: str, operand: Value) -> Value:
        self._walker.budget.check_clock()
        if item.known is None:
            return item
        text = None if operand.known is None else apply_operator(item.text, operator, operand.text)
        return Value(HOLE if text is None else text, item.origins).with_origins(*operand.origins)


def _is_position(name: str) -> bool:
    return name.isdecimal() and name != "0"


def _literal(part: Part) -> str | None:
    """The text, if expansion leaves it as it is."""
    if not isinstance(part, Text) or part.encoded or has_hole(part.text):
        return None
    return part.text if part.quoted or not ("{" in part.text or "~" in part.text) else None


def variables_in(words: Iterable[Word | None]) -> Iterator[str]:
    """The variables that these words read themselves, not those that their substitutions read."""
    for word in words:
        for part in word.parts if word else ():
            if isinstance(part, Parameter):
                yield "@" if part.name.isdecimal() or part.name == "*" else part.name
                yield from variables_in((part.subscript, part.operand))
            elif isinstance(part, Array):
                yield from variables_in(part.items)
