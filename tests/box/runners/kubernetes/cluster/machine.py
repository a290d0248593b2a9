"""What a kubelet shares with the whole machine even in namespaces of its own: sysctls and cgroups."""

import os
import stat
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

CGROUP = "shellguard-test-cluster"
SYSCTLS = Path("/proc/sys")
# A kubelet writes each of these unless it finds this value.
WANTED_BY_KUBELET = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}
_COUNTERS = {"kernel/ns_last_pid"}
_SECONDS_TO_EMPTY_A_CGROUP = 60


def sysctls(root=SYSCTLS):
    """Those that can be set. The rest are the kernel's own figures."""
    found = {}
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):  # some can only be written
                if path.stat().st_mode & stat.S_IWUSR:
                    found[str(path.relative_to(root))] = path.read_text().strip()
    return {name: value for name, value in found.items() if name not in _COUNTERS}


def changes(before, after):
    """Network devices come and go with their sysctls, so only those in both are compared."""
    return [
        f"{name}: {value} became {after[name]}"
        for name, value in before.items()
        if after.get(name, value) != value
    ]


def shield_sysctls(folder):
    """In this mount namespace, make all but the network's read-only, and show a kubelet what it wants."""
    mount("--bind", SYSCTLS, SYSCTLS)
    mount("--bind", SYSCTLS / "net", SYSCTLS / "net")
    mount("-o", "remount,bind,ro", SYSCTLS)
    for name, value in WANTED_BY_KUBELET.items():
        stand_in = folder / name.replace("/", ".")
        stand_in.write_text(f"{value}\n")
        mount("--bind", stand_in, SYSCTLS / name)
        assert (SYSCTLS / name).samefile(stand_in)
    assert os.statvfs(SYSCTLS).f_flag & os.ST_RDONLY


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


@contextmanager
def own_cgroups():
    """One in every hierarchy, for all of the cluster's Pods."""
    mounts = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
    cgroups = {Path(path, CGROUP) for _, path, kind, *_ in mounts if kind in ("cgroup", "cgroup2")}
    try:
        for cgroup in cgroups:
            cgroup.mkdir(exist_ok=True)
            for name in ("cpuset.cpus", "cpuset.mems"):  # in version 1 they start empty, and so unusable
                if (cgroup.parent / name).exists():
                    (cgroup / name).write_text((cgroup.parent / name).read_text())
        yield
    finally:
        for cgroup in cgroups:
            _remove(cgroup)


def _remove(cgroup):
    deadline = time.monotonic() + _SECONDS_TO_EMPTY_A_CGROUP
    while cgroup.exists():
        try:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
