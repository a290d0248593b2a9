"""Commands in a long script, where the values of variables must not multiply the work.

A short paste runs each whole command once for each mix of its variables' values. Here only the words are
expanded for each mix. A substitution in them is walked once, and so is a function, with all that its
arguments may be.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from shellguard.analysis.effects.dispatch import run_command
from shellguard.analysis.effects.expansion import answer_name, variables_in
from shellguard.analysis.effects.repeats import acts, is_telling
from shellguard.analysis.effects.scope import (
    MAX_BINDINGS,
    MAX_COMBINATIONS,
    Binding,
    Branch,
    Choices,
    Frame,
    gist,
    lines_of,
)
from shellguard.analysis.effects.values import EMPTY, HOLE, HOME, Value, hole, join, unknown
from shellguard.analysis.syntax import tree
from shellguard.analysis.syntax.tree import Word
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

Fields = tuple[Value, ...]

_PRINTERS = ("echo", "printf", "print")
_OFTEN_SPELLED = ("printf", "echo", "sed", "grep")
_TESTS = ("[", "test")
_MOST_VALUES_TESTED = 4
_OFTEN = 8  # tries of one value, and mixes of several, where the command cannot make a finding
_TAKES_A_WHOLE_FOLDER = regex(r"(?:.*/)?(?:git|find)|-[a-zA-Z]*[rR][a-zA-Z]*|--recursive|[./*]+")
_ONE_ANSWER = regex(rf"\S+|[/{HOME}][^;|&]*")  # a word, or a path


class Mixes:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._scope = walker.scope
        self._tries: Counter[tuple[str, object]] = Counter()
        self._echoes: set[tuple[object, ...]] = set()

    def redirected(self, command: tree.Command, frame: Frame, run: Branch) -> Value:
        """`run` deals with the mixes of the command's words. Those of its redirections are tried here."""
        targets = [
            each.target if isinstance(each.target, Word) else each.target.body for each in command.redirects
        ]
        if all(word.bare and (word.bare.isdecimal() or word.bare == "/dev/null") for word in targets):
            return run()
        choices = self._choices([*variables_in(targets), "PWD"], self._answers(targets, frame))
        # A script that is written piece by piece must not get a piece again for each value.
        appends = any(each.operator == ">>" for each in command.redirects)
        pieces = [
            each.target.body for each in command.redirects if appends and not isinstance(each.target, Word)
        ]
        for name in choices.keys() & {*variables_in(pieces)} - {"PWD"}:
            items = [
                item
                for each in choices[name]
                if each and not isinstance(each, tree.Function)
                for item in each
            ]
            telling = tuple((item,) for item in items if is_telling((Value(item.text),)))
            choices[name] = telling or ((unknown(*items).with_text(hole(name)),),)
        return self._scope.for_each_mix(choices, run, self._patience)

    def expansions(
        self,
        words: Sequence[Word],
        frame: Frame,
        expand: Callable[[], Sequence[Value]],
        *,
        in_full: bool = False,
        is_heard: bool = True,
    ) -> list[Fields]:
        """Each distinct result that `expand` may give for these words."""
        answers = self._answers(words, frame, is_heard)
        never_widened = [*variables_in(words if in_full else words[:1] if len(words) > 1 else ())]
        if not (choices := self._choices(variables_in(words), answers, never_widened)):
            return [tuple(expand())]
        found: dict[object, Fields] = {}

        def collect() -> Value:
            fields = tuple(expand())
            found.setdefault(gist(fields), fields)
            return EMPTY

        self._scope.for_each_mix(choices, collect, MAX_COMBINATIONS if in_full else self._patience)
        return list(found.values())

    def prepared(
        self, words: Sequence[Word], frame: Frame, *, has_redirects: bool
    ) -> Callable[[Frame], Value]:
        """Runs a command's words, in the frame that its redirections make. Substitutions run before those."""
        if has_redirects and any(
            isinstance(each, tree.Substitution | tree.Arithmetic) for each in _parts(words)
        ):
            return partial(self._run, words, self._expanded(words, frame, is_heard=True))
        return partial(self._expand_and_run, words, frame)

    def _expand_and_run(self, words: Sequence[Word], outer: Frame, frame: Frame) -> Value:
        if not self._can_be_passed_over(words, frame):
            return self._run(words, self._expanded(words, outer, is_heard=frame.is_heard), frame)
        for part in _parts(words):
            if isinstance(part, tree.Substitution):
                self._walker.expander.substitution(part, outer, is_heard=False)
        return EMPTY

    def _expanded(self, words: Sequence[Word], frame: Frame, *, is_heard: bool) -> list[Fields]:
        is_a_message = not is_heard and self._walker.definitions.only_prints(words[0].bare or "")
        expand = partial(self._walker.expander.fields, words, frame)
        in_full = not is_a_message and self._may_act(words)
        return self.expansions(words, frame, expand, in_full=in_full, is_heard=not is_a_message)

    def _run(self, words: Sequence[Word], mixes: list[Fields], frame: Frame) -> Value:
        by_name: dict[str, list[Fields]] = {}
        for fields in self._without_stand_ins(words, mixes):
            by_name.setdefault(fields[0].text if fields else "", []).append(fields)
        runs: list[Branch] = []
        for name, alike in by_name.items():
            if function := self._walker.definitions.sure_function(name):
                runs += [partial(self._call, function, some, words, frame) for some in in_groups(alike)]
            elif not name or self._is_a_message(alike, frame):
                runs.append(lambda: EMPTY)
            else:
                runs += [partial(self._run_program, fields, words, frame) for fields in alike]
        return runs[0]() if len(runs) == 1 else join(dict.fromkeys(self._scope.one_of(runs)))

    def _without_stand_ins(self, words: Sequence[Word], mixes: list[Fields]) -> list[Fields]:
        """A portable script has many spellings of `$ECHO` and `$SED`. After a while, one stands for all."""
        if len(mixes) <= 2 or words[0].bare or not all(mixes):
            return mixes
        key = "a command", tuple(variables_in(words[:1]))
        self._tries[key] += 1
        names = [each[0].text.rpartition("/")[2] for each in mixes]
        usual = next((mixes[names.index(name)][0].text for name in _OFTEN_SPELLED if name in names), None)
        if self._tries[key] <= self._patience or not usual:
            return mixes
        if usual in _PRINTERS and not any(map(acts, names)) and "eval" not in names:
            self._echoes.add(tuple(gist(each) for name in key[1] for each in self._scope.bindings(name)))
        return [
            fields
            for name, fields in zip(names, mixes, strict=True)
            if fields[0].text == usual
            or is_telling(fields)
            or any(acts(each) for each in [name, *(word.text.partition(" ")[0] for word in fields[1:2])])
        ]

    def _run_program(self, fields: Fields, words: Sequence[Word], frame: Frame) -> Value:
        walker, name = self._walker, fields[0].text
        run = partial(run_command, walker, list(fields), walker.definitions.blamed(words, fields, frame))
        with walker.flow.passing(words):
            if not (self._scope.has_choices and walker.may_name_files(name)):
                return run()
            in_full = ["PWD"] * any(_TAKES_A_WHOLE_FOLDER.fullmatch(each.text) for each in fields)
            return self._scope.for_each_mix(self._choices(["PWD"], {}, in_full), run)

    def _call(
        self, function: tree.Function, calls: Sequence[Fields], words: Sequence[Word], frame: Frame
    ) -> Value:
        definitions = self._walker.definitions
        with self._walker.flow.passing(words):
            frame = definitions.blamed(words, calls[0], frame)
            return definitions.run_function(function, [each[1:] for each in calls], frame)

    def _choices(self, names: Iterable[str], answers: Choices, never_widened: Sequence[str] = ()) -> Choices:
        choices = dict(answers)
        for name in dict.fromkeys(names) if self._scope.has_choices else ():
            if len(bindings := self._scope.bindings(name)) > 1:
                is_kept = (len(bindings) == 2 and not self._walker.budget.is_behind) or name in never_widened
                choices[name] = bindings if is_kept else self._widened(name, bindings)
        return choices

    @property
    def _patience(self) -> int:
        return 1 if self._walker.budget.is_behind else _OFTEN

    def _widened(self, name: str, bindings: tuple[Binding, ...]) -> tuple[Binding, ...]:
        """One unknown stands for the values that have often been tried, and name nothing that matters."""
        keys = [(name, gist(each)) for each in bindings]
        self._tries.update(keys)
        kept = [
            each
            for each, key in zip(bindings, keys, strict=True)
            if self._tries[key] <= self._patience or is_telling(each)
        ]
        if len(kept) + 1 >= len(bindings):
            return bindings
        return *kept, bindings[0] if name == "PWD" else (Value(hole(name)),)

    def _may_act(self, words: Sequence[Word]) -> bool:
        """Whether it names a function or a program whose arguments matter, or is all in a list."""
        if any(isinstance(part, tree.Parameter) and part.is_a_list for part in words[0].parts):
            return True
        names = (word.bare for word in words[:3] if word.bare)
        return any(acts(name) or not self._walker.definitions.is_a_program(name) for name in names)

    def _can_be_passed_over(self, words: Sequence[Word], frame: Frame) -> bool:
        """A message that nothing reads, or a test that would tell us nothing."""
        first, *rest = words[1:] if words[0].bare == "command" and words[1:] else words
        if not first.bare and not frame.is_heard and self._is_an_echo(first, rest):
            return all(map(_is_plain, _parts(words)))
        if first.bare not in (*_PRINTERS, *_TESTS) or not self._walker.definitions.is_a_program(first.bare):
            return False
        if not all(map(_is_plain, _parts(words))):
            return False
        if first.bare in _PRINTERS:
            return not frame.is_heard and not (first.bare != "echo" and _may_set_a_variable(rest[:1]))
        if any(word.bare in ("-n", "-z", "-d", "-e") for word in rest):
            return False
        counts = (len(self._scope.bindings(name)) for name in variables_in(rest))
        if self._walker.local.applies(frame) and max(counts, default=1) <= _MOST_VALUES_TESTED:
            return False
        self._walker.note_tested([])
        return True

    def _is_an_echo(self, first: Word, rest: Sequence[Word]) -> bool:
        """A variable such as `$as_echo`, for as long as it has the values that it has often printed with."""
        values = tuple(gist(each) for name in variables_in([first]) for each in self._scope.bindings(name))
        texts = [part.text for part in _parts(rest[:1]) if isinstance(part, tree.Text) and part.text]
        return values in self._echoes and not any(acts(each.partition(" ")[0]) for each in texts[:1])

    def _is_a_message(self, calls: Sequence[Fields], frame: Frame) -> bool:
        name = calls[0][0]
        if frame.is_heard or name.text not in _PRINTERS or name.origins:
            return False
        sets_a_variable = any(each.text.startswith("-v") for call in calls for each in call[1:2])
        return not sets_a_variable and self._walker.definitions.is_a_program(name.text)

    def _answers(self, words: Sequence[Word], frame: Frame, is_heard: bool = True) -> Choices:
        substitutions = (each for each in _parts(words) if isinstance(each, tree.Substitution))
        return {
            answer_name(part): tuple((each,) for each in self._answers_of(part, frame, is_heard))
            for part in substitutions
        }

    def _answers_of(self, part: tree.Substitution, frame: Frame, is_heard: bool) -> list[Value]:
        """What each of its branches prints is one answer, and not a line of a list: `main` or `master`."""
        flow = self._walker.flow
        printed, guesses = self._scope.branches_that_printed, flow.guesses
        output = self._walker.expander.substitution(part, frame, is_heard=is_heard)
        if self._scope.branches_that_printed == printed or part.kind != "$":
            return [output]
        if flow.guesses == guesses and lines_of(output) in self._scope.sure_answers:
            flow.note_answer(part, is_exact=True)
            return [output.with_text(line) for line in dict.fromkeys(output.text.split("\n")) if line]
        if "\n" not in output.text:
            return [output]
        lines = list(dict.fromkeys(filter(None, output.text.split("\n"))))
        if all(map(_ONE_ANSWER.fullmatch, lines)) and len(lines) <= MAX_BINDINGS:
            return list(map(output.with_text, lines))
        return [output.with_text(HOLE) if frame.site.inside and not self._walker.local.fetched else output]


def in_groups(mixes: Sequence[Fields]) -> Iterator[Sequence[Fields]]:
    """As many as one variable can hold."""
    return (mixes[start : start + MAX_BINDINGS] for start in range(0, len(mixes), MAX_BINDINGS))


def _may_set_a_variable(words: Sequence[Word]) -> bool:
    """As `printf -v` does."""
    texts = [part.text for part in _parts(words) if isinstance(part, tree.Text) and part.text]
    return not texts or texts[0].startswith("-v")


def _is_plain(part: tree.Part) -> bool:
    """Whether expanding it neither sets nor runs anything, apart from the commands of a substitution."""
    if isinstance(part, tree.Parameter):
        is_indexed = part.subscript is not None and not part.is_a_list
        return not (part.prefix.strip("#") or is_indexed or part.operator in ("=", ":=", "?", ":?", ":", "@"))
    if isinstance(part, tree.Substitution):  # backticks in a message may be a mistake
        return part.kind == "$" and not (part.in_prose and part.in_prose[1].startswith("`"))
    return isinstance(part, tree.Text)


def _parts(words: Iterable[Word | None]) -> Iterator[tree.Part]:
    for word in words:
        for part in word.parts if word else ():
            yield part
            if isinstance(part, tree.Parameter) and (part.subscript or part.operand):
                yield from _parts((part.subscript, part.operand))
            elif isinstance(part, tree.Array):
                yield from _parts(part.items)
