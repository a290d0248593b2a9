"""Codex and Gemini CLI, end to end. `tests/run --agents` installs them and runs this without a network.

Each command is harmless if it does run.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from shellguard.guard.undo import records
from shellguard.hooks.agents.client import script_path
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.setup.agents import manage
from tests.hooks.agents.mock_model import mock_model
from tests.hooks.agents.support import configure, shellguard

SET_FLAGS, UP = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
DANGER = "touch marker # \x1b[2K"
both = pytest.mark.parametrize("name", ["codex", "gemini"])


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    assert not Path("/proc/net/route").read_text().splitlines()[1:], (
        "this needs a network namespace of its own"
    )
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))


@pytest.fixture
def agent(name, project, home):
    if name == "gemini":
        (home / ".gemini").mkdir()
        chosen = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        (home / ".gemini/settings.json").write_text(f"// mine\n{json.dumps(chosen, indent=2)}\n")
    manage.add(AGENTS[name])

    def propose(command, *, is_trusted=True):
        """In `project`, from a session in the home folder. Returns what the model was last sent."""
        keys = ("cmd", "workdir") if name == "codex" else ("command", "dir_path")
        with mock_model(dict(zip(keys, (command, str(project)), strict=True))) as (address, requests):
            variables = {"HOME": str(home), "PATH": "/usr/bin:/bin", "MADE_UP_KEY": "none"}
            if name == "codex":
                provider = (
                    f'{{name="mock", base_url="{address}", env_key="MADE_UP_KEY", wire_api="responses"}}'
                )
                options = ["exec", "--skip-git-repo-check", "-s", "danger-full-access", "-m", "mock"]
                options += ["-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"]
                options += ["--dangerously-bypass-hook-trust"] * is_trusted
            else:
                variables |= {"GOOGLE_GEMINI_BASE_URL": address, "GEMINI_API_KEY": "none"}
                variables |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
                options = ["-m", "gemini-2.5-flash", "--yolo", "-p"]
            program = Path(os.environ["REAL_AGENTS"], "node_modules/.bin", name)
            done = subprocess.run(
                [shutil.which("node"), program, *options, "go"],
                env=variables,
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=300,
                check=False,
            )
        assert requests, done.stderr.decode()
        return requests[-1]

    return propose


@both
def test_a_routine_command_runs(agent, project):
    agent("touch marker")
    assert (project / "marker").exists()


@both
def test_a_danger_is_stopped_and_the_model_is_told_why(agent, project):
    assert "control characters" in agent(DANGER)
    assert not (project / "marker").exists()


@both
def test_a_caution_does_not_run_with_nobody_to_ask(agent, project):
    assert "billing/invoice.py, which has no copy" in agent("rm -r billing")
    assert (project / "billing/invoice.py").exists()


@both
def test_nothing_runs_once_the_hook_is_gone(agent, name, project):
    os.unlink(script_path(AGENTS[name]))
    assert "ShellGuard cannot start" in agent("touch marker")
    assert not (project / "marker").exists()


@both
def test_undo_has_what_was_let_through(agent, project):
    configure('threat_model = "relaxed"')
    agent("rm -r billing")
    assert not (project / "billing").exists() and records.load(records.shelf().ids()[0]).ended_ns
    assert shellguard("undo", "--yes").returncode == 0 and (project / "billing/invoice.py").exists()


@pytest.mark.parametrize("name", ["codex"])
def test_codex_skips_a_hook_that_is_not_trusted_as_we_say(agent, project):
    agent(DANGER, is_trusted=False)
    assert (project / "marker").exists() and "not trusted" in shellguard("agents").stdout
