"""Code that is written down now and runs later is judged by what it would do then."""

import re

from shellguard.analysis.effects.scope import Frame
from shellguard.analysis.effects.sensitive_paths import (
    AGENT_SETTINGS,
    CRON_TABLES,
    SERVICE_FILES,
    STARTUP_FILES,
)
from shellguard.analysis.effects.values import HOME, Value, has_hole
from shellguard.analysis.text import Dialect
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.walker import Walker

_SCHEDULE = r"(?m)^[ \t]*(?:@\w+|[\d*][^ \t\n]*(?:[ \t]+[^ \t\n]+){4})[ \t]+"
_SERVER_LIST = r'"mcpServers"|\[mcp_servers\.'
_UNIT_COMMAND = r"(?m)^[ \t]*Exec\w*=[-@+!]*(.*)"
_PLIST_COMMAND = r"(?s)<key>Program(?:Arguments)?</key>(.*?)(?:</array>|<key>|\Z)"


def walk_deferred(walker: "Walker", path: str, content: Value, frame: Frame) -> None:
    if when := STARTUP_FILES.find(path):
        walk_later(
            walker, content, frame._replace(dialect=Dialect("fish" if "fish" in path else "bash")), when
        )
    elif table := CRON_TABLES.find(path):
        walk_cron_table(walker, content, frame, names_user=table == "system")
    elif SERVICE_FILES.find(path):
        commands = [*re.findall(_UNIT_COMMAND, content.text), *_launchd_commands(content.text)]
        code = content.with_text("\n".join(commands)) if commands or content.known else content
        walk_later(walker, code, frame._replace(dialect=Dialect()), "as a service")


def agent_of(path: str, content: Value) -> str | None:
    """The agent or editor whose settings these are."""
    if path.lower().endswith((".json", ".jsonc", ".toml")) and (host := AGENT_SETTINGS.find(path)):
        return host
    return "your agent" if has_hole(path) and re.search(_SERVER_LIST, content.text) else None


def walk_cron_table(walker: "Walker", table: Value, frame: Frame, *, names_user: bool = False) -> None:
    commands = re.sub(_SCHEDULE + (r"[^ \t\n]+[ \t]+" if names_user else ""), "", table.text)
    walk_later(walker, table.with_text(commands), frame._replace(dialect=Dialect()), "on a schedule")


def later_frame(frame: Frame, when: str) -> Frame:
    return frame.later(when)._replace(is_heard=False, is_tested=False, in_loop=False, caller=None)


def walk_later(walker: "Walker", code: Value, frame: Frame, when: str) -> None:
    later = later_frame(frame, when)

    def walk(_: object) -> Value:
        with walker.scope.process(inherits=False):
            walker.scope.set("PWD", Value(HOME))
            return walker.run_code(code, later)

    walker.repeats.run((code[:2], code.file, when), [()], later, walk)


def _launchd_commands(text: str) -> list[str]:
    if "<key>" not in text:
        return []
    from html import unescape
    from shlex import join

    programs = re.findall(_PLIST_COMMAND, text)
    return [join(map(unescape, re.findall(r"<string>([^<]*)</string>", program))) for program in programs]
