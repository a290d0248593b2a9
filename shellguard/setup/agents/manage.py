"""Adding, removing and finding an agent's hook.

Beside the agent's script, NAME.json lists each settings file that got the hook, with the parts that had to be
made in it. So a removal finds the file whatever the variables are by then, and leaves it as it was.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from shellguard.files import locked, write_private
from shellguard.hooks.agents.client import script_for, script_path
from shellguard.hooks.agents.protocols import Agent
from shellguard.locations import state_path
from shellguard.setup.agents.settings import AgentSettings


def add(agent: Agent) -> tuple[AgentSettings, bool]:
    """And whether anything changed. The script comes first: without it, the hook would refuse everything."""
    with locked(state_path("agents")):
        settings = AgentSettings(agent, agent.settings_file())
        if settings.is_current and has_current_script(agent):
            return settings, False
        files = _files(agent)
        files[settings.path] = sorted({*files.get(settings.path, ()), *settings.add()})
        write_private(script_path(agent), script_for(agent).encode(errors="surrogateescape"))
        settings.save()
        write_private(_record(agent), json.dumps(files).encode())
    return settings, True


def remove(agent: Agent) -> list[str]:
    """Returns the files that had the hook."""
    files, found = _files(agent), guarded(agent)
    for settings in found:
        settings.remove(files.get(settings.path, []))
    for path in (script_path(agent), _record(agent)):
        with suppress(OSError):
            os.unlink(path)
    return [settings.path for settings in found]


def guarded(agent: Agent) -> list[AgentSettings]:
    """The settings that have our hook. A broken file is an error only if it had the hook."""
    paths = dict.fromkeys((agent.settings_file(), *_files(agent)))
    found = (AgentSettings(agent, path) for path in paths if _may_have_ours(path))
    return [settings for settings in found if settings.has_ours]


def has_current_script(agent: Agent) -> bool:
    with suppress(OSError):
        return Path(script_path(agent)).read_bytes() == script_for(agent).encode(errors="surrogateescape")
    return False


def _may_have_ours(path: str) -> bool:
    try:
        return os.path.isfile(path) and b"shellguard" in Path(path).read_bytes()
    except OSError:
        return True


def _record(agent: Agent) -> str:
    return state_path("agents", f"{agent.name}.json")


def _files(agent: Agent) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {
            path: [*map(str, made)] for path, made in json.loads(Path(_record(agent)).read_bytes()).items()
        }
    return {}
