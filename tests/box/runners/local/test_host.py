"""Machines that cannot make a box, or not the usual one, say what to do."""

import os
import subprocess
import sys

import pytest

from shellguard.supervisor import host
from tests.box.support import bubblewrap_without, put_bubblewrap

# Runs a command on this machine as it is, but for the mounts and options that follow.
AS_IF = ["bwrap", "--dev-bind", "/", "/"]
KEEP_ROOT = ["--cap-add", "ALL"] if os.geteuid() == 0 else []
RUN = [sys.executable, "-m", "shellguard", "run"]


def test_missing_bubblewrap(shellguard, open_folder):
    (open_folder / "dnf").symlink_to("/bin/false")
    shellguard.env["PATH"] = str(open_folder)
    result = shellguard.run("touch marker")
    assert result.returncode == 125
    assert "bubblewrap is not installed. Install it with: sudo dnf install bubblewrap" in result.stderr
    assert not (shellguard.home / "marker").exists()


def test_a_server_without_bubblewrap_does_not_start(shellguard, open_folder):
    shellguard.env |= {"PATH": str(open_folder), "SHELLGUARD_TOKEN": "a-token"}
    result = shellguard("serve", "--listen", "127.0.0.1:0")
    assert result.returncode == 2
    assert "cannot be a runner yet: bubblewrap is not installed" in result.stderr


def test_a_bubblewrap_that_is_too_old(shellguard, open_folder):
    shellguard.env["PATH"] = put_bubblewrap(open_folder, bubblewrap_without("--perms"))
    result = shellguard.run("true")
    assert result.returncode == 125
    assert "not bubblewrap 0.5 or later" in result.stderr


def test_an_overlay_that_the_kernel_refuses_is_done_without():
    mount_below = ["--ro-bind", "/dev/null", "/usr/bin/yes"]
    command = [*AS_IF, *mount_below, *KEEP_ROOT, *RUN, "test -w /usr/bin || echo ran"]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stdout == "ran\n"


def test_bubblewraps_failure_is_not_taken_for_the_pastes(shellguard, open_folder):
    break_it = '[ "$1" = --help ] || set -- --bind /no/such/folder /mnt "$@"\nexec "$real" "$@"'
    shellguard.env["PATH"] = put_bubblewrap(open_folder, break_it)
    result = shellguard.run("true")
    assert (result.returncode, result.stdout) == (125, "")
    assert "/no/such/folder" in result.stderr


def test_forbidden_user_namespaces():
    command = [*AS_IF, "--unshare-user", "--uid", "1000", "--disable-userns", *RUN, "true"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 125
    assert "A box needs user namespaces" in result.stderr


def test_a_root_that_cannot_step_down_gets_no_box():
    command = [*AS_IF, "--unshare-user", "--uid", "0", *RUN, "true"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 125
    assert "Run ShellGuard as an ordinary user" in result.stderr


@pytest.mark.parametrize(
    ("switch", "value", "complaint", "fix"),
    [
        (
            "kernel/apparmor_restrict_unprivileged_userns",
            1,
            "setting up uid map: Permission denied",
            "apparmor_parser -r",
        ),
        (
            "kernel/apparmor_restrict_unprivileged_userns",
            1,
            "loopback: Failed RTM_NEWADDR: Operation not permitted",
            "apparmor_parser -r",
        ),
        (
            "kernel/unprivileged_userns_clone",
            0,
            "No permissions to create new namespace",
            "unprivileged_userns_clone=1",
        ),
        ("user/max_user_namespaces", 0, "Creating new namespace failed", "max_user_namespaces=15000"),
    ],
)
def test_each_restriction_has_its_fix(tmp_path, switch, value, complaint, fix):
    (tmp_path / switch).parent.mkdir()
    (tmp_path / switch).write_text(f"{value}\n")
    message = host.explain_failure(f"bwrap: {complaint}", tmp_path)
    assert complaint in message
    assert fix in message
    assert fix not in host.explain_failure("bwrap: Out of memory", tmp_path)


def test_macos_is_pointed_to_a_remote_runner(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(host.BoxError, match=r"this is macOS.*shellguard serve"):
        host.find_bubblewrap()


def test_a_missing_shell_is_named_and_bash_stands_in():
    hide_zsh = ["--ro-bind", "/dev/null", os.path.realpath("/usr/bin/zsh")]
    command = [*AS_IF, *hide_zsh, *KEEP_ROOT, *RUN, "--shell", "zsh", "echo ${BASH_VERSION:+bash}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stdout == "bash\n"
    assert "the box has no zsh, so this runs in bash" in result.stderr
