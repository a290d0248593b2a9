"""What stands in for the world: a site that is only a constant, a box with no network, a scratch folder."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from shellguard.pins.fetch import Fetched, FetchError
from shellguard.pins.request import Request
from shellguard.runners import Runner, RunnerError
from shellguard.runners.local import LocalRunner
from shellguard.runners.proof import prove
from shellguard.supervisor.protocol import NetworkPolicy, Policy
from shellguard.supervisor.reach import NONE
from shellguard.tour.stops import INSTALLER, INSTALLER_URL

NO_BOX_HERE = RunnerError("the tour sends this one nowhere")


def fetch(request: Request) -> Fetched:
    if request.url != INSTALLER_URL:
        raise FetchError("the tour contacts no host")
    return Fetched(INSTALLER)


def box() -> Runner | RunnerError:
    """Never a runner from the settings: that may be on another machine, cost money, or pull an image."""
    if sys.platform != "linux":
        return RunnerError("the tour only uses the box that is built in, which needs Linux")
    runner: Runner = LocalRunner(Policy(network=NetworkPolicy(NONE)))
    runner.advice = None
    try:
        prove(runner)
    except RunnerError as error:
        return error
    return runner


@contextmanager
def scratch_state() -> Iterator[None]:
    """The card keeps a copy of each script that it shows, and that must not be among the user's."""
    name = "XDG_STATE_HOME"
    before = os.environ.get(name)
    with tempfile.TemporaryDirectory(prefix="tour-") as folder:
        os.environ[name] = folder
        try:
            yield
        finally:
            del os.environ[name]
            os.environ.update({} if before is None else {name: before})
