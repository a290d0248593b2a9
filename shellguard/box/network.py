"""The network that a run gets when the user has not said which."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.effects.addresses import ANYONE, parse_address
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    Connects,
    Effect,
    Holds,
    Installs,
    Sends,
    Unread,
)
from shellguard.analysis.text import Shell
from shellguard.box.runner import Runner
from shellguard.supervisor.reach import NONE, PUBLIC

HOLDS_THE_PROJECT = "it holds your project, which the paste could send away"
_REMOTE_CHANGES = (Change.SHARED_HISTORY, Change.DATA, Change.INFRASTRUCTURE, Change.WITHDRAWAL)


class DefaultNetwork(NamedTuple):
    reach: str
    why_none: str | None = None  # continues "the box has no network, because ..."


class NetworkRequest(NamedTuple):
    """What the user needs to know to give a box the network that it would not get unasked."""

    reasons: list[str]  # each continues "the box has no network, because ..."
    wanted: list[str]  # hosts that the text names, and "packages"
    refused: Sequence[str]  # hosts that an earlier run did not get


def reach_or_request(
    runner: Runner,
    texts: Sequence[tuple[str, Shell]],
    refused: Sequence[str],
    cache: EffectCache,
    in_project: Sequence[Effect] | None = None,
) -> str | NetworkRequest:
    """The reach for a paste and its saved scripts. It is worth a question only where the answer matters.

    For a box that holds the project, `in_project` is what the paste does there, its recipes included.
    """
    defaults = (default_network(runner, *each, cache=cache) for each in texts)
    reasons = list(dict.fromkeys(each.why_none for each in defaults if each.why_none))
    if in_project is not None:
        reasons.insert(0, HOLDS_THE_PROJECT)
    if not reasons:
        return PUBLIC
    readings = [*(cache.of(*each) for each in texts), in_project or ()]
    wanted = list(dict.fromkeys(need for effects in readings for need in _needs(effects)))
    return NetworkRequest(reasons, wanted, refused) if wanted or refused else NONE


def default_network(
    runner: Runner, text: str, shell: Shell, *, secret_files: bool = False, cache: EffectCache | None = None
) -> DefaultNetwork:
    """A box does not contain what a paste does over the network: a request that it makes is really made."""
    reasons = filter(None, map(_would_really_happen, (cache or EffectCache()).of(text, shell)))
    if reason := next(reasons, None):
        return DefaultNetwork(NONE, reason)
    if secret_files:
        return DefaultNetwork(NONE, "the files hold secrets, which would really be used")
    if runner.on_this_machine:
        return DefaultNetwork(NONE, "it would use this machine's address")
    return DefaultNetwork(PUBLIC)


def _would_really_happen(effect: Effect) -> str | None:
    match effect:
        case Holds(kind="secret"):
            return f"the text holds {effect.what}, which would really be used"
        case Changes() if effect.kind in _REMOTE_CHANGES:
            return "the text changes something on another machine, which would really happen"
        case Sends(role="content" | "copy"):
            return "the text sends data or an order to another machine, which would really arrive"
        case Unread():
            return "the text could not be read in full"
    return None


def _needs(effects: Sequence[Effect]) -> Iterator[str]:
    """A box has a loopback of its own, so that takes no network."""
    for effect in effects:
        if isinstance(effect, Installs):
            yield "packages"
        elif isinstance(effect, Connects | Sends) and effect.address != ANYONE:
            address = parse_address(effect.address)
            if not address.is_loopback:
                yield shown(address.host) if address.host.isprintable() else "a host that it works out"
