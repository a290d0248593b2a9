"""What a hook tells of the aliases, functions and variables that a text leads to.

It sends DEFINITIONS, a NUL and then the text, so nothing in the text can pass for a definition. Each
definition ends with RS (0x1e), and US (0x1f) parts its fields. A hook leaves out one that holds either.

    alias      NAME  TEXT
    global     NAME  TEXT          zsh's global alias
    function   NAME  DEFINITION    whole, as the shell prints it
    variable   NAME  ITEM...       exported or not
    unset      NAME
"""

from shellguard.analysis.place import Names
from shellguard.lazy import regex

# Commands set these without naming them, so what they hold now says nothing.
_SET_IN_PASSING = frozenset("REPLY reply MATCH match OPTARG OPTIND MAPFILE COPROC COPROC_PID".split())
_WORD = regex(r"""[^\s;&|()<>"'`\\=*?\[\]]+""")  # as the hooks split a text
_VARIABLE = regex(r"\$\{?[#!]?([A-Za-z_]\w{0,63})")
_MOST_VARIABLES = 100


def split_names(received: str) -> tuple[Names, str]:
    """The definitions, and the text behind them."""
    definitions, _, text = received.partition("\0")
    texts: dict[str, dict[str, str]] = {"alias": {}, "global": {}, "function": {}}
    variables: dict[str, tuple[str, ...] | None] = {}
    for definition in definitions.split("\x1e")[:-1]:
        match definition.split("\x1f"):
            case [kind, name, meaning] if kind in texts:
                texts[kind][name] = meaning
            case ["variable" | "unset" as kind, name, *items] if name not in _SET_IN_PASSING:
                variables[name] = tuple(items) if kind == "variable" else None
    return Names(texts["alias"], texts["global"], texts["function"], variables), text


def words_to_look_up(received: str) -> str:
    """From the names that a shell defines, a NUL and a text: a short text that leads to the same ones."""
    names, _, text = received.partition("\0")
    defined = set(names.split())
    words = [word for word in dict.fromkeys(_WORD.findall(text)) if word in defined]
    variables = list(dict.fromkeys(_VARIABLE.findall(text)))[:_MOST_VARIABLES]
    return " ".join([*words, *(f"${name}" for name in variables)])
