"""The script that an agent runs, and the command that starts it.

It is a copy of shell-hooks/agent.sh in the state folder, since the package's own path changes with Python's
version. It holds the variables that choose the user's settings, which a project's agent settings could set.
"""

import os
import re
import shlex

from shellguard.guard.packages import LOOPBACK_VARIABLE
from shellguard.hooks.agents import waiting
from shellguard.hooks.agents.answer import DEADLINE_SECONDS, failure
from shellguard.hooks.agents.events import MOST_BYTES
from shellguard.hooks.agents.protocols import Agent
from shellguard.hooks.resident import folder as resident_folder
from shellguard.hooks.shell.source import shipped
from shellguard.locations import POLICY_VARIABLE, stable_executable, state_path

_PINNED = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", POLICY_VARIABLE, LOOPBACK_VARIABLE)
_SECONDS_TO_START = 3


def script_path(agent: Agent) -> str:
    return state_path("agents", f"{agent.name}.sh")


def script_for(agent: Agent) -> str:
    blanks = {
        "AGENT": agent.name,
        "PYTHON": stable_executable(),
        "RESIDENT": resident_folder.name(),
        "WAITING": waiting.folder(),
        "SECONDS": str(int(DEADLINE_SECONDS) + _SECONDS_TO_START),
        "MOST_BYTES": str(MOST_BYTES + 1),
        "ROUTINE": agent.routine,
        "TOO_SLOW": failure(agent, "it took too long"),
        "BROKEN": failure(
            agent, f"it is broken or gone. Install it again, or edit the hook out of {agent.file}"
        ),
    }
    words = {name: shlex.quote(value) for name, value in blanks.items()} | {
        "PINS": "\n".join(map(_pin, _PINNED))
    }
    return re.sub(f"@({'|'.join(words)})@", lambda blank: words[blank[1]], shipped("agent.sh"))


def _pin(name: str) -> str:
    if not (value := os.environ.get(name)):
        return f"unset {name}"
    return f"export {name}={shlex.quote(os.path.abspath(value) if name == POLICY_VARIABLE else value)}"


def command_before(agent: Agent) -> str:
    """For any shell, fish too. Status 2 with a message is the one failure that stops every agent."""
    message = (
        f"ShellGuard cannot start, so this was not run. Tell the user: shellguard agents add {agent.name}"
    )
    return f"{_start(agent)} before || /bin/sh -c 'echo {message} >&2; exit 2'"


def command_after(agent: Agent) -> str:
    return f"{_start(agent)} after"


def is_ours(command: object, agent: Agent) -> bool:
    """Whichever state folder it was made for."""
    ours = rf"/bin/sh .*/shellguard/agents/{agent.name}\.sh'? (?:before|after)\b"
    return isinstance(command, str) and re.match(ours, command) is not None


def _start(agent: Agent) -> str:
    return f"/bin/sh {shlex.quote(script_path(agent))}"
