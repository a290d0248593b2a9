"""What `$name` and `${name...}` stand for."""

from itertools import pairwise

from shellguard.effects.frame import Frame
from shellguard.effects.operators import apply_operator
from shellguard.effects.places import names_a_credential
from shellguard.effects.scope import NO_UNSET
from shellguard.effects.values import EMPTY, HOLE, HOME, From, Origin, Value, emptied, hole, join, never_empty
from shellguard.effects.vocabulary import RunsCode
from shellguard.lazy import TYPE_CHECKING
from shellguard.syntax.tree import Parameter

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


class Parameters:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope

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

    def expand(self, part: Parameter, frame: Frame) -> list[Value]:
        expander = self._walker.expander
        subscript, operand = expander.value(part.subscript, frame), expander.value(part.operand, frame)
        if subscript.text:
            expander.arithmetic(subscript, frame)
        items = list(self.variable(part.name, frame)) if part.name else [operand]
        if part.prefix == "!" and items and (target := items[0].text).isidentifier():
            items = list(self.variable(target, frame))
        elif part.prefix in ("!", "#"):
            return [Value(HOLE)]
        items = self._selected(items, part, subscript.text, frame)
        if "e" in part.prefix or (part.operator, operand.text) == ("@", "P"):
            self._walker.emit(RunsCode(frame.site, join(items)))
            return [expander.evaluate(item, frame) for item in items]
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
            self._walker.expander.arithmetic(operand, frame)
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
