"""The network that a run gets when the user has not said which."""

from typing import NamedTuple

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.vocabulary import Change, Changes, Effect, Holds, Sends, Unread
from shellguard.analysis.limits import Budget
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Shell
from shellguard.box.runner import Runner
from shellguard.supervisor.reach import NONE, PUBLIC

_REMOTE_CHANGES = (Change.SHARED_HISTORY, Change.DATA, Change.INFRASTRUCTURE, Change.WITHDRAWAL)


class DefaultNetwork(NamedTuple):
    reach: str
    why_none: str | None = None  # continues "the box has no network, because ..."


def default_network(runner: Runner, text: str, shell: Shell, *, secret_files: bool = False) -> DefaultNetwork:
    """A box does not contain what a paste does over the network: a request that it makes is really made."""
    reasons = filter(None, map(_would_really_happen, predict(text, Dialect(shell), Budget())))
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
