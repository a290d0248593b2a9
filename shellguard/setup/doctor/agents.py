"""Whether each agent's hook is up. The command in its settings is called as the agent would call it."""

import json
import os
import subprocess
from collections.abc import Iterator

from shellguard.files import SettingsError
from shellguard.hooks.agents.answer import DOCTORS_CALL
from shellguard.hooks.agents.events import sample_event
from shellguard.hooks.agents.protocols import AGENTS, AGENTS_SECONDS, Agent
from shellguard.setup.agents import manage
from shellguard.setup.agents.settings import AgentSettings
from shellguard.setup.doctor import Result
from shellguard.ui.terminal.text import shown_path

# They are only judged, and would do nothing if they ran.
_ROUTINE, _FLAGGED = "true", "SHELLGUARD_PROBE=1"


def check_agents() -> Iterator[Result]:
    for agent in AGENTS.values():
        try:
            yield from map(_check, manage.guarded(agent))
        except SettingsError as error:
            yield Result("FAIL", agent.title, str(error), "Mend that file.")


def _check(settings: AgentSettings) -> Result:
    agent = settings.agent
    again = f"shellguard agents add {agent.name}"
    if not (settings.commands and settings.is_current):
        return Result("FAIL", agent.title, f"the hook in {shown_path(settings.path)} has been changed", again)
    command = settings.commands[0]
    refusal = _answer(agent, command, _FLAGGED)
    if _FLAGGED.partition("=")[0] not in refusal or not _is_json(refusal):
        return Result(
            "FAIL", agent.title, f"its hook does not judge commands: {refusal[:300] or 'silence'}", again
        )
    if (answer := _answer(agent, command, _ROUTINE)) != agent.routine and "paranoid" not in answer:
        return Result("FAIL", agent.title, f"its hook stops a routine command: {answer[:300]}", again)
    if obstacle := settings.obstacle():
        return Result("FAIL", agent.title, *obstacle)
    if not manage.has_current_script(agent):
        return Result(
            "note", agent.title, "its hook works, but is from another version or environment", again
        )
    return Result("ok", agent.title, f"the hook in {shown_path(settings.path)} stopped a test command")


def _answer(agent: Agent, hook: str, command: str) -> str:
    event = sample_event(agent, command, os.path.expanduser("~"), DOCTORS_CALL)
    try:
        done = subprocess.run(
            hook, shell=True, input=event.encode(), capture_output=True, timeout=AGENTS_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return "no answer"
    return (done.stderr if done.returncode else done.stdout).decode(errors="replace").strip()


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
