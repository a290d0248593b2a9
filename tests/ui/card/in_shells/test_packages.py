"""Packages on the card, with real npm in the box. In the shell itself, npm only notes its arguments."""

import os
import re
import threading

import pytest

from tests.hooks.shell.session import CARD
from tests.support.osv import MALWARE, Osv
from tests.support.registry import NpmRegistry
from tests.support.root import debian_root
from tests.support.terminal import CTRL_C, ENTER
from tests.ui.card.in_shells.support import READER, card_after, configure, prose

pytestmark = pytest.mark.one_shell

PAGE_DOWN = "\x1b[6~"


@pytest.fixture
def npm():
    with NpmRegistry() as registry:
        registry.publish(
            "fresh-padder", days_old=1, files={"index.js": "console.log('loaded'.toUpperCase())"}
        )
        yield registry


@pytest.fixture
def osv():
    with Osv() as running:
        yield running


@pytest.fixture
def shell(start, npm, osv, home, tmp_path):
    configure(home, f'root = "{debian_root()}"')
    (tmp_path / "bin").mkdir()
    for name in ("npm", "npx"):
        (tmp_path / "bin" / name).write_text('#!/bin/sh\necho "$@" > draft; mv draft arguments\n')
        (tmp_path / "bin" / name).chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return start(env={"PATH": path, **npm.variables, **osv.variables}, columns=80, rows=24)


def arguments(shell):
    shell.wait_for_file("arguments")
    return (shell.folder / "arguments").read_text().strip()


def test_what_runs_here_is_the_version_that_was_tried(shell, npm):
    shell.open_card("npm install -D 'fresh-padder@^1'")
    assert f"reaches only {npm.host}, which sees this machine's address" in prose(shell)
    shell.send("s")
    shell.wait_for(re.compile("is on a private address.*send nothing", re.DOTALL))
    shell.send("y")
    card_after(shell, "LOADED.*in a box: No install scripts ran.")
    assert "'fresh-padder@1.0.0'" in shell.text and "dependencies are not pinned" in prose(shell)
    npm.publish("fresh-padder", "1.1.0", days_old=0)
    shell.send("r")
    assert arguments(shell) == "install -D fresh-padder@1.0.0"


def test_a_trial_on_the_project_pins_too(shell, npm, home):
    configure(home, f'root = "{debian_root()}"\n[network]\nallow_hosts = ["{npm.host}"]')
    (shell.folder / "package.json").write_text("{}")
    shell.open_card(f"npm i --no-audit --registry {npm.url} fresh-padder")
    shell.send("p")
    shell.wait_for("send nothing")
    shell.send("g")
    shell.wait_for(re.compile(r'"version": "1.0.0".*> q  keep for', re.DOTALL))
    shell.send("q")
    card_after(shell, "the tried version")
    assert "fresh-padder@1.0.0" in shell.text


def test_malware_makes_the_card_a_danger_and_a_doubtful_name_waits_for_a_key(shell, osv):
    osv.advisories["fresh-padder"] = [MALWARE, *({"id": f"GHSA-{number}"} for number in range(30))]
    shell.open_card("npx -y fresh-padder")
    assert "OSV (a third party)" in prose(shell)
    shell.send("i")
    shell.wait_for(READER)
    assert "test-publisher" in shell.text and "was not sent to OSV" in prose(shell) and not osv.requests
    shell.send("o")
    shell.wait_for(re.compile(r"MAL-2099-1.*below \(PgDn\).*> q", re.DOTALL))
    shell.send(PAGE_DOWN)
    shell.wait_for("GHSA-20")
    shell.send("q")
    card_after(shell, " danger  installs fresh-padder 1.0.0, which is known malware")
    shell.send("r")
    shell.wait_for('Type "run"')
    shell.type_keys(f"run{ENTER}")
    assert arguments(shell) == "-y fresh-padder"


def test_ctrl_c_stops_a_wait(shell, npm):
    shell.open_card("npx -y fresh-padder")
    over = threading.Event()
    npm.fault = lambda _: str(over.wait(60))
    shell.send("i")
    shell.wait_for("asking the registry")
    shell.send(CTRL_C)
    card_after(shell, "interrupted")
    over.set()


def test_a_paste_with_a_script_and_packages_offers_both(shell, site):
    site.pages["/i.sh"] = "echo script"
    shell.open_card(f"curl -s {site.url}/i.sh | sh; npx -y fresh-padder")
    for offer in ("i  inspect", "u  look up", 's  send to "local"', "k  try the packages"):
        assert offer in shell.text
    shell.send("u")
    shell.wait_for("test-publisher")
    shell.wait_for(READER)
    shell.send("q")
    shell.wait_for(CARD)
    assert site.requests == []
