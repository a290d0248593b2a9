"""A secret, from `shellguard run` to all that is sent or kept. Only `echo` and `cat` ever run."""

import json

import pytest

from shellguard.box.network import default_network
from tests.analysis.paste.secret_shapes import CERTAIN
from tests.box.server.canned import ENDED, STARTED, canned, stream
from tests.box.server.support import events_of, post
from tests.support.server import running_server
from tests.support.state import stored

PASSWORD = "plum-Tree7"


@pytest.fixture(autouse=True)
def token(shellguard):
    shellguard.env["SHELLGUARD_TOKEN"] = "the-token"


def test_no_shape_reaches_a_runner_or_the_log(shellguard, home):
    """The stand-in for a runner only records what it is sent."""
    shapes = [shape.replace("§", f"{PASSWORD}{number}") for number, shape in enumerate(CERTAIN)]
    texts = ["\n".join(shapes[start : start + 60]) for start in range(0, len(shapes), 60)]
    with canned(stream(STARTED, ENDED)) as (url, requests):
        for text in texts:
            assert "redacted before sending" in shellguard.run("--runner", url, stdin=text).stderr
    sent = "".join(json.loads(body)["text"] for _, body in requests)
    assert sent.count("REDACTED") >= len(shapes) and PASSWORD not in sent
    assert "REDACTED" in (kept := stored(home / ".local/state/shellguard/log")) and PASSWORD not in kept


@pytest.mark.parametrize("shape", CERTAIN)
def test_a_box_with_a_secret_gets_no_network(shape):
    class Remote:
        on_this_machine = False

    assert default_network(Remote(), shape.replace("§", PASSWORD), "bash").reach == "none"


def test_what_the_user_chose_to_send_is_in_neither_log(shellguard, home):
    with running_server() as server:
        shellguard.env |= server.env
        done = shellguard.run("--send-secrets", f'PGPASSWORD={PASSWORD}; echo "got $PGPASSWORD"')
        assert done.stdout == f"got {PASSWORD}\n" and "no network" in done.stderr
        assert server.audit("started") and PASSWORD not in server.log.read_text()
    assert "got REDACTED" in (kept := stored(home / ".local/state/shellguard/log")) and PASSWORD not in kept


def test_a_file_of_passwords_is_held_back(shellguard, tmp_path):
    (tmp_path / ".pgpass").write_text(f"db:5432:shop:app:{PASSWORD}\n")
    with canned(stream(ENDED)) as (url, requests):
        done = shellguard.run("--runner", url, "--with", str(tmp_path / ".pgpass"), "cat .pgpass")
    assert "nothing was sent" in done.stderr and not requests


def test_a_back_end_that_quotes_the_job_puts_no_secret_in_the_servers_log():
    failed = {"event": "failed", "message": f"cannot run {PASSWORD}"}
    with (
        canned(stream(STARTED, ENDED), stream(failed)) as (url, _),
        running_server("--runner", url) as server,
    ):
        assert list(events_of(post(server, {"text": f"echo --token {PASSWORD}"})))[-1] == failed
        assert "cannot run REDACTED" in (log := server.log.read_text()) and PASSWORD not in log
