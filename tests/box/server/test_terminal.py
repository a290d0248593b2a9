"""Input for a run with a terminal, and who may send it."""

import hashlib
import json
import time

import pytest

from shellguard.box import client
from shellguard.box.choose import choose_runner
from shellguard.box.runner import Inputs, RunnerError
from shellguard.supervisor.protocol import Job, Keys, Output, Size
from tests.box.server.canned import STARTED, canned, chunk, refusal, stream
from tests.box.server.support import TERMINAL, output_of, post, read_until, type_at

ECHO_A_LINE = {"text": 'read -r line; echo "<$line>"', "terminal": TERMINAL}


def test_input_that_is_sent_again_is_typed_once(team):
    first, _ = team
    response = post(first, ECHO_A_LINE)
    run = response.getheader("ShellGuard-Run")
    for sequence, keys in [(1, b"a"), (1, b"a"), (2, b"b"), (1, b"a"), (3, b"\n")]:
        assert type_at(first, run, keys, sequence).status == 204
    assert "<ab>" in output_of(response)
    assert type_at(first, run, b"late", 4).status == 404


def test_another_persons_run_looks_like_no_run(team):
    first, second = team
    response = post(first, ECHO_A_LINE)
    run = response.getheader("ShellGuard-Run")

    def answer_to(run, sequence):
        answer = type_at(second, run, b"theirs\n", sequence)
        return answer.status, answer.read(), [pair for pair in answer.getheaders() if pair[0] != "date"]

    for sequence in (1, "nonsense"):
        assert answer_to(run, sequence) == answer_to("0" * len(run), sequence)
    type_at(first, run, b"mine\n", 1)
    assert "<mine>" in output_of(response)


def test_bad_input_is_refused_and_the_run_goes_on(team, sleeper):
    first, _ = team
    with post(first, {"text": str(sleeper)}) as response:
        assert type_at(first, response.getheader("ShellGuard-Run"), b"x", 1).status == 409
    response = post(first, ECHO_A_LINE)
    run = response.getheader("ShellGuard-Run")
    assert type_at(first, run, b"x", 0).status == 400
    assert type_at(first, run, b"x" * 2**18, 1).status == 413
    assert (
        post(
            first, {"input": "size", "rows": 0, "columns": 1}, route=f"/v1/runs/{run}/input?sequence=1"
        ).status
        == 400
    )
    type_at(first, run, b"fine\n", 1)
    assert "<fine>" in output_of(response)


def test_a_run_takes_only_so_much_input(team, sleeper):
    first, _ = team
    with post(first, {"text": str(sleeper), "terminal": TERMINAL}) as response:
        read_until(response, "started")
        route = f"/v1/runs/{response.getheader('ShellGuard-Run')}/input?sequence="
        body = json.dumps({"input": "size", **TERMINAL}).ljust(2**18)
        assert [post(first, body, route=f"{route}{n}").status for n in range(1, 34)] == [204] * 32 + [413]


def test_our_client_carries_sizes_and_a_long_paste_in_order(team, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TOKEN", team[0].token)
    typed = b"".join(b"%d," % n for n in range(60_000))
    text = f"stty raw -echo; echo ready; head -c {len(typed)} | sha256sum; stty size"
    inputs, output = Inputs(), ""
    for event in choose_runner(team[0].url).run(Job(text, timeout=100, terminal=Size(24, 80)), inputs=inputs):
        if isinstance(event, Output):
            if "ready" not in output and "ready" in output + event.text:
                for given in (Size(30, 100), Keys(typed[:1]), Keys(typed[1:])):
                    inputs.put(given)
            output += event.text
    assert hashlib.sha256(typed).hexdigest() in output and "30 100" in output


def test_keys_that_cannot_be_delivered_end_the_run_and_say_so(monkeypatch):
    monkeypatch.setattr(client, "INPUT_RETRY_SECONDS", 0)
    monkeypatch.setenv("SHELLGUARD_TOKEN", "the-token")
    answer = stream(STARTED).replace(b"OK\r\n", b"OK\r\nShellGuard-Run: 1\r\n")
    answer += chunk(b'{"event": "alive"}\n') * 1000
    inputs = Inputs()
    inputs.put(Keys(b"y"))
    with (
        canned(answer, refusal(404, "you have no such run on this server")) as (url, _),
        pytest.raises(RunnerError, match="what you typed did not reach it: you have no such run"),
    ):
        for _ in choose_runner(url).run(Job("true", terminal=Size(24, 80)), inputs=inputs):
            time.sleep(0.1)  # the pace of a live stream
