import re
import subprocess
import sys

import pytest

from tests.support.server import running_server
from tests.support.terminal import ENTER
from tests.ui.card.in_shells.support import READER, card_after, configure, pin, prose


def installer(site, script="echo ran >> runs\n"):
    site.pages["/i.sh"] = script
    return f"curl -fsS {site.url}/i.sh | sh"


def remember(shell):
    shell.send("a")
    shell.wait_for("remember nothing")
    shell.send("3")
    shell.wait_for("remembered  ")
    shell.wait_for_line()


def runs(shell):
    shell.files_in_the_end()
    return (shell.folder / "runs").read_text().count("ran")


def test_a_remembered_script_runs_unasked_until_it_changes(shell, site):
    shell.open_card(paste := installer(site))
    remember(shell)
    shell.paste(paste)
    shell.wait_for("Enter fetches the remembered script, and runs it if unchanged")
    assert len(site.requests) == 1
    shell.send(ENTER)
    shell.wait_for("unchanged  runs the saved script, remembered until")
    assert (runs(shell), len(site.requests)) == (2, 2)
    shell.paste(installer(site, "touch marker\n"), then=ENTER)
    shell.wait_for(re.compile(rf"- │ echo ran.*\+ │ touch marker.*{READER}", re.DOTALL))
    shell.send("q")
    shell.reject()


def test_a_remembered_command_passes_and_the_log_has_its_card(shell):
    shell.open_card(paste := "echo ran >> runs; true || dropdb dev")
    remember(shell)
    shell.paste(paste)
    shell.wait_for("caution  remembered until")
    shell.send(ENTER)
    assert runs(shell) == 2
    assert (
        subprocess.check_output([sys.executable, "-m", "shellguard", "log"], text=True).count("dropdb") == 1
    )


@pytest.mark.one_shell
def test_a_paste_goes_to_the_runner_that_a_policy_names(start, site, home):
    with running_server() as server:
        (home / "policy.toml").write_text(f'version = 1\nrunner = "{server.url}"\nlocked = ["runner"]\n')
        shell = start(env={"SHELLGUARD_POLICY": str(home / "policy.toml"), "SHELLGUARD_TOKEN": server.token})
        pin(shell, installer(site, "touch marker"))
        assert 'send to "team"' in shell.text and "other runner" not in shell.text
        shell.send("s")
        card_after(shell, "in a box: ")
        shell.reject()
        assert '"audit"' in server.log.read_text()


def test_the_explanation_comes_and_goes(shell, site):
    shell.open_card(installer(site, "touch marker"))
    shell.send("?")
    shell.wait_for(re.compile(rf" 1  │ curl.*Fetches.* 2  │ curl.*{READER}", re.DOTALL))
    shell.send("q")
    shell.reject()
    assert "Fetches" not in shell.text and site.requests == []


def test_paranoid_holds_a_routine_paste_lightly_and_keeps_a_download_off_this_machine(shell, site, home):
    configure(home, 'threat_model = "paranoid"')
    shell.open_card("touch routine")
    shell.choose("r")
    shell.wait_for_file("routine")
    shell.wait_for_line()
    shell.open_card(installer(site, "touch marker"))
    shell.send("s")
    card_after(shell, "shellguard: you have none on another machine")
    shell.reject()
    assert site.requests == []


@pytest.mark.one_shell
def test_the_plain_card_explains_and_is_as_strict(start, site, home):
    configure(home, 'threat_model = "paranoid"')
    shell = start(env={"TERM": "dumb"})
    shell.paste(installer(site, "touch marker"), then=ENTER)
    for answer, screens in (("?", 1), ("q", 2), ("3", 3), ("r", 4), ("run", 5), ("n", 6)):
        shell.wait_until(lambda screens=screens: shell.text.count("Choose 1") == screens, "the question")
        shell.send(answer + ENTER)
    assert shell.files_in_the_end() == [] and site.requests == []
    assert "Runs the code that 127.0.0.1 sends" in prose(shell)


@pytest.mark.one_shell
def test_on_24_rows_the_end_of_a_run_stays_in_sight(start, site):
    shell = start(columns=80, rows=24)
    pin(shell, installer(site, "seq 1001 1040; touch marker"))
    shell.send("s")
    card_after(shell, "Output    │ 1038\n.*│ 1040")
    shell.send("v")
    shell.wait_for(re.compile(f"40 │ 1040\n.*above.*{READER}", re.DOTALL))
    shell.send("q")
    shell.reject()
