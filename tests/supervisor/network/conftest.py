import socket
from contextlib import ExitStack

import pytest

from tests.box.support import ShellGuard
from tests.supervisor.network.support import Proxy
from tests.support.root import debian_root
from tests.support.sites import Authority


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """The names that this process tried to resolve. None of them reaches a resolver."""
    names, real = [], socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host == "127.0.0.1":
            return real(host, *arguments, **options)
        names.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    return names


@pytest.fixture
def shellguard(home):
    shellguard = ShellGuard(home)
    shellguard.configure(f'root = "{debian_root()}"')
    return shellguard


@pytest.fixture
def start():
    """Enters a server, and leaves it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def proxy_to(start):
    """A gateway that reaches the servers given, and nothing else."""

    def make(*servers, **policy):
        hosts = tuple(server.host for server in servers)
        return start(Proxy(",".join(hosts), allow_hosts=hosts, **policy))

    return make


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))
