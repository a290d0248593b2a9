"""A `public` box on a runner whose whole internet is made up, so that every address in it does answer."""

import json
import subprocess
import sys

import pytest

from shellguard.supervisor.network.dns import MOST_LISTENERS
from tests.supervisor.network.support import DEADLINE_SECONDS
from tests.supervisor.network.world import NEIGHBOUR, NEIGHBOUR6, RUNNER, can_be_made, made_up_world

pytestmark = pytest.mark.skipif(not can_be_made(), reason="making networks takes root and IPv6")

NAMES = {
    "public.test": ("11.0.0.1",),
    "six.test": ("2a00:1::1",),
    "mixed.test": ("10.0.0.1", "11.0.0.2"),
    "rebinding.test": [("11.0.0.3",), ("10.0.0.3",)],
    "private.test": ("10.0.0.1",),
    "private6.test": ("fd00::1",),
    "loopback.test": ("127.0.0.1",),
    "metadata.test": ("169.254.169.254",),
    "mapped.test": ("::ffff:10.0.0.1",),
    "nat64.test": ("64:ff9b::10.0.0.1",),
    "shared.test": ("100.64.0.1",),
    "runner.test": (RUNNER,),
}


@pytest.fixture
def world(tmp_path):
    with made_up_world(tmp_path, NAMES) as world:
        yield world


def report_of(world, paste, *options):
    command = [*world.enter, sys.executable, "-m", "shellguard", "run", "--json", *options, paste]
    result = subprocess.run(command, capture_output=True, timeout=DEADLINE_SECONDS, check=False)
    return json.loads(result.stdout)


def run(world, paste, *options):
    report = report_of(world, paste, *options)
    return report["output"].splitlines(), {(host["host"], host["allowed"]) for host in report["network"]}


def fetch(*hosts):
    return "curl -gs --max-time 30 " + " ".join(f"'http://{host}/'" for host in hosts)


def test_public_hosts_are_reached_at_the_address_that_was_checked(world):
    hosts = ("public.test", "six.test", "mixed.test", "rebinding.test", "rebinding.test")
    lines, _ = run(world, fetch(*hosts), "--network", "public")
    assert world.reached == ["11.0.0.1", "2a00:1::1", "11.0.0.2", "11.0.0.3"]
    assert lines[:4] == [f"reached {address}" for address in world.reached]
    assert "a private address" in lines[4]


def test_nothing_else_is_reached(world):
    names = [
        f"{name}.test" for name in "private private6 loopback metadata mapped nat64 shared runner".split()
    ]
    addresses = ["10.0.0.1", "169.254.169.254", "[::ffff:a00:1]", "[2002:a00:1::]", "127.0.0.1"]
    hosts = [*names, *addresses, RUNNER, NEIGHBOUR, f"[{NEIGHBOUR6}]", "public.test:25"]
    # From the runner's machine itself they all answer, so silence is the proxy's doing.
    subprocess.run(
        [*world.enter, "sh", "-c", fetch(*hosts) + " --noproxy '*'"], capture_output=True, check=True
    )
    assert len(world.reached) == len(hosts)
    world.reached.clear()

    paste = f"{fetch(*hosts)}; {fetch(*hosts)} --proxytunnel; {fetch('11.0.0.1', '10.0.0.1')} --noproxy '*'"
    lines, logged = run(world, paste, "--network", "public")
    assert world.reached == []
    assert "".join(lines).count("was refused, because") == len(hosts)
    assert {(name, False) for name in (*names, "11.0.0.1")} <= logged
    assert not any(allowed for _, allowed in logged)


def test_a_program_that_ignores_the_proxy_gets_the_same_decisions(world):
    names = ("public.test", "six.test", "private.test", "loopback.test", "runner.test", "public.test")
    lines, logged = run(world, f"{fetch(*names)} --noproxy '*'", "--network", "public")
    assert world.reached == ["11.0.0.1", "2a00:1::1", "11.0.0.1"]
    assert logged == {(name, name in names[:2]) for name in names}
    assert "".join(lines).count("was refused, because") == 3


@pytest.mark.usefixtures("shellguard")  # which sets the Debian root
def test_nodes_own_fetch_works_without_the_proxy(world):
    paste = """node -e 'fetch("http://public.test").then(r => r.text()).then(console.log)'"""
    report = report_of(world, paste, "--network", "public.test:80")
    assert (report["level"], world.reached) == ("clear", ["11.0.0.1"]), report
    assert [(host["host"], host["port"]) for host in report["network"]] == [("public.test", 80)]


def test_another_port_without_the_proxy_fails_and_the_report_says_so(world):
    report = report_of(world, f"{fetch('public.test:25')} --noproxy '*' | cat", "--network", "public")
    assert report["headline"] == "The run is inconclusive: the box refused it public.test."
    assert (world.reached, world.looked_up) == ([], [])


def test_only_so_many_names_get_a_stand_in(world):
    paste = "for n in {1..80}; do getent ahosts $n.public.test | head -1; done"
    lines, logged = run(world, paste, "--network", "public")
    assert (len(set(lines)), len(logged), world.looked_up) == (MOST_LISTENERS // 2, 80, [])


def test_the_owner_opens_one_private_host_and_port(world):
    paste = fetch("private.test", "private.test:81", "10.0.0.1", "metadata.test")
    lines, _ = run(world, paste, "--network", "public", "--allow-host", "private.test:80")
    assert world.reached == ["10.0.0.1"]
    assert ["refused" in line for line in lines] == [False, True, True, True]


def test_no_name_off_the_list_leaves_the_machine_not_even_as_a_look_up(world):
    paste = f"{fetch('public.test', 'six.test')}; getent hosts secret.public.test || echo unknown"
    lines, logged = run(world, paste, "--network", "public.test")
    assert {name for name, _ in world.looked_up} == {"public.test"}
    assert logged == {("public.test", True), ("six.test", False), ("secret.public.test", False)}
    assert lines[-1] == "unknown"
