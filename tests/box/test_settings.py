"""config.toml, token files, and which runner they add up to. No runner named here is contacted."""

import codecs
import subprocess
import sys

import pytest

from shellguard.box.choose import choose_runner
from shellguard.box.runner import RunnerError
from shellguard.files import SettingsError
from shellguard.guard.settings import LIMIT_RANGES, load_settings, settings_path
from shellguard.guard.settings.runners import find_token
from shellguard.supervisor.protocol import Limits

TEAM = """version = 1
default_runner = "team"

[runners.team]
url = "https://runner.example.com"
token_file = "~/team.token"

[runners.lab]
url = "http://lab.example.com:7431"
token_file = "lab.token"
allow_plain_http = true
"""
AS_SAVED = {
    "plain": str.encode,
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CR LF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
}


def save(content):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_bytes(content if isinstance(content, bytes) else content.encode())


def test_without_settings_the_runner_is_local_and_says_that_it_is_weaker():
    runner = choose_runner(None)
    assert (runner.name, runner.remote) == ("local", False)
    assert "weaker boundary" in runner.boundary
    assert "shellguard runners add" in runner.advice


def test_the_argument_wins_over_the_variable_and_that_over_the_file(monkeypatch):
    save(TEAM)
    assert choose_runner(None).name == "team"
    monkeypatch.setenv("SHELLGUARD_RUNNER", "lab")
    assert choose_runner(None).name == "lab"
    assert choose_runner("local").name == "local"


@pytest.mark.parametrize(
    ("choice", "exposed"),
    [
        ("team", "its owner sees the text"),
        ("lab", "the network between see the text"),
        ("http://localhost:7431", "shares your kernel"),
        ("http://[::1]:7431", "shares your kernel"),
    ],
)
def test_a_boundary_says_what_it_exposes(choice, exposed):
    save(TEAM)
    assert exposed in choose_runner(choice).boundary


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("taem", "Use local, team, lab or a URL"),
        ("http://runner.example.com", "unencrypted"),
        ("http://127.0.0.1.example.com", "unencrypted"),
        ("https://me:hunter2@runner.example.com", "takes no user"),
        ("ftp://runner.example.com", "not a runner's URL"),
        ("https://runner.example.com:port", "not a runner's URL"),
        ("https://", "not a runner's URL"),
    ],
)
def test_a_bad_choice(choice, cause):
    save(TEAM)
    with pytest.raises(RunnerError, match=cause) as raised:
        choose_runner(choice)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encode", AS_SAVED.values(), ids=AS_SAVED)
def test_files_read_the_same_however_they_were_saved(home, encode):
    save(encode(TEAM))
    (home / "team.token").write_bytes(encode("the-token\n"))
    runners = load_settings().runners
    assert runners["team"].url == "https://runner.example.com"
    assert find_token(runners["team"].token_file) == "the-token"
    assert runners["lab"].token_file == settings_path().parent / "lab.token"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('default_runner = "local"', "must start with the line: version = 1"),
        ("version = 2", "needs a newer ShellGuard"),
        ("version = true", "version must be a whole number"),
        ("version = 1\ndefault_runner = “team”", "line 2"),
        (b"version = 1\n# caf\xe9", "line 2 is not UTF-8"),
        ('version = 1\ndefault-runner = "x"', "Did you mean default_runner"),
        ('version = 1\ndefault_runner = "x"', r"there is no \[runners.x\]"),
        ('version = 1\n[runners.x]\nurl = ""\ndefault_runner = "x"', "above the first"),
        ("version = 1\n[runners.x]", "has no url"),
        ('version = 1\n[runners]\nx = "https://x"', "runners.x must be a table"),
        ('version = 1\n[runners.local]\nurl = ""', "is taken"),
        ('version = 1\nlimits.memory_mib = "2G"', "must be a whole number"),
        ("version = 1\nlimits.processes = 0", "must be from 8 to"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="huge"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause_and_give_no_runner(content, cause):
    save(content)
    with pytest.raises(RunnerError, match=cause) as raised:
        choose_runner(None)
    assert str(settings_path()) in str(raised.value)


def test_a_broken_link_is_not_taken_for_no_settings():
    settings_path().parent.mkdir(parents=True)
    settings_path().symlink_to("moved.toml")
    with pytest.raises(RunnerError, match="cannot read"):
        choose_runner(None)


@pytest.mark.parametrize(("content", "cause"), [("\n", "is empty"), ("hunter2 hunter2", "one word")])
def test_a_bad_token_is_not_quoted(tmp_path, content, cause):
    (tmp_path / "token").write_text(content)
    with pytest.raises(SettingsError, match=cause) as raised:
        find_token(tmp_path / "token")
    assert "hunter2" not in str(raised.value).replace(str(tmp_path), "")


def test_every_limit_can_be_set_and_its_default_is_allowed():
    assert LIMIT_RANGES.keys() == set(Limits._fields)
    assert all(default in LIMIT_RANGES[name] for name, default in Limits()._asdict().items())


def test_a_named_runner_uses_its_own_token(shellguard, server):
    (shellguard.home / "token").write_text(server.token)
    shellguard.configure(
        f'default_runner = "team"\n[runners.team]\nurl = "{server.url}/"\ntoken_file = "~/token"'
    )
    shellguard.env["SHELLGUARD_TOKEN"] = "for-another-runner"
    _, report = shellguard.report("echo there")
    assert (report["runner"], report["output"]) == ("team", "there\n")


def test_choosing_a_runner_imports_nothing_heavy():
    code = "import sys, shellguard.box.choose as r; r.choose_runner('https://x.example'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "shellguard.box.runners.remote" in modules
    assert not {"requests", "starlette", "uvicorn", "ssl"} & set(modules)
