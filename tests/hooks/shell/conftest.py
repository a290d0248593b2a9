"""Every test that takes `shell` or `start` runs on each build of each shell, unless a mark says otherwise.

To try other builds, list their paths in TEST_SHELLS, separated like PATH. Each file's name must start
with bash, zsh or fish.
"""

import itertools
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.hooks.shell.builds import BUILDS, required, shell_name
from tests.hooks.shell.residents import StandIn, shared_runtime
from tests.hooks.shell.session import Session
from tests.support.server import running_server


def pytest_generate_tests(metafunc):
    if "build" in metafunc.fixturenames:
        test = metafunc.definition
        only = test.get_closest_marker("shells")
        builds = [label for label, path in BUILDS.items() if not only or shell_name(path) in only.args]
        metafunc.parametrize("build", builds[:1] if test.get_closest_marker("one_shell") else builds)


@pytest.fixture
def program(build):
    return required(BUILDS[build])


@pytest.fixture
def name(program):
    return shell_name(program)


@pytest.fixture
def start(name, program, home, request):
    """The first shell lives in `home`, and each further one in a home of its own.

    It has a resident checker, unless the test takes `cold`. A test that takes `either_way` runs twice.
    """
    homes = itertools.chain([home], (home.parent / f"home-{number}" for number in itertools.count()))
    is_warm = "cold" not in request.fixturenames
    if "either_way" in request.fixturenames:
        is_warm = request.getfixturevalue("either_way") == "warm"
    with ExitStack() as sessions:

        def start_session(**options):
            if is_warm and "runtime" not in options:
                options["runtime"] = shared_runtime()
            session = sessions.enter_context(Session(name, program, next(homes), **options))
            session.wait_for_line()
            return session

        yield start_session


@pytest.fixture
def cold():
    """No resident, so that each check can be counted as a process."""


@pytest.fixture(params=["warm", "cold"])
def either_way(request):
    return request.param


@pytest.fixture
def shell(start):
    return start()


@pytest.fixture
def resident(home):
    stand_in = StandIn(home.parent / "it's a [run] folder")
    yield stand_in
    stand_in.close()


@pytest.fixture
def asking(start, resident):
    """Starts a shell that asks the stand-in."""
    return lambda **options: start(runtime=resident.runtime, **options)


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
