"""Words to values, as a shell expands them. Commands met on the way are walked."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product

from shellguard.analysis.effects.scope import ERREXIT, Frame
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, has_hole, join
from shellguard.analysis.effects.variables import whole_list
from shellguard.analysis.limits import MAX_WORDS, Budget, check_word_count
from shellguard.analysis.syntax import parse_expansions
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import Arithmetic, Array, Parameter, Part, Substitution, Text, Word
from shellguard.lazy import TYPE_CHECKING, regex

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_OPEN, _COMMA, _CLOSE = Text("{"), Text(","), Text("}")
_RANGE = r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?\d+)?"
_LONGEST_COUNT = 4  # nothing hangs on which number it is, so a longer count is one unknown

_CHANGED_BY_ARITHMETIC = regex(
    r"\b([A-Za-z_]\w*) *(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--) *([A-Za-z_]\w*)"
)
_ZSH_MODIFIER = regex(r":[aAcehlPqQrstu]")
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
                for parts in _expand_braces(word.parts, self._walker.budget):
                    for field in self._split(parts, frame):
                        self._walker.budget.count_value(len(field.text))
                        fields.append(Value(field.text, field.origins, span, field.file))
            check_word_count(len(fields))
        return fields

    def value(self, word: Word | None, frame: Frame) -> Value:
        """One value with no splitting, as on the right of an assignment."""
        if word is None:
            return EMPTY
        value = join(
            [join(self._items(part, frame), " ") for part in self._with_home(list(word.parts), frame)]
        )
        self._walker.budget.count_value(len(value.text))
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
        if self._walker.local.applies(frame):  # where a condition may turn on the new value
            for match in _CHANGED_BY_ARITHMETIC.finditer(expression.text):
                self._scope.set(match[1] or match[2], Value(HOLE))

    def _split(self, parts: list[Part], frame: Frame) -> Iterator[Value]:
        expanded = []
        for part in self._with_home(parts, frame):
            items = self._items(part, frame)
            quoted = getattr((isinstance(part, Parameter) and whole_list(part)) or part, "quoted", True)
            if not (isinstance(part, Text) or quoted):
                items = [piece for item in items for piece in self._pieces(item, part, frame)]
            expanded.append((items, quoted))
        if (
            frame.dialect.shell == "fish"
            and len(expanded) > 1
            and any(len(each) != 1 for each, _ in expanded)
        ):
            # Each item gets the text around it. The caller refuses one word too many.
            yield from map(join, islice(product(*(each for each, _ in expanded)), MAX_WORDS + 1))
            return
        field: list[Value] = []
        for pieces, quoted in expanded:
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
        separators = (
            "\n" if shell == "fish" else join(self._walker.parameters.variable("IFS", frame)).text[:32]
        )
        if not separators or has_hole(separators):
            return [item]
        texts = re.split(f"[{re.escape(separators)}]+", item.text)
        check_word_count(len(texts))
        return [item.with_text(text) for text in texts]

    def _with_home(self, parts: list[Part], frame: Frame) -> list[Part]:
        if (
            frame.dialect.shell == "zsh"
            and _has_a_modifier(parts)
            and self._walker.local.refuses_to_guess(frame)
        ):
            parts = [*parts, Text(HOLE, quoted=True)]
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
        local = self._walker.local
        if (
            isinstance(home, Text)
            and local.kind(home.text, frame) != "folder"
            and local.refuses_to_guess(frame)
        ):
            home = Text(HOLE)
        return [Text(first.text[: tilde.start()]), home, Text(first.text[tilde.end() :]), *parts[1:]]

    def _items(self, part: Part, frame: Frame) -> list[Value]:
        self._walker.budget.step()
        if isinstance(part, Text):
            if part.encoded:
                return [Value(part.text, (Origin(From.DECODING, "escapes", frame.site.span, part.text),))]
            return [Value(part.text, frame.hole_origins if has_hole(part.text) else ())]
        if isinstance(part, Parameter):
            return self._walker.parameters.expand(part, frame)
        if isinstance(part, Substitution) and part.in_prose:
            from shellguard.analysis.effects.prose import marked

            return [marked(self._walker, part, self._substitution(part, frame), frame)]
        if isinstance(part, Substitution):
            return [self._substitution(part, frame)]
        if isinstance(part, Arithmetic):
            expression = self.value(part.expression, frame)
            self.arithmetic(expression, frame)
            return [Value(expression.text if expression.text.isdecimal() else HOLE)]
        return [join(self.fields(part.items, frame), " ")] if isinstance(part, Array) else []

    def _substitution(self, part: Substitution, frame: Frame) -> Value:
        if answer := self._scope.items(answer_name(part)):
            return answer[0]
        start, printed = len(self._walker.effects), self._scope.branches_that_printed
        output = self.substitution(part, frame)
        # What each branch of the place's code prints is one answer, and not a list: `main` or `master`.
        has_answers = self._scope.branches_that_printed > printed and "\n" in output.text
        if has_answers and any(each.site.inside for each in self._walker.effects[start:]):
            return output.with_text(HOLE)
        return output

    def substitution(self, part: Substitution, frame: Frame, *, is_heard: bool = True) -> Value:
        def run(stdin: Value) -> Value:
            with self._walker.scope.subshell(), self._walker.flow.apart():
                if part.kind == "$" and frame.dialect.shell == "bash":  # which turns `set -e` off in there
                    self._walker.scope.bind(ERREXIT, None)
                return self._walker.walk(part.body, frame._replace(stdin=stdin, is_heard=is_heard))

        flow, start = self._walker.flow, len(self._walker.effects)
        before = flow.guesses, self._scope.branches_that_printed
        output = run(EMPTY if part.kind == ">" else frame.stdin)
        flow.note_answer(part, is_exact=before == (flow.guesses, self._scope.branches_that_printed))
        if part.kind == "$":
            return output._replace(text=output.text.rstrip("\n"))
        return Value(self._walker.files.pipe(output, run if part.kind == ">" else None, started_at=start))


def answer_name(part: Substitution) -> str:
    """Under which the scope holds what it gives, while the words around it are expanded."""
    return f"$({id(part)})"


def _has_a_modifier(parts: list[Part]) -> bool:
    """As in zsh's `$path:t`, which is not worked out."""
    return any(
        isinstance(part, Parameter) and isinstance(after, Text) and _ZSH_MODIFIER.match(after.text)
        for part, after in pairwise(parts)
    )


def _literal(part: Part) -> str | None:
    """The text, if expansion leaves it as it is."""
    if not isinstance(part, Text) or part.encoded or has_hole(part.text):
        return None
    return part.text if part.quoted or not ("{" in part.text or "~" in part.text) else None


def variables_in(words: Iterable[Word | None]) -> Iterator[str]:
    """The variables that these words read themselves, and the folder if it can show in what they give."""
    for word in words:
        for part in word.parts if word else ():
            if isinstance(part, Parameter):
                yield "@" if part.name.isdecimal() or part.name in ("*", "#") else part.name
                yield from variables_in((part.subscript, part.operand))
            elif isinstance(part, Array):
                yield from variables_in(part.items)
            elif isinstance(part, Substitution) or (isinstance(part, Text) and "~+" in part.text):
                yield "PWD"


def _expand_braces(parts: tuple[Part, ...], budget: Budget) -> list[list[Part]]:
    if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in parts):
        return [list(parts)]
    pieces: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and not part.quoted:
            pieces += [Text(text) for text in re.split(r"([{,}])", part.text) if text]
        else:
            pieces.append(part)
    words: list[list[Part]] = []
    unfinished = [pieces]
    while unfinished:
        budget.check_clock()
        word = unfinished.pop()
        if found := _first_group(word):
            start, end, choices = found
            check_word_count(len(words) + len(unfinished) + len(choices))
            unfinished += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
        else:
            words.append(word)
    return words


def _first_group(word: list[Part]) -> tuple[int, int, list[list[Part]]] | None:
    """The outermost group that starts first: where it opens and closes, and its choices."""
    open_groups: list[list[int]] = []
    first: list[int] | None = None
    for index, part in enumerate(word):
        if part == _OPEN:
            open_groups.append([index])
        elif open_groups and part == _COMMA:
            open_groups[-1].append(index)
        elif open_groups and part == _CLOSE:
            marks = [*open_groups.pop(), index]
            expands = len(marks) > 2 or (index - marks[0] == 2 and _range(word[index - 1]))
            if expands and (first is None or marks[0] < first[0]):
                first = marks
    if first is None:
        return None
    if len(first) == 2:
        return first[0], first[1], [[Text(text)] for text in _range(word[first[0] + 1])]
    return first[0], first[-1], [word[start + 1 : end] for start, end in pairwise(first)]


def _range(part: Part) -> list[str]:
    match = isinstance(part, Text) and not part.quoted and re.fullmatch(_RANGE, part.text)
    if not match:
        return []
    if match[3]:
        return [chr(code) for code in _inclusive(ord(match[3]), ord(match[4]))]
    numbers = _inclusive(int(match[1]), int(match[2]))
    return [str(number) for number in numbers] if len(numbers) <= _LONGEST_COUNT else [match[1], HOLE]


def _inclusive(first: int, last: int) -> range:
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)
