import pytest

from shellguard.box.server.users import UserStore
from tests.support.server import running_server


@pytest.fixture
def users(tmp_path):
    return UserStore(tmp_path / "state/people.json")


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """One server, as each of two people reaches it."""
    users = UserStore(tmp_path_factory.mktemp("team") / "people.json")
    tokens = [users.add("first"), users.add("second")]
    with running_server("--people", str(users.path), "--max-runs", "8") as server:
        yield [server._replace(token=token) for token in tokens]
