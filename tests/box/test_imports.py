"""What is loaded before a box starts. Each of these would hold back its first output."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

CLIENT = ["requests", "ssl", "starlette", "pathspec", "shellguard.box.reports", "shellguard.box.network"]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("shellguard.cli.run", [*CLIENT, "shellguard.analysis.effects", "shellguard.ui.run.live"]),
        ("shellguard.box.choose", [*CLIENT, "subprocess"]),
        ("shellguard.box.reports", ["shellguard.box.reports.judgement", "shellguard.analysis.rules"]),
        ("shellguard.box.runners.e2b", [*CLIENT, "e2b"]),
        ("shellguard.box.runners.kubernetes", [*CLIENT, "kubernetes", "yaml"]),
        ("shellguard.supervisor.session", ["ssl", "shellguard.supervisor.bare"]),
        ("shellguard.supervisor.network.access", ["shellguard.supervisor.network.gateway"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_slow_imports_wait_until_they_are_needed(module, unwanted):
    assert all(map(find_spec, unwanted))
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    assert not set(unwanted) & set(subprocess.check_output(command, text=True).split())
