"""The paste as an ordinary user, and what its sudo makes of a command."""

import errno
import shlex
import shutil
import subprocess

import pytest

from shellguard.supervisor.protocol import File, Keys, Limits, NoTerminal, Process, Rewritten, Size
from tests.supervisor.conftest import PLACES
from tests.supervisor.support import python

WHO = "echo $(id -u) $EUID $UID $(whoami) $USER $HOME"
AS_ROOT = "0 0 0 root root /root"


@pytest.fixture(params=[name for name in PLACES if name != "bare container"])
def boxed(request):
    return PLACES[request.param]()


def lines(events):
    return events.output.splitlines()


def test_the_paste_is_a_user_in_the_group_sudo_who_owns_the_home(boxed):
    events = boxed.run(f"{WHO}; id -gn; id -Gn user; getent passwd $UID; stat -c %U ~ ~/.bashrc /dev/fd/")
    assert lines(events) == [
        "1000 1000 1000 user user /home/user",
        *("sudo", "sudo", "user:x:1000:27::/home/user:/bin/bash"),
        *["user"] * 3,
    ]


def test_under_sudo_it_is_root_and_afterwards_a_user_again(boxed):
    events = boxed.run(f"""echo '{WHO}' >who; sudo bash who; sudo sudo -H bash who; sudo -i bash ~/who
        su -c 'bash who'; sudo su - -c 'bash /home/user/who'; doas bash who; id -u""")
    assert lines(events) == [*[AS_ROOT] * 6, "1000"]


def test_sudo_adds_no_power_over_the_kernel(boxed):
    ask = python(
        "import ctypes\n"
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        "print(libc.unshare(0x10000000), ctypes.get_errno(), libc.unshare(0x20000), ctypes.get_errno())\n"
        "print(libc.mount(b'none', b'/mnt', b'tmpfs', 0, None), ctypes.get_errno())"
    )
    status = "grep -E '^(Cap|NoNewPrivs)' /proc/self/status"
    events = boxed.run(f"sudo {ask}diff <({status}) <(sudo {status}) && sudo ls /proc/self/fd")
    assert lines(events) == [f"-1 {errno.EPERM} -1 {errno.EPERM}", f"-1 {errno.ENOSYS}", *"0123"]


def test_what_root_does_is_observed_and_marked(boxed):
    events = boxed.run("sudo sh -c 'cat ~/.aws/credentials >/etc/copy; true'; uname")
    assert [(each.argv[0], each.parent, each.as_root) for each in events.of(Process)] == [
        ("sudo", 0, False),
        ("sh", 1, True),
        ("cat", 2, True),
        ("uname", 0, False),
    ]
    assert (events.changes, events.reads) == ({"/etc/copy": "created"}, {("~/.aws/credentials", "cat")})
    assert not events.of(Rewritten)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("/usr/bin/sudo -n true && sudo -v && sudo -nv && sudo -k && sudo -K && echo fine", "fine"),
        ("sudo -n -l mkdir -p; sudo -l no-such-program 2>/dev/null; echo $?", "/usr/bin/mkdir -p\n1"),
        ("sudo -l | tail -n 1", "(ALL : ALL) NOPASSWD: ALL"),
        ("sudo -k id -u; sudo -u root -- id -g; sudo --user=#0 id -un", "0\n0\nroot"),
        ("sudo printenv SUDO_USER SUDO_UID; sudo printenv SUDO_COMMAND", "user\n1000\nprintenv SUDO_COMMAND"),
        ("export A=1 B=2; sudo sh -c 'echo [$A]'; sudo --preserve-env=B sh -c 'echo [$A$B]'", "[]\n[2]"),
        ("export A=1; sudo -E sh -c 'echo $A $HOME'; sudo -EH sh -c 'echo $HOME'", "1 /home/user\n/root"),
        ("sudo A=1 -E B=2 sh -c 'echo $A$B'; sudo printenv https_proxy | cut -c1-11", "12\nhttp://127."),
        ("sudo -i pwd; sudo -s echo '$USER' 'a  b;'", "/root\nroot a  b;"),
        ("sudo -u postgres sh -c 'echo $(id -u) $USER'", "1000 postgres"),
        ("echo 'id -u' >plain; chmod +x plain; sudo ./plain", "0"),
        ("sudo env -i /usr/bin/id -u; sudo sudo printenv SUDO_USER", "0\nroot"),
        ("sudo absent; echo $?", "sudo: absent: command not found\n1"),
        ("sudo -Z true; echo $?", "sudo: unrecognized option '-Z'\n1"),
        ("sudo -u", "sudo: option '--user' requires an argument"),
        ("sudo yes | head -n 1; echo ${PIPESTATUS[0]}", "y\n141"),
        ("sudo sh -c 'kill -TERM $$' & wait $!; echo $?", "143"),
        ("git init -q own && cd own && sudo git status --short && echo trusted", "trusted"),
        ("sudo zsh -c 'echo $EUID'; sudo fish -c 'echo $EUID'; sudo node -p 'process.getuid()'", "0\n0\n0"),
    ],
)  # fmt: skip
def test_sudo_behaves_as_on_debian(debian, text, output):
    assert debian.run(text).output.strip() == output


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no compiler")
def test_a_static_program_is_root_too(here, tmp_path):
    source = "#include <unistd.h>\nint main(void) { return geteuid() ? 7 : 3; }"
    subprocess.run(
        ["gcc", "-static", "-xc", "-", "-o", tmp_path / "who"], input=source, text=True, check=True
    )
    files = (File("who", (tmp_path / "who").read_bytes(), executable=True),)
    assert lines(here.run("./who; echo $?; sudo ./who; echo $?", files=files)) == ["7", "3"]


@pytest.mark.parametrize("place", ["Debian root", "inner box in a container"])
def test_a_package_installs_with_sudo_and_not_without(place):
    events = PLACES[place]().run(r"""
        mkdir -p tool/DEBIAN tool/usr/bin && printf '#!/bin/sh\necho works\n' >tool/usr/bin/tool
        printf 'Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: x\n' >tool/DEBIAN/control
        chmod +x tool/usr/bin/tool && dpkg-deb --root-owner-group -b tool >/dev/null
        dpkg -i tool.deb; sudo apt-get install ./tool.deb >/dev/null 2>&1; sudo dpkg -i tool.deb >/dev/null; tool
    """)  # noqa: E501
    assert lines(events) == ["dpkg: error: requested operation requires superuser privilege", "works"]


def test_root_has_the_terminal_and_its_ctrl_c(here):
    command = (
        "trap 'exit 9' INT; read -r word </dev/tty; echo got $word; for _ in {1..600}; do sleep 0.1; done"
    )
    with here.start(f"sudo bash -c {shlex.quote(command)}", terminal=Size(24, 80)) as run:
        run.send(Keys(b"this\r"))
        run.wait_for("got this")
        run.send(Keys(b"\x03"))
        assert run.finish().ended.exit_code == 9


def test_root_is_held_to_the_limits(here):
    events = here.run("sudo bash -c 'ulimit -u 100000'", policy={"limits": Limits(processes=50)})
    assert "Operation not permitted" in events.output


def test_a_replaced_sudo_is_not_the_boxs_own(debian):
    events = debian.run("rm /usr/local/bin/sudo; cp /bin/true /usr/local/bin/sudo; sudo id")
    assert Rewritten("/usr/local/bin/sudo") in events


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_missed_terminal_is_seen_but_not_a_shells_own_look_for_one(debian, shell):
    assert not debian.run("ps >/dev/null; bash -c true", shell=shell).of(NoTerminal)
    assert debian.run("sh -c 'read answer </dev/tty' 2>/dev/null", shell=shell).of(NoTerminal)
