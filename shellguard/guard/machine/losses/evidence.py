"""What a look at the files finds."""

from shellguard.analysis.effects.vocabulary import Effect, Verb
from shellguard.lazy import Literal, NamedTuple

# Counting further would tell the user nothing more.
MOST_FILES = 1000

Standing = Literal["changed", "untracked", "ignored", "outside", "history"]


class Item(NamedTuple):
    """A file whose content git does not have, or the `.git` of a repository."""

    path: str  # the real one
    standing: Standing
    is_precious: bool = False  # it holds settings, keys or data
    is_doubtful: bool = False  # it can probably be built or fetched again
    top: str | None = None  # of its working tree
    letters: str = ""  # as `git status` gives them
    is_minor: bool = False  # to lose it alone is worth only a hint


class Evidence:
    """On one step of a paste. It fills up as the look goes on, so what is there at the deadline counts."""

    def __init__(self, effects: tuple[Effect, ...], verb: Verb) -> None:
        self.effects = effects  # those that it speaks for
        self.verb = verb
        self.files: list[Item] = []
        self.history: list[str] = []  # "2 unpushed commits"
        self.remarks: list[str] = []
        self.is_certain = True  # otherwise the step may take only some of the files
        self.is_cut_short = False
        self.has_gaps = False  # so it cannot show that nothing would be lost
        self.failure: str | None = "there was no time to see what that would lose"  # until it is done
        self.condition = ""  # "if the cd before it fails"

    @property
    def has_loss(self) -> bool:
        return bool(self.files or self.history)

    @property
    def is_complete(self) -> bool:
        return not (self.has_gaps or self.is_cut_short or self.failure)

    def remark(self, sentence: str) -> None:
        if sentence not in self.remarks:
            self.remarks.append(sentence)
