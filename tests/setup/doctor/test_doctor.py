import os
import plistlib
import shlex
import shutil
import subprocess
import sys

import pytest

from shellguard.guard.settings import settings_path
from shellguard.setup.doctor import probe
from shellguard.setup.doctor.checks import check_settings_and_runners
from shellguard.setup.doctor.shells import check_shells
from tests.box.support import ShellGuard
from tests.hooks.shell.builds import FETCHED, required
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
    for name in ("STY", "TERM_PROGRAM", "KITTY_INSTALLATION_DIR", "GHOSTTY_RESOURCES_DIR"):
        monkeypatch.delenv(name, raising=False)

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


UNDO = {
    "bash": "unset PROMPT_COMMAND; __shellguard_is_on() { false; }",
    "zsh": "__shellguard_is_on() { false }",
    "fish": "function __shellguard_is_on; false; end",
}
FILLER = ["alias one=true", "# a comment", "", "alias two=true"]


@each_shell
def test_the_line_that_undoes_the_hook_is_named_and_the_fix_works(user, shell):
    user(shell, *FILLER, LOAD[shell], UNDO[shell], *FILLER)
    fix = only_result().fix
    assert fix.startswith(f"Move ShellGuard's lines to the end of ~/{RC_FILES[shell]}")
    assert fix.endswith(f"line 6:\n  {UNDO[shell]}")
    user(shell, *FILLER, UNDO[shell], *FILLER, LOAD[shell])
    assert only_result().state == "ok"


def test_a_hook_that_is_already_last_is_not_to_be_moved(user):
    plugin = ["precmd() {", f"    {UNDO['zsh']}", "}"]
    user("zsh", *FILLER, *plugin, *FILLER, LOAD["zsh"])
    fix = only_result().fix
    assert "Move" not in fix and "guard =" not in fix
    assert "Take it out: ~/.zshrc, line 5:\n  precmd() {" in fix


def test_a_here_document_is_never_run_in_part(user, home):
    user("zsh", LOAD["zsh"], "cat >> ~/written <<END", *"abcdefgh", "END", UNDO["zsh"])
    assert only_result().fix.endswith(f"line 12:\n  {UNDO['zsh']}")
    assert set((home / "written").read_text().replace("\n", "").split("abcdefgh")) == {""}


# Each stands for a plugin that blinds the hook to one kind of paste.
BLIND_SPOTS = {
    "at a later prompt": f"preexec() {{ {UNDO['zsh']} }}",
    "that the terminal did not mark": "precmd() { __shellguard_key_is_pasted() { false } }",
    "made while the shell started": (
        f"zle-line-init() {{ ((!prompts++ && PENDING)) && {UNDO['zsh']} }}; zle -N zle-line-init"
    ),
}


@pytest.mark.parametrize("kind", BLIND_SPOTS)
def test_each_kind_of_paste_is_tried(user, kind):
    user("zsh", BLIND_SPOTS[kind], LOAD["zsh"])
    result = only_result()
    assert result.finding == f"a harmless test paste {kind} ran unchecked"
    assert result.fix.endswith(f"line 1:\n  {BLIND_SPOTS[kind]}")


def test_checking_every_line_is_advised_where_that_works(user):
    user("zsh", BLIND_SPOTS["that the terminal did not mark"], LOAD["zsh"])
    assert 'Set guard = "all" in ~/.config/shellguard/config.toml' in only_result().fix
    configure('guard = "all"')
    assert only_result().state == "ok"


def test_a_file_that_only_a_login_shell_reads_is_searched(user, home):
    user("zsh", LOAD["zsh"])
    (home / ".zlogin").write_text(f"true\n{UNDO['zsh']}\n")
    result = only_result()
    assert result.subject == "zsh as a login shell"
    assert result.fix.endswith(f"~/.zlogin, line 2:\n  {UNDO['zsh']}")


def test_a_line_that_fails_to_load_the_hook_is_blamed_and_not_a_harmless_return(user):
    broken = 'eval "$(/nowhere/shellguard init bash)"'
    user("bash", '[ -n "$PS1" ] || return', broken)
    assert only_result().fix.endswith(f"Run install.sh again, or mend them:\n  {broken}")


def test_the_line_that_turns_editing_off_is_named(user):
    user("zsh", *FILLER, "unsetopt zle", LOAD["zsh"])
    _, _, finding, fix = only_result()
    assert finding.endswith("It said: pastes are not checked: line editing is off.")
    assert fix.endswith("line 5:\n  unsetopt zle")


def test_what_a_working_hook_says_is_passed_on(user):
    user("zsh", "ZSH_VERSION=5.2", LOAD["zsh"])
    held, note = check_shells()
    assert (held.state, note.state) == ("ok", "note")
    assert note.finding.startswith("the hook said: every line is checked: zsh is older than 5.4")


def test_nothing_is_pasted_early_into_a_question_that_times_out(user, home):
    user("bash", 'read -t 3 -rp "Update? " answer && echo "$answer" > ~/answer', LOAD["bash"])
    held, note = check_shells()
    assert held.state == "ok" and note.finding.endswith("seems to ask: Update?")
    assert not (home / "answer").exists()


def test_no_shell_starts_while_another_may_be_filling_a_cache(user, home):
    """As ble.sh does, this asks for pastes before it has done."""
    fill = r"mkdir ~/filling || touch ~/clash; printf '\e[?2004h'; sleep 1; rmdir ~/filling; touch ~/cache"
    user("bash", f"[ -e ~/cache ] || {{ {fill}; }}", LOAD["bash"])
    assert only_result().state == "ok"
    assert (home / "cache").exists() and not (home / "clash").exists()


def test_bash_with_blesh_passes(user, home):
    (home / ".cache").mkdir()  # or ble.sh would keep its cache beside itself, from one run to the next
    user("bash", f"source {required(FETCHED / 'blesh/ble.sh')}", LOAD["bash"])
    result = next(check_shells())
    assert result.state == "ok", result


def test_a_repeated_request_for_pastes_is_no_new_prompt():
    """ble.sh repeats the card's request, and may then be slow to read the command that is waiting."""
    script = r"printf '\e[?2004h\e[?2004hold\n'; read; printf '\e[?2004l\e[?2004hnew\n'; read"
    with probe.Terminal([shutil.which("bash"), "-c", script], {}) as terminal:
        assert terminal.wait_until(lambda: "old" in terminal.lines, 60)
        assert not terminal.asked_for_pastes_anew(0)
        terminal.send(b"\n")
        assert terminal.wait_until(lambda: "new" in terminal.lines, 60)
        assert terminal.asked_for_pastes_anew(0)


def test_a_screen_that_drops_the_markers_is_mentioned(user, monkeypatch):
    user("zsh", LOAD["zsh"])
    monkeypatch.setenv("STY", "1.test")
    monkeypatch.setenv("PATH", os.path.dirname(required(FETCHED / "screen/bin/screen")), prepend=os.pathsep)
    held, note = check_shells()
    assert held.state == "ok" and note.finding.startswith("GNU screen 4.8 does not mark pastes")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def kitty_with_zsh(home, code):
    script = f"unset ZDOTDIR; . ~/.zshenv; [[ -z $KITTY_SHELL_INTEGRATION ]] || precmd() {{ {code} }}"
    write(home / "kitty/shell-integration/zsh/.zshenv", script)
    off = ".config/kitty/kitty.conf", "shell_integration disabled"
    return {"KITTY_INSTALLATION_DIR": f"{home}/kitty"}, off


def ghostty_with_fish(home, code):
    script = f"function theirs --on-event fish_prompt; {code}; end"
    write(home / "ghostty/shell-integration/fish/vendor_conf.d/theirs.fish", script)
    off = ".config/ghostty/config", "shell-integration = none"
    return {"GHOSTTY_RESOURCES_DIR": f"{home}/ghostty"}, off


def iterm2_with_bash(home, code):
    script = f'[ "$IT2_BASH_INJECT" ] && set +o posix && . ~/.bashrc; {code}'
    write(home / "Applications/iTerm.app/Contents/Resources/bash-si-loader", script)
    settings = "Library/Preferences/com.googlecode.iterm2.plist"
    on, off = (
        plistlib.dumps({"New Bookmarks": [{"Name": "Mine", "Load Shell Integration Automatically": value}]})
        for value in (True, False)
    )
    write(home / settings, on)
    return {"TERM_PROGRAM": "iTerm.app", "ITERM_PROFILE": "Mine"}, (settings, off)


def vscode_with_bash(home, code):
    scripts = home / "code/out/vs/workbench/contrib/terminal/common/scripts"
    write(scripts / "shellIntegration-bash.sh", f'[ "$VSCODE_INJECTION" ] && . ~/.bashrc; {code}')
    off = ".config/Code/User/settings.json", '{"terminal.integrated.shellIntegration.enabled": false}'
    askpass = f"{home}/code/extensions/git/dist/askpass-main.js"
    return {"TERM_PROGRAM": "vscode", "VSCODE_GIT_ASKPASS_MAIN": askpass}, off


@pytest.mark.parametrize(
    ("terminal", "shell", "install"),
    [
        ("kitty", "zsh", kitty_with_zsh),
        ("Ghostty", "fish", ghostty_with_fish),
        ("iTerm2", "bash", iterm2_with_bash),
        ("VS Code", "bash", vscode_with_bash),
    ],
)
def test_a_terminals_script_is_tried_and_named_and_the_fix_works(
    user, home, monkeypatch, terminal, shell, install
):
    user(shell, LOAD[shell])
    environment, (settings, off) = install(home, UNDO[shell])
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert only_result()[:3] == ("FAIL", f"{shell} in {terminal}", "a harmless test paste ran unchecked")
    write(home / settings, off)
    assert only_result().state == "ok"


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
