"""The ssh runner, against a real sshd."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from shellguard.box.runner import RunnerError
from shellguard.box.runners import ssh
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Policy
from tests.box.runners.sshd import LOGIN_SHELLS, make_key, running_sshd
from tests.box.runners.support import failure, put_program, runner_from
from tests.box.support import children_of, eventually
from tests.support.root import debian_root
from tests.support.terminal import CTRL_C, ENTER

RC_FILES = {"bash": ".bashrc", "zsh": ".zshenv", "fish": ".config/fish/config.fish", "tcsh": ".cshrc"}


@contextmanager
def rc_file(sshd, shell, text):
    path = sshd.home(shell) / RC_FILES.get(shell, ".profile")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")
    try:
        yield
    finally:
        path.unlink()


@pytest.mark.parametrize("shell", LOGIN_SHELLS)
def test_any_login_shell_will_do_whatever_its_rc_file_prints(shellguard, sshd, tmp_path, shell):
    noise = (
        """echo '{"event": "failed", "message": "from the rc file"}'; printf 'no newline'; ls /no-such-file"""
    )
    with rc_file(sshd, shell, noise):
        result = shellguard.use(sshd.settings(tmp_path, shell)).run("echo \"it's\" 'fine!'; exit 3")
    assert (result.returncode, result.stdout) == (3, "it's fine!\n"), result.stderr


def test_nothing_is_put_on_the_host(shellguard, sshd, tmp_path):
    shellguard.use(sshd.settings(tmp_path)).output("touch marker ~/marker")
    assert not list(sshd.home("sh").iterdir())


def test_a_root_on_the_host_is_the_boxs_system(shellguard, sshd, tmp_path):
    shellguard.use(f'{sshd.settings(tmp_path)}root = "{debian_root()}"')
    assert shellguard.output("ls /etc/shellguard-root") == "/etc/shellguard-root\n"


def test_a_login_that_is_refused_is_quoted(shellguard, sshd, tmp_path):
    with rc_file(sshd, "bash", "echo This account is closed.; exit 1"):
        said = failure(shellguard.use(sshd.settings(tmp_path, "bash")).run("true"))
    assert "This account is closed." in said
    assert "Nothing was run" in said


@pytest.mark.parametrize(
    ("missing", "fix"),
    [("python3", "install python3"), ("bwrap", "install bubblewrap"), ("strace", "install strace")],
)
def test_a_missing_program_comes_with_the_fix(shellguard, sshd, tmp_path, missing, fix):
    programs = sshd.folder / f"without-{missing}"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(missing):
            (programs / program.name).symlink_to(program)
    with rc_file(sshd, "bash", f"PATH={programs}"):
        result = shellguard.use(sshd.settings(tmp_path, "bash")).run("true")
    assert result.returncode == (0 if missing == "strace" else 125)
    assert fix in " ".join(result.stderr.split())


def test_a_newer_python_is_found_beside_one_that_is_too_old(shellguard, sshd, tmp_path):
    old = put_program(sshd.folder / "old-python/python3", "exit 1")
    (old.parent / "python3.14").symlink_to("/usr/bin/python3")
    with rc_file(sshd, "bash", f"PATH={old.parent}:$PATH"):
        assert shellguard.use(sshd.settings(tmp_path, "bash")).output("echo ran") == "ran\n"


def test_no_config_gives_the_host_a_way_back(shellguard, tmp_path):
    marker, agent = tmp_path / "marker", tmp_path / "agent"
    risky = f"""
        ForwardAgent yes\nIdentityAgent {agent}\nForwardX11 yes\nTunnel yes\nRequestTTY force
        RemoteForward 127.0.0.1:0 127.0.0.1:9\nLocalForward {tmp_path}/forward 127.0.0.1:9
        SendEnv PRIVATE_* OTHER\nSetEnv PRIVATE_SET=1\nPermitLocalCommand yes\nLocalCommand touch {marker}
        RemoteCommand true\nSessionType none\nStdinNull yes\nForkAfterAuthentication yes
        ControlMaster auto\nControlPath {tmp_path}/master\nControlPersist 60
    """
    shellguard.env |= {"PRIVATE_TOKEN": "1", "OTHER": "1", "DISPLAY": ":99"}
    with (
        subprocess.Popen(["ssh-agent", "-D", "-a", agent], stdout=subprocess.DEVNULL) as running_agent,
        running_sshd("X11Forwarding yes\nPermitTunnel yes") as sshd,
    ):
        try:
            eventually(agent.exists)
            with rc_file(sshd, "bash", "env >~/environment"):
                assert shellguard.use(sshd.settings(tmp_path, "bash", risky)).output("echo ran") == "ran\n"
        finally:
            running_agent.kill()
        environment, log = (sshd.home("bash") / "environment").read_text(), sshd.log.read_text()
    assert not [name for name in ("PRIVATE_", "OTHER", "SSH_AUTH_SOCK", "DISPLAY") if name in environment]
    assert "request exec" in log
    assert not [
        asked for asked in ("auth-agent-req", "x11-req", "tcpip-forward", "tun@", "pty-req") if asked in log
    ]
    assert not {"marker", "forward", "master"} & {*os.listdir(tmp_path)}


def test_a_shared_connection_that_is_already_open_is_not_used(shellguard, sshd, tmp_path):
    shellguard.use(sshd.settings(tmp_path, first=f"ControlPath {tmp_path}/master"))
    with subprocess.Popen(["ssh", "-F", tmp_path / "ssh_config", "-MN", sshd.url()]) as master:
        try:
            eventually((tmp_path / "master").exists)
            logins = sshd.log.read_text().count("Accepted publickey")
            shellguard.output("true")
            assert sshd.log.read_text().count("Accepted publickey") == logins + 1
        finally:
            master.kill()


@pytest.mark.parametrize(
    "lax",
    ["StrictHostKeyChecking no", "StrictHostKeyChecking accept-new", "NoHostAuthenticationForLocalhost yes"],
)
def test_an_unknown_host_is_refused_whatever_the_config_says(shellguard, sshd, tmp_path, lax):
    first = f"{lax}\nLogLevel QUIET\nUserKnownHostsFile {tmp_path}/known"
    said = failure(shellguard.use(sshd.settings(tmp_path, first=first)).run("true"))
    assert "Host key verification failed" in said
    assert f"-l sh -p {sshd.port} 127.0.0.1" in said
    assert not (tmp_path / "known").exists()


def test_a_changed_host_key_is_refused(shellguard, sshd, tmp_path):
    (tmp_path / "known").write_text(f"[127.0.0.1]:{sshd.port} {make_key(tmp_path / 'other')}")
    first = f"StrictHostKeyChecking no\nUserKnownHostsFile {tmp_path}/known"
    assert "key was replaced" in failure(shellguard.use(sshd.settings(tmp_path, first=first)).run("true"))


@pytest.fixture
def locked_key(sshd, tmp_path):
    key = shutil.copy(sshd.key, tmp_path)
    subprocess.run(
        ["ssh-keygen", "-p", "-N", "open sesame", "-a", "1", "-f", key], check=True, capture_output=True
    )
    return f"IdentityFile {key}"


def test_first_contact_and_a_passphrase_are_asked_on_the_terminal(shellguard, sshd, tmp_path, locked_key):
    shellguard.use(sshd.settings(tmp_path, first=f"{locked_key}\nUserKnownHostsFile {tmp_path}/known"))
    with shellguard.terminal("run", "echo $((6 * 7))th") as terminal:
        terminal.wait_for("continue connecting")
        terminal.send("yes" + ENTER)
        terminal.wait_for("Enter passphrase")
        terminal.send("open sesame" + ENTER)
        terminal.wait_for("42th")
        assert terminal.wait_for_exit() == 0
        assert "sesame" not in terminal.text


def test_ctrl_c_at_the_passphrase_leaves_the_terminal_as_it_was(shellguard, sshd, tmp_path, locked_key):
    with shellguard.use(sshd.settings(tmp_path, first=locked_key)).terminal("run", "true") as terminal:
        terminal.wait_for("Enter passphrase")
        terminal.send(CTRL_C)
        terminal.wait_until(lambda: not terminal.read(0))
        assert terminal.process.getecho()
        assert terminal.wait_for_exit() == 130


def test_a_locked_key_without_a_terminal_fails_and_says_what_to_do(shellguard, sshd, tmp_path, locked_key):
    said = failure(shellguard.use(sshd.settings(tmp_path, first=locked_key)).run("true"))
    assert "Permission denied" in said
    assert "ssh-add" in said


def test_a_closed_port_is_told_in_the_words_of_ssh(shellguard, sshd, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = sshd.settings(tmp_path).replace(f":{sshd.port}", f":{closed.getsockname()[1]}")
        assert "Connection refused" in failure(shellguard.use(settings).run("true"))


def test_a_broken_config_is_told_in_the_words_of_ssh(shellguard, sshd, tmp_path):
    said = failure(shellguard.use(sshd.settings(tmp_path, first="NoSuchOption 1")).run("true"))
    assert "Bad configuration option" in said


def test_a_link_that_goes_silent_leaves_no_box(shellguard, sshd, tmp_path, sleeper):
    with shellguard.use(sshd.settings(tmp_path)).start("run", "--timeout", 8, sleeper) as process:
        sleeper.wait_until_running()
        (client,) = children_of(process.pid)
        os.kill(client, signal.SIGSTOP)
        try:
            sleeper.wait_until_gone()
        finally:
            os.kill(client, signal.SIGKILL)
        assert "cut short" in process.communicate()[1]


def create(url, config=None):
    return ssh.create(None, RunnerSettings(url, kind="ssh", ssh_config=config), Policy())


@pytest.mark.parametrize(
    "url",
    [
        *(
            "ssh://-oProxyCommand=true",
            "ssh://-F@host",
            "ssh://me@-v",
            "ssh://a b",
            "ssh://`true`",
            "ssh://$(true)@a",
        ),
        *(
            "ssh://a;true",
            "ssh://a%20b",
            "ssh://a\nb",
            "ssh://me:hunter2@host",
            "ssh://host/path",
            "ssh://host?a=b",
        ),
        *("ssh://", "ssh://host:0", "ssh://host:65536", "ssh://host:-1", "ssh://[::1", "ssh://h\u00f6st"),
    ],
)
def test_a_url_holds_names_and_nothing_else(url):
    with pytest.raises(RunnerError, match="looks like ssh://") as caught:
        create(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "arguments"),
    [
        ("ssh://lab_1", "-- lab_1"),
        ("SSH://first.last@corp@lab.test:2222/", "-l first.last@corp -p 2222 -- lab.test"),
        ("ssh://[::1]:22", "-p 22 -- ::1"),
    ],
)
def test_a_url_becomes_arguments(url, arguments):
    assert ssh._destination(url).arguments == arguments.split()


@pytest.mark.parametrize(
    ("host", "config", "here"),
    [
        *(
            (host, "", True)
            for host in ("localhost", "127.1", "0", "[::1]", "[::ffff:127.0.0.1]", socket.gethostname())
        ),
        ("lab", "Host lab\nHostName 127.0.0.1", True),
        ("lab", "Host lab\nHostName localhost\nProxyJump gate.test", False),
        ("lab.test", "", False),
        ("192.0.2.1", "", False),
    ],
)
def test_this_machine_is_not_called_another(tmp_path, host, config, here):
    """Nothing here connects, or looks a name up."""
    (tmp_path / "config").write_text(config)
    runner = create(f"ssh://{host}", tmp_path / "config")
    assert runner.on_this_machine == here
    assert ("shares your kernel" in runner.boundary) == here


def test_a_host_that_turns_out_to_be_this_machine_is_owned_up_to(shellguard, sshd, tmp_path):
    relay = put_program(
        tmp_path / "relay", f"exec ssh -F {tmp_path}/direct -W 127.0.0.1:{sshd.port} {sshd.url()}"
    )
    sshd.client_config(tmp_path / "direct")
    first = f"HostName lab.test\nHostKeyAlias [127.0.0.1]:{sshd.port}\nProxyCommand {relay}"
    assert not runner_from(shellguard, sshd.settings(tmp_path, first=first)).on_this_machine
    _, report = shellguard.report("true")
    assert "shares your kernel" in report["boundary"]
    assert any("turns out to be this machine" in notice for notice in report["notices"])
