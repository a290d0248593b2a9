"""The one option parser: a command line, read as its program's spec says.

Wherever options are named, it is as one string with spaces between them. Any declared spelling will do.
"""

from collections.abc import Sequence

from shellguard.analysis.effects.paths import matches
from shellguard.analysis.effects.values import Value
from shellguard.analysis.programs.spec import Level, resolve, spec_of
from shellguard.lazy import NamedTuple

_DRY_RUN = ("--dry-run", "--dryrun", "--what-if", "--noop", "--simulate")
_HELP = ("--help", "-help")
_OFF = ("false", "f", "0", "no", "none")
_ON = ("true", "t", "1", "yes", "client", "server")
_VALUES_TAKEN = {"=": 1, "=...": 1, "==": 2}
_LONGEST_BUNDLE = 64


class Option(NamedTuple):
    """One option as it was given."""

    names: tuple[str, ...]  # all that it goes by
    value: Value | None
    takes: str | None  # what its declaration ends in; None if it has none
    is_doubtful: bool = False  # it follows an undeclared letter, whose value it may be part of

    @property
    def is_off(self) -> bool:
        """As in `--force=false` and `--dry-run=none`."""
        if self.value is None or self.takes in _VALUES_TAKEN:
            return False
        return self.value.text.lower() in (_OFF if self.takes == "" else ("false", "none"))


class Options:
    def __init__(self) -> None:
        self.given: list[Option] = []

    def has(self, names: str) -> bool:
        return any(map(self.is_on, names.split()))

    def is_on(self, name: str) -> bool:
        """The last word on it counts: `--force --no-force` is off."""
        negated: set[str] = set()
        for option in reversed(self.given):
            if name in option.names:
                return not option.is_off and negated.isdisjoint(option.names)
            if option.names[-1].startswith("--no-"):
                negated.add("--" + option.names[-1].removeprefix("--no-"))
        return False

    def values(self, names: str) -> list[Value]:
        wanted = set(names.split())
        return [each.value for each in self.given if each.value and not wanted.isdisjoint(each.names)]

    def value(self, names: str) -> Value | None:
        return next(reversed(self.values(names)), None)


class Invocation(Options):
    def __init__(self, name: str, arguments: Sequence[Value]) -> None:
        super().__init__()
        self.program, *implied = resolve(name)
        self.spec = spec_of(self.program)
        self.arguments = [*map(Value, implied), *arguments]
        self.globals = Options()  # those that can stand only before the subcommand
        self.operands: list[Value] = []  # subcommands included
        self.subcommand: list[str] = []  # the first operands, as far as the spec declares them
        self.after_dashes: list[Value] | None = None  # the operands that follow `--`
        # The positions of operands that follow an undeclared option, and so may be its value.
        self.doubtful: set[int] = set()
        self._levels = [self.spec.root]
        self._takes_subcommand = True
        self._read(self.arguments[::-1])

    @property
    def words(self) -> list[str]:
        return [operand.text for operand in self.operands]

    @property
    def is_dry_run(self) -> bool:
        """Not with a value that may turn it off, as in `--dry-run=$DRY`."""
        names = [name for name in (*_DRY_RUN, *self._listed("dry_run")) if self.is_on(name)]
        last = (next(each for each in reversed(self.given) if name in each.names) for name in names)
        return any(
            not each.value or each.takes in _VALUES_TAKEN or each.value.text.lower() in _ON for each in last
        )

    @property
    def asks_for_help(self) -> bool:
        """Or for the version. `-h` is often a host, and `help` can be the name of what is deleted."""
        listed, texts = self._listed("help"), [each.text for each in self.arguments[-2:]]
        if any(self.is_on(name) or self.globals.is_on(name) for name in (*_HELP, *listed)):
            return True
        if texts in (["--version"], ["-V"]) or (
            "help" in listed and self.words[-1:] == ["help"] and not self._has_values()
        ):
            return True
        if texts[-1:] == ["-h"] and self.given[-1:] == [Option(("-h",), None, None)]:
            return len(texts) == 1 or self.spec.has_subcommands
        if not self.operands or self.operands[0].text != "help":
            return False
        has_verbs = any(row.changes and [*row.operands[:1]] == [["..."]] for row in self.spec.usages)
        return self.spec.has_subcommands or (
            has_verbs and 0 not in self.doubtful and "/dev/" not in texts[-1]
        )

    @property
    def only_looks(self) -> bool:
        return self.is_dry_run or self.asks_for_help

    def _has_values(self) -> bool:
        """After `--names faq`, a last `help` is one more name."""
        return any(each.takes is None and each.value for each in self.given)

    def _listed(self, key: str) -> list[str]:
        return [name for level in self._levels for name in level.get(key, ())]

    def _read(self, waiting: list[Value]) -> None:
        may_be_value = False
        while waiting:
            argument = waiting.pop()
            if argument.text == "--" and self.spec.prefixes and self._is_before_operands():
                continue
            if argument.text == "--":
                self.after_dashes = waiting[::-1]
                break
            if argument.text.startswith("-") and argument.text != "-":
                may_be_value = self._read_option(argument, waiting)
                continue
            if not self._read_operand(argument, may_be_value):
                break
            may_be_value = False
        while self.after_dashes is None and self._levels[-1].get("interspersed") and waiting:
            argument = waiting.pop()
            if argument.text == "--":
                break
            if self._declared(argument.text.partition("=")[0]):
                self._read_option(argument, waiting)
            else:
                self.operands.append(argument)
        self.operands += reversed(waiting)

    def _is_before_operands(self) -> bool:
        """Values of undeclared options aside. Prefixes stand here, as in `terragrunt run --all -- apply`."""
        return len(self.operands) == len(self.doubtful)

    def _read_operand(self, operand: Value, may_be_value: bool) -> bool:
        """False if it ends the options."""
        level = self._levels[-1]
        if self._is_before_operands() and any(matches(operand.text, each) for each in self.spec.prefixes):
            return True
        self.operands.append(operand)
        if self._takes_subcommand and operand.text in level["subcommands"]:
            self._levels.append(level["subcommands"][operand.text])
            self.subcommand.append(operand.text)
            return True
        if may_be_value:
            self.doubtful.add(len(self.operands) - 1)
        else:
            self._takes_subcommand = False
        ends_at = level.get("options_first")  # true counts as 1
        return not ends_at or len(self.operands) - len(self.subcommand) < ends_at

    def _read_option(self, argument: Value, waiting: list[Value]) -> bool:
        """True if the next word may or may not be its value."""
        text = argument.text
        name, equals, attached = text.partition("=")
        is_long = text.startswith("--") or self.spec.single_dash or (len(name) > 2 and self._declared(name))
        if not is_long:
            return self._read_bundle(argument, waiting)
        into, names, takes = self._declared(name) or self._abbreviated(name) or self._undeclared(name)
        value = argument.with_text(attached) if equals else self._take(takes, waiting)
        if takes is None and not equals and self.operands and self._levels[-1].get("assume_values"):
            value = waiting.pop() if waiting and not waiting[-1].text.startswith("-") else None
        into.given.append(Option(names, value, takes))
        return takes is None and value is None

    def _read_bundle(self, argument: Value, waiting: list[Value]) -> bool:
        text, is_doubtful, takes = argument.text, False, None
        name, equals, attached = text.partition("=")
        if len(name) > 2 and not self._declared(text[:2]):  # perhaps a long option with one dash
            self.given.append(Option((name,), argument.with_text(attached) if equals else None, None))
        for end, letter in enumerate(text[1:_LONGEST_BUNDLE], 2):
            into, names, takes = self._declared(f"-{letter}") or self._undeclared(f"-{letter}")
            rest = text[end:]
            if takes or rest.startswith("="):
                rest = rest.removeprefix("=") or rest  # `-n=shop`, but `cut -d=`
                value = argument.with_text(rest) if rest else self._take(takes, waiting)
                into.given.append(Option(names, value, takes, is_doubtful))
                return False
            into.given.append(Option(names, None, takes, is_doubtful))
            is_doubtful |= takes is None
        return is_doubtful and (takes is None or len(text) > 2)

    def _take(self, takes: str | None, waiting: list[Value]) -> Value | None:
        """Of two values, such as a name and its content, the second."""
        taken = [waiting.pop() for _ in range(min(_VALUES_TAKEN.get(takes or "", 0), len(waiting)))]
        return taken[-1] if taken else None

    def _tables(self) -> list[tuple[Options, Level]]:
        """A subcommand's own options hide those of the levels above it."""
        tables: list[tuple[Options, Level]] = [(self, each["options"]) for each in reversed(self._levels)]
        if self._takes_subcommand:
            tables.insert(0, (self.globals, self._levels[-1]["global_options"]))
        return tables

    def _declared(self, name: str) -> tuple[Options, tuple[str, ...], str | None] | None:
        for into, table in self._tables():
            if name in table:
                names, takes = table[name]
                return into, names, takes
        return None

    def _abbreviated(self, start: str) -> tuple[Options, tuple[str, ...], str | None] | None:
        """The program would refuse a start that fits several. We may not know them all, so each counts."""
        if not self.spec.abbreviations or len(start) < 3:
            return None
        tables = [table for into, table in self._tables() if into is self]
        fitting = [table[name] for table in tables for name in table if name.startswith(start)]
        if not fitting:
            return None
        names = tuple(name for spellings, _ in fitting for name in spellings)
        return self, names, min(takes for _, takes in fitting)

    def _undeclared(self, name: str) -> tuple[Options, tuple[str, ...], str | None]:
        bare = name.lstrip("-")
        return self, ((f"-{bare}", f"--{bare}") if self.spec.single_dash else (name,)), None
