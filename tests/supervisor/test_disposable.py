"""A supervisor in a container of its own. No test here lets one loose on this machine."""

import shutil

import pytest

from shellguard.supervisor.protocol import Limits, Process, Unobserved
from tests.supervisor.support import LEAST, NESTING, container, python


def status_of(events):
    return {
        name: value.split() for name, _, value in (line.partition(":") for line in events.output.splitlines())
    }


def test_an_inner_box_may_change_the_system_and_nothing_else():
    events = container(NESTING).run("""
        cat /proc/self/status; echo Outside: $(head -n 1 /proc/self/uid_map)
        set -- /proc/[0-9]*/comm; echo Others: $(cat "$@")
        echo Proc: $(findmnt -no OPTIONS /proc | cut -d, -f1)
        echo '# more' | sudo tee -a /etc/profile /usr/lib/os-release >/dev/null""")
    status = status_of(events)
    assert (status["Uid"][0], status["Outside"][:2], status["Others"]) == (
        "1000",
        ["1000", "0"],
        ["bwrap", "bash"],
    )
    assert (int(status["CapPrm"][0], 16), status["NoNewPrivs"], status["Proc"]) == (0b1010, ["1"], ["ro"])
    assert events.changes == {"/etc/profile": "modified", "/usr/lib/os-release": "modified"}
    assert not events.of(Unobserved)


def test_without_one_the_paste_is_nobody_of_importance_and_each_gap_is_stated(bare):
    events = bare.run("sudo cat /proc/self/status; echo Name: $(whoami); sudo touch /etc/marker")
    status = status_of(events)
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert (int(status["CapPrm"][0], 16), status["NoNewPrivs"], status["Name"]) == (0, ["1"], ["user"])
    assert "Permission denied" in events.output
    assert events.started.observes == ("processes", "files", "decoys")
    assert {gap.what for gap in events.of(Unobserved)} == {"files", "network"}
    assert "no inner box" in events.notices


def test_a_container_without_bubblewrap_or_strace_still_runs():
    hidden = [f"--volume=/dev/null:/usr/bin/{name}:ro" for name in ("bwrap", "strace")]
    events = container([*NESTING, *hidden]).run("cat .env >copy")
    assert (events.started.observes, "bubblewrap is not installed" in events.notices) == (
        ("files", "decoys"),
        True,
    )
    assert (events.changes, events.reads) == ({"~/copy": "created"}, {("~/.env", None)})


def test_a_read_only_container_still_runs():
    events = container([*LEAST, "--read-only"]).run("sudo touch marker")
    assert events.changes == {"~/marker": "created"}


def test_the_paste_cannot_signal_those_who_watch_it(bare):
    events = bare.run("""
        [ -e /run/.containerenv ] || exit
        for process in /proc/[0-9]*; do ! kill -0 ${process#/proc/} 2>/dev/null || cat $process/comm; done""")
    assert events.output == "bash\n"


@pytest.mark.parametrize(("reach", "answer"), [("none", "1 1 0"), ("site.test", "0 0 0")])
def test_with_no_network_there_are_no_internet_sockets(bare, reach, answer):
    ask = """
import socket
for family in (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX):
    try: socket.socket(family); print(0, end=" ")
    except PermissionError: print(1, end=" ")"""
    events = bare.run(python(ask), network=reach)
    assert events.output.strip() == answer
    assert (reach != "none") == any("around the proxy" in gap.why for gap in events.of(Unobserved))


def test_the_machines_environment_stays_out():
    assert (
        "from-outside"
        not in container([*LEAST, "--env=KEY=from-outside"]).run("env; cat /proc/*/environ").output
    )


def test_processes_are_limited(anywhere):
    forks = "for (1..200) { defined($pid = fork) or last; $pid or sleep(200), exit; $made++ } print $made"
    events = anywhere.run(f"perl -e '{forks}'", policy={"limits": Limits(processes=50)})
    assert 40 <= int(events.output) < 50
    assert "reached its limit on processes" in events.notices


@pytest.mark.parametrize(
    ("text", "limits", "limit"),
    [
        (
            "for n in $(seq 8); do head -c 8M /dev/zero >$n; done; sleep 200",
            {"disk_mib": 16},
            "16 MiB of files",
        ),
        (
            "for n in 1 2 3 4; do dd bs=32M count=1 </dev/zero | sleep 200 & done; wait",
            {"memory_mib": 64},
            "64 MiB of memory",
        ),
    ],
)
def test_totals_are_limited_without_an_inner_box(bare, text, limits, limit):
    events = bare.run(text, policy={"limits": Limits(**limits)})
    assert (events.ended.status, f"went past its limit of {limit}" in events.notices) == ("incomplete", True)


@pytest.mark.skipif(not shutil.which("runsc"), reason="gVisor is not installed")
def test_gvisor():
    place = container(LEAST, ["--runtime=runsc", "--runtime-flag=network=none"])
    events = place.run("sh -c 'cat .env >copy; :'; echo done >/dev/stderr")
    assert [(each.parent, each.argv[0]) for each in events.of(Process)] == [(0, "sh"), (1, "cat")]
    assert (events.output, events.changes, events.reads) == (
        "done\n",
        {"~/copy": "created"},
        {("~/.env", "cat")},
    )
