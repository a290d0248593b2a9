"""What the paste has set so far: variables, functions and aliases.

Which way a branch goes is not known, so after one a name may have several bindings.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, product

from shellguard.analysis.effects.values import EMPTY, HOLE, Origin, Value, hole, join
from shellguard.analysis.effects.vocabulary import Assigned, Site
from shellguard.analysis.syntax.tree import Function
from shellguard.analysis.text import Dialect, Span
from shellguard.lazy import NamedTuple

# A variable's items, a function, or None for a name that the paste has not set.
Binding = tuple[Value, ...] | Function | None
Layer = dict[str, tuple[Binding, ...]]
Names = set[str]
Branch = Callable[[], Value]

# Names that no variable can have.
ERREXIT = "set -e"
NO_UNSET = "set -u"
SOURCED = "is sourced"

_UNSET: tuple[Binding, ...] = (None,)
_MAX_BINDINGS = 12
_MAX_COMBINATIONS = 24


class Afterwards:
    """Calls `undo` when its `with` block ends. A generator takes three times as long, for every command."""

    def __init__(self, undo: Callable[[], object]) -> None:
        self.undo = undo

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.undo()


class Scope:
    def __init__(self) -> None:
        self._layers: list[Layer] = [{}]
        # The layers where a process starts, and whether it inherits the environment.
        self._processes: dict[int, bool] = {}
        self.has_choices = False
        self.branches_that_printed = 0
        self._branches = [object()]
        self._watches: list[tuple[int, Names]] = []  # a layer, and the names looked for below it

    @property
    def branch(self) -> object:
        """The same for as long as the same things must have run."""
        return self._branches[-1]

    @property
    def branch_depth(self) -> int:
        return len(self._branches) - 1

    def bindings(self, name: str) -> tuple[Binding, ...]:
        depth, found = len(self._layers), _UNSET
        for layer in reversed(self._layers):
            depth -= 1
            if name in layer:
                found = layer[name]
                break
            if depth in self._processes and not self._is_inherited(name, depth):
                break
        if self._watches and depth < self._watches[-1][0]:
            self._watches[-1][1].add(name)
        return found

    @property
    def is_in_a_child(self) -> bool:
        """Of the user's shell, whose aliases, functions and own variables stay behind."""
        return bool(self._processes)

    @property
    def inherits_environment(self) -> bool:
        return all(self._processes.values())

    def unset(self, name: str) -> None:
        self.bind(name, None)
        self.set(f"unset {name}")
        self.export(f"unset {name}")

    def was_unset(self, name: str) -> bool:
        """Whether what the place holds under this name may be gone."""
        return self.bindings(f"unset {name}") != _UNSET

    @property
    def variables(self) -> Names:
        """Each that has been set or unset so far, whether or not it can be seen from here."""
        names = (name.removeprefix("unset ") for layer in self._layers for name in layer)
        return set(filter(str.isidentifier, names))

    def assigned(self) -> tuple[Assigned, ...]:
        """Each variable that the paste has set or unset, as a program that starts now would find it."""
        found = []
        for name in sorted(self.variables):
            unset = self.bindings(f"unset {name}")
            otherwise = [None if each is None else "" for each in unset]
            values = [
                text
                for each in self.bindings(name)
                for text in (
                    otherwise if each is None or isinstance(each, Function) else [join(each, " ").text]
                )
            ]
            marks = f"export {name}", "export *"
            is_exported = any(layer.get(mark, _UNSET) != _UNSET for layer in self._layers for mark in marks)
            if values != [None]:
                found.append(Assigned(name, tuple(dict.fromkeys(values)), is_exported))
        return tuple(found)

    def export(self, name: str) -> None:
        """`*` exports every variable."""
        self.set(f"export {name}")

    def _is_inherited(self, name: str, depth: int) -> bool:
        if name in ("PWD", "0") or name.startswith(("&", "cd ")):  # open files, and what a `cd` left
            return True
        marks = [f"export {name}", *["export *"] * name.isidentifier()]
        if self._watches:
            self._watches[-1][1].update(marks)
        return self._processes[depth] and any(
            layer.get(mark, _UNSET) != _UNSET for layer in self._layers[:depth] for mark in marks
        )

    def bind(self, name: str, *bindings: Binding) -> None:
        self._layers[-1][name] = bindings if len(bindings) == 1 else _capped(bindings)
        self.has_choices |= len(bindings) > 1

    def items(self, name: str) -> tuple[Value, ...] | None:
        binding = self.bindings(name)[-1]
        return None if isinstance(binding, Function) else binding

    def set(self, name: str, *items: Value) -> None:
        self.bind(name, items)

    def rule_out_empty(self, name: str) -> None:
        bindings = self.bindings(name)
        filled = [each for each in bindings if not _is_empty(each)]
        if len(filled) < len(bindings):
            self.bind(name, *filled or [(Value(hole(name)),)])

    def subshell(self) -> Afterwards:
        """What is set inside is forgotten afterwards."""
        self._layers.append({})
        return Afterwards(self._layers.pop)

    def process(self, *, inherits: bool) -> Afterwards:
        """A new program sees only what was exported, and not even that after `sudo` or `ssh`."""
        self._processes[len(self._layers)] = inherits
        self._layers.append({})
        return Afterwards(lambda: (self._layers.pop(), self._processes.popitem()))

    def watched(self, looked_at: Names, sets: Layer) -> Afterwards:
        """Note which names from outside are looked at. What is set goes to `sets`, until `adopt` takes it."""
        self._watches.append((len(self._layers), looked_at))
        self._layers.append(sets)
        return Afterwards(lambda: (self._layers.pop(), self._watches.pop()))

    def adopt(self, sets: Layer) -> None:
        self._layers[-1].update(sets)

    def temporarily(self, names: Iterable[str]) -> Afterwards:
        before = {name: self.bindings(name) for name in names}
        return Afterwards(lambda: self._layers[-1].update(before))

    def conditionally(self) -> Afterwards:
        self._branches.append(object())
        return Afterwards(self._branches.pop)

    def one_of(self, branches: Sequence[Branch]) -> list[Value]:
        """Run each branch from the present state, and keep all that any of them may leave."""
        outputs, outcomes = [], []
        for branch in branches:
            with self.subshell(), self.conditionally():
                outputs.append(branch())
                outcomes.append(self._layers[-1])
        self.branches_that_printed += any(each.text for each in outputs)
        changed: dict[str, list[tuple[Binding, ...]]] = {}
        for outcome in outcomes:
            for name, bindings in outcome.items():
                changed.setdefault(name, []).append(bindings)
        for name, groups in changed.items():
            untouched = self.bindings(name) if len(groups) < len(outcomes) else ()
            self.bind(name, *untouched, *(binding for group in groups for binding in group))
        return outputs

    def maybe(self, branch: Branch) -> Value:
        return self.one_of([branch, lambda: Value("")])[0]

    def blur(self, names: Iterable[str]) -> None:
        """Each that may have several values gets an unknown one. The folder is the last one entered."""
        for name in names:
            if len(bindings := self.bindings(name)) > 1:
                values = [
                    item for each in bindings if each and not isinstance(each, Function) for item in each
                ]
                origins = (origin for item in values for origin in item.origins)
                self.bind(
                    name, bindings[-1] if name == "PWD" else (Value(hole(name)).with_origins(*origins),)
                )

    def for_each_binding(self, names: Iterable[str], action: Branch) -> Value:
        """Run `action` once for each way that these names may be bound."""
        choices = {name: bindings for name in names if len(bindings := self.bindings(name)) > 1}
        if not choices:
            return action()

        def bound_to(combination: tuple[Binding, ...]) -> Branch:
            def branch() -> Value:
                for name, binding in zip(choices, combination, strict=True):
                    self.bind(name, binding)
                return action()

            return branch

        combinations = _combinations([*choices.values()])
        return join(dict.fromkeys(self.one_of([bound_to(combination) for combination in combinations])))


def gist(binding: Binding) -> object:
    """Equal for bindings that differ only in where the text was written."""
    if binding is None or isinstance(binding, Function):
        return id(binding)
    return tuple([item[:2] if item.origins else item.file or item.text for item in binding])


def _is_empty(binding: Binding) -> bool:
    return not (binding is None or isinstance(binding, Function) or any(item.text for item in binding))


def _combinations(choices: list[tuple[Binding, ...]]) -> Iterable[tuple[Binding, ...]]:
    """All of them if they are few; otherwise enough for each binding to be tried once."""
    if len(every := list(islice(product(*choices), _MAX_COMBINATIONS + 1))) <= _MAX_COMBINATIONS:
        return every
    return (tuple(each[turn % len(each)] for each in choices) for turn in range(max(map(len, choices))))


def _capped(bindings: tuple[Binding, ...]) -> tuple[Binding, ...]:
    """Past the cap, the longest values become one unknown. The short ones, like `/`, matter most."""
    distinct = tuple({gist(binding): binding for binding in bindings}.values())
    if len(distinct) <= _MAX_BINDINGS:
        return distinct
    variables = [each for each in distinct if each is not None and not isinstance(each, Function)]
    variables.sort(key=lambda items: sum(len(item.text) for item in items))
    dropped = variables[_MAX_BINDINGS - 1 :]
    rest = Value(HOLE).with_origins(
        *(origin for items in dropped for item in items for origin in item.origins)
    )
    others = [each for each in distinct if each is None or isinstance(each, Function)]
    return (*others, *variables[: _MAX_BINDINGS - 1], *([(rest,)] if dropped else []))


class Frame(NamedTuple):
    """The circumstances under which a piece of the tree runs."""

    site: Site
    dialect: Dialect
    stdin: Value = EMPTY
    # Where the code starts in the paste. None for code that does not stand there as it is,
    # all of which is then put down to the command that runs it.
    offset: int | None = 0
    hole_origins: tuple[Origin, ...] = ()  # of the holes in code that was itself put together
    forked: bool = False
    in_loop: bool = False
    is_tested: bool = False  # in a condition, where `set -e` does nothing
    follows_inside: bool = False  # the tree is that of `site.inside`, so its spans are positions there

    def locate(self, span: Span) -> Span:
        if self.offset is None:
            return self.site.span
        return Span(span.start + self.offset, span.end + self.offset) if self.offset else span

    def at(self, span: Span) -> "Frame":
        if self.follows_inside and (inside := self.site.inside):
            return self._replace(site=self.site._replace(inside=inside._replace(position=span.start)))
        return self._replace(site=self.site._replace(span=self.locate(span)))

    def later(self, when: str, *, on_request: bool = False) -> "Frame":
        return self._replace(site=self.site._replace(later=when, on_request=on_request), stdin=EMPTY)
