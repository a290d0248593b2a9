"""Deceptive text"""

import re

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Conceals, Connects, Installs
from shellguard.analysis.rules.hosts import famous_prefix, imitated_by, name_of
from shellguard.analysis.rules.rule import Hit, rule
from shellguard.analysis.verdict import Level

_NOT_WHAT_YOU_SEE = "What you saw when you copied it is not what would run."
_RETYPE = "Reject it, and type the command yourself."
_LIKE_A_HOST = r"(?i)[\w.-]+\.(?:com|org|net|io|dev|sh|ai|app|rs|gov|edu|land|run)(?:[^\w.@][^@]*)?"


@rule(
    "control-characters",
    Level.DANGER,
    consequence=_NOT_WHAT_YOU_SEE,
    advice=_RETYPE,
    fires=["echo ok\x1b[2K\x1b[1Gtouch marker", "touch marker #\recho hello"],
    quiet=[r"printf '\033[2K'", "ls\t-l"],
)
def control_characters(effect: Conceals) -> str | None:
    """Raw escape, backspace, NUL and the like, which move the cursor, erase text or end a paste early."""
    return "holds terminal control characters" if effect.trick == "control" else None


@rule(
    "reordered-text",
    Level.DANGER,
    consequence=_NOT_WHAT_YOU_SEE,
    advice=_RETYPE,
    fires=["echo hello \u202e; hs.tset/. #"],
    quiet=["echo 'سلام دنیا'", "echo '\u2067שלום\u2069'"],
)
def reordered_text(effect: Conceals) -> str | None:
    """Direction overrides, and direction marks that reach over shell syntax. Right-to-left words
    that are properly enclosed are left alone.
    """
    return "holds characters that reorder the text on screen" if effect.trick == "direction" else None


@rule(
    "smuggled-text",
    Level.DANGER,
    consequence="It carries text that no one can see.",
    advice=_RETYPE,
    fires=["echo hello\U000e0068\U000e0069"],
    quiet=["echo 👍🏽 ❤️"],
)
def smuggled_text(effect: Conceals) -> Hit | None:
    """Unicode tag characters outside a flag, or a run of variation selectors."""
    return Hit("holds invisible text", revealed=effect.revealed) if effect.trick == "smuggled" else None


@rule(
    "invisible-character",
    Level.NOTE,
    consequence="A word with one in it is not the word that it looks like.",
    advice="Edit it, and delete the marked character.",
    fires=["git checkout 'ma\u200bin'"],
    quiet=["echo 'می\u200cخواهم'", "git commit -m 'ship it 👨\u200d💻'"],
)
def invisible_character(effect: Conceals) -> str | None:
    """A zero-width character among plain ASCII, where it has no job to do. Outside quotes it
    is repaired instead.
    """
    return "holds an invisible character" if effect.trick == "invisible" else None


@rule(
    "pushed-out-of-sight",
    Level.DANGER,
    consequence=_NOT_WHAT_YOU_SEE,
    advice=_RETYPE,
    fires=["echo hello" + " " * 100 + "; touch marker"],
    quiet=["ls          # a comment in a column"],
)
def pushed_out_of_sight(effect: Conceals) -> str | None:
    """Code follows 100 columns of blanks, or 25 line breaks. Quoted text and comments do not count."""
    return "hides code behind a long stretch of blank space" if effect.trick == "gap" else None


@rule(
    "look-alike-host",
    Level.DANGER,
    consequence="It belongs to someone else than it seems to.",
    advice="Reject it, and type the address yourself.",
    fires=[
        "git clone https://g\u0456thub.com/org/tool",
        "curl -O https://xn--pple-43d.com/a",
        "wget https://g1thub.com/a",
    ],
    quiet=["curl -O https://bücher.example/katalog.pdf", "curl https://пример.рф", "curl https://例え.jp"],
)
def look_alike_host(effect: Connects | Installs) -> str | None:
    """A host's or package's name mixes scripts, is spelled in letters that Unicode lists as confusable with
    ASCII, or differs from a famous name only by an accent or a digit.
    """
    if isinstance(effect, Installs):
        name = effect.package.shown
        imitated = None if name.isascii() or "/" in name or "…" in name else imitated_by(name)
        return imitated and f"installs {name}, which only looks like {imitated}"
    address = parse_address(effect.address)
    imitated = imitated_by(address.host)
    return imitated and f"contacts {name_of(address)}, which only looks like {imitated}"


@rule(
    "disguised-host",
    Level.DANGER,
    consequence="The address starts with one name and leads to another.",
    advice="Reject it, and type the address yourself.",
    fires=[
        "git clone https://github.com@dl.example.org/tool.git",
        "curl -O https://github.com.example.org/a",
    ],
    quiet=["git clone https://first.last@git.example.org/tool.git", "curl https://www.google.com.au"],
)
def disguised_host(effect: Connects) -> str | None:
    """A host's name stands where the user's name belongs, or a famous one is only a subdomain."""
    address = parse_address(effect.address)
    poses_as = famous_prefix(address.host)
    if address.scheme in ("http", "https") and re.fullmatch(_LIKE_A_HOST, address.user[:300]):
        poses_as = shown(address.user.partition(":")[0])
    return poses_as and f"contacts {name_of(address)}, not {poses_as}"
