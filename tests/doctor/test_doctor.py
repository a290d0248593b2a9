import os
import shlex
import shutil
import subprocess
import sys

import pytest

from shellguard.doctor import probe
from shellguard.doctor.runners import check_settings_and_runners
from shellguard.doctor.shells import check_shells
from shellguard.policy.settings import settings_path
from tests.runners.support import ShellGuard
from tests.support.server import running_server

SHELLGUARD = f"{shlex.quote(sys.executable)} -m shellguard"
RC_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
LOAD = {
    "bash": f'eval "$({SHELLGUARD} init bash)"',
    "zsh": f'eval "$({SHELLGUARD} init zsh)"',
    "fish": f"{SHELLGUARD} init fish | source",
}
each_shell = pytest.mark.parametrize("shell", RC_FILES)


@pytest.fixture
def user(home, monkeypatch):
    """Makes `shell` the user's, with these lines as its rc file."""
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 120)

    def uses(shell, *lines):
        monkeypatch.setenv("SHELL", shutil.which(shell))
        (home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
        (home / ".zshenv").write_text("unsetopt global_rcs\n")
        (home / ".bash_profile").write_text(". ~/.bashrc\n")
        (home / RC_FILES[shell]).parent.mkdir(parents=True, exist_ok=True)
        (home / RC_FILES[shell]).write_text("\n".join([*lines, ""]))

    return uses


def only_result():
    (result,) = check_shells()
    return result


def configure(text):
    settings_path().parent.mkdir(parents=True, exist_ok=True)
    settings_path().write_text(f"version = 1\n{text}\n")


@each_shell
def test_a_guarded_shell_passes_and_keeps_its_history_clean(user, home, shell):
    user(shell, "set -x HISTFILE ~/h" if shell == "fish" else "HISTFILE=~/h SAVEHIST=9", LOAD[shell])
    assert only_result().state == "ok"
    assert not [path for path in home.rglob("*") if path.is_file() and b"base64 -d" in path.read_bytes()]


@each_shell
def test_a_shell_without_the_hook_fails_with_the_line_to_add(user, shell):
    user(shell)
    state, subject, finding, fix = only_result()
    assert (state, subject, finding) == ("FAIL", shell, "a harmless test paste ran unchecked")
    assert f"~/{RC_FILES[shell]}" in fix
    assert f"shellguard init {shell}" in fix


@each_shell
def test_an_rc_file_that_ends_early_is_shown_where(user, shell):
    early = "test -d /; and return" if shell == "fish" else "[ -d / ] && return"
    user(shell, "# exit here?", early, LOAD[shell])
    assert only_result().fix.endswith(f"above line 2:\n  {early}")


@each_shell
def test_the_off_switch_in_an_rc_file_is_found(user, shell):
    user(shell, "export SHELLGUARD=off", LOAD[shell])
    assert only_result().fix.startswith("SHELLGUARD=off turns the hook off")


def test_a_login_shell_is_tried_too_and_the_fix_works(user, home):
    user("bash", LOAD["bash"])
    (home / ".bash_profile").write_text("")
    result = only_result()
    assert result.subject == "bash as a login shell"
    assert "~/.bash_profile" in result.fix
    (home / ".bash_profile").write_text(result.fix.splitlines()[-1])
    assert only_result().state == "ok"


def test_a_hook_that_was_pushed_aside_is_told_from_one_that_is_missing(user):
    undo = "unset PROMPT_COMMAND; bind '\"\\e[200~\": bracketed-paste-begin'"
    user("bash", LOAD["bash"], undo)
    assert "something after it took its place" in only_result().fix


def test_a_card_that_holds_nothing_back_fails(user):
    user("bash", "PS0='reject rejected\\n'")
    assert only_result().finding == "a harmless test paste ran unchecked"


def test_nothing_is_typed_into_a_question_from_the_rc_file(user, home, monkeypatch):
    user("bash", 'read -rp "Passphrase: " answer && echo "$answer" > ~/answer', LOAD["bash"])
    wait_until = probe.Terminal.wait_until

    def until_asked(terminal, condition, seconds):
        wait_until(terminal, lambda: condition() or "Passphrase:" in terminal.lines, seconds)
        return bool(condition())

    monkeypatch.setattr(probe.Terminal, "wait_until", until_asked)
    assert only_result().finding.endswith("nothing was pasted. Its last line was: Passphrase:")
    assert not (home / "answer").exists()


def test_a_shell_that_ends_at_once_is_quoted(user):
    user("bash", "echo 'no such theme'; exec true", LOAD["bash"])
    _, _, finding, fix = only_result()
    assert finding == "ended before its first prompt. Its last line was: no such theme"
    assert "above line 1" in fix


def test_the_paste_never_reaches_a_tmux_session_of_the_users(user, home, monkeypatch):
    monkeypatch.setenv("TMUX_TMPDIR", os.environ["XDG_RUNTIME_DIR"])
    monkeypatch.delenv("TMUX", raising=False)
    user("bash", '[ -n "$TMUX_PANE" ] || exec tmux new-session -A -s main', LOAD["bash"])
    monkeypatch.delenv("TMUX_PANE", raising=False)
    subprocess.run(["tmux", "new-session", "-d", "-s", "main", f"cat > {home}/theirs"], check=True)
    try:
        assert only_result().state == "ok"
        assert subprocess.run(["tmux", "has-session", "-t", "main"], check=False).returncode == 0
    finally:
        subprocess.run(["tmux", "kill-server"], check=False)
    assert (home / "theirs").read_text() == ""


def test_a_shell_that_is_too_old_or_unknown_fails(tmp_path, monkeypatch):
    (tmp_path / "bash").write_text("#!/bin/sh\necho 'GNU bash, version 3.2.57(1)-release'\n")
    (tmp_path / "bash").chmod(0o755)
    monkeypatch.setenv("SHELL", str(tmp_path / "bash"))
    assert "is version 3.2, and the hook needs 4.4" in only_result().finding
    monkeypatch.setenv("SHELL", "/bin/tcsh")
    assert only_result()[:3] == (
        "FAIL",
        "shell",
        "SHELL is /bin/tcsh, and only bash, zsh and fish can be guarded",
    )


def test_broken_settings_are_named():
    configure('gaurd = "all"')
    ((state, _, finding, _),) = check_settings_and_runners()
    assert state == "FAIL"
    assert finding.endswith("unknown key gaurd. Did you mean guard?")


def test_a_password_in_a_runners_url_is_not_printed(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_RUNNER", "http://me:hunter2@127.0.0.1:9")
    failure = next(result for result in check_settings_and_runners() if result.state == "FAIL")
    assert failure.subject == 'runner "http://...@127.0.0.1:9"'
    assert "hunter2" not in str(failure)


def test_every_runner_is_tried_and_one_failure_hides_no_other(user, home):
    user("zsh", LOAD["zsh"])
    with running_server() as server:
        entries = {"good": server.token, "bad": "not-the-token"}
        configure(
            "\n".join(f'[runners.{name}]\nurl = "{server.url}"\ntoken_file = "{name}"' for name in entries)
        )
        for name, token in entries.items():
            settings_path().with_name(name).write_text(token)
            settings_path().with_name(name).chmod(0o600 if name == "good" else 0o644)
        done = ShellGuard(home)("doctor")
    heads = [line.partition(":")[0] for line in done.stdout.splitlines() if line[:1].strip()]
    assert heads == [
        "ok    zsh",
        "ok    resident checker",
        "ok    settings",
        "FAIL  settings",
        'ok    runner "local"',
        'ok    runner "good"',
        'FAIL  runner "bad"',
        "note  root",
        "2 checks failed.",
    ]
    assert "chmod 600 ~/.config/shellguard/bad" in done.stdout
    assert "shellguard runners remove bad" in done.stdout
    assert done.returncode == 1
    assert server.token not in done.stdout
