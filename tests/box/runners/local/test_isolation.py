"""What a paste finds in a box, and what it cannot reach. Each paste here is harmless outside one too."""

import errno
import os
import signal
import socket
import uuid
from pathlib import Path

import pytest

from tests.box.support import children_of

SYSLOG = {"x86_64": 103, "aarch64": 116}
KEYCTL = {"x86_64": 250, "aarch64": 219}


def test_the_host_is_out_of_sight(box):
    secret = box.home / "secret"
    secret.touch()
    paths = [secret, __file__, "/etc/shadow", "/etc/machine-id", "/etc/dpkg", "/sys/kernel", "/run/user"]
    listing = f'for path in {" ".join(map(str, paths))} /bin/sh; do [ ! -e "$path" ] || echo "$path"; done'
    assert box.output(listing) == "/bin/sh\n"


def test_how_the_host_booted_and_its_kernels_log_are_out_of_sight(box):
    size_of_log = f"syscall({SYSLOG[os.uname().machine]}, 10, 0, 0)"
    text = f"cat /proc/cmdline 2>/dev/null; perl -le 'print {size_of_log}, q( ), $! + 0'"
    assert box.output(text) == f"-1 {errno.ENOSYS}\n"


def test_the_environment_is_made_up(box):
    box.env["API_KEY"] = "from-the-host"
    seen = box.output("env; cat /proc/1/environ")
    assert "HOME=/home/user" in seen
    assert "from-the-host" not in seen


def test_users_and_hosts_are_made_up(box):
    assert box.output("uname -n; cut -d: -f1 /etc/passwd; whoami").split() == [
        "box",
        "root",
        "nobody",
        "user",
        "user",
    ]


def test_writes_work_and_stay_inside(box):
    name = f"shellguard-marker-{uuid.uuid4().hex}"
    folders = ["/", "/etc", "/opt", "/tmp", "/var/tmp", "/dev/shm", "/usr/local/bin", "/usr/bin"]
    paths = [str(Path(folder, name)) for folder in folders]
    assert box.output(f"touch ~/{name} {' '.join(paths)} && echo written") == "written\n"
    assert not any(map(os.path.exists, [*paths, box.home / name]))


def test_the_paste_holds_no_privilege_on_the_host(box, sleeper):
    with box.start("run", sleeper):
        lines = Path("/proc", sleeper.wait_until_running(), "status").read_text().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert int(status["CapEff"][0], 16) == int(status["CapPrm"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"]


def test_the_hosts_loopback_is_out_of_reach(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = box.run(f"echo hello >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    assert "Connection refused" in result.stdout


def test_there_is_no_route_anywhere(box):
    assert box.output("tail -n +2 /proc/net/route") == ""


def test_the_hosts_processes_are_out_of_sight(box):
    assert box.output("cat /proc/[0-9]*/comm; true").split() == ["bwrap", "bash"]


def test_the_paste_has_no_input_no_terminal_and_no_other_descriptor(box):
    result = box.run("cat; ls /proc/self/fd; (: </dev/tty) 2>/dev/null || echo none", stdin="typed\n")
    assert result.stdout.split() == ["0", "1", "2", "3", "none"]  # 3 is the folder that ls reads


@pytest.mark.skipif(os.uname().machine not in KEYCTL, reason="there is no filter for this processor")
def test_keyrings_and_hypervisor_sockets_are_refused(box):
    ask_for_own_keyring = f"syscall({KEYCTL[os.uname().machine]}, 0, -3, 0)"
    calls = [ask_for_own_keyring, "socket(S, 40, 1, 0)", "socket(S, 1, 1, 0)"]
    text = "; ".join(f"perl -le '$ok = {call} > 0; print $ok ? 0 : $! + 0'" for call in calls)
    assert box.output(f"{text}; cat /proc/keys 2>/dev/null; true").split() == [str(errno.ENOSYS)] * 2 + ["0"]


def test_the_paste_cannot_mount_more_space(box):
    result = box.run("mkdir more && unshare -Urm mount -t tmpfs none more")
    assert result.returncode not in (0, 125, 127)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("sudo whoami", "root"),
        ("echo 'echo piped' | sudo -E bash -", "piped"),
        ("echo 'echo piped' | sudo -i", "piped"),
        ("sudo -u postgres -H -- echo -n -u", "-u"),
        ("sudo -iu deploy echo done", "done"),
        ("sudo -upostgres --preserve-env=A echo done", "done"),
        ("sudo A='b c' printenv A", "b c"),
        ("sudo -D /opt pwd", "/opt"),
        ("sudo -v && sudo -k && echo done", "done"),
        ("sudo sh -c 'exit 4'; echo $?", "4"),
        ("echo line | sudo tee -a /etc/shellguard-marker >/dev/null; cat /etc/shellguard-marker", "line"),
        ("echo a b | awk '{print $2}'", "b"),
    ],
)
def test_install_steps_work(shellguard, text, output):
    assert shellguard.output(text).strip() == output


def test_the_box_does_not_outlive_its_supervisor(box, sleeper):
    with box.start("run", sleeper) as process:
        sleeper.wait_until_running()
        (supervisor,) = children_of(process.pid)
        os.kill(supervisor, signal.SIGKILL)
        assert "cut short" in process.communicate()[1]
        assert process.returncode == 125
    sleeper.wait_until_gone()


def test_a_box_killed_from_outside_is_the_runners_fault(box, sleeper):
    with box.start("run", sleeper) as process:
        sleeper.wait_until_running()
        (supervisor,) = children_of(process.pid)
        (carrier,) = children_of(supervisor)
        os.kill(carrier, signal.SIGKILL)
        assert "something outside the box killed it" in process.communicate()[1]
        assert process.returncode == 125
    assert not sleeper.pids()
