"""The description is current, and true."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError

from shellguard.box.server.app import create_app
from shellguard.box.server.openapi import description
from shellguard.supervisor.protocol import File, Job, Keys, Size, encode
from tests.box.server.support import TERMINAL, bearer, post, queue, read_until, request, send_piece, type_at
from tests.box.support import eventually
from tests.support.server import running_server

KEPT = Path(__file__).parents[3] / "docs/openapi.json"
API = json.loads(description())
RUNS, INPUT, PROJECT = "/v1/runs", "/v1/runs/{run}/input", "/v1/runs/{run}/project"


def check(value, schema):
    Draft202012Validator(schema | {"components": API["components"]}).validate(value)


def fitting(response, route=RUNS):
    """The answer's status and its JSON values, once they are found to be as described."""
    (operation,) = API["paths"][route].values()
    described = operation["responses"][str(response.status)]
    assert all(response.getheader(name) for name in described.get("headers", {}))
    body, media_type = response.read(), response.getheader("Content-Type")
    assert bool(body) == ("content" in described)
    values = list(map(json.loads, [body] if media_type == "application/json" else body.splitlines()))
    for value in values:
        check(value, described["content"][media_type]["schema"])
    return response.status, values


def test_the_kept_description_is_current():
    assert KEPT.read_text() == description(), (
        "run: python -m shellguard.box.server.openapi > docs/openapi.json"
    )


def test_every_route_is_described_and_no_other():
    routes = create_app(None, None).routes
    served = {(route.path, method.lower()) for route in routes for method in route.methods - {"HEAD"}}
    assert served == {(route, method) for route, methods in API["paths"].items() for method in methods}


def test_what_our_client_sends_fits():
    job = Job("true", "zsh", 1.5, "public", (File("a", b"\xff", True),), ("b",), Size(24, 80))
    for name, message in [("Job", job), ("Job", Job("true")), ("Input", Keys(b"y")), ("Input", Size(1, 1))]:
        check(json.loads(encode(message)), {"$ref": f"#/components/schemas/{name}"})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Job", {"text": "", "more": 1}),
        ("Event", {"event": "output"}),
        ("Input", {"input": "keys", "data": 1}),
    ],
)
def test_what_is_wrong_does_not_fit(name, value):
    with pytest.raises(ValidationError):
        check(value, {"$ref": f"#/components/schemas/{name}"})


def test_a_projects_answers_fit(server):
    run = post(server, {"text": "echo new >file", "project": {"name": "shop"}})
    check(read_until(run, "receiving"), {"$ref": "#/components/schemas/Event"})
    assert fitting(send_piece(server, run, b"", 2), PROJECT)[0] == 409
    assert fitting(send_piece(server, run, b"", 1), PROJECT)[0] == 204
    assert {event["event"] for event in fitting(run)[1]} >= {"changed", "content", "changesend"}


def test_real_answers_fit(sleeper):
    with running_server("--max-runs", "1") as server:
        assert fitting(request(server, "GET", "/v1/openapi.json"), "/v1/openapi.json") == (200, [API])
        assert fitting(request(server, "GET", "/v1/health"), "/v1/health")[0] == 200
        assert fitting(post(server, {}))[0] == 400
        assert fitting(post(server, {}, {}))[0] == 401
        assert fitting(post(server, None, bearer(server) | {"Content-Length": str(2**40)}))[0] == 413
        assert fitting(type_at(server, "none", b"", 1), INPUT)[0] == 404

        text = "read -r line; cat ~/.aws/credentials; touch ~/made"
        typing = post(server, {"text": text, "terminal": TERMINAL, "get": ["made"]})
        assert fitting(post(server, {"text": "true"}))[0] == 429
        _, events = fitting(queue(server, "true", wait=1))
        assert fitting(type_at(server, typing.getheader("ShellGuard-Run"), b"\n", 1), INPUT)[0] == 204
        events += fitting(typing)[1]

        running = queue(server, str(sleeper))
        sleeper.wait_until_running()
        server.process.terminate()
        eventually(lambda: fitting(request(server, "GET", "/v1/health"), "/v1/health")[0] == 503)
        server.process.terminate()
        events += fitting(running)[1]
    kinds = "queued refused started output process exited filechange decoyread returned ended failed"
    assert {event["event"] for event in events} >= set(kinds.split())
