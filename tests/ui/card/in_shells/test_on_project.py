"""The card's `p`. Each paste touches only a scratch project, even if it were to run here."""

import re

import pytest

from tests.hooks.shell.session import CARD
from tests.support.server import running_server
from tests.support.trees import snapshot
from tests.ui.card.in_shells.support import NETWORK_QUESTION, card_after, configure, prose

PASTE = "sed -i s/colour/color/ prices.py && rm -rf drafts"
REVIEW = "keep for `shellguard apply`"


@pytest.fixture
def top(home):
    (top := home / "shop").mkdir()
    (top / "prices.py").write_text("colour = 1\n")
    (top / "drafts").mkdir()
    (top / "drafts/new.py").write_text("unsaved = True\n")
    return top


def card_in(shell, top, text):
    shell.output_of(f"cd {top}")
    shell.open_card(text)


def test_only_the_diff_that_was_read_lands_and_the_line_does_not_run(shell, top):
    start = snapshot(top)
    card_in(shell, top, f"{PASTE} && echo once >> log.txt")
    assert shell.text.index("try on the project") < shell.text.index("send to")
    shell.send("p")
    shell.wait_for(REVIEW)
    assert "+ │ color = 1" in shell.text
    assert snapshot(top) == start
    shell.send("a")
    shell.wait_for("takes it back")
    shell.wait_for_line()
    assert {path: data for path, (*_, data) in snapshot(top).items()} == {
        "prices.py": b"color = 1\n",
        "log.txt": b"once\n",
    }


@pytest.mark.one_shell
def test_the_changes_can_be_left_seen_again_and_discarded(shell, top):
    start = snapshot(top)
    card_in(shell, top, PASTE)
    for key, shown in (("p", REVIEW), ("q", "c  the changes"), ("c", REVIEW)):
        shell.send(key)
        shell.wait_for(shown)
    shell.send("d")
    card_after(shell, "discarded")
    assert "c  the changes" not in shell.text
    assert snapshot(top) == start


@pytest.mark.one_shell
def test_a_conflict_leaves_the_files_and_brings_the_card_back(shell, top):
    card_in(shell, top, PASTE)
    shell.send("p")
    shell.wait_for(REVIEW)
    (top / "prices.py").write_text("newer\n")
    start = snapshot(top)
    shell.send("a")
    card_after(shell, "nothing was written")
    assert "prices.py changed" in prose(shell)
    assert snapshot(top) == start


@pytest.mark.one_shell
def test_a_run_that_failed_keeps_its_report_in_sight(shell, top):
    card_in(shell, top, f"{PASTE} && false")
    shell.send("p")
    card_after(shell, "It failed, with exit status 1")
    assert REVIEW not in shell.text
    assert "c  the changes" in shell.text


@pytest.mark.one_shell
def test_in_the_home_folder_it_says_why_not(shell, top, home):
    card_in(shell, home, "rm -rf shop/drafts")
    shell.send("p")
    card_after(shell, "not possible: the project would be your whole home")


@pytest.mark.one_shell
def test_a_copy_goes_to_a_server_only_after_a_question(start, top):
    with running_server() as server:
        shell = start(env=server.env)
        card_in(shell, top, PASTE)
        shell.send("p")
        shell.wait_for("send the copy")
        assert "2 files and 26 bytes" in prose(shell)
        shell.send("b")
        shell.wait_for(CARD)
        assert "shellguard:" not in shell.text
        shell.send("p")
        shell.wait_for("send the copy")
        shell.send("y")
        shell.wait_for(REVIEW)


@pytest.mark.one_shell
def test_an_install_can_have_the_projects_registry_alone(shell, top, site, home):
    configure(home, f'[network]\nreach = "{site.host}"\nallow_hosts = ["{site.host}"]')
    (top / ".npmrc").write_text(f"registry={site.url}/\n")
    site.pages["/pad"] = "REACHED\n"
    card_in(shell, top, f"{PASTE}; grep -q never prices.py && npm install; curl -s {site.url}/pad")
    shell.send("p")
    shell.wait_for(NETWORK_QUESTION)
    assert re.search(f"could send away.*registries only.*{site.host}", prose(shell))
    assert site.requests == []
    shell.send("g")
    shell.wait_for(re.compile(f"REACHED.*{REVIEW}", re.DOTALL))
