"""No test sees the home folder or the settings of whoever runs it, or asks a real registry."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from shellguard import locations
from shellguard.guard.packages import LOOPBACK_VARIABLE

# Each of these would lead ShellGuard or a shell back out of the scratch home.
OUTSIDE_PREFIXES = ("SHELLGUARD_", "XDG_")
# These would lead to a coding agent's real settings or account.
OUTSIDE_PREFIXES += (
    "CLAUDE",
    "ANTHROPIC_",
    "CODEX_",
    "OPENAI_",
    "GEMINI_",
    "COPILOT_",
    "CURSOR_",
    "OPENCODE",
)
OUTSIDE_NAMES = ("BASH_ENV", "ENV", "HISTFILE", "INPUTRC", "PROMPT_COMMAND", "ZDOTDIR")
XDG_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}
# Their tests start real shells, boxes, servers or installations.
SLOW_FOLDERS = ("box", "first_day", "hooks", "setup", "supervisor", "ui/card/in_shells")


def pytest_configure():
    """Many tests build an environment from nothing, so each one that starts a process gets the variable here.

    pexpect, and so every shell on a terminal, comes through `os.execve`.
    """
    os.environ[LOOPBACK_VARIABLE] = "1"
    popen, execve = subprocess.Popen.__init__, os.execve

    def confined(env):
        return None if env is None else {**env, LOOPBACK_VARIABLE: "1"}

    subprocess.Popen.__init__ = lambda *args, env=None, **options: popen(*args, env=confined(env), **options)
    os.execve = lambda path, argv, env: execve(path, argv, confined(env))


def pytest_itemcollected(item):
    is_slow = any(item.path.is_relative_to(Path(__file__).parent / folder) for folder in SLOW_FOLDERS)
    if not (is_slow or item.get_closest_marker("slow") or "build" in item.fixturenames):
        item.add_marker("fast")


def pytest_terminal_summary(terminalreporter):
    """No variable hides it from a process that a test starts: that would be a way round its locks."""
    if terminalreporter.stats.get("failed") and os.path.lexists(path := "/etc/shellguard/policy.toml"):
        terminalreporter.write_line(
            f"{path} applies in each process that a test starts, and may be the cause. To hide it:\n"
            "  bwrap --dev-bind / / --tmpfs /etc/shellguard tests/run"
        )


def scratch_home():
    # Not under tmp_path, which stays the test's own and can be too long a path for a socket.
    scratch = Path(tempfile.mkdtemp(prefix="shellguard-test-")).resolve()
    home, runtime = scratch / "home", scratch / "run"
    home.mkdir()
    runtime.mkdir(mode=0o700)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(OUTSIDE_PREFIXES) or name in OUTSIDE_NAMES:
                patch.delenv(name)
        patch.setattr(locations, "SYSTEM_POLICY", str(scratch / "etc/policy.toml"))
        patch.setenv("HOME", str(home))
        patch.setenv(LOOPBACK_VARIABLE, "1")
        patch.setenv("SHELLGUARD_LOOK_SECONDS", "8")  # or a busy machine would change verdicts
        patch.setenv("XDG_RUNTIME_DIR", str(runtime))
        for name, folder in XDG_FOLDERS.items():
            patch.setenv(name, str(home / folder))
        yield home
    shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def shared_home():
    """The home of fixtures that outlive one test, such as a server."""
    yield from scratch_home()


@pytest.fixture(autouse=True)
def home():
    """This test's own empty home."""
    yield from scratch_home()
