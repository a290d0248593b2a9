"""A client that is not ours, for seeing exactly what a server answers."""

import base64
import http.client
import json
import socket
from urllib.parse import urlsplit

from tests.box.support import DEADLINE_SECONDS

TERMINAL = {"rows": 24, "columns": 80}


def request(server, method, route, body=None, headers=None):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=DEADLINE_SECONDS)
    connection.request(method, route, json.dumps(body) if isinstance(body, dict) else body, headers or {})
    response = connection.getresponse()
    if connection.sock:
        connection.sock.close()  # it stays open until the response is closed too
    return response


def post(server, body, headers=None, route="/v1/runs"):
    return request(server, "POST", route, body, bearer(server) if headers is None else headers)


def bearer(server):
    return {"Authorization": f"Bearer {server.token}"}


def queue(server, text, wait=300):
    return post(server, {"text": text}, bearer(server) | {"Prefer": f"wait={wait}"})


def type_at(server, run, keys, sequence):
    body = {"input": "keys", "data": base64.b64encode(keys).decode()}
    return post(server, body, route=f"/v1/runs/{run}/input?sequence={sequence}")


def send_piece(server, run, piece, sequence):
    """`run` is the answer that carries it."""
    return post(
        server, piece, route=f"/v1/runs/{run.getheader('ShellGuard-Run')}/project?sequence={sequence}"
    )


def events_of(response):
    assert response.status == 200, response.read()
    return [json.loads(line) for line in response]


def output_of(response):
    return "".join(event["text"] for event in events_of(response) if event["event"] == "output")


def read_until(response, kind):
    assert response.status == 200, response.read()
    return next(event for event in map(json.loads, response) if event["event"] == kind)


def connect(server):
    url = urlsplit(server.url)
    return socket.create_connection((url.hostname, url.port), timeout=DEADLINE_SECONDS)


def begin_upload(server, length):
    """A connection on which a job has been announced, and not sent."""
    connection = connect(server)
    head = f"POST /v1/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\nExpect: 100-continue\r\n\r\n".encode())
    return connection


def status_on(connection):
    with connection.makefile("rb", buffering=0) as answer:
        status = int(answer.readline().split()[1])
        while answer.readline().strip():
            pass
        return status


def said_until(client, words):
    """What a `shellguard run` has said, up to the line that holds `words`."""
    said = ""
    while words not in said:
        line = client.stderr.readline()
        assert line, said
        said += line
    return said
