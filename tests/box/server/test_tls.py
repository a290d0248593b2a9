"""HTTPS, and where plain HTTP is refused."""

import os
import shutil
import subprocess
import sys

import pytest

from shellguard.box.server.listener import Certificate
from shellguard.errors import ShellGuardError
from tests.box.server.support import connect
from tests.box.support import DEADLINE_SECONDS, eventually
from tests.support.server import running_server

# There, "every address" is none. The server is not root in it, or it would have no user to become.
OWN_NETWORK = ["unshare", "--net", *(["--map-current-user"] if os.geteuid() else [])]


def make_pair(folder, name, protection="-nodes"):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -newkey ed25519 {protection} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def test_a_run_over_tls_before_and_after_a_renewal(shellguard, tmp_path):
    def run_trusting(authority):
        shellguard.configure(f'[runners.team]\nurl = "{server.url}"\nca_file = "{authority}"')
        return shellguard.run("--runner", "team", "echo private")

    (certificate, key), (renewed, renewed_key) = make_pair(tmp_path, "old"), make_pair(tmp_path, "new")
    original = shutil.copy(certificate, tmp_path / "original.crt")
    with running_server("--tls-cert", str(certificate), "--tls-key", str(key)) as server:
        shellguard.env["SHELLGUARD_TOKEN"] = server.token
        assert "cannot be verified" in run_trusting(renewed).stderr
        assert "holds no certificate" in run_trusting(key).stderr
        assert (
            "use https://" in shellguard.run("--runner", server.url.replace("https", "http"), "true").stderr
        )
        shutil.copy(renewed, certificate)
        eventually(lambda: "keeping the certificate that is in use" in server.log.read_text())
        assert run_trusting(original).stdout == "private\n"
        shutil.copy(renewed_key, key)
        eventually(lambda: "now using the renewed certificate" in server.log.read_text())
        assert run_trusting(renewed).stdout == "private\n"
        assert "Traceback" not in server.log.read_text()


def test_a_handshake_that_never_comes_is_dropped(tmp_path):
    both = tmp_path / "both.pem"
    both.write_text("".join(path.read_text() for path in make_pair(tmp_path, "one")))
    with running_server("--tls-cert", str(both), constants={"listener.IDLE_SECONDS": 1}) as server:
        silent = connect(server)
        silent.settimeout(55)  # asyncio's own limit is a minute
        assert silent.recv(1) == b""


def test_files_that_make_no_pair_are_named(tmp_path):
    certificate, _ = make_pair(tmp_path, "one")
    for pair, cause in [
        ((certificate, make_pair(tmp_path, "other")[1]), "is not the key of the certificate"),
        ((certificate, None), "both in PEM form"),
        (make_pair(tmp_path, "locked", "-passout pass:phrase"), "has a passphrase"),
    ]:
        with pytest.raises(ShellGuardError, match=cause):
            Certificate(*pair)


def test_plain_http_off_loopback_is_refused_with_the_ways_on():
    command = [*OWN_NETWORK, sys.executable, "-m", "shellguard", "serve", "--listen", "0.0.0.0:0"]
    env = os.environ | {"SHELLGUARD_TOKEN": "x" * 32}
    result = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=DEADLINE_SECONDS, check=False
    )
    assert result.returncode == 2
    assert "--tls-cert" in result.stderr and "--allow-plain-http" in result.stderr


def test_off_loopback_it_starts_with_tls_or_with_leave(tmp_path):
    certificate, key = map(str, make_pair(tmp_path, "one"))
    for flags, warns in [
        (["--allow-plain-http"], True),
        (["--tls-cert", certificate, "--tls-key", key], False),
    ]:
        with running_server("--listen", "0.0.0.0:0", *flags, wrapper=OWN_NETWORK) as server:
            assert ("this is plain HTTP" in server.log.read_text()) == warns
