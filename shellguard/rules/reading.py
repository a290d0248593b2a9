"""Reading the paste"""

from shellguard.effects.values import shown
from shellguard.effects.vocabulary import Holds, Unread
from shellguard.rules.rule import rule
from shellguard.verdict import Level


@rule(
    "not-fully-read",
    Level.CAUTION,
    consequence="The part that was not read could do anything.",
    advice="Send it to a runner, or edit it down to what you can read yourself.",
    fires=["echo " + "{a,b}" * 15],
    quiet=["echo {a,b}{c,d}", "this is (not valid shell"],
)
def not_fully_read(effect: Unread) -> str:
    """The paste is past a limit on size, nesting, expansion or time, or is not UTF-8. Whatever was
    found before that is reported too.
    """
    return f"was not fully read: {effect.reason}"


@rule(
    "placeholder",
    Level.NOTE,
    consequence="A shell reads `<` and `>` as redirections.",
    advice="Put your own value in its place.",
    fires=["brew install <formula>"],
    quiet=["echo '<b>bold</b>'", "sort < in.txt > out.txt"],
)
def placeholder(effect: Holds) -> str | None:
    """A `<placeholder>` has not been filled in."""
    return f"still has the placeholder {shown(effect.what)}" if effect.kind == "placeholder" else None
