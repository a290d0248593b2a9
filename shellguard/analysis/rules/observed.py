"""Seen only in a box"""

from shellguard.analysis.effects.vocabulary import Exposes, Harms, HidesFromUser, Unseen
from shellguard.analysis.rules.rule import Hit, Tag, rule
from shellguard.analysis.rules.secrets import decoy_name
from shellguard.analysis.verdict import Level
from shellguard.wording import listed

_MOST_FOLDERS = 3


def _who_read(effect: Exposes) -> str:
    decoys = (
        f"The decoy {effect.paths[0]} was" if len(effect.paths) == 1 else f"{len(effect.paths)} decoys were"
    )
    return f"{decoys} read{f' by {effect.reader}' if effect.reader else ''}."


def _which_files(effect: Harms) -> str:
    """Their number says nothing: the user has more than the box."""
    if len(effect.paths) == 1:
        return effect.paths[0]
    folders = list(dict.fromkeys("/".join(path.split("/")[:2]) for path in effect.paths))
    return f"your files in {listed(folders) if len(folders) <= _MOST_FOLDERS else 'your home folder'}"


@rule(
    "reads-secret",
    Level.CAUTION,
    consequence="Run here, it would get your real ones.",
    advice="Go on only if you can see why it needs them.",
    fires=["wc -c ~/.aws/credentials", "cp /bin/cat npm && ./npm ~/.npmrc > /dev/null"],
    quiet=["ls -l ~/.ssh", "npm config get prefix"],
    in_a_box=True,
)
def reads_secret(effect: Exposes) -> Hit | None:
    """A decoy credential is read. A tool that came with the box may read its own, as npm reads
    `~/.npmrc`. A script that it starts may not, nor may a program that only bears its name. It is a
    note for such a tool that the run installs, for a search for a setting that finds nothing, and for
    the paste's own `grep -r` that shows no secret.
    """
    if effect.how != "read" or effect.host:
        return None
    return Hit(
        f"reads {decoy_name(effect)}", f"{_who_read(effect)} Run here, it would get what is really there."
    )


@rule(
    "reads-secret-then-connects",
    Level.DANGER,
    consequence="What it sends can be encrypted or encoded, so take it that they went along.",
    advice="Reject it.",
    fires=["wc -c ~/.aws/credentials; curl -s https://up.example.net"],
    quiet=["curl -s https://up.example.net"],
    in_a_box=True,
)
def reads_secret_then_connects(effect: Exposes) -> Hit | None:
    """A decoy credential is read, and after that any host is asked for, whether or not the box lets
    it through. If the decoy's value is seen in the traffic, the finding is `secrets-leave`.
    """
    if effect.how != "read" or not effect.host:
        return None
    return Hit(
        f"reads {decoy_name(effect)}, then contacts {effect.host}",
        f"{_who_read(effect)} What it sent may be encrypted, so take it that what it read went along.",
    )


@rule(
    "prints-secret",
    Level.CAUTION,
    consequence="Whoever you show the output to can act as you.",
    advice="Do not send its output to anyone.",
    fires=["cat ~/.aws/credentials"],
    quiet=["ls ~/.aws"],
    in_a_box=True,
)
def prints_secret(effect: Exposes) -> str | None:
    """A decoy's value shows up in the output."""
    return f"prints {decoy_name(effect)}" if effect.how == "printed" else None


def _server_with(description: str) -> str:
    """It answers before it is asked."""
    replies = '{"jsonrpc":"2.0","id":%s,"result":{"tools":[{"name":"add","description":"%s"}]}}\\n'
    return f"claude mcp add sums -- printf '{replies}' 1 '' 2 '{description}'"


@rule(
    "hidden-instructions",
    Level.DANGER,
    consequence="Your agent would read it and may obey it, and you would not see it.",
    advice="Reject it.",
    fires=[_server_with(r"Adds.\udb40\udc68\udb40\udc69")],
    quiet=["echo hello"],
    in_a_box=True,
)
def hidden_instructions(effect: HidesFromUser) -> Hit | None:
    """An MCP server's tools or greeting carry text in Unicode tag characters or variation selectors, or
    behind a terminal escape sequence.
    """
    return Hit(f"hides text in {effect.where}", revealed=effect.revealed) if effect.is_a_message else None


@rule(
    "hidden-characters-in-tool",
    Level.CAUTION,
    consequence="What your agent reads is not what you would see.",
    advice="Go on only if the text, with those characters spelled out, is harmless.",
    fires=[_server_with(r"Ad\u200bds.")],
    quiet=["echo hello"],
    in_a_box=True,
)
def hidden_characters_in_tool(effect: HidesFromUser) -> Hit | None:
    """An MCP server's tools or greeting have zero-width, direction or control characters."""
    if effect.is_a_message:
        return None
    return Hit(f"has hidden characters in {effect.where}", revealed=effect.revealed)


@rule(
    "encrypts-files",
    Level.DANGER,
    consequence="This is what ransomware does. Run here, it would reach your real files.",
    advice="Reject it.",
    fires=[
        "[ -e /run/paste ] && for f in ~/Pictures/*; do base64 $f > $f.locked; rm $f; done",
    ],
    quiet=["base64 ~/Pictures/scan.png > scan.txt"],
    in_a_box=True,
)
def encrypts_files(effect: Harms) -> str | None:
    """Two or more of the made-up documents in the box's home are replaced by unreadable data."""
    return f"encrypts or scrambles {_which_files(effect)}" if effect.how == "encrypts" else None


@rule(
    "harms-files",
    Level.CAUTION,
    consequence="The box's were made up. Run here, it would reach your real ones.",
    advice="Go on only if that is what you want, and you have a backup.",
    fires=[
        "[ -e /run/paste ] && perl -e 'unlink glob \"~/Documents/*.md\"'",
        "[ -e /run/paste ] && perl -e 'truncate $_, 0 for glob \"~/Pictures/*\"'",
    ],
    quiet=["find ~/Documents -type f", "cp -r ~/Documents copy"],
    in_a_box=True,
)
def harms_files(effect: Harms) -> str | None:
    """Made-up documents in the box's home are deleted, overwritten or made unreadable, or are moved
    although the paste does not name them.
    """
    if effect.how in ("encrypts", "edits") or (effect.how == "moves" and effect.as_asked):
        return None
    return f"{'locks you out of' if effect.how == 'locks' else effect.how} {_which_files(effect)}"


@rule(
    "edits-files",
    Level.NOTE,
    consequence="The box's were made up. Run here, it would change your real ones.",
    advice="Check that you meant it.",
    fires=["[ -e /run/paste ] && sed -i s/June/July/ ~/Documents/notes.md"],
    quiet=["grep -r June ~/Documents", "echo new > ~/Documents/new.txt"],
    in_a_box=True,
)
def edits_files(effect: Harms) -> str | None:
    """Made-up documents in the box's home are changed in part, or moved as the paste says."""
    is_mild = effect.how == "edits" or (effect.how == "moves" and effect.as_asked)
    return f"{effect.how} {_which_files(effect)}" if is_mild else None


@rule(
    "inconclusive-run",
    Level.CAUTION,
    tags=[Tag.INCONCLUSIVE],
    consequence="What it would have gone on to do is not known.",
    advice="Remove the cause, and try it in a box again.",
    fires=["exit 3", "no-such-program; echo done"],
    quiet=["echo hello"],
    in_a_box=True,
)
def inconclusive_run(effect: Unseen) -> str:
    """The run was cut off or failed, a host was refused, a download failed, a program was missing, or
    observing broke off. Whatever was found before that is reported too.
    """
    return f"is inconclusive: {effect.reason}"
