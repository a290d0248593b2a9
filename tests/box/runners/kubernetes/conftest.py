import os

import pytest

from tests.box.support import ShellGuard

collect_ignore = [] if os.environ.get("SHELLGUARD_TEST_CLUSTER") else ["on_cluster"]


@pytest.fixture(autouse=True)
def no_other_cluster(monkeypatch):
    """No test may find the cluster of whoever runs it, or leave this machine through a proxy."""
    for name in list(os.environ):
        if name.startswith("KUBE") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def shellguard(home, no_other_cluster):
    return ShellGuard(home)
