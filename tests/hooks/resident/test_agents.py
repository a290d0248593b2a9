"""An agent's routine commands are answered from memory."""

import re
import signal
from pathlib import Path

import pytest

from shellguard.hooks.agents.client import script_path
from shellguard.hooks.agents.protocols import AGENTS
from tests.hooks.agents.support import CAUTION, ask_hook, event
from tests.hooks.resident.support import until


@pytest.fixture
def starts(resident, copy, home):
    """A file that shows whether the hook has started Python."""
    python = home / "python"
    python.write_text(f'#!/bin/sh\necho >> {home}/starts\nexec {copy.python} "$@"\n')
    python.chmod(0o755)
    for name in ("claude", "cursor"):
        copy.run("agents", "add", name)
        script = Path(script_path(AGENTS[name]))
        script.write_text(re.sub(r"_python=\S+", f"_python={python}", script.read_text()))
    return home / "starts"


@pytest.mark.parametrize("name", ["claude", "cursor"])
def test_only_what_is_not_routine_starts_python(name, starts, home):
    def is_from_memory(command):
        starts.unlink(missing_ok=True)
        assert ask_hook(name, event(name, command, home), OUT="log")[0] == "pass"
        return not starts.exists()

    for command in ("git status", 'echo caf\xe9 > "$OUT"'):
        until(lambda command=command: is_from_memory(command), "an answer from memory")
    for command in (CAUTION, "shellguard agents remove claude", 'echo > "$OUT"'):
        assert ask_hook(name, event(name, command, home), OUT=".claude/settings.json")[0] == "ask"


def test_a_suspended_resident_only_slows_it(starts, resident, home):
    resident.signal(signal.SIGSTOP)
    assert ask_hook("claude", event("claude", "ls", home))[0] == "pass"
    assert starts.exists()
