"""Plugins of agents and editors"""

import re

from shellguard.analysis.effects.addresses import is_url, parse_address
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Registers
from shellguard.analysis.rules.hosts import name_of
from shellguard.analysis.rules.rule import Hit, Tag, rule
from shellguard.analysis.verdict import Level

_ON_GITHUB = r"(?i)(?:https://github\.com/|git@github\.com:|github:)?([a-z\d][a-z\d-]*)/[\w.-]+/?(?:[@#:].*)?"
# The GitHub accounts of those who make the agent, and so already run code with the user's rights.
_MAKERS = {
    "Claude Code": ("anthropics",),
    "Codex": ("openai",),
    "Copilot": ("github",),
    "Gemini CLI": ("gemini-cli-extensions", "google-gemini", "google"),
    "Qwen Code": ("qwenlm",),
}


def _stranger(effect: Registers) -> str | None:
    """Where the code comes from, if that is neither a marketplace, the tool's makers nor this machine."""
    if effect.source is None or effect.kind in ("MCP server", "hook"):
        return None
    text = effect.source.text
    if not text.lower().endswith(".vsix") and (found := re.fullmatch(_ON_GITHUB, text)):
        is_the_makers = found[1].lower() in _MAKERS.get(effect.host, ()) and "/.." not in text
        return None if is_the_makers else f"github.com/{found[1]}"
    if is_url(text):
        address = parse_address(text)
        return None if address.is_loopback or address.scheme == "file" else name_of(address)
    return shown(found[1]) if (found := re.match(r"[\w.-]+@([\w.-]+):", text)) else None


@rule(
    "plugin-from-url",
    Level.CAUTION,
    tags=[Tag.MAY_RUN_NETWORK_CODE],
    consequence="Its code runs with your rights whenever the tool does, and no marketplace has checked it.",
    advice="Read its repository first, above all its hooks and the servers that it starts.",
    fires=[
        "gemini extensions install https://github.com/someone/helper",
        "claude plugin marketplace add someone/plugins",
        "curl -fsSLO https://files.example.net/theme.vsix && code --install-extension theme.vsix",
    ],
    quiet=["code --install-extension ms-python.python", "claude plugin marketplace add anthropics/skills"],
)
def plugin_from_url(effect: Registers) -> str | None:
    """An agent or an editor gets a plugin, an extension or a whole marketplace from a repository or a
    download that is not its makers' own.
    """
    source = _stranger(effect)
    article = "an" if effect.kind == "extension" else "a"
    return source and f"adds {article} {effect.kind} from {source} to {effect.host}"


@rule(
    "adds-plugin",
    Level.NOTE,
    consequence="It runs with your rights, with your files and keys in reach, until you remove it.",
    advice="Check who publishes it, and note how to remove it.",
    fires=[
        "claude mcp add --transport http docs https://mcp.example.com/mcp",
        "codex mcp add notes -- node /opt/notes/server.js",
        "code --install-extension ms-python.python",
    ],
    quiet=["claude mcp list", "gemini mcp remove docs", "code --list-extensions"],
)
def adds_plugin(effect: Registers) -> Hit | str | None:
    """An agent or an editor gets an MCP server, a hook, a plugin or an extension, by its own command or
    by a write to its settings. The command that is registered is judged by the other rules.
    """
    if _stranger(effect):
        return None
    if effect.kind == "settings":
        return (
            f"changes what {effect.host} runs, in {shown(effect.name)}, in a way that the text does not show"
        )
    adds = f"adds the {effect.kind} {shown(effect.name)}".rstrip() + f" to {effect.host}"
    unasked = ", and its tools run unasked" * effect.is_trusted
    if effect.kind == "marketplace":
        return Hit(adds, "Plugins that you install from it run with your rights.")
    if effect.source and effect.kind in ("MCP server", "hook"):
        address = parse_address(effect.source.text)
        unprotected = " over plain HTTP" * (address.scheme == "http" and not address.is_loopback)
        return Hit(
            f"{adds}; {name_of(address)} gets what the agent sends it{unprotected}{unasked}",
            "Nothing of it runs here, but its answers can steer the agent, which has your rights.",
        )
    advice = "To see its tools, try it in a box: `shellguard run`." if effect.command else None
    return Hit(f"{adds}; it runs with your rights{unasked}", advice=advice)
