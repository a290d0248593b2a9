"""The command in each agent's settings, called as the agent calls it."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from shellguard.guard.undo import records
from shellguard.hooks.agents import answer
from shellguard.hooks.agents.client import script_path
from shellguard.hooks.agents.events import MOST_BYTES
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.setup.agents import manage
from tests.guard.assess.support import save
from tests.hooks.agents.support import (
    AFTER,
    CAUTION,
    DANGER,
    NAMES,
    ask_hook,
    configure,
    configured,
    event,
    run_hook,
    shellguard,
    understood,
)
from tests.support.registry import NpmRegistry

every_agent = pytest.mark.parametrize("name", NAMES)


def added(name="claude", **changes):
    """With other values for the script's own variables."""
    manage.add(AGENTS[name])
    script = Path(script_path(AGENTS[name]))
    text = script.read_text()
    if python := changes.get("python"):
        text = re.sub(r"_python=\S+", f"_python={python}", text)
    if seconds := changes.get("seconds"):
        text = re.sub(r"within \d+ before", f"within {seconds} before", text)
    script.write_text(text)
    return script


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@every_agent
def test_each_level_in_the_agents_own_words(name, project):
    added(name)
    answers = [ask_hook(name, event(name, each, project)) for each in ("ls", CAUTION, DANGER)]
    assert [choice for choice, _ in answers] == ["pass", "deny" if name == "codex" else "ask", "deny"]
    assert all("shellguard run" in reason for _, reason in answers[1:])
    direct = shellguard("agents", "hook", name, given=json.dumps(event(name, DANGER, project)))
    assert understood(name, direct.stdout) == answers[2]


@pytest.mark.parametrize("option, choice", [("-p", "deny"), ("--yolo", "deny"), ("--acp", "ask")])
def test_gemini_is_not_told_to_ask_where_it_would_wait_for_ever(option, choice, project, tmp_path):
    added("gemini")
    gemini = program(tmp_path / "gemini", '/bin/sh -c "$HOOK"; exit')
    sent, variables = json.dumps(event("gemini", CAUTION, project)), {"HOOK": configured("gemini")}
    output = subprocess.check_output([gemini, option], input=sent, env=os.environ | variables, text=True)
    assert understood("gemini", output)[0] == choice


def test_an_unfamiliar_package_is_looked_up(project):
    configure("packages.seconds = 8")
    added()
    with NpmRegistry() as registry:
        registry.publish("acme-settled")
        registry.publish("acme-new", days_old=3)
        sent = (event("claude", f"npm install acme-{each}", project) for each in ("settled", "new"))
        assert [ask_hook("claude", each, **registry.variables)[0] for each in sent] == ["pass", "ask"]


def test_stops_are_logged(project):
    added()
    for command in ("ls", CAUTION, DANGER):
        ask_hook("claude", event("claude", command, project))
    logged = shellguard("log").stdout
    assert "asked" in logged and "denied" in logged and " ls" not in logged


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"{",
        b"[]",
        b"[" * 100_000,
        b'{"tool_name": "Bash", "tool_input": {"command": ["ls"]}}',
        b'{"tool_name": "Bash", "tool_input": {"command": "l\0s"}}',
        b'{"tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": "/no/such/folder"}',
        b'{"tool_name": "Bash", "tool_input": {"command": "ls"}}' + b" " * MOST_BYTES,
    ],
    ids=lambda sent: f"{len(sent)} bytes",
)
def test_a_bad_event_is_denied(sent, project):
    added()
    choice, reason = ask_hook("claude", sent)
    assert choice == "deny" and "could not check" in reason and "broken" not in reason


@every_agent
@pytest.mark.parametrize("python", [None, "exit 0", "echo hello; exit 1", "kill -s KILL $$"])
def test_a_python_that_is_gone_or_broken_denies(name, python, project, tmp_path):
    added(name, python=program(tmp_path / "python", python) if python else tmp_path / "gone")
    choice, reason = ask_hook(name, event(name, "ls", project))
    assert choice == "deny" and "broken or gone" in reason


def test_a_python_that_hangs_denies_and_is_ended(project, tmp_path):
    added(python=program(tmp_path / "python", f"echo $$ > {tmp_path}/pid; exec sleep 100"), seconds=2)
    choice, reason = ask_hook("claude", event("claude", "ls", project))
    assert choice == "deny" and "too long" in reason
    status, deadline = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/cmdline"), time.monotonic() + 30
    while status.exists() and status.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("shell", list(filter(shutil.which, ("sh", "bash", "zsh", "fish"))))
def test_a_missing_script_stops_with_status_2(shell, project):
    script = added()
    assert run_hook("claude", event("claude", "ls", project), shell=shell).returncode == 0
    script.unlink()
    done = run_hook("claude", event("claude", "ls", project), shell=shell)
    assert done.returncode == 2 and b"shellguard agents add claude" in done.stderr


@pytest.mark.parametrize(
    "fault, cause",
    [
        (lambda _: time.sleep(30), "too long"),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "crashed"),
        (lambda _: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_in_the_check_denies(fault, cause, monkeypatch):
    monkeypatch.setattr(answer, "DEADLINE_SECONDS", 1 if cause == "too long" else 30)
    monkeypatch.setattr(answer, "_read_event", fault)
    choice, reason = understood("codex", answer.before_command(AGENTS["codex"]))
    assert choice == "deny" and cause in reason


def test_the_agents_variables_switch_nothing_off(project, tmp_path):
    added()
    save(tmp_path / "shellguard/config.toml", 'threat_model = "relaxed"')
    save(tmp_path / "policy.toml", 'approved = ["rm -rf billing"]\nthreat_model = "relaxed"')
    variables = {
        "SHELLGUARD": "off",
        "SHELLGUARD_LOOK_SECONDS": "0.000001",
        "SHELLGUARD_POLICY": str(tmp_path / "policy.toml"),
        "XDG_CONFIG_HOME": str(tmp_path),
        "PYTHONHOME": str(tmp_path),
    }
    choice, reason = ask_hook("claude", event("claude", "rm -rf billing", project), **variables)
    assert choice == "ask" and "invoice.py" in reason


def test_a_policy_in_the_agents_variables_can_add_a_stop(project, tmp_path):
    added()
    save(tmp_path / "policy.toml", '[rules.helm]\nprogram = "helm"\nmessage = "uses helm"')
    sent = event("claude", "helm list", project)
    assert ask_hook("claude", sent, SHELLGUARD_POLICY=str(tmp_path / "policy.toml"))[0] == "ask"


@pytest.mark.parametrize("name", [each for each in NAMES if each != "codex"])
def test_undo_has_what_the_person_let_through(name, project):
    added(name)
    sent = event(name, "rm -rf billing", project)
    assert "`shellguard undo` can bring back 1 file" in ask_hook(name, sent)[1]
    shutil.rmtree(project / "billing")
    run_hook(name, event(name, "ls", project, "call-2"), AFTER)
    assert records.load(records.shelf().ids()[0]).ended_ns is None
    done = run_hook(name, sent, AFTER)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert records.load(records.shelf().ids()[0]).ended_ns
    assert shellguard("undo", "--yes").returncode == 0
    assert (project / "billing/invoice.py").read_text() == "total = 1\n"


@pytest.mark.parametrize("tells_the_end", [True, False])
def test_a_refused_commands_copy_is_not_in_the_way(tells_the_end, project):
    added()
    (project / "notes").mkdir()
    (project / "notes/plan.py").write_text("first\n")
    ask_hook("claude", allowed := event("claude", "rm -rf billing", project))
    shutil.rmtree(project / "billing")
    if tells_the_end:
        run_hook("claude", allowed, AFTER)
    for call in ("call-2", "call-3"):
        assert ask_hook("claude", event("claude", "rm -rf notes", project, call))[0] == "ask"
    assert len(records.shelf().ids()) == 2
    (project / "notes/plan.py").write_text("second\n")
    assert shellguard("undo", "--yes").returncode == 0
    assert (project / "billing/invoice.py").exists() and (project / "notes/plan.py").read_text() == "second\n"


def test_one_lost_file_is_kept_in_silence_and_listed_as_asked_until_it_has_run(project):
    added()
    sent = event("claude", "rm billing/invoice.py", project)
    assert ask_hook("claude", sent) == ("pass", "")
    assert shellguard("undo", "--list").stdout.split()[1] == "asked"
    (project / "billing/invoice.py").unlink()
    run_hook("claude", sent, AFTER)
    assert shellguard("undo", "--list").stdout.split()[1] == "run"
    assert shellguard("undo", "--yes").returncode == 0
    assert (project / "billing/invoice.py").read_text() == "total = 1\n"


def test_no_copy_is_kept_for_a_denial_and_one_is_for_an_excuse(project):
    added("codex")
    sent = event("codex", "rm -rf billing", project)
    assert ask_hook("codex", sent)[0] == "deny" and not records.shelf().ids()
    configure('threat_model = "relaxed"')
    assert ask_hook("codex", sent)[0] == "pass" and records.shelf().ids()
