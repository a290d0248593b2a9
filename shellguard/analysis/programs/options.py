"""A command line, read as most programs read theirs.

Wherever options are named, it is as one string with spaces between them: `"-f --force"`.
"""

from collections.abc import Sequence

from shellguard.analysis.effects.values import Value


class Options:
    def __init__(
        self,
        arguments: Sequence[Value],
        valued: str = "",
        *,
        in_front: bool = False,
        abbreviated: bool = False,
        flags: str = "",
    ) -> None:
        """`valued` options take a value. With `in_front`, the first operand ends the options, as
        for `sudo`. With `abbreviated`, the start of a long option stands for it, as for GNU `rm`.
        Where nearly all long options take a value, `flags` names those that do not.
        """
        self.given: list[tuple[str, Value | None]] = []
        self.operands: list[Value] = []
        self.after_dashes: list[Value] | None = None  # the operands that follow `--`
        self._valued = valued.split()
        self._flags = flags.split()
        self._abbreviated = abbreviated
        waiting = list(reversed(arguments))
        while waiting:
            argument = waiting.pop()
            if argument.text == "--":
                self.after_dashes = waiting[::-1]
                break
            if argument.text.startswith("-") and argument.text != "-":
                self._read_option(argument, waiting)
                continue
            self.operands.append(argument)
            if in_front:
                break
        self.operands += reversed(waiting)

    def has(self, names: str) -> bool:
        wanted = names.split()
        return any(self._is_one_of(name, wanted) for name, _ in self.given)

    def values(self, names: str) -> list[Value]:
        wanted = names.split()
        return [value for name, value in self.given if value is not None and self._is_one_of(name, wanted)]

    def value(self, names: str) -> Value | None:
        return next(reversed(self.values(names)), None)

    @property
    def words(self) -> list[str]:
        return [operand.text for operand in self.operands]

    def _is_one_of(self, name: str, wanted: list[str]) -> bool:
        if self._abbreviated and name.startswith("--"):
            return any(each.startswith(name) for each in wanted)
        return name in wanted

    def _read_option(self, argument: Value, waiting: list[Value]) -> None:
        text = argument.text
        name, equals, attached = text.partition("=")
        if text.startswith("--") or (len(name) > 2 and name in self._valued):
            if equals:
                self.given.append((name, argument.with_text(attached)))
            else:
                is_valued = name in self._valued or (self._flags and name not in self._flags)
                self.given.append((name, waiting.pop() if is_valued and waiting else None))
            return
        if len(name) > 2:  # perhaps a long option with one dash
            self.given.append((name, None))
        for index, letter in enumerate(text[1:64], 2):
            if f"-{letter}" in self._valued:
                value = (
                    argument.with_text(text[index:]) if text[index:] else waiting.pop() if waiting else None
                )
                self.given.append((f"-{letter}", value))
                return
            self.given.append((f"-{letter}", None))


def errexit_in(words: Sequence[str]) -> bool | None:
    """Whether these options of a shell, or of `set`, turn `-e` on or off. None if they do neither."""
    is_on, waiting = None, iter(words)
    for word in waiting:
        if word == "--" or not word.startswith(("-", "+")):
            break
        if word[1:].isalpha():
            named = next(waiting, "") if word.endswith("o") else ""
            if "e" in word or named == "errexit":
                is_on = word.startswith("-")
    return is_on
