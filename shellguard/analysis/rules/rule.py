"""What a rule is: a function from one effect to what it finds there, with its page and examples."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from shellguard.analysis.effects.vocabulary import Change, Changes, Effect
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Level
from shellguard.lazy import Any, NamedTuple


class Tag(Enum):
    """What a rule's findings mean to the code that acts on them, which names no rule."""

    UNREAD = auto()  # part of the text is unknown, so nothing excuses it
    INCONCLUSIVE = auto()  # part of a run in a box was not seen
    RUNS_DOWNLOAD = auto()  # the script can be fetched, read and pinned
    MAY_RUN_NETWORK_CODE = auto()  # the paranoid threat model keeps it off this machine
    NEVER_BY_CHANCE = auto()  # `scan` reports it even in prose, or in code of another language
    STOPS_IN_A_DEFINITION = auto()  # also in an alias or function that the paste does not call
    ONLY_HIDES = auto()  # what it hides is judged apart, so it is no danger where it does not run
    OVERWRITES = auto()  # routine, if a run shows that a copy was kept
    LOSES_FILES = auto()  # what the place shows stands for what the text suggests, short of a danger
    ABOUT_A_PACKAGE = auto()  # it is judged again once the team and the place have been asked about that
    FIXES_A_NAME = auto()  # while it stops the paste, the right name is offered as a repair
    IN_PRODUCTION = auto()  # nothing excuses it
    # These decide whether an earlier yes can stand for the same text again.
    DEPENDS_ON_TARGET = auto()  # on what a variable in the command aims it at
    DEPENDS_ON_FOLDER = auto()  # if its path is relative
    DEPENDS_ON_CLIPBOARD = auto()
    NEVER_REMEMBERED = auto()  # what it runs or approves is not in its text


class Hit(NamedTuple):
    """For a rule with more to say than a message."""

    message: str
    consequence: str | None = None
    marks: tuple[Span, ...] = ()
    revealed: str | None = None
    facts: tuple[str, ...] = ()
    advice: str | None = None


Judge = Callable[[Any], Hit | str | None]


class Rule(NamedTuple):
    id: str
    level: Level
    consequence: str
    advice: str
    fires: tuple[str, ...]
    quiet: tuple[str, ...]
    judge: Judge
    in_a_box: bool = False  # only a run shows it, so its examples fire there and never in a check
    tags: frozenset[Tag] = frozenset()
    # Only a place shows it. Its examples are for the project that tests/support/shop.py sets up.
    in_place: bool = False
    # Only a registry's answer shows it. Its examples are for the packages of test_vetting.py.
    online: bool = False

    @property
    def page(self) -> str:
        return " ".join((self.judge.__doc__ or "").split())

    @property
    def family(self) -> str:
        """The module whose docstring heads it in listings. Decisions go by `tags`."""
        return self.judge.__module__


RULES: dict[str, Rule] = {}
RULES_BY_EFFECT: dict[type, list[Rule]] = {}


def rule(
    id: str,
    level: Level,
    *,
    consequence: str,
    advice: str,
    fires: list[str],
    quiet: list[str],
    in_a_box: bool = False,
    in_place: bool = False,
    online: bool = False,
    tags: Sequence[Tag] = (),
) -> Callable[[Judge], Judge]:
    """The function is called for each effect of the types that its `effect` parameter names."""

    def register(judge: Judge) -> Judge:
        RULES[id] = Rule(
            id,
            level,
            consequence,
            advice,
            tuple(fires),
            tuple(quiet),
            judge,
            in_a_box,
            frozenset(tags),
            in_place,
            online,
        )
        accepted = judge.__annotations__["effect"]
        for effect_type in getattr(accepted, "__args__", [accepted]):
            RULES_BY_EFFECT.setdefault(effect_type, []).append(RULES[id])
        return judge

    return register


def changed(effect: Effect, kind: Change) -> str | None:
    return effect.what if isinstance(effect, Changes) and effect.kind is kind else None
