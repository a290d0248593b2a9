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
Choices = Layer
Saved = dict[str, tuple[Binding, ...] | None]  # what a layer held, or None where it had nothing
Names = set[str]
Branch = Callable[[], Value]

# Names that no variable can have.
ERREXIT = "set -e"
NO_UNSET = "set -u"
SOURCED = "is sourced"
EXITS = "will exit"  # set by a branch that ends the script, whose variables nothing after it sees

_UNSET: tuple[Binding, ...] = (None,)
MAX_BINDINGS = 12
MAX_COMBINATIONS = 24


class Afterwards:
    """Calls `undo` when its `with` block ends. A generator takes three times as long, for every command."""

    def __init__(self, undo: Callable[[], object]) -> None:
        self.undo = undo

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.undo()


NOTHING_AFTERWARDS = Afterwards(lambda: None)


class Scope:
    def __init__(self) -> None:
        self._layers: list[Layer] = [{}]
        # The layers where a process starts, and whether it inherits the environment.
        self._processes: dict[int, bool] = {}
        self.ever_set: Names = set()  # on any path, in any process
        self.has_choices = False
        self.branches_that_printed = 0
        self.sure_answers: set[frozenset[str]] = set()  # lines of which branches are sure to print just one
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
        depth, found, processes = len(self._layers), _UNSET, self._processes
        for layer in reversed(self._layers):
            depth -= 1
            if name in layer:
                found = layer[name]
                break
            if depth in processes and not self._is_inherited(name, depth):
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
        return set(filter(str.isidentifier, self.ever_set))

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
        if name in ("PWD", "0") or name.startswith(("&", "cd ", "is open ")):  # open files, and our own notes
            return True
        if not self._processes[depth]:
            return False
        marks = [f"export {name}", *["export *"] * name.isidentifier()]
        if self._watches and depth >= self._watches[-1][0]:
            self._watches[-1][1].update(marks)
        return not self.ever_set.isdisjoint(marks) and any(
            layer.get(mark, _UNSET) != _UNSET for layer in self._layers[:depth] for mark in marks
        )

    def bind(self, name: str, *bindings: Binding) -> None:
        self._layers[-1][name] = bindings if len(bindings) == 1 else _capped(bindings)
        self.ever_set.add(name)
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
        """They are not looked up, so a call that only borrows them does not depend on them."""
        layer = self._layers[-1]
        before = {name: layer.get(name) for name in names}
        return Afterwards(lambda: restore(layer, before))

    @property
    def top(self) -> Layer:
        """The layer that is being set."""
        return self._layers[-1]

    def conditionally(self) -> Afterwards:
        self._branches.append(object())
        return Afterwards(self._branches.pop)

    def one_of(self, branches: Sequence[Branch]) -> list[Value]:
        """Run each branch from the present state, and keep all that any of them may leave."""
        outcomes: list[Layer] = [{} for _ in branches]
        outputs = self._run_apart(branches, outcomes)
        self._merge(outcomes)
        return outputs

    def maybe(self, branch: Branch) -> Value:
        return self.one_of([branch, lambda: EMPTY])[0]

    def for_each_binding(self, names: Iterable[str], action: Branch) -> Value:
        """Run `action` once for each way that these names may be bound."""
        choices = {name: bindings for name in names if len(bindings := self.bindings(name)) > 1}
        return self.for_each_mix(choices, action)

    def for_each_mix(self, choices: Choices, action: Branch, most: int = MAX_COMBINATIONS) -> Value:
        """As `for_each_binding`, for these values alone. The others are not lost by that."""
        if not choices:
            return action()
        mixes: list[Layer] = [
            {name: (binding,) for name, binding in zip(choices, combination, strict=True)}
            for combination in _combinations([*choices.values()], most)
        ]
        outcomes = [dict(each) for each in mixes]
        outputs = self._run_apart([action] * len(mixes), outcomes, is_sure=len(mixes) == 1)
        for name in choices:
            if all(mix[name] is outcome.get(name) for mix, outcome in zip(mixes, outcomes, strict=True)):
                for outcome in outcomes:
                    del outcome[name]
        self._merge(outcomes)
        return join(dict.fromkeys(outputs))

    def _run_apart(
        self, branches: Sequence[Branch], layers: list[Layer], *, is_sure: bool = False
    ) -> list[Value]:
        outputs = []
        for branch, layer in zip(branches, layers, strict=True):
            self._layers.append(layer)
            self._branches += [] if is_sure else [object()]
            try:
                outputs.append(branch())
            finally:
                self._layers.pop()
                if not is_sure:
                    self._branches.pop()
        texts = {each.text for each in outputs if each.text}
        self.branches_that_printed += bool(texts) and not is_sure
        if texts and not is_sure:
            self._note_answers(outputs, layers)
        return list(map(as_lines, outputs)) if len(texts) > 1 else outputs  # they must not make one word

    def _note_answers(self, outputs: list[Value], layers: list[Layer]) -> None:
        each_gives = [
            lines_of(each)
            for each, layer in zip(outputs, layers, strict=True)
            if each.text or EXITS not in layer
        ]
        answers = frozenset().union(*each_gives)
        if all(len(each) == 1 or each in self.sure_answers for each in each_gives):
            self.sure_answers.add(answers)
        else:
            self.sure_answers.discard(answers)

    def _merge(self, outcomes: list[Layer]) -> None:
        going_on = [each for each in outcomes if not each.pop(EXITS, None)]
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome):
            counted = going_on if going_on and name.isidentifier() else outcomes
            groups = [each[name] for each in counted if name in each]
            untouched = self.bindings(name) if len(groups) < len(counted) else ()
            self.bind(name, *untouched, *(binding for group in groups for binding in group))


def restore(layer: Layer, before: Saved) -> None:
    for name, bindings in before.items():
        if bindings is None:
            layer.pop(name, None)
        else:
            layer[name] = bindings


def gist(binding: Binding) -> object:
    """Equal for bindings that differ only in where the text was written."""
    if binding is None or isinstance(binding, Function):
        return id(binding)
    return tuple([item[:2] if item.origins else item.file or item.text for item in binding])


def lines_of(output: Value) -> frozenset[str]:
    return frozenset(filter(None, output.text.split("\n", MAX_BINDINGS)))


def as_lines(output: Value) -> Value:
    return output.with_text(output.text + "\n") if output.text[-1:] not in ("", "\n") else output


def _is_empty(binding: Binding) -> bool:
    return not (binding is None or isinstance(binding, Function) or any(item.text for item in binding))


def _combinations(choices: list[tuple[Binding, ...]], most: int) -> Iterable[tuple[Binding, ...]]:
    """All of them if they are few; otherwise enough for each binding to be tried once."""
    if len(every := list(islice(product(*choices), most + 1))) <= most:
        return every
    return (tuple(each[turn % len(each)] for each in choices) for turn in range(max(map(len, choices))))


def _starts(items: tuple[Value, ...], start: Binding) -> bool:
    return (
        not (start is None or isinstance(start, Function))
        and len(items) > 3
        and items[: len(start)] == start != ()
    )


def _capped(bindings: tuple[Binding, ...]) -> tuple[Binding, ...]:
    """Past the cap, the longest values become one unknown. The short ones, like `/`, matter most."""
    distinct = tuple({gist(binding): binding for binding in bindings}.values())
    if len(distinct) > 2 and isinstance(longest := distinct[-1], tuple) and not isinstance(longest, Function):
        # Of a list that branches add to, the shortest and the longest stand for those between.
        distinct = (distinct[0], *(each for each in distinct[1:-1] if not _starts(longest, each)), longest)
    if len(distinct) <= MAX_BINDINGS:
        return distinct
    variables = [each for each in distinct if each is not None and not isinstance(each, Function)]
    variables.sort(key=lambda items: sum(len(item.text) for item in items))
    dropped = variables[MAX_BINDINGS - 1 :]
    rest = Value(HOLE).with_origins(
        *(origin for items in dropped for item in items for origin in item.origins)
    )
    others = [each for each in distinct if each is None or isinstance(each, Function)]
    return (*others, *variables[: MAX_BINDINGS - 1], *([(rest,)] if dropped else []))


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
    is_heard: bool = True  # what it prints goes somewhere else than to the screen
    caller: Site | None = None  # of the function that it is in, if that call spells out its arguments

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
