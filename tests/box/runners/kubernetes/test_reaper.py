import pytest

from shellguard.box.runners.kubernetes.pod import ENDS_WITHIN, GRACE_SECONDS, START_SECONDS, is_leftover
from tests.box.runners.kubernetes.stand_in import NOW
from tests.box.runners.kubernetes.support import a_pod, aged_pod

LIFETIME = a_pod()["spec"]["activeDeadlineSeconds"]
YEAR = 365 * 24 * 3600


@pytest.mark.parametrize(
    ("phase", "wanted_for"),
    [
        ("Pending", START_SECONDS),
        ("Running", LIFETIME),
        ("Unknown", LIFETIME),
        ("Succeeded", 0),
        ("Failed", 0),
    ],
)
def test_a_pod_is_spared_for_as_long_as_a_client_could_want_it(phase, wanted_for):
    assert not is_leftover(aged_pod(phase, wanted_for + GRACE_SECONDS), NOW)
    assert is_leftover(aged_pod(phase, wanted_for + GRACE_SECONDS + 1), NOW)


def test_a_client_has_time_to_read_how_a_long_run_ended():
    assert not is_leftover(aged_pod("Failed", 200, changed_seconds_ago=5), NOW)


def test_a_pods_own_lifetime_counts_and_not_the_reapers():
    pod = aged_pod("Running", 2 * LIFETIME)
    pod["metadata"]["annotations"][ENDS_WITHIN] = str(3 * LIFETIME)
    assert not is_leftover(pod, NOW)


@pytest.mark.parametrize(
    "difference",
    [
        {"name": "database"},
        {"labels": {}},
        {"labels": {"app.kubernetes.io/managed-by": "shellguard", "app.kubernetes.io/component": "server"}},
        {"annotations": {}},
        {"annotations": dict.fromkeys(a_pod()["metadata"]["annotations"], "soon")},
    ],
)
def test_a_pod_that_is_not_ours_in_every_way_is_never_touched(difference):
    pod = aged_pod("Succeeded", YEAR)
    assert is_leftover(pod, NOW)
    pod["metadata"] |= difference
    assert not is_leftover(pod, NOW)
