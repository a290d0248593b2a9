"""Where a box's cgroup may go, on a made-up tree. And the real thing, on a machine that gives one."""

import os

import pytest

from shellguard.supervisor.protocol import Limits
from shellguard.supervisor.resources import cgroup
from tests.supervisor.support import python

SESSION = "user.slice/user-1000.slice/user@1000.service/app.slice/terminal.scope"


@pytest.fixture
def parent_for(tmp_path, monkeypatch):
    def find(own, **files):
        (tmp_path / own).mkdir(parents=True)
        for folder in (tmp_path / own, (tmp_path / own).parent):
            (folder / "cgroup.controllers").write_text("cpu memory pids\n")
        for name, text in files.items():
            (tmp_path / own / name.replace("_", ".")).write_text(text)
        (tmp_path / "new.scope").mkdir()
        monkeypatch.setattr(cgroup, "_TOP", str(tmp_path))
        monkeypatch.setattr(cgroup, "_own", lambda: str(tmp_path / own))
        monkeypatch.setattr(cgroup, "_move_to_a_scope", lambda: str(tmp_path / "new.scope"))
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
        found = cgroup.find_parent()
        return found and os.path.relpath(found, tmp_path)

    return find


@pytest.mark.parametrize(
    ("own", "files", "parent"),
    [
        ("mine/shell", {"memory_max": "max", "cpu_max": "max 100000"}, "mine"),
        ("mine/shell", {"memory_max": "1000000"}, None),
        (SESSION, {}, "new.scope"),
        (SESSION, {"cpu_max": "50000 100000"}, None),
        ("system.slice/server.service", {}, None),
    ],
)
def test_only_what_was_given_is_used_and_no_limit_is_left_behind(parent_for, own, files, parent):
    assert parent_for(own, **files) == parent


def test_with_a_cgroup_even_a_shrunken_mapping_counts(here):
    with here.start("echo ready; sleep 30") as run:
        run.wait_for("ready")
        names = {name for _, folders, _ in os.walk("/sys/fs/cgroup") for name in folders}
        if f"shellguard-box-{run.process.pid}" not in names:
            pytest.skip("this user is given no cgroup")
    program = """
import ctypes, time
libc, size = ctypes.CDLL(None), 1 << 20
libc.mmap.restype = ctypes.c_void_p
for _ in range(150):
    start = libc.mmap(None, size, 3, 0x21, -1, 0)
    ctypes.memset(start, 1, size); libc.munmap(ctypes.c_void_p(start + 4096), size - 4096)
time.sleep(30)"""
    events = here.run(python(program), policy={"limits": Limits(memory_mib=48)})
    assert "went past its limit of 48 MiB of memory" in events.notices
