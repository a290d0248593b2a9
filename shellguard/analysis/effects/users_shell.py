"""The aliases and functions that the user's shell had before the paste."""

from collections.abc import Callable, Sequence

from shellguard.analysis.effects.dispatch import run_command
from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.values import Value, join, without_markers
from shellguard.analysis.effects.vocabulary import Inside, Runs
from shellguard.analysis.programs.spec import UNKNOWN, knows, resolve, spec_of
from shellguard.analysis.syntax import parse, tree
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Word
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

# Tools wrap these to follow the user around, and the wrapper still does what the builtin does.
_TAKEN_AS_BUILT_IN = frozenset({"cd", "pushd", "popd", "chdir", "source", ".", "builtin", "command", "exit"})
_PLAIN_WORD = regex(r"[\w.,:@%+=/-]+")


class UsersShell:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._names = walker.local.place.names
        self._functions: dict[str, tree.Function | None] = {}

    def has_aliases_in(self, words: Sequence[Word], frame: Frame) -> bool:
        if not (words and (self._names.aliases or self._names.global_aliases)):
            return False
        return any(self._alias(word, frame, is_command=at == 0) for at, word in enumerate(words))

    def run_with_aliases(self, words: Sequence[Word], fields: Sequence[list[Value]], frame: Frame) -> Value:
        """An alias is text, and may hold a pipe or a second command, so the whole line is read anew.

        The other words have been expanded already, and come in as arguments.
        """
        pieces: list[str] = []
        arguments: list[Value] = []
        used: list[Inside] = []
        is_command = True
        for word, values in zip(words, fields, strict=True):
            alias = self._alias(word, frame, is_command=is_command)
            follows_an_alias = is_command and bool(used)
            is_command = alias is not None and alias.text.endswith((" ", "\t"))
            if alias:
                used.append(alias)
                pieces.append(self._nested(alias.text, used) if follows_an_alias else alias.text)
            elif word.bare and _PLAIN_WORD.fullmatch(word.bare):
                pieces.append(word.bare)
            else:
                pieces += [f'"${{{len(arguments) + number}}}"' for number in range(1, len(values) + 1)]
                arguments += values

        def expanded(waiting: list[Inside], frame: Frame) -> Value:
            alias, *rest = waiting
            with self._walker.definitions.entered(f"alias {alias.name}", [tuple(arguments)]):
                if rest:
                    return self._walker.local.within(alias, frame, lambda inner: expanded(rest, inner))
                return self._walker.local.walk(alias, frame, " ".join(pieces))

        as_written = [value for values in fields for value in values]
        return self._or_the_program(
            words[0].bare or "",
            lambda: expanded(used, frame),
            lambda: run_command(self._walker, as_written, frame),
        )

    def run(self, name: str, arguments: list[Value], frame: Frame, program: Callable[[], Value]) -> Value:
        """The user's function of this name if there is one, and otherwise the `program`."""
        if name not in self._names.functions or not self._reaches(name, frame):
            return program()
        if self._scope.was_unset(f"{name}()") or not (function := self._function(name, frame)):
            return program()

        def call(inner: Frame) -> Value:
            with self._scope.temporarily([f"{name}()"]):
                self._walker.definitions.define_function(function, inner)
            return self._walker.definitions.run_function(function, [tuple(arguments)], inner)

        code = Inside("function", name, without_markers(self._names.functions[name]))
        inner = frame._replace(dialect=frame.dialect._replace(comments=True))
        return self._or_the_program(name, lambda: self._walker.local.within(code, inner, call), program)

    def _or_the_program(
        self, name: str, definition: Callable[[], Value], program: Callable[[], Value]
    ) -> Value:
        """After `alias git=hub`, the program that we do not know is taken to act like the one that we do."""
        effects = self._walker.effects
        start = len(effects)
        output = definition()
        if not knows(original := resolve(name)[0]):
            return output
        started = {resolve(each.program)[0] for each in effects[start:] if isinstance(each, Runs)}
        if original in started or (started and all(spec_of(each) is not UNKNOWN for each in started)):
            return output
        return join([output, program()])

    def _nested(self, text: str, used: list[Inside]) -> str:
        """After `sudo `, an alias's own first word is expanded too, though it starts no command."""
        first, blank, rest = text.lstrip().partition(" ")
        if first not in self._names.aliases or any(each.name == first for each in used):
            return text
        used.append(Inside("alias", first, without_markers(self._names.aliases[first])))
        return self._nested(used[-1].text, used) + blank + rest

    def _alias(self, word: Word, frame: Frame, *, is_command: bool) -> Inside | None:
        name = word.bare or ""
        text = self._names.global_aliases.get(name)
        if text is None and is_command:
            text = self._names.aliases.get(name)
        if (
            text is None
            or not self._reaches(name, frame)
            or self._walker.definitions.is_running(f"alias {name}")
        ):
            return None
        if self._scope.was_unset(f"alias {name}") or self._scope.items(f"alias {name}"):
            return None
        # The shell expanded those in a function when it defined it.
        if frame.site.inside and frame.site.inside.kind == "function" and frame.follows_inside:
            return None
        return Inside("alias", name, without_markers(text))

    def _reaches(self, name: str, frame: Frame) -> bool:
        is_in_the_shell = self._walker.local.applies(frame) and not self._scope.is_in_a_child
        return is_in_the_shell and name not in _TAKEN_AS_BUILT_IN

    def _function(self, name: str, frame: Frame) -> tree.Function | None:
        if name not in self._functions:
            text, dialect = (
                without_markers(self._names.functions[name]),
                frame.dialect._replace(comments=True),
            )
            statements = parse(Source(text, dialect, self._walker.budget))
            self._functions[name] = next(
                (each for each in statements if isinstance(each, tree.Function)), None
            )
        return self._functions[name]
