import os

import pytest

from tests.support.sites import Site


@pytest.fixture(autouse=True)
def nothing_of_this_machines_network(monkeypatch):
    """A proxy of this machine's would take requests off loopback."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
            monkeypatch.delenv(name)


@pytest.fixture
def site():
    with Site() as site:
        yield site
