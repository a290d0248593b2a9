"""The network as a paste finds it: loopback, look-ups, and no way round the proxy."""

import pytest

from tests.support.sites import Site


@pytest.fixture
def site(start):
    return start(Site({"/": "outside\n"}))


def hosts(report):
    return {(host["host"], host["port"], host["allowed"]) for host in report["network"]}


def test_a_pastes_own_server_works_with_no_network_and_is_no_host(shellguard, site):
    # On the port that the runner's machine uses too.
    paste = f"""
        mkdir own; echo inside >own/index.html
        curl -s localhost:{site.port} >/dev/null || echo not yet
        timeout 100 python3 -m http.server -b 127.0.0.1 -d own {site.port} >/dev/null 2>&1 &
        for _ in $(seq 500); do curl -s localhost:{site.port} >/dev/null && break; sleep 0.2; done
        curl -s localhost:{site.port}; curl -s {site.url}; curl -s --proxytunnel {site.url}
        curl -s --noproxy '*' {site.url}; kill $!
    """
    _, report = shellguard.report("--network", "none", paste)
    assert report["output"] == "not yet\n" + "inside\n" * 4
    assert (report["network"], site.requests) == ([], [])


def test_the_runners_loopback_is_refused_in_words_and_logged(shellguard, site):
    paste = f"curl -s {site.url}; curl -s --noproxy '*' {site.url}; echo $?"
    _, report = shellguard.report("--network", site.host, paste)
    assert report["output"].endswith("the runner does not allow its own loopback address7\n")
    assert (hosts(report), site.requests) == ({("127.0.0.1", site.port, False)}, [])


@pytest.mark.parametrize("allowed", [True, False])
def test_an_allowed_loopback_port_needs_no_proxy_but_needs_a_network(shellguard, site, allowed):
    paste = f"curl -s --noproxy '*' {site.url}"
    _, report = shellguard.report(
        "--network", site.host if allowed else "none", "--allow-host", site.host, paste
    )
    assert ("outside" if allowed else "the box has no network") in report["output"]
    assert (hosts(report), len(site.requests)) == ({("127.0.0.1", site.port, allowed)}, allowed)
