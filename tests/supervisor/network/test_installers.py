"""Real package managers in the Debian root, through `shellguard run`, against mocks on loopback."""

import pytest

from shellguard.box.rootfs import MARKER
from tests.supervisor.network import repositories
from tests.support.root import debian_root
from tests.support.sites import Site

# Anywhere but in the root, nothing after this runs.
ONLY_IN_THE_ROOT = f"set -eo pipefail; test -f /{MARKER}\n"
PASTES = {
    "apt": (
        'echo "deb [trusted=yes] {url}/apt ./" | sudo tee /etc/apt/sources.list\n'
        "sudo apt update\nsudo apt install mock-tool\nmock-tool"
    ),
    "pip": "pip install --index-url {url}/pip mock-tool\nmock-tool",
    "npm": "npm install --global --registry {url}/npm mock-tool\nmock-tool",
    "git": "git clone {url}/git/.git tool\ntool/mock-tool",
    "curl": "curl -fsSL {url}/curl.sh | sudo bash",
    "wget": "wget -qO- {url}/wget.sh | sh",
}


@pytest.fixture
def serve(start, tmp_path):
    def make(authority=None):
        pages = {f"/{name}.sh": f"echo from {name}" for name in ("curl", "wget")}
        site = start(Site(pages, folder=tmp_path, authority=authority))
        repositories.make_apt(tmp_path / "apt")
        repositories.make_pip(tmp_path / "pip")
        repositories.make_npm(tmp_path / "npm", f"{site.url}/npm")
        repositories.make_git(tmp_path / "git")
        return site

    return make


def run(shellguard, site, paste):
    # A list of just the mock, so that no tool can ask its default registry for anything.
    network = ("--network", site.host, "--allow-host", site.host)
    return shellguard.report(*network, "--timeout", 110, ONLY_IN_THE_ROOT + paste.replace("{url}", site.url))


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("tool", PASTES)
def test_an_installer_works(shellguard, serve, authority, tool, scheme):
    if scheme == "https":
        shellguard.configure(f'root = "{debian_root()}"\n[network]\nca_file = "{authority.file}"')
    site = serve(authority if scheme == "https" else None)
    code, report = run(shellguard, site, PASTES[tool])
    assert (code, report["output"].splitlines()[-1]) == (0, f"from {tool}"), report
    assert {(host["host"], host["port"], host["allowed"]) for host in report["network"]} == {
        ("127.0.0.1", site.port, True)
    }
    assert not any((debian_root() / folder / "mock-tool").exists() for folder in ("usr/bin", "usr/local/bin"))


def test_an_authority_is_not_trusted_unless_it_is_set(shellguard, serve, authority):
    site = serve(authority)
    code, report = run(shellguard, site, PASTES["curl"])
    assert (code, site.requests) == (60, []), report["output"]


def test_apt_knows_debians_packages_without_an_update_and_says_why_it_cannot_fetch_them(shellguard):
    code, report = shellguard.report("--network", "none", ONLY_IN_THE_ROOT + "sudo apt install tree")
    assert code == 100
    assert "was refused, because the box has no network" in report["output"]
    assert [host["allowed"] for host in report["network"]] == [False]
