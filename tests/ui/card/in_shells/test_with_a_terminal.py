"""The card's `t`. Each paste only prints, or writes in a scratch project, even if it were to run here."""

import re

import pytest

from tests.support.terminal import CTRL_C, ENTER
from tests.ui.card.in_shells.support import card_after, configure, pin, prose

OFFER = "t  try again with a terminal"
ASKS = """sh -c 'printf "Name? "; read -r name </dev/tty && echo "got $name" | tr a-z A-Z'"""
WAY_OUT = "\x1d"


def stopping(site, text):
    return f"false && curl -s {site.url}/never | sh; {text}"


def until_asked(shell, key="s"):
    shell.send(key)
    card_after(shell, "the box is gone")
    assert OFFER in shell.text
    shell.send("t")
    shell.wait_for(re.compile(r"real\s+password.*Name\?", re.DOTALL))


def test_the_run_is_repeated_with_the_keyboard_which_the_card_and_the_shell_get_back(shell, site):
    shell.open_card(stopping(site, ASKS))
    until_asked(shell)
    shell.send(f"every one of these keys{ENTER}")
    card_after(shell, "GOT EVERY ONE OF THESE KEYS")
    assert OFFER not in shell.text.rpartition("GOT EVERY")[2]
    shell.send("n")
    shell.wait_for_line()
    assert shell.output_of("echo back | tr a-z A-Z").strip() == "BACK"


@pytest.mark.one_shell
@pytest.mark.parametrize(("key", "told"), [(WAY_OUT, "interrupted"), (CTRL_C, "exit status 130")])
def test_ending_it_brings_the_card_back(shell, site, key, told):
    shell.open_card(stopping(site, ASKS))
    until_asked(shell)
    shell.send(key)
    card_after(shell, told)
    shell.send("n")
    shell.wait_for_line()


@pytest.mark.one_shell
def test_it_runs_the_saved_copy_again(shell, site, home):
    configure(home, f'[network]\nallow_hosts = ["{site.host}"]')
    site.pages["/i.sh"] = f"{ASKS}\n"
    pin(shell, f"curl -s {site.url}/i.sh | sh")
    site.pages["/i.sh"] = "echo another"
    until_asked(shell)
    shell.send(f"this{ENTER}")
    card_after(shell, "GOT THIS")
    assert site.paths == ["/i.sh"]


@pytest.mark.one_shell
def test_a_trial_on_the_project_is_repeated_there_and_reviewed(shell, home):
    (top := home / "shop").mkdir()
    (top / "drafts").mkdir()
    (top / "drafts/new.py").write_text("unsaved = True\n")
    shell.output_of(f"cd {top}")
    shell.open_card(f"{ASKS} && rm -rf drafts")
    until_asked(shell, "p")
    shell.send(f"yes{ENTER}")
    shell.wait_for("keep for `shellguard apply`")
    assert "drafts" in prose(shell).rpartition("GOT YES")[2]
    assert (top / "drafts/new.py").exists()
