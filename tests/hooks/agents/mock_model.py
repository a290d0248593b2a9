"""A model on loopback that calls the shell tool once, and then ends its turn. For Codex and Gemini CLI."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _for_codex(request, arguments):
    call = {
        "type": "function_call",
        "call_id": "c1",
        "name": "exec_command",
        "arguments": json.dumps(arguments),
    }
    done = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "item": done if "function_call_output" in request else call},
        {"type": "response.completed", "response": {"id": "r1"}},
    ]


def _for_gemini(request, arguments):
    call = {"functionCall": {"name": "run_shell_command", "args": arguments}}
    part = {"text": "done"} if "functionResponse" in request else call
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


@contextmanager
def mock_model(arguments):
    """Yields its address, and the list of the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(request := self.rfile.read(int(self.headers["Content-Length"])).decode())
            events = (_for_codex if self.path.endswith("/responses") else _for_gemini)(request, arguments)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {json.dumps(each)}\n\n" for each in events).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
