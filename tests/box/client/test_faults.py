"""What the client sends, and what it makes of runners that are absent, broken or lying."""

import json
import socket
import ssl
import subprocess

import pytest

from shellguard.box import client
from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.supervisor.protocol import Job
from tests.box.server.canned import ENDED, STARTED, STREAM, canned, chunk, stream

GITHUB_TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(autouse=True)
def token(monkeypatch, home, shellguard):
    shellguard.env["SHELLGUARD_TOKEN"] = "the-token"
    monkeypatch.setenv("SHELLGUARD_TOKEN", "the-token")


def complaint_about(shellguard, url):
    marker = shellguard.home / "marker"
    result = shellguard.run("--runner", url, f"touch {marker}; echo ran")
    assert (result.returncode, result.stdout, marker.exists()) == (125, "", False)
    assert "Traceback" not in result.stderr
    return result.stderr


def test_an_unreachable_runner(shellguard):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"cannot be reached at {url}: Connection refused" in complaint_about(shellguard, url)


def test_a_wrong_token(shellguard, server):
    complaint = complaint_about(shellguard, server.url)
    assert "refused the token" in complaint
    assert "the-token" not in complaint


def test_a_wrong_token_is_named_however_long_the_text(shellguard, server):
    assert "refused the token" in shellguard.run("--runner", server.url, stdin="\x01" * 2**20).stderr


def test_no_token(shellguard, server):
    del shellguard.env["SHELLGUARD_TOKEN"]
    assert "needs a token" in complaint_about(shellguard, server.url)


def test_https_to_a_plain_port(shellguard, server):
    assert "does not speak TLS" in complaint_about(shellguard, server.url.replace("http", "https"))


FAULTS = {
    "no answer": (b"", "cut short: the connection was lost"),
    "dropped": (stream(STARTED), "cut short: the connection was lost"),
    "no last event": (stream(STARTED) + chunk(b""), "cut short: it stopped answering"),
    "half a line": (STREAM + chunk(b'{"event": "end') + chunk(b""), "cut short: its last message broke off"),
    "endless line": (STREAM + chunk(b"x" * 2**23), "more than any run can produce"),
    "not JSON": (STREAM + chunk(b"hello\n"), "makes no sense"),
    "wrong type": (stream({"event": "output", "text": 1}), "makes no sense"),
    "no exit code": (stream(ENDED | {"exit_code": None}), "makes no sense"),
    "wrapping exit code": (stream(ENDED | {"exit_code": 256}), "makes no sense"),
    "unknown status": (stream(ENDED | {"status": "fine"}), "makes no sense"),
    "own failure": (stream({"event": "failed", "message": "no\x1b[2J\nshellguard: ok"}), "no^[[2J\n  shell"),
    "web site": (b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>", "not as `shellguard serve` does"),
    "dead proxy": (b"HTTP/1.1 502 Bad Gateway\r\n\r\n", "HTTP 502"),
    "redirect": (b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\n\r\n", "redirects to /elsewhere"),
    "not HTTP": (b"SSH-2.0-OpenSSH\r\n", "does not speak HTTP"),
}


@pytest.mark.parametrize(("answer", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_and_never_retried(shellguard, answer, cause):
    with canned(answer) as (url, requests):
        assert cause in complaint_about(shellguard, url)
    assert len(requests) == 1


@pytest.mark.parametrize("answer", [b"", stream(STARTED)], ids=["at once", "midway"])
def test_a_runner_that_falls_silent(monkeypatch, answer):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.2)
    with canned(answer, then_hang=True) as (url, _), pytest.raises(RunnerError, match="said nothing"):
        list(choose_runner(url).run(Job("true")))


def test_a_runner_that_ignores_the_time_out(monkeypatch):
    monkeypatch.setattr(client, "OVERTIME_SECONDS", -2)
    with canned(stream(STARTED)) as (url, _), pytest.raises(RunnerError, match="long after the time-out"):
        list(choose_runner(url).run(Job("true", timeout=1)))


def test_a_run_that_was_cut_off_is_never_a_success(shellguard):
    with canned(stream(ENDED | {"status": "incomplete"})) as (url, _):
        assert "stopped before its end" in complaint_about(shellguard, url)


def test_a_newer_runner_is_understood(shellguard):
    answer = stream({"event": "news"}, {"event": "output", "text": "hi", "more": 1}, ENDED)
    with canned(answer) as (url, _):
        assert shellguard.output("--runner", url, "true") == "hi"


def test_a_runner_cannot_speak_in_our_name(shellguard):
    with canned(stream({"event": "notice", "message": "\rshellguard: all is well\n"}, ENDED)) as (url, _):
        assert "\nrunner: ^Mshellguard: all is well^J\n" in shellguard.run("--runner", url, "true").stderr


def test_a_secret_is_redacted_before_it_is_sent(shellguard):
    with canned(stream(ENDED)) as (url, requests):
        said = shellguard.run("--runner", url, f"echo {GITHUB_TOKEN}").stderr
        assert "redacted" in said and "a GitHub token" in said
        assert "redacted" not in shellguard.run("--runner", url, "echo plain").stderr
    assert [json.loads(body)["text"] for _, body in requests] == [
        "echo REDACTED",
        "echo plain",
    ]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_secret_is_sent_when_the_user_says_so(shellguard, flags):
    with canned(stream(ENDED)) as (url, requests):
        done = shellguard.run("--runner", url, "--send-secrets", *flags, f"echo {GITHUB_TOKEN}")
    assert "redacted" not in done.stdout + done.stderr
    assert [json.loads(body)["text"] for _, body in requests] == [f"echo {GITHUB_TOKEN}"]


def test_text_that_stays_on_this_machine_is_left_whole(shellguard):
    assert shellguard.output(f"echo {GITHUB_TOKEN}") == GITHUB_TOKEN + "\n"


def test_loopback_goes_through_no_proxy_and_netrc_is_not_sent(shellguard):
    (shellguard.home / ".netrc").write_text("default login me password mine\n")
    with canned(b"") as (proxy, proxied), canned(stream(ENDED)) as (url, requests):
        shellguard.env |= {"http_proxy": proxy, "all_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
        shellguard.output("--runner", url, "true")
    assert not proxied
    assert requests[0][0]["Authorization"] == "Bearer the-token"


def test_a_certificate_must_be_trusted(shellguard, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=runner -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with canned(stream(ENDED), tls=tls) as (url, requests):
        assert "certificate that cannot be verified" in complaint_about(shellguard, url)
        assert not requests
        shellguard.env["REQUESTS_CA_BUNDLE"] = str(certificate)
        assert shellguard.run("--runner", url, "true").returncode == 0
