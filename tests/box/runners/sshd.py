"""A real sshd on loopback, with its own keys, config and accounts."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.box.support import children_of, eventually

# Each is an account that has that login shell. They are one user, who exists for this sshd alone.
LOGIN_SHELLS = ("sh", "bash", "zsh", "fish", "tcsh")
_USER_FOR_ROOT = 23457
_UNPACKED = Path(__file__).parents[3] / ".venv/openssh-server"


class Sshd:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.key, self.known_hosts, self.log = folder / "key", folder / "known_hosts", folder / "log"
        self.uid = os.geteuid() or _USER_FOR_ROOT
        self.process = None

    def url(self, account="sh", host="127.0.0.1"):
        return f"ssh://{account}@{host}:{self.port}"

    def home(self, account):
        return self.folder / "homes" / account

    def client_config(self, path, first=""):
        """ssh finds ~/.ssh whatever HOME says, so every file that it would take from there is named here."""
        identity = "" if "IdentityFile" in first else f"IdentityFile {self.key}\n"
        path.write_text(
            f"{first}\nHost *\nHostName 127.0.0.1\n{identity}IdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.known_hosts}\nGlobalKnownHostsFile /dev/null\nUpdateHostKeys no\n"
        )
        return path

    def settings(self, folder, account="sh", first=""):
        """The body of a [runners.NAME] table. `first` goes at the top of ssh's config, and so wins."""
        config = self.client_config(folder / "ssh_config", first)
        return f'url = "{self.url(account)}"\nssh_config = "{config}"\n'

    def leftovers(self):
        return children_of(self.process.pid)


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


@contextmanager
def running_sshd(more_config=""):
    with tempfile.TemporaryDirectory(prefix="shellguard-sshd-") as scratch, socket.socket() as held:
        # sshd can take a port that is held like this, and nobody who asks for any free one is given it.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        sshd = Sshd(Path(scratch), held.getsockname()[1])
        program, helpers = _copy_programs(sshd.folder)
        _write_files(sshd, helpers + more_config)
        accounts = {f"NSS_WRAPPER_{name.upper()}": f"{scratch}/{name}" for name in ("passwd", "group")}
        identity = {"user": sshd.uid, "group": sshd.uid, "extra_groups": []} if os.geteuid() == 0 else {}
        with sshd.log.open("wb") as log:
            sshd.process = subprocess.Popen(
                [program, "-D", "-e", "-f", sshd.folder / "config"],
                env={"LD_PRELOAD": "libnss_wrapper.so", **accounts},
                stdin=subprocess.DEVNULL,
                stderr=log,
                **identity,
            )
        try:
            eventually(lambda: "Server listening" in sshd.log.read_text() or sshd.process.poll() is not None)
            assert sshd.process.poll() is None, sshd.log.read_text()
            assert "cannot be preloaded" not in sshd.log.read_text(), "run tests/provision for libnss-wrapper"
            yield sshd
        finally:
            sshd.process.kill()
            sshd.process.wait()


def _copy_programs(folder):
    """To where its user can reach them. Also the config that names the parts of OpenSSH 9.8 and later."""
    if not _UNPACKED.exists():
        installed = shutil.which("sshd", path="/usr/sbin:/usr/bin")
        assert installed, "there is no sshd: run tests/provision"
        return installed, ""
    parts = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
    paths = {option: _UNPACKED / "usr/lib/openssh" / name for option, name in parts.items()}
    config = "".join(
        f"{option} {shutil.copy(path, folder)}\n" for option, path in paths.items() if path.exists()
    )
    return shutil.copy(_UNPACKED / "usr/sbin/sshd", folder), config


def _write_files(sshd, more_config):
    folder, gid = sshd.folder, os.getegid() if os.geteuid() else sshd.uid
    (folder / "authorized_keys").write_text(make_key(sshd.key))
    sshd.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {make_key(folder / 'host_key')}")
    (folder / "group").write_text(f"guests:x:{gid}:\n")
    with (folder / "passwd").open("w") as passwd:
        for shell in LOGIN_SHELLS:
            assert shutil.which(shell), f"{shell} is not installed: run tests/provision"
            sshd.home(shell).mkdir(parents=True)
            passwd.write(f"{shell}:x:{sshd.uid}:{gid}::{sshd.home(shell)}:{shutil.which(shell)}\n")
    # It allows all that a client may ask for, so that what is missing is missing by the client's choice.
    (folder / "config").write_text(
        f"{more_config}\nListenAddress 127.0.0.1:{sshd.port}\nHostKey {folder}/host_key\nPidFile none\n"
        f"AuthorizedKeysFile {folder}/authorized_keys\nUsePAM no\nStrictModes no\nPermitUserRC no\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\nAcceptEnv *\nLogLevel DEBUG1\n"
    )
    folder.chmod(0o755)
    for path in (folder, *folder.rglob("*")):
        if path != sshd.key:
            os.chown(path, sshd.uid, gid)
