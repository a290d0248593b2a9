import pytest

from tests.supervisor.conftest import PLACES
from tests.supervisor.project.support import give_to_ordinary_user, shell, try_on

OVERLAYS = ["host's programs", "ordinary user"]


class Site:
    """A project, and a place to try pastes on it."""

    def __init__(self, name, folder):
        self.name, self.folder, self.place = name, folder, PLACES[name]()
        folder.mkdir()

    def make(self, text):
        shell(text, self.folder)
        if self.name == "ordinary user":
            give_to_ordinary_user(self.folder)

    def run(self, text, **options):
        return try_on(self.place, self.folder, text, **options)


def _site(request, open_folder):
    return Site(request.param, open_folder / "a,b:c\\d e")  # each would break an overlay's options


@pytest.fixture(params=PLACES)
def every_site(request, open_folder):
    return _site(request, open_folder)


@pytest.fixture(params=["ordinary user", "no stage"])
def site(request, open_folder):
    """An overlay, and a copy whose supervisor has no privileges at all."""
    return _site(request, open_folder)


@pytest.fixture(params=OVERLAYS)
def overlaid(request, open_folder):
    return _site(request, open_folder)
