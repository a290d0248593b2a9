import argparse

import pytest

from shellguard.box.choose import choose_runner, runner_names, runner_settings
from shellguard.box.runner import RunnerError
from shellguard.cli import runners
from tests.guard.assess.support import approved, cloned, configure, system

# Choosing a runner contacts nothing, and these need no look-up.
OURS, THEIRS = "https://127.0.0.1:1", "https://127.0.0.1:2"


def default_url():
    settings = runner_settings()
    return settings.runners[choose_runner().name].url


def test_an_unapproved_file_names_no_runner():
    cloned(f'runner = "{THEIRS}"')
    assert runner_names() == ["local"]


def test_a_repositorys_runner_gets_no_token_until_the_user_adds_it(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TOKEN", "for-another-runner")
    approved(f'runner = "{THEIRS}"')
    assert runner_names() == ["team", "local"]
    with pytest.raises(RunnerError, match=f"shellguard runners add team {THEIRS} "):
        choose_runner()
    assert choose_runner("local").name == "local"
    configure(f'[runners.work]\nurl = "{THEIRS}/"\ntoken_file = "work.token"')
    assert (choose_runner().name, runner_names()) == ("work", ["work", "local"])


def test_it_cannot_borrow_the_name_and_token_of_the_users_runner():
    configure(f'[runners.team]\nurl = "{OURS}"\ntoken_file = "team.token"')
    approved(f'runner = "{THEIRS}"')
    entries = runner_settings().runners
    assert (entries["team"].url, entries["team-2"].token_file) == (OURS, None)
    with pytest.raises(RunnerError, match="add team-2"):
        choose_runner()


def test_the_systems_runner_needs_no_adding_and_yields_to_the_users_choice():
    system(f'runner = "{OURS}"')
    assert default_url() == OURS
    configure('default_runner = "local"')
    assert runner_names() == ["local", "team"]


def test_a_locked_runner_is_the_default_whatever_the_files_say():
    system(f'runner = "{OURS}"\nlocked = ["runner"]')
    configure(f'default_runner = "mine"\n[runners.mine]\nurl = "{THEIRS}"')
    approved(f'runner = "{THEIRS}"')
    assert default_url() == OURS


def test_local_does_not_stand_in_for_the_runner_of_a_broken_file():
    system(f'runnr = "{OURS}"')
    with pytest.raises(RunnerError, match="line 2: unknown key runnr"):
        choose_runner()
    assert choose_runner("local").name == "local"


def test_the_runners_command_knows_the_teams(capsys):
    system(f'runner = "{OURS}"\nlocked = ["runner"]')
    parser = argparse.ArgumentParser()
    runners.configure(parser)
    for arguments in (["default", "local"], []):
        runners.main(parser.parse_args(arguments))
    said = capsys.readouterr().out
    assert 'locks the runner, so "team" stays the default' in said
    assert "\n* team " in said


def test_no_flag_or_variable_gets_round_a_locked_runner(monkeypatch):
    system(f'runner = "{OURS}"\nlocked = ["runner"]')
    configure(f'[runners.mine]\nurl = "{THEIRS}"')
    monkeypatch.setenv("SHELLGUARD_RUNNER", THEIRS)
    assert (default_url(), runner_names(), choose_runner(f"{OURS}/").name) == (OURS, ["team"], "team")
    for other in ("local", "mine", THEIRS, "container"):
        with pytest.raises(RunnerError, match='locks the runner to "team"'):
            choose_runner(other)


@pytest.mark.parametrize("names_one", [False, True])
def test_local_does_not_stand_in_for_the_runner_of_a_changed_file(names_one):
    path = approved(f'runner = "{OURS}"' * names_one)
    path.write_text(path.read_text() + "# pulled\n")
    assert runner_names() == ["team"] * names_one + ["local"]
    if names_one:
        with pytest.raises(RunnerError, match="has changed"):
            choose_runner()


@pytest.mark.parametrize("reach", ["intranet", "node", "nonce", "a.example.com,b.example.com"])
def test_a_stored_reach_opens_however_like_a_keyword_its_host_is(reach):
    configure(f'[network]\nreach = "{reach}"')
    assert runner_settings().network.reach == reach
