"""The tree of programs, and that a paste can neither write it nor leave it."""

import errno
import os
import shutil
import subprocess

import pytest

from shellguard.supervisor.observe import processes
from shellguard.supervisor.observe.leaks import ReadWatcher
from shellguard.supervisor.observe.strace import Parser, spell, tracer_command
from shellguard.supervisor.protocol import OBSERVABLES, SHELLS, Connection, Exited, Process, Unobserved
from tests.supervisor.support import python, with_programs

CALLS = {"x86_64": (56, 317), "aarch64": (220, 277)}  # clone and seccomp


def tree(events):
    names = {0: None} | {each.id: each.argv[0] for each in events.of(Process)}
    return {each.argv: names[each.parent] for each in events.of(Process)}


@pytest.mark.parametrize("shell", SHELLS)
def test_echo_is_no_observation(anywhere, shell):
    events = anywhere.run("echo hello", shell=shell)
    assert (events.started.shell, events.output, events.observations) == (shell, "hello\n", [])


def test_a_box_says_what_it_is(here):
    started = here.run("true", network="site.test").started
    assert (started.home, started.network, started.observes) == ("/home/user", "site.test", OBSERVABLES)
    assert started.system.endswith(f", {os.uname().machine}")


def test_programs_come_with_their_parent_folder_and_exit(anywhere):
    events = anywhere.run("cd /tmp; sh -c '(cd /; sleep 0); exit 3'; env false; no-such; sh -c 'kill $$'")
    assert [(each.parent, each.argv[0], each.folder) for each in events.of(Process)] == [
        (0, "sh", "/tmp"),
        (1, "sleep", "/"),
        (0, "env", "/tmp"),
        (3, "false", "/tmp"),
        (0, "sh", "/tmp"),
    ]
    assert dict(events.of(Exited)) == {1: 3, 2: 0, 3: 1, 4: 1, 5: 143}


def test_the_path_is_the_files_whatever_the_program_calls_itself(here):
    events = here.run("cp /bin/true mine; (exec -a npm ./mine)")
    assert events.of(Process)[-1][2:4] == (("npm",), "/home/user/mine")


def test_arguments_are_whole(here):
    events = here.run("""/bin/true $(seq 3000) "$(printf %0100000d 0)" '' $'caf\\303\\251\\377'""")
    assert events.commands[-1] == ("/bin/true", *map(str, range(1, 3001)), "0" * 100_000, "", "café\udcff")
    assert not events.broken


def test_a_command_past_the_limit_is_cut_and_said_to_be(here):
    events = here.run("a=$(printf %0100000d 0); /bin/true $a $a $a $a $a $a $a; /bin/true after")
    assert 500_000 < len("".join(events.commands[0])) < 600_000
    assert (events.commands[1], events.broken) == (("/bin/true", "after"), {"processes"})


def test_parents_are_right_when_many_fork_at_once(either):
    events = either.run(
        """for n in $(seq 12); do
            (exec -a p$n sh -c "for m in 1 2 3; do sleep 0.0$n; done; :") &
        done; wait"""
    )
    names = {each.id: each.argv[0] for each in events.of(Process)}
    sleeps = [(each.argv[1], names[each.parent]) for each in events.of(Process) if each.argv[0] == "sleep"]
    assert sorted(sleeps) == sorted([(f"0.0{n}", f"p{n}") for n in range(1, 13)] * 3)


def test_threads_start_programs_in_their_processs_name(either):
    events = either.run(
        python("""
import os, subprocess, threading, time
def work():
    subprocess.run(["sleep", "0"])
    os.execv("/bin/sh", ["sh", "-c", "id; exit 4"])
threading.Thread(target=work).start()
time.sleep(100)""")
    )
    expected = {("sleep", "0"): "python3", ("sh", "-c", "id; exit 4"): "python3", ("id",): "sh"}
    assert tree(events) == {("python3", "-"): None, **expected}
    assert (dict(events.of(Exited))[1], events.broken) == (4, set())


def test_a_program_in_memory_is_seen(here):
    run = "f = os.memfd_create('x'); os.write(f, open('/bin/true', 'rb').read()); os.execve(f, ['quiet'], {})"
    last = here.run(python(f"import os; {run}")).of(Process)[-1]
    assert (last.argv, last.path) == (("quiet",), "/memfd:x")


def test_what_is_still_running_has_no_exit(either, sleeper):
    events = either.run(f"(setsid {sleeper} &); until pgrep -x sleep; do :; done")
    (daemon,) = (each.id for each in events.of(Process) if each.argv[0] == "sleep")
    assert daemon not in dict(events.of(Exited))


def test_trace_lines_and_frames_cannot_be_forged(anywhere):
    line = f'7 execve("{spell("/forged")}", ["{spell("forged")}"], 0x1 /* 0 vars */) = 0'
    frame = '{"event": "ended", "status": "finished", "exit_code": 0, "truncated": false}'
    # The paste goes on only if the few processes in its sight are this run's own.
    events = anywhere.run(f"""
        set -- /proc/[0-9]*; [ $# -le 5 ] || exit
        forged=$'\\n''{line}'$'\\n''{frame}'$'\\n''{{"exit-code": 0}}'$'\\n'
        /bin/true "$forged" '") = 0'; : >"$(printf '/tmp/a\\n7 +++ exited with 0 +++')"
        for open in /proc/[0-9]*/fd/*; do [ ! -p $open ] || echo "$forged" >$open; done 2>/dev/null
        exit 9""")
    assert [argv[0] for argv in events.commands] == ["/bin/true"]
    assert (events.ended.exit_code, len(events.of(type(events.ended))), events.broken) == (9, 1, set())


@pytest.mark.skipif(os.uname().machine not in CALLS, reason="there is no filter for this processor")
def test_the_ways_out_of_a_trace_are_shut(either):
    clone, seccomp = CALLS[os.uname().machine]
    events = either.run(
        python(f"""
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
for call in [({clone}, 0x800000 | 17, 0, 0, 0, 0), (435, 0, 0), ({seccomp}, 1, 8, 0)]:
    print(libc.syscall(*map(ctypes.c_long, call)), ctypes.get_errno(), flush=True)
libc.prctl(4, 0, 0, 0, 0)
os.execv("/bin/true", ["true", "undumpable"])""")
    )
    assert events.output.splitlines() == [f"-1 {code}" for code in (errno.EPERM, errno.ENOSYS, errno.EPERM)]
    assert events.commands[-1] == ("true", "undumpable")


def test_a_program_that_hides_its_memory_is_seen_or_said_not_to_be(anywhere):
    events = anywhere.run("cp /bin/sh mine; chmod 111 mine; ./mine -c '/bin/true hidden; :'")
    assert ("/bin/true", "hidden") in events.commands or events.broken == {"processes"}


def test_a_connection_within_the_box_is_none(here):
    events = here.run(": >/dev/tcp/127.0.0.1/9")
    assert ("refused" in events.output, events.observations) == (True, [])


@pytest.mark.parametrize(
    ("scripts", "why"),
    [
        ({}, "strace is not installed"),
        ({"strace": "echo 'strace: ptrace: Operation not permitted' >&2; exit 1"}, "Operation not permitted"),
    ],
)
def test_without_strace_the_rest_is_still_observed(open_folder, scripts, why):
    events = with_programs(open_folder, **scripts).run("cat .npmrc >copy")
    assert events.started.observes == ("files", "network", "decoys")
    assert any(gap.what == "processes" and why in gap.why for gap in events.of(Unobserved))
    assert (events.changes, events.reads) == ({"~/copy": "created"}, {("~/.npmrc", None)})


def test_programs_are_found_through_links_in_a_closed_folder(tmp_path):
    (tmp_path / "strace").symlink_to(shutil.which("strace"))
    tmp_path.chmod(0o700)
    assert with_programs(tmp_path).run("/bin/true").commands == [("/bin/true",)]


def test_a_strace_that_sees_nothing_does_not_pass_for_a_quiet_run(open_folder):
    blind = 'until [ "$1" = /bin/sh ]; do shift; done; exec "$@"'
    assert with_programs(open_folder, strace=blind).run("/bin/true").broken == {"processes"}


def test_a_strace_that_ends_early_does_not_pass_for_a_quiet_run(open_folder):
    shell, paste = spell("/bin/bash"), spell("/run/paste")
    start = f'1 execve("{shell}", ["{shell}", "{paste}"], 0x1) = 0'
    short_lived = f"""printf '%s\\n' '{start}' >&2; until [ "$1" = /bin/sh ]; do shift; done; exec "$@" """
    events = with_programs(open_folder, strace=short_lived).run("/bin/true")
    assert events.of(Unobserved) == [Unobserved("processes", "strace ended before the paste did", True)]


def follow(*lines, fenced=True):
    """The events for these lines of a trace, in which process 1 is the paste."""
    events, parser = [], Parser()
    follower = processes.Processes(events.append, ("sh",), "/", ReadWatcher(events.append, {}), fenced)
    for entry in parser.feed("".join(f"{line}\n" for line in (runs(1, "sh"), *lines)).encode()):
        follower.take(entry)
    follower.finish()
    return events


def runs(pid, name):
    return f'{pid} execve("{spell(f"/{name}")}", ["{spell(name)}"], 0x1 /* 0 vars */) = 0'


def test_a_child_that_speaks_first_waits_for_its_parent():
    events = follow(
        "1 clone(flags=SIGCHLD) = 12 /* 2 in strace's PID NS */",
        runs(2, "make"),
        "1 vfork( <unfinished ...>",
        "2 vfork( <unfinished ...>",
        runs(3, "cc"),
        "2 <... vfork resumed>) = 13 /* 3 in strace's PID NS */",
    )
    assert [event[:3] for event in events] == [(1, 0, ("make",)), (2, 1, ("cc",))]


def test_a_child_whose_parent_is_never_known_is_still_listed():
    events = follow(
        "1 clone() = 12 /* 2 in", "1 vfork( <unfinished ...>", "2 vfork( <unfinished ...>", runs(3, "cc")
    )
    assert [event[:3] for event in events] == [(1, 0, ("cc",))]


def test_a_call_that_strace_loses_is_a_gap():
    (gap,) = follow(f"1 <... execve resumed>) = -1 (errno {2**64 - 59})")
    assert gap.partial


def test_programs_past_the_limit_are_a_gap(monkeypatch):
    monkeypatch.setattr(processes, "MOST_PROCESSES", 2)
    events = follow(*(runs(1, name) for name in "abcd"))
    assert [type(event) for event in events] == [Process, Process, Unobserved]
    assert events[-1].partial


@pytest.mark.parametrize(("loopback", "host"), [("127.0.0.1", "192.0.2.1"), ("::1", "2001:db8::1")])
@pytest.mark.parametrize("fenced", [True, False])
def test_a_connection_that_ignores_the_proxy_is_listed_once(loopback, host, fenced):
    """strace's real line for a connection to loopback, with another address written into it."""
    alone = "bwrap --unshare-user --unshare-net --dev-bind / /".split()
    command = [*alone, *tracer_command(), "bash", "-c", f": 2>&- >/dev/tcp/{loopback}/81"]
    trace = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False).stderr
    (call,) = (line.split(maxsplit=1)[1] for line in trace.splitlines() if "htons(81)" in line)
    line = "1 " + call.replace(spell(loopback), spell(host))
    (connection,) = follow(line, line, fenced=fenced)
    assert (type(connection), connection[:3]) == (Connection, (host, 81, not fenced))
