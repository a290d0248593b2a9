"""Every test that takes `shell` or `start` runs on each shell.

To try other builds, list their paths in TEST_SHELLS, separated like PATH. Each file's name must start
with bash, zsh or fish.
"""

import os
import re
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.shells.session import Session
from tests.support.server import running_server

PROGRAMS = os.environ.get("TEST_SHELLS", os.pathsep.join(["bash", "zsh", "fish"])).split(os.pathsep)


def shell_name(program):
    return re.match("bash|zsh|fish", Path(program).name)[0]


def pytest_generate_tests(metafunc):
    """A test with `for_bash`, `for_zsh` or `for_fish` in its name is about that shell's own ways."""
    if "program" in metafunc.fixturenames:
        only = re.search("for_((?:bash|zsh|fish)(?:_and_[a-z]+)?)", metafunc.function.__name__)
        metafunc.parametrize(
            "program", [each for each in PROGRAMS if not only or shell_name(each) in only[1]]
        )


@pytest.fixture
def name(program):
    return shell_name(program)


@pytest.fixture
def start(name, program, home):
    with ExitStack() as sessions:

        def start_session(**options):
            session = sessions.enter_context(Session(name, program, home, **options))
            session.wait_for_line()
            return session

        yield start_session


@pytest.fixture
def shell(start):
    return start()


@pytest.fixture(scope="session")
def server():
    with running_server() as server:
        yield server


class Installer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"touch marker\n")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def risky():
    """A paste of level caution, which does no more than `touch marker`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Installer) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"curl -fsS http://127.0.0.1:{site.server_port}/i.sh | sh"
        site.shutdown()
