"""What a rule is: a function from one effect to what it finds there, with its page and examples."""

from collections.abc import Callable

from shellguard.analysis.effects.vocabulary import Change, Changes, Effect
from shellguard.analysis.verdict import Level, Span
from shellguard.lazy import Any, NamedTuple


class Hit(NamedTuple):
    """For a rule with more to say than a message."""

    message: str
    consequence: str | None = None
    marks: tuple[Span, ...] = ()
    revealed: str | None = None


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

    @property
    def page(self) -> str:
        return " ".join((self.judge.__doc__ or "").split())

    @property
    def family(self) -> str:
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
) -> Callable[[Judge], Judge]:
    """The function is called for each effect of the types that its `effect` parameter names."""

    def register(judge: Judge) -> Judge:
        RULES[id] = Rule(id, level, consequence, advice, tuple(fires), tuple(quiet), judge, in_a_box)
        accepted = judge.__annotations__["effect"]
        for effect_type in getattr(accepted, "__args__", [accepted]):
            RULES_BY_EFFECT.setdefault(effect_type, []).append(RULES[id])
        return judge

    return register


def changed(effect: Effect, kind: Change) -> str | None:
    return effect.what if isinstance(effect, Changes) and effect.kind is kind else None
