"""Reading the paste"""

from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Holds, Unread, Unresolved
from shellguard.analysis.paste.kinds import SQL
from shellguard.analysis.rules.rule import Hit, Tag, rule
from shellguard.analysis.verdict import Level


@rule(
    "not-fully-read",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE, Tag.UNREAD, Tag.STOPS_IN_A_DEFINITION],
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
    "script-not-read",
    Level.NOTE,
    in_place=True,
    consequence="What it does is not in this verdict.",
    advice="Read it yourself, or send the paste to a runner.",
    fires=["./scripts/missing.sh", 'source "$(tool prefix)/env.sh"'],
    quiet=["./scripts/test.sh", "python app.py"],
)
def script_not_read(effect: Unresolved) -> str:
    """The paste starts a script or recipe that is not there, cannot be worked out without running
    something, or is past a limit on size, depth or time. Whatever was read of it is judged.
    """
    return effect.what


@rule(
    "placeholder",
    Level.NOTE,
    consequence="The command will fail, or do something else than was meant.",
    advice="Put your own value in its place.",
    fires=["brew install <formula>", "export API_KEY=YOUR_API_KEY"],
    quiet=["echo '<b>bold</b>'", "sort < in.txt > out.txt"],
)
def placeholder(effect: Holds) -> str | None:
    """A `<placeholder>`, or a name such as `YOUR_TOKEN`, has not been filled in."""
    return f"still has the placeholder {shown(effect.what)}" if effect.kind == "placeholder" else None


@rule(
    "not-a-command",
    Level.NOTE,
    consequence="A shell would try to run each of its lines.",
    advice="Press Ctrl-C to drop it.",
    fires=[
        "Traceback (most recent call last):\n  File 'app.py', line 3",
        "12:00:01 INFO started",
        "DROP TABLE orders;",
    ],
    quiet=["diff -u a.txt b.txt", "select name in a b; do break; done"],
)
def not_a_command(effect: Holds) -> Hit | str | None:
    """The paste is a log, a stack trace, a diff, JSON, SQL or a key. It is stopped only if one of its
    lines would do harm.
    """
    if effect.kind != "no command":
        return None
    message = f"looks like {effect.what}, not a command"
    if effect.what != SQL:
        return message
    return Hit(
        message,
        consequence="No database would see it, and a shell takes a `>` in it as an order to write a file.",
        advice="Paste it into a database client, such as `psql`, `mysql` or `sqlite3`.",
    )
